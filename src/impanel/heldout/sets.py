"""Conformal prediction sets: every class that is likely enough to keep a promised coverage.

They follow Sadinle, Lei and Wasserman (2019), and also always hold the likeliest class.
"""

from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from .._runtime.types import Floats, Ints
from ..errors import listed, note
from ..metrics.confusion import best_guess
from ..metrics.predictions import Predictions
from .decisions import check_rate
from .rows import effective_rows

_MOST_SHORTFALL, _SURE = 0.02, 1.645  # the latter in standard errors, for 19 tables in 20
_ROUNDING = 1e-6  # a row's probability moves this little with the rows that are predicted with it


def cutoffs(rows: Predictions, coverage: float, per_class: bool = True) -> Floats:
    """For each class, the least probability that puts it in a set."""
    check_rate("coverage", coverage)
    on_truth, n_classes = rows.support[np.arange(len(rows.y)), rows.y], rows.support.shape[1]
    parts = [rows.y == label for label in range(n_classes)] if per_class else [slice(None)]
    found = np.array([_cutoff(on_truth[part], rows.row_weights[part], coverage) for part in parts])
    found = np.broadcast_to(found, n_classes).copy()
    if len(too_few := np.flatnonzero(np.isnan(found))):
        whose = f" of {listed([rows.classes[i] for i in too_few.tolist()])}" if per_class else ""
        note(
            f"The held-out rows{whose} are too few to vouch for a coverage of {100 * coverage:g}%, "
            "so it holds only as far as the model's probabilities are right. Ask for less, or fit "
            "on more rows."
        )
        # If the probabilities are right, at most a share s of a class's rows get under s times
        # its mean probability. A cutoff of 0 would be surer, and would leave every row unsure.
        least = (1 - coverage) * np.average(rows.support, axis=0, weights=rows.row_weights)
        np.minimum.at(least, rows.y, on_truth)
        found[too_few] = least[too_few]
    return found * (1 - _ROUNDING)


def _cutoff(on_truth: Floats, weight: Floats, coverage: float) -> float:
    """Of n equal rows, the probability in place ceil((n + 1) * coverage) from the top, or NaN.

    That place is right on average over tables. With few rows, one table's coverage could still
    fall well short, so a lower place is taken.
    """
    if not weight.any():
        return np.nan
    order, n_rows = np.argsort(-on_truth), effective_rows(weight)
    if (needed := coverage * (1 + 1 / n_rows)) > 1 + 1e-9:
        return np.nan
    cautious = coverage - _MOST_SHORTFALL + _SURE * np.sqrt(coverage * (1 - coverage) / n_rows)
    covered = np.cumsum(weight[order]) / weight.sum()
    return float(on_truth[order[np.searchsorted(covered, min(max(needed, cautious), 1) - 1e-9)]])


def sets_of(proba: Floats, least: Floats, order: Ints | None = None) -> NDArray[np.bool_]:
    """For each row and class, whether the class reaches its cutoff or is the row's likeliest.

    Given an `order`, a set also holds the median level, and every level between two that it holds.
    """
    sets = proba >= least
    sets[np.arange(len(proba)), proba.argmax(axis=1)] = True
    if order is not None:
        sets[np.arange(len(proba)), best_guess(proba, order)] = True
        counted = np.cumsum(sets[:, order], axis=1)
        sets[:, order] |= (counted > 0) & (counted < counted[:, -1:])
    return sets


class SetOutcome(TypedDict):
    coverage: float
    unsure: float
    right_when_sure: float | None
    least_covered: str
    least_coverage: float


def set_outcome(rows: Predictions, least: Floats) -> SetOutcome:
    """What sets do on labelled rows. A row is unsure if its set holds several classes."""
    sets, weight = sets_of(rows.support, least, rows.order), rows.row_weights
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
