"""A scorecard's own sections of a report: its lines, and how their total gives a probability."""

from typing import Any

import numpy as np
import pandas as pd

from .._runtime.types import Json
from ..errors import percent
from ..model.fitted import FittedModel
from ..scorecard.card import POINTS_TO_DOUBLE
from ..table.schema import Table
from .formats import Cell, Sheet, records
from .sections import Section

_STEPS_EITHER_WAY = 5


def card_data(model: FittedModel) -> Json:
    """Return the keys that a report's JSON has only for a scorecard."""
    if not model.abilities.has_card:
        return {}
    return {"points": records(card_lines(model)), "formula": card_formula(model)}


def card_section(model: FittedModel) -> Section:
    how = (
        f"Take one line from each column's table, and add up the points. {card_formula(model)} So "
        f"every {POINTS_TO_DOUBLE} points double the odds. The last table gives some totals."
    )
    sheets = []
    for name, lines in card_lines(model).groupby("column", sort=False):
        rows = [[Cell(text), Cell(f"{n:+d}" if n else "0")] for _, text, n in lines.to_numpy()]
        sheets.append(Sheet([name, "points"], rows))
    return Section("Scorecard", [how, *sheets, _scale(model)], is_plain=True, is_compact=True)


def _scale(model: FittedModel) -> Sheet:
    """Return the probabilities at some totals, within the range that the card can give."""
    card = model.card_
    low, high = (sum(end(one.points) for one in card.columns) for end in (min, max))
    step = POINTS_TO_DOUBLE * (1 + np.ptp(card.even_totals) // (4 * POINTS_TO_DOUBLE))
    middle = int(card.even_totals.mean())
    totals = middle + step * np.arange(-_STEPS_EITHER_WAY, _STEPS_EITHER_WAY + 1)
    totals = np.unique(totals.clip(low, high))
    shown = card.order[-1:] if len(card.order) == 2 else card.order
    rows = [
        [Cell(str(total)), *(Cell(percent(share, 1)) for share in proba[shown])]
        for total, proba in zip(totals, card.proba(totals), strict=True)
    ]
    return Sheet(["total points", *(f"chance of {model.class_names_[i]}" for i in shown)], rows)


def card_lines(model: FittedModel) -> pd.DataFrame:
    """Return the card: a row for each line, with the strongest column first."""
    lines = [
        (column.name, text, points)
        for column in model.card_.columns
        for text, points in zip(
            [*column.texts(model.schema_[column.name]), "missing"],
            column.points.tolist(),
            strict=True,
        )
    ]
    return pd.DataFrame(lines, columns=["column", "range or categories", "points"])


def card_formula(model: FittedModel) -> str:
    """Say how a row's total of points gives its probabilities."""
    names, evens = [model.class_names_[i] for i in model.card_.order], model.card_.even_totals
    chances = [
        f"{name!r}{' or higher' * (name != names[-1])} is "
        f"1 / (1 + 2^(({even} - total) / {POINTS_TO_DOUBLE}))"
        for name, even in zip(names[1:], evens, strict=True)
    ]
    return f"The probability of {', and of '.join(chances)}."


def card_reasons(model: FittedModel, table: Table, most: int) -> dict[str, Any]:
    """Return `reason_1` and so on: the cells that give each row the most points, either way."""
    points, towards = model.card_.points_of(table), model.class_names_[model.card_.order[-1]]
    names, used = [column.name for column in model.card_.columns], table.schema.used_names

    def reason(row: int, place: int) -> str:
        cell, own = table.describe_cell(row, used.index(names[place])), points[row, place]
        unit = "point" if abs(own) == 1 else "points"
        return f"{names[place]} = {cell} ({own:+d} {unit} for {towards})" if own else ""

    by_rank = np.argsort(-np.abs(points), axis=1, kind="stable").T[:most]
    return {
        f"reason_{rank}": [reason(row, place) for row, place in enumerate(places)]
        for rank, places in enumerate(by_rank, 1)
    }
