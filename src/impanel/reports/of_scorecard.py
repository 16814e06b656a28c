"""A scorecard's own sections of a report: its lines, and how their total gives a probability."""

from typing import Any

import numpy as np

from ..classifiers.scorecard import ScorecardClassifier
from ..scorecard.card import POINTS_TO_DOUBLE
from .formats import Cell, Sheet, records
from .sections import Section
from .verdict import percent

_STEPS_EITHER_WAY = 5


def card_data(model: object) -> dict[str, Any]:
    """Return the keys that a report's JSON has only for a scorecard."""
    if not isinstance(model, ScorecardClassifier):
        return {}
    return {"points": records(model.points()), "formula": model.formula()}


def card_section(model: ScorecardClassifier) -> Section:
    how = (
        f"Take one line from each column's table, and add up the points. {model.formula()} So "
        f"every {POINTS_TO_DOUBLE} points double the odds. The last table gives some totals."
    )
    sheets = []
    for name, lines in model.points().groupby("column", sort=False):
        rows = [[Cell(text), Cell(f"{n:+d}" if n else "0")] for _, text, n in lines.to_numpy()]
        sheets.append(Sheet([name, "points"], rows))
    return Section("Scorecard", [how, *sheets, _scale(model)], is_plain=True, is_compact=True)


def _scale(model: ScorecardClassifier) -> Sheet:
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
