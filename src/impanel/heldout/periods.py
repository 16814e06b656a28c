"""What the periods of a backtest say of the next one.

Scores are compared on the arcsine scale, where chance variation depends only on the rows.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from .._runtime.types import Floats, Ints
from ..metrics.metric import AUC
from ..metrics.predictions import Predictions
from .rows import LEVEL, Interval, effective_rows

# A few periods may agree by luck, so their spread is pooled with a usual one, which counts as
# this many periods. It is about 0.015 of an AUC or an accuracy.
_USUAL_SPREAD, _PERIODS_OF_THE_USUAL = 0.015, 4


class Outlook(NamedTuple):
    next_period: Interval  # around the mean over the periods
    least_mean: float  # the lower end of that mean's own interval


def auc_outlook(rows: Predictions, periods: Ints, labels: list[int]) -> Outlook | None:
    """Of the AUC within a period, which owes nothing to how the class shares moved."""
    areas, variances = [], []
    for period in _each(rows, periods):
        shares = period.class_totals / period.class_totals.sum()
        if ranked := [label for label in labels if 0 < shares[label] < 1]:
            areas.append(np.mean([AUC.of_class(label).score(period) for label in ranked]))
            pairs = effective_rows(period.row_weights) * shares[ranked] * (1 - shares[ranked])
            variances.append(np.mean(1 / (12 * pairs)) / max(len(ranked) - 1, 1))
    return _outlook(np.array(areas), np.array(variances)) if areas else None


def accuracy_outlook(rows: Predictions, periods: Ints) -> Outlook:
    parts = _each(rows, periods)
    right = [np.average(one.predicted == one.y, weights=one.weight) for one in parts]
    sizes = np.array([effective_rows(one.row_weights) for one in parts])
    return _outlook(np.array(right), 1 / (4 * sizes))


def _each(rows: Predictions, periods: Ints) -> list[Predictions]:
    return [rows.take(periods == one) for one in np.unique(periods[rows.row_weights > 0])]


def _outlook(shares: Floats, variances: Floats) -> Outlook:
    """A prediction interval as in a random-effects meta-analysis (Higgins and others, 2009)."""
    angles, precision = np.arcsin(np.sqrt(shares.clip(0, 1))), 1 / (variances + _USUAL_SPREAD**2)
    mean, n_periods = np.average(angles, weights=precision), effective_rows(precision)
    freedom = len(shares) - 1 + _PERIODS_OF_THE_USUAL
    excess = (precision @ np.square(angles - mean) + _PERIODS_OF_THE_USUAL) / freedom
    variance = max(excess / precision.mean(), 1 / np.mean(1 / variances))
    margin = stdtrit(freedom, 1 - LEVEL / 2) * np.sqrt(variance / n_periods)
    reach = margin * np.sqrt(n_periods + 1)
    ends = np.clip(mean + np.array([0, -reach, reach, -margin]), 0, np.pi / 2)
    *interval, least = np.square(np.sin(ends)).tolist()
    return Outlook(Interval(*interval), least)
