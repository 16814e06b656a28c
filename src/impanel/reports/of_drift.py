"""The page of `drift`."""

import os
from functools import partial

import numpy as np
import pandas as pd

from ..ensembles.base import TableClassifier
from ..estimation.verdict import percent
from ..inspection.drift import PREDICTIONS, Findings
from ..inspection.wording import drift_rows
from .page import Picture, Section, picture, render, sheet_of, write_page
from .plots.drift import draw_column, draw_shares

_MOST_DRAWN, _STEADY_DRAWN, _MOST_CLASSES = 12, 4, 10


def write_drift_report(
    path: str | os.PathLike[str],
    findings: Findings,
    frame: pd.DataFrame,
    headline: str,
    model: TableClassifier,
    title: str,
) -> None:
    def pictures(rows: pd.DataFrame) -> list[Picture]:
        changes = zip(rows["column"], rows["change"], strict=True)
        return [_picture(findings, model, name, change) for name, change in changes]

    drifted, steady = frame[frame["drifted"]], frame[~frame["drifted"]]
    is_class = frame["reliance"].isna()
    sections = []
    if len(drifted):
        text = (
            "Changes that are too large for chance and large enough to matter. Reliance is a "
            "column's share in the model's predictions. Only labels can show whether the model "
            "has got worse: give some to impanel evaluate."
        )
        drawn = pd.concat([drifted[is_class[drifted.index]], drifted[~is_class[drifted.index]]])
        sheets = [sheet_of(drift_rows(drifted))]
        sections.append(Section("What has changed", text, sheets, pictures(drawn[:_MOST_DRAWN])))
    if len(steady):
        drawn = pd.concat([steady[is_class[steady.index]], steady[~is_class[steady.index]]])
        text = "Those that the model relies on most. A date may move on without counting as drift."
        sections.append(Section("No drift found", text, pictures=pictures(drawn[:_STEADY_DRAWN])))
    if rows := [_figures(row) for row in frame[~is_class].itertuples()]:
        sections.append(Section("Every column", sheets=[sheet_of(rows)], folded=len(rows) > 20))
    facts = {
        "Rows now": f"{findings.now.rows:,}",
        "Rows compared with": f"{findings.before.rows:,}",
    }
    write_page(
        path, render(f"Drift of {title}", headline, facts, sections, alarming=len(drifted) > 0)
    )


def _picture(findings: Findings, model: TableClassifier, name: str, change: str) -> Picture:
    caption = f"{change[:1].upper()}{change[1:]}." if change else ""
    if name != PREDICTIONS:
        return picture(name, caption, partial(draw_column, findings, findings.names.index(name)))
    before, now = findings.check.predicted_before, findings.check.predicted
    moved = np.abs(now / now.sum() - before / before.sum())
    shown, rest = np.split(np.argsort(-moved, kind="stable"), [_MOST_CLASSES])
    names = [model.class_names_[i] for i in shown] + ["(others)"] * bool(len(rest))
    was, now_is = ([*rows[shown], rows[rest].sum()][: len(names)] for rows in (before, now))
    return picture("Predicted class", caption, partial(draw_shares, names, was, now_is))


def _figures(row: pd.Series) -> dict[str, str]:
    shares = ("reliance", "missing_before", "missing", "unseen")
    about = {"column": row.column, "drifted": "yes" if row.drifted else "no"}
    return about | {name: percent(getattr(row, name)) for name in shares}
