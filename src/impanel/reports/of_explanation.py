"""The page of `explain`, and the section on columns in the page of `fit`."""

import os
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._typing import TableLike
from ..ensembles.base import TableClassifier
from ..errors import listed
from ..inspection.effects import Effect, effects_of
from ..inspection.summary import column_records, explain_roughly, rows_to_explain
from ..inspection.wording import NOT_CAUSES
from ..tables.cells import CATEGORY, TEXT
from ..tables.schema import take
from .explanations import class_to_show, row_headline, rows_text
from .page import Picture, Section, height_for, picture, render, sheet_of, write_page
from .plots.canvas import MOST_BARS, draw_bars, drawing, plain
from .plots.explanation import draw_effect, draw_signed_bars, draw_waterfall

_EFFECTS_DRAWN, _EFFECTS_DRAWN_IN_FIT, _ROWS_IN_FIT = 8, 5, 150
_MARKS = {
    CATEGORY: "Bars are means over the rows counted in brackets.",
    TEXT: "Bars are what a word adds in the mean row, so common words count for more.",
}


def write_explanation_report(
    path: str | os.PathLike[str],
    effects: list[Effect],
    examples: list[dict[str, Any]],
    n_rows: int,
    title: str,
) -> None:
    names = [effect.name for effect in effects[:3] if effect.importance]
    headline = f"The model relies most on {listed(names)}." if names else "No column has an effect."
    facts = {"Explained": rows_text(len(effects[0].contributions), n_rows)}
    sections = [
        _effects_section("What each column does", effects, _EFFECTS_DRAWN),
        Section(
            "Single rows",
            "Each starts from the mean probability of the reference rows, a sample that stands "
            "for the training table unless you gave your own.",
            pictures=[one for record in examples for one in _row_pictures(record)],
        ),
    ]
    write_page(path, render(f"Reasons of {title}", headline, facts, sections))


def write_row_report(path: str | os.PathLike[str], record: dict[str, Any], title: str) -> None:
    rows = [{k: cell for k, cell in one.items() if k != "words"} for one in record["columns"]]
    sections = [
        Section("Why", NOT_CAUSES, pictures=_row_pictures(record)),
        Section("Every column with an effect", sheets=[sheet_of(rows)] if rows else []),
    ]
    write_page(path, render(f"Reasons of {title}", row_headline(record), {}, sections))


def reliance_section(model: TableClassifier, X: TableLike) -> Section:
    """From some of the training rows `X`."""
    most = rows_to_explain(model.schema_, len(model.classes_), _ROWS_IN_FIT)
    table = model.encode(take(X, np.random.default_rng(0).permutation(X.shape[0])[:most]))
    explanation = explain_roughly(model._explainer(), table, model.classes_)
    effects = effects_of(explanation, class_to_show(model), MOST_BARS)
    return _effects_section("What the model relies on", effects, _EFFECTS_DRAWN_IN_FIT)


def _effects_section(title: str, effects: list[Effect], n_drawn: int) -> Section:
    rows = column_records(effects[:MOST_BARS])
    pictures = [
        picture(
            row["column"],
            f"{row['class']!r} goes {row['direction']}. {_MARKS.get(one.kind, 'Dots are rows.')}",
            partial(draw_effect, one),
        )
        for one, row in zip(effects[:n_drawn], rows, strict=False)
        if one.importance
    ]
    if len(effects) > 1:
        caption = "How far a column moves the probability in the mean row, up or down."
        height = height_for(len(rows))
        pictures.insert(0, picture("Importance", caption, partial(_draw_ranking, effects), height))
    text = f"Shapley values of {len(effects[0].contributions):,} rows. {NOT_CAUSES}"
    return Section(title, text, [sheet_of(rows)], pictures)


def _draw_ranking(effects: list[Effect], ax: Axes) -> None:
    sizes = np.array([effect.importance for effect in effects])
    with drawing(ax):
        draw_bars(ax, [effect.name for effect in effects], sizes, "Mean absolute contribution")


def _row_pictures(record: dict[str, Any]) -> list[Picture]:
    title, height = f"Row {record['row']:,}", 1.4 + 0.36 * min(len(record["columns"]), 10)
    pictures = [picture(title, row_headline(record), partial(draw_waterfall, record), height)]
    for column in (column for column in record["columns"][:1] if column.get("words")):
        caption = f"{column['value']} Bars are against the same row without any words there."
        draw = partial(_draw_words, column["words"], record["class"])
        pictures.append(picture(f"{title}: words of {column['column']}", caption, draw, 2.6))
    return pictures


def _draw_words(words: dict[str, float], label: str, ax: Axes) -> None:
    with drawing(ax):
        draw_signed_bars(ax, pd.Series(words), f"Added to the probability of {plain(label)}")
