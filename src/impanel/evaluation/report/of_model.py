"""The pages of `fit` and `evaluate`."""

import os
from functools import partial
from typing import Any

from scipy.stats import binomtest

from ..._files import replacing
from ..._typing import TableLike
from ...ensembles.base import TableClassifier
from ...estimation.estimate import PANEL, Estimate, against_class_shares
from ...estimation.verdict import titled_scores, verdict
from ...metrics.metric import METRICS
from ...metrics.predictions import Predictions
from ..formats import cell_text
from ..plots.canvas import MOST_BARS
from ..plots.curves import draw_calibration, draw_confusion, draw_precision_recall, draw_roc
from ..plots.importance import plot_importance
from ..plots.panel import path_of, plot_member_weights, plot_selection_path
from ..predictions import score_sheet
from .page import (
    Picture,
    Section,
    classes_text,
    columns_section,
    height_for,
    picture,
    render,
    sheet_of,
)


def write_fit_report(
    path: str | os.PathLike[str],
    model: TableClassifier,
    summary: dict[str, Any],
    estimate: Estimate,
    X: TableLike,
) -> None:
    """`summary` is what `fit --json` prints. Every score and curve is of the held-out rows."""
    predictions, card = estimate.panel, summary["estimate"]
    facts = {
        "Rows": f"{summary['rows']:,}",
        "Features": f"{summary['features']:,}",
        "Missing cells": f"{summary['missing_cells']:,}",
        "Classes": classes_text(predictions.classes),
    }
    rivals = sheet_of(titled_scores(card))
    reliance = picture(
        "What the model relies on",
        "How far its probabilities move when one column of the training rows is shuffled. For "
        "what that costs on new rows, see the report of impanel evaluate.",
        partial(plot_importance, model, X),
        _height_for_columns(model),
    )
    sections = [
        Section("Scores", f"Estimated by {card['method']}.", [rivals, _by_class(predictions)]),
        Section("Figures", "From the same held-out rows.", pictures=_curves(predictions, None)),
        _panel(model, reliance),
        columns_section(summary["columns"]),
    ]
    headline = f"Estimated accuracy is {card['scores'][PANEL]['accuracy']:.1%}. {card['verdict']}"
    title = f"Predicting {model.target_name_ or 'the class'} with {summary['method']}"
    _write(path, render(title, headline, facts | model._facts(), sections))


def write_evaluation_report(
    path: str | os.PathLike[str],
    model: TableClassifier,
    X: TableLike,
    y: Any,
    predictions: Predictions,
    positive: int | None,
    title: str,
) -> None:
    schema = model.schema_
    facts = {"Rows": f"{len(predictions.y):,}", "Classes": classes_text(predictions.classes)}
    text = "They hold only if the model never saw these rows."
    importance = picture(
        "Which columns matter",
        "What is lost when one column is shuffled. Columns that repeat each other both look "
        "unimportant.",
        partial(plot_importance, model, X, y),
        _height_for_columns(model),
    )
    sheet = score_sheet(predictions, positive)
    overall = {sheet["titles"][name]: cell_text(sheet[name]) for name in METRICS}
    sections = [
        Section("Scores", text, [_by_class(predictions)], facts=overall),
        Section("Figures", pictures=[importance, *_curves(predictions, positive)]),
        _panel(model),
        columns_section(dict(zip(schema.names, schema.kinds, strict=True))),
    ]
    _write(path, render(title, _verdict(predictions), facts | model._facts(), sections))


def _verdict(predictions: Predictions) -> str:
    y, n = predictions.y, len(predictions.y)
    right = int((predictions.predicted == y).sum())
    low, high = binomtest(right, n).proportion_ci(method="wilson")
    against = verdict(against_class_shares(predictions))
    return f"Accuracy is {right / n:.1%} (95% interval {low:.1%} to {high:.1%}). {against}"


def _by_class(predictions: Predictions) -> Any:
    return sheet_of(score_sheet(predictions)["classes"])


def _curves(predictions: Predictions, positive: int | None) -> list[Picture]:
    alone = {"": predictions}
    return [
        picture(
            "Confusion matrix",
            "Numbers count rows, and shades are shares of the true class.",
            partial(draw_confusion, predictions),
        ),
        picture("ROC curve", "Nearer the top left is better.", partial(draw_roc, alone, positive)),
        picture(
            "Precision and recall",
            "Nearer the top right is better.",
            partial(draw_precision_recall, alone, positive),
        ),
        picture(
            "Calibration",
            "On the diagonal, probabilities can be taken at their word.",
            partial(draw_calibration, alone, positive),
        ),
    ]


def _height_for_columns(model: TableClassifier) -> float:
    return height_for(min(len(model.schema_.used), MOST_BARS))


def _panel(model: TableClassifier, *more: Picture) -> Section:
    members = model.describe().sort_values("weight", ascending=False, kind="stable")
    pictures = [
        picture(
            "Member weights",
            "Each member's share of the vote, or its mean share where that varies by row.",
            partial(plot_member_weights, model),
            height_for(min(len(members), MOST_BARS)),
        )
    ]
    if path_of(model) is not None:
        caption = "A selection score: it chose the members, so it flatters them. Lower is better."
        pictures.append(picture("Selection path", caption, partial(plot_selection_path, model)))
    heaviest = sheet_of(members.head(MOST_BARS).to_dict("records"))
    text = f"The table has the heaviest {MOST_BARS}." if len(members) > MOST_BARS else ""
    return Section(f"Panel of {len(members):,}", text, [heaviest], [*pictures, *more])


def _write(path: str | os.PathLike[str], page: str) -> None:
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")
