"""A column's rows by value, before and now."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ...monitoring.drift import DriftFindings
from ...monitoring.profile import LEVELS, Counts
from .canvas import drawing, label_text

_MOST_CATEGORIES = 9
_MARKS_SHOWN = np.flatnonzero(np.isin(LEVELS.round(3), [0.1, 0.2, 0.4, 0.6, 0.8, 0.9, 0.99, 1]))


def draw_column(findings: DriftFindings, column: int, ax: Axes | None = None) -> None:
    """`column` is a place in the profile."""
    schema, j = findings.check.schema, int(findings.columns[column])
    rows_by = _rows_by_category if schema.categorical[j] else _rows_by_range
    before, now = (rows_by(findings, column, one) for one in (findings.before, findings.now))
    names = [name for name in before if before[name] or now[name]]
    was, now_is = ([rows[name] / sum(rows.values()) for name in names] for rows in (before, now))
    title = "Share of rows, by length" if schema.free_text[j] else "Share of rows"
    draw_shares(names, was, now_is, title=title, ax=ax)


def draw_word_shares(findings: DriftFindings, column: int, ax: Axes | None = None) -> None:
    """The word that the caption names, and then those that have moved most."""
    shifts, words = findings.kinds["word"], findings.check.profile.words[findings.columns[column]]
    before, now = shifts.before[column], shifts.now[column]
    moved = np.argsort(-np.abs(now - before)[: len(words)], kind="stable")
    shown = list(dict.fromkeys([shifts.clearest(column), *moved]))[:_MOST_CATEGORIES]
    draw_shares([words[i] for i in shown], before[shown], now[shown], "Texts with the word", ax)


def draw_shares(
    names: Sequence[str],
    before: Any,
    now: Any,
    title: str = "Share of rows",
    ax: Axes | None = None,
) -> None:
    places = np.arange(len(names))
    with drawing(ax) as ax:
        ax.barh(places - 0.19, before, 0.38, color="#aab2bc", label="before")
        ax.barh(places + 0.19, now, 0.38, label="now")
        ax.set_yticks(places, [label_text(name) for name in names])
        ax.set_ylim(max(len(names), 3) - 0.4, -0.6)
        ax.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
        ax.xaxis.set_major_formatter("{x:.0%}")
        ax.set_xlabel(title)
        ax.legend(ncols=2, loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)


def _rows_by_category(findings: DriftFindings, column: int, counts: Counts) -> dict[str, float]:
    schema, j = findings.check.schema, int(findings.columns[column])
    codes, equal = findings.marks[column], counts.at_most[column] - counts.below[column]
    # The commonest, and the one that changed most, however rare.
    places = [*range(_MOST_CATEGORIES), findings.kinds["category"].clearest(column)]
    known = [i for i in places if i < len(codes) and not np.isnan(codes[i])]
    rows = {schema[j].text_of(codes[i]): equal[i] for i in known}
    others = max(counts.present[column] - sum(rows.values()), 0)
    unseen = counts.unseen[column] if counts is findings.now else 0  # else mostly an estimate
    return rows | {
        "(others)": others - unseen,
        "(unseen)": unseen,
        "(missing)": counts.missing[column],
    }


def _rows_by_range(findings: DriftFindings, column: int, counts: Counts) -> dict[str, float]:
    schema, j = findings.check.schema, int(findings.columns[column])
    marks, rows = findings.marks[column], {}
    if np.isnan(marks[0]):
        rows["present"] = counts.present[column]
    else:
        rows[f"below {schema[j].text_of(marks[0])}"] = reached = counts.below[column, 0]
        for i in np.union1d(_MARKS_SHOWN, findings.kinds["number"].clearest(column) % len(LEVELS)):
            name = f"up to {schema[j].text_of(marks[i])}"
            rows[name] = rows.get(name, 0) + counts.at_most[column, i] - reached
            reached = counts.at_most[column, i]
        rows[f"above {schema[j].text_of(marks[-1])}"] = counts.present[column] - reached
    return rows | {"(missing)": counts.missing[column]}
