"""A model's figures within each group of rows, and the gaps between groups that exceed chance."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..errors import note
from ..heldout.estimate import Estimate
from ..heldout.intervals import LEVEL, Interval, of_score, of_share
from ..heldout.skill import auc_of
from ..table.privacy import is_shared
from ..table.schema import Schema
from .bands import Bands

if TYPE_CHECKING:
    from ..classifiers.base import TableClassifier

_RANGES = 5
_STANDARD_ERRORS = float(ndtri(1 - LEVEL / 2))  # from a value to an end of its interval


def by_group(
    model: "TableClassifier", estimate: Estimate, columns: pd.DataFrame, positive: int | None
) -> dict[str, Any]:
    """The figures of each group of each of the `columns`, and each column's gaps, as plain data.

    The `columns` have a row for each of the estimate's, whose predictions follow the model's
    decision. That rule is kept in words, as a copy of the model may be given another.
    """
    counted = np.flatnonzero(estimate.panel.row_weights)
    estimate, columns = estimate.take(counted), columns.iloc[counted]
    table, people = Schema.infer(columns).encode(columns), estimate.dependence.people(len(counted))
    compared = ["accuracy"] if positive is None else ["flagged", "recall", "precision"]
    compared += ["auc", "calibration"]
    level = LEVEL / (len(compared) * columns.shape[1])  # all the tests together err at `LEVEL`
    used, groups, gaps = model.schema_.find_in(table.schema.names).values(), [], []
    for column, name in enumerate(table.schema.names):
        bands = Bands.of(table, column, people, _RANGES)
        is_shown = is_shared(bands.of_rows, people)
        if len(shown := np.unique(bands.of_rows[is_shown]).tolist()) < 2:
            note(f"--by has nothing to compare in {name!r}: it has no two groups of enough people.")
        own = [
            {"column": name, "value": bands.text(band, band)}
            | _figures(estimate.take(np.flatnonzero(bands.of_rows == band)), positive)
            for band in shown
        ]
        groups += own
        gaps.append(
            {
                "column": name,
                "used": name in used,
                "rows_not_shown": int((~is_shown).sum()),
                "beyond_chance": {
                    x: pair for x in compared if (pair := _widest_gap(own, x, level))
                },
            }
        )
    label = None if positive is None else estimate.panel.classes[positive]
    rule = model.decision_ and model.decision_.rule_text(model.class_names_)
    if rule is None and model.record_.order is not None:
        rule = "Predict the median level."
    return {"groups": groups, "gaps": gaps, "positive": label, "rule": rule}


def _figures(estimate: Estimate, positive: int | None) -> dict[str, Any]:
    """A figure is None if these rows leave it undefined, or if it needs a `positive` class."""
    rows = estimate.panel
    found: dict[str, Interval | None] = dict.fromkeys(
        ["base_rate", "flagged", "recall", "precision"]
    )
    said, happened = rows.support.max(axis=1), rows.support.argmax(axis=1) == rows.y
    if positive is not None:
        said, happened = rows.support[:, positive], rows.y == positive
        flagged = rows.predicted == positive
        found = {
            "base_rate": of_share(estimate, happened),
            "flagged": of_share(estimate, flagged),
            "recall": of_share(estimate, flagged, among=happened),
            "precision": of_share(estimate, happened, among=flagged),
        }
    found["accuracy"] = of_share(estimate, rows.predicted == rows.y)
    found["auc"] = auc_of(estimate, positive)
    weight = rows.row_weights / rows.row_weights.sum()
    too_high = weight * (said - happened)
    gap = of_score(estimate, lambda some: too_high[some].sum() / weight[some].sum())
    # Where a group's rows happen to agree, its probabilities still say how much they could vary.
    margin = max(
        gap.high - gap.value, _STANDARD_ERRORS * np.sqrt(weight**2 @ (said * (1 - said)).clip(0))
    )
    found["calibration"] = Interval(
        *np.clip(gap.value + np.array([0, -margin, margin]), -1, 1).tolist()
    )
    return {
        "rows": len(rows.y),
        **{name: one and one.value for name, one in found.items()},
        "intervals": {name: [one.low, one.high] for name, one in found.items() if one},
    }


def _widest_gap(groups: list[dict[str, Any]], figure: str, level: float) -> list[str] | None:
    """The lowest and the highest group, of the pairs that differ by more than chance.

    A difference's error comes from the two intervals' near sides (Newcombe, 1998). Each pair is
    tested at its share of `level`.
    """
    if len(groups := [group for group in groups if figure in group["intervals"]]) < 2:
        return None
    value, low, high = np.array([[one[figure], *one["intervals"][figure]] for one in groups]).T
    rises = value - value[:, None]  # from the group of each row to that of each column
    errors = np.hypot((high - value)[:, None], value - low) / _STANDARD_ERRORS
    is_clear = rises > -ndtri(level / (len(groups) * (len(groups) - 1))) * errors + 1e-9
    if not is_clear.any():
        return None
    return [groups[i]["value"] for i in np.unravel_index((rises * is_clear).argmax(), rises.shape)]
