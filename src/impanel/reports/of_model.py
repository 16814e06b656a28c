"""The pages of `fit` and `evaluate`."""

import os
from dataclasses import replace
from functools import partial
from typing import Any

from .._typing import TableLike
from ..ensembles.base import TableClassifier
from ..estimation.estimate import Estimate
from ..estimation.verdict import titled_scores
from ..metrics.metric import METRICS
from ..metrics.predictions import Predictions
from .formats import cell_text
from .of_decision import decision_section
from .of_explanation import reliance_section
from .page import (
    Picture,
    Section,
    classes_text,
    columns_section,
    height_for,
    picture,
    render,
    sheet_of,
    write_page,
)
from .plots.canvas import MOST_BARS
from .plots.curves import draw_calibration, draw_confusion, draw_precision_recall, draw_roc
from .plots.importance import plot_importance
from .plots.panel import path_of, plot_member_weights, plot_selection_path
from .predictions import score_sheet
from .summary import advice


def write_fit_report(
    path: str | os.PathLike[str],
    model: TableClassifier,
    summary: dict[str, Any],
    estimate: Estimate,
    X: TableLike,
) -> None:
    """`summary` is what `fit --json` prints. Every score and curve is of the held-out rows."""
    results, positive = summary["estimate"], model.positive_index()
    rows = replace(estimate.panel, decided=model.decide(estimate.panel.support))
    facts = {
        "Rows": f"{summary['rows']:,}",
        "Features": f"{summary['features']:,}",
        "Missing cells": f"{summary['missing_cells']:,}",
        "Classes": classes_text(rows.classes),
    }
    has_skill = results["skill"]["significant"]
    text = _decision_text(summary["decision"], has_skill, advice(summary))
    scores = "From the held-out rows" + (", under the decision." if summary["decision"] else ".")
    sections = [
        *_warnings(summary["notes"]),
        decision_section(text, rows, positive, model.decision_, estimate.panel),
        reliance_section(model, X),
        _scores(scores, rows, positive),
        _panel(model, results),
        _method(model, {"Method": summary["method"], "Estimated by": results["method"]}),
        columns_section(summary["columns"]),
    ]
    title = f"Predicting {model.target_name_ or 'the class'} with {summary['method']}"
    write_page(path, render(title, results["verdict"], facts, sections, alarming=not has_skill))


def write_evaluation_report(
    path: str | os.PathLike[str],
    model: TableClassifier,
    sheet: dict[str, Any],
    estimate: Estimate,
    X: TableLike,
    y: Any,
    title: str,
) -> None:
    """`sheet` is what `evaluate --json` prints."""
    rows, schema, positive = estimate.panel, model.schema_, model.positive_index()
    positive = rows.rarer_of_two if positive is None else positive
    facts = {"Rows": f"{len(rows.y):,}", "Classes": classes_text(rows.classes)}
    has_skill = sheet["skill"]["significant"]
    text = _decision_text(sheet["decision"], has_skill)
    held_out = kept.predictions(model.class_names_) if (kept := model.record_.held_out) else None
    importance = picture(
        "Which columns matter",
        "What is lost when one column is shuffled. Columns that repeat each other both look "
        "unimportant.",
        partial(plot_importance, model, X, y),
        _height_for_columns(model),
    )
    overall = {sheet["titles"][name]: cell_text(sheet[name]) for name in METRICS}
    scores = _scores("They hold only if the model never saw these rows.", rows, positive)
    sections = [
        *_warnings([*sheet["notes"], *(f"From the fit: {note}" for note in model.notes_)]),
        decision_section(text, rows, positive, model.decision_, held_out),
        Section("What the model relies on", pictures=[importance]),
        replace(scores, facts=overall),
        _panel(model),
        _method(model, {"Model": type(model).__name__}),
        columns_section(dict(zip(schema.names, schema.kinds, strict=True))),
    ]
    write_page(path, render(title, sheet["verdict"], facts, sections, alarming=not has_skill))


def _warnings(notes: list[str]) -> list[Section]:
    return [Section("Warnings", warnings=notes)] if notes else []


def _decision_text(
    decision: dict[str, Any] | None, has_skill: bool, advice: str | None = None
) -> str:
    text = advice or "No decision is set, so the model predicts the likeliest class."
    if decision is not None:
        text = f"{decision['text']} {decision.get('tested_text', '')}"
    return text if has_skill else f"Without skill, what follows may be chance. {text}"


def _scores(text: str, rows: Predictions, positive: int | None) -> Section:
    return Section("Scores", text, [_by_class(rows)], _curves(rows, positive))


def _method(model: TableClassifier, facts: dict[str, str]) -> Section:
    return Section("Method", facts=facts | model.facts())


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


def _panel(model: TableClassifier, results: dict[str, Any] | None = None) -> Section:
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
    text = f"Only the heaviest {MOST_BARS} are listed." if len(members) > MOST_BARS else ""
    title = f"Panel of {len(members):,}"
    if results is None:
        return Section(title, text, [heaviest], pictures)
    texts = [results["comparison"], f"First the held-out scores, then the members. {text}"]
    return Section(title, texts, [sheet_of(titled_scores(results)), heaviest], pictures)
