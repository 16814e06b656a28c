"""Conformal prediction sets: every class that is likely enough to keep a promised coverage.

These are the smallest sets that do (Sadinle, Lei and Wasserman, 2019).
"""

from typing import Any

import numpy as np

from .._typing import Floats
from ..errors import note
from ..estimation.intervals import effective_rows
from ..estimation.verdict import percent
from ..metrics.predictions import Predictions
from .choosing import check_rate


def cutoffs(rows: Predictions, coverage: float, per_class: bool = False) -> Floats:
    """For each class, the least probability that puts it in a set."""
    check_rate("coverage", coverage)
    on_truth, n_classes = rows.support[np.arange(len(rows.y)), rows.y], rows.support.shape[1]
    parts = [rows.y == label for label in range(n_classes)] if per_class else [slice(None)]
    found = [_cutoff(on_truth[part], rows.row_weights[part], coverage) for part in parts]
    if None in found:
        whose = f" of {rows.classes[found.index(None)]!r}" if per_class else ""
        note(
            f"The held-out rows{whose} are too few to vouch for a coverage of {100 * coverage:g}%, "
            f"so every set holds {'that class' if per_class else 'every class'}. Ask for less, "
            "or fit on more rows."
        )
    return np.broadcast_to([cutoff or 0.0 for cutoff in found], n_classes)


def _cutoff(on_truth: Floats, weight: Floats, coverage: float) -> float | None:
    """Of n equal rows, the probability in place ceil((n + 1) * coverage) from the top."""
    if not weight.any():
        return None
    order = np.argsort(-on_truth)
    needed = coverage * (1 + 1 / effective_rows(weight))
    place = np.searchsorted(np.cumsum(weight[order]) / weight.sum(), needed - 1e-9)
    return float(on_truth[order[place]]) if place < len(order) else None


def set_outcome(rows: Predictions, least: Floats) -> dict[str, Any]:
    """What sets do on labelled rows. A row is unsure unless its set holds exactly one class."""
    sets, weight = rows.support >= least, rows.row_weights
    covered, sure = sets[np.arange(len(rows.y)), rows.y], sets.sum(axis=1) == 1
    totals = rows.class_totals
    by_class = np.bincount(rows.y, weight * covered, len(totals))[totals > 0] / totals[totals > 0]
    return {
        "coverage": float(np.average(covered, weights=weight)),
        "unsure": float(np.average(~sure, weights=weight)),
        "right_when_sure": float(np.average(covered, weights=weight * sure))
        if sure.any()
        else None,
        "least_covered": rows.classes[np.flatnonzero(totals)[by_class.argmin()]],
        "least_coverage": float(by_class.min()),
    }


def set_text(outcome: dict[str, Any]) -> str:
    text = (
        f"On held-out rows the sets hold the true class {percent(outcome['coverage'])} of the "
        f"time, and {percent(outcome['unsure'])} of rows are unsure."
    )
    if outcome["least_coverage"] < outcome["coverage"] - 0.15:
        text += (
            f" They hold it for only {percent(outcome['least_coverage'])} of the "
            f"{outcome['least_covered']!r} rows: add --per-class to cover every class alike."
        )
    return text
