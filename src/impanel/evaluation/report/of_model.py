"""The pages of `fit` and `evaluate`."""

import os
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import binomtest

from ..._files import replacing
from ..._typing import TableLike
from ...ensembles.base import TableClassifier
from ...ensembles.scorecard import MAJORITY, PANEL, class_shares, scorecard
from ...tables.cells import spelling
from ..answers import SCORES, Answers
from ..estimate import Estimate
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
    classes = [spelling(label) for label in model.classes_.tolist()]
    answers, card = Answers.of_proba(classes, estimate.y, estimate.proba), estimate.scorecard
    facts = {
        "Rows": f"{summary['rows']:,}",
        "Features": f"{summary['features']:,}",
        "Missing cells": f"{summary['missing_cells']:,}",
        "Classes": classes_text(classes),
    }
    rivals = sheet_of([{"model": name, **scores} for name, scores in card["scores"].items()])
    reliance = picture(
        "What the model relies on",
        "How far its probabilities move when one column of the training rows is shuffled. For "
        "what that costs on new rows, see the report of impanel evaluate.",
        partial(plot_importance, model, X),
        _height_for_columns(model),
    )
    sections = [
        Section("Scores", f"Estimated by {card['method']}.", [rivals, _by_class(answers)]),
        Section("Figures", "From the same held-out rows.", pictures=_curves(answers, None)),
        _panel(model, reliance),
        columns_section(summary["columns"]),
    ]
    verdict = f"Estimated accuracy is {card['scores'][PANEL]['accuracy']:.1%}. {card['verdict']}"
    title = f"Predicting {model.target_name_ or 'the class'} with {summary['method']}"
    _write(path, render(title, verdict, facts | model._facts(), sections))


def write_evaluation_report(
    path: str | os.PathLike[str],
    model: TableClassifier,
    X: TableLike,
    y: Any,
    answers: Answers,
    positive: int | None,
    title: str,
) -> None:
    schema = model.schema_
    facts = {"Rows": f"{len(answers.y):,}", "Classes": classes_text(answers.classes)}
    of = "means over the classes" if positive is None else f"of {answers.classes[positive]!r}"
    text = (
        f"They hold only if the model never saw these rows. Precision, recall, F1 and AUC are {of}."
    )
    importance = picture(
        "Which columns matter",
        "What is lost when one column is shuffled. Columns that repeat each other both look "
        "unimportant.",
        partial(plot_importance, model, X, y),
        _height_for_columns(model),
    )
    overall = {SCORES[name]: cell_text(score) for name, score in answers.scores(positive).items()}
    sections = [
        Section("Scores", text, [_by_class(answers)], facts=overall),
        Section("Figures", pictures=[importance, *_curves(answers, positive)]),
        _panel(model),
        columns_section(dict(zip(schema.names, schema.kinds, strict=True))),
    ]
    _write(path, render(title, _verdict(answers), facts | model._facts(), sections))


def _verdict(answers: Answers) -> str:
    y, n = answers.y, len(answers.y)
    right = int((answers.predicted == y).sum())
    low, high = binomtest(right, n).proportion_ci(method="wilson")
    majority = np.tile(class_shares(y, len(answers.classes)), (n, 1))
    against = scorecard(y, {PANEL: answers.support, MAJORITY: majority}, "")["verdict"]
    return f"Accuracy is {right / n:.1%} (95% interval {low:.1%} to {high:.1%}). {against}"


def _by_class(answers: Answers) -> Any:
    return sheet_of(score_sheet(answers.classes, answers.y, answers.support)["classes"])


def _curves(answers: Answers, positive: int | None) -> list[Picture]:
    alone = {"": answers}
    return [
        picture(
            "Confusion matrix",
            "Numbers count rows, and shades are shares of the true class.",
            partial(draw_confusion, answers),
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
