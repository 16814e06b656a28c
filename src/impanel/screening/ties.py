"""The one question that the audit asks of every way in which rows may be tied.

Does holding rows out that way score clearly worse than the same cut of shuffled rows?
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from .._runtime.types import Floats, Ints
from ..table.clock import Clock
from ..table.dataset import Dataset
from ..table.keys import Key, merged_groups
from ..table.splits import Dependence
from .quick_model import N_FOLDS, affordable, quick_predictions

_FALSE_ALARMS, _FEWEST_ASKED = 0.005, 5  # over all the ties that were proposed for a table
_NEIGHBOURS = 12  # rows that count as one moment
_LEAST_FLATTERY = 0.04  # as a share of the loss from guessing


@dataclass(frozen=True, eq=False)
class Tie:
    """A candidate: groups of rows, or an order in time."""

    names: list[str]  # the columns that it comes from
    groups: Ints | None = None
    times: Floats | None = None
    clock: Clock | None = None
    key: Key | None = None  # how to find the groups in another table
    is_readable: bool = False  # whether a model could read a row's group or time off those columns
    group_size: float = 0  # how many rows share a typical row's group
    lead: float = 0  # how promising it is, which only decides what is asked first

    def applied(self, dependence: Dependence) -> Dependence:
        if self.groups is None:
            return replace(dependence, times=self.times, clock=self.clock)
        units = (
            self.groups
            if dependence.units is None
            else merged_groups(self.groups, dependence.units)
        )
        return replace(dependence, groups=self.groups, joined=units, key=self.key)


def is_clear(z: Any, n_asked: int) -> Any:
    """Whether a z-score is beyond chance, given how many questions were asked."""
    return z > -ndtri(_FALSE_ALARMS / max(n_asked, _FEWEST_ASKED))


def flattery(data: Dataset, tie: Tie, without: Collection[str], n_asked: int) -> float:
    """How much better rows score when the tie is ignored, or 0 unless that is clear and matters.

    The classes are merged into two that weigh alike, so that their shares play no part. Both
    splits train on two thirds of the rows on average.
    """
    dependence = tie.applied(data.dependence)
    rows = affordable(data, dependence.units if tie.times is None else data.dependence.units)
    data, dependence = data.take(rows), dependence.take(rows)
    y = np.argsort(np.argsort(-np.bincount(data.y), kind="stable"))[data.y] % 2
    if y.min() == y.max():
        return 0
    weight: Floats = len(y) / 2 / np.bincount(y)[y]
    data = replace(data, y=y, classes=np.arange(2), weight=weight)
    without = [*without, *(tie.names if tie.key else ())]

    def errors(of: Dependence) -> Floats:
        splits = of.inner_splits(N_FOLDS, y, 0)
        return quick_predictions(data, splits, without, recalls=True).residuals[:, 1]

    apart = errors(dependence)
    if not all(np.any(~np.isnan(apart[y == label])) for label in (0, 1)):
        return 0
    if tie.is_readable and tie.groups is not None:
        together = _recalled(apart, tie.groups[rows], weight)
    else:
        together = errors(data.dependence)
    if tie.is_readable and tie.times is not None:
        neighbours = np.searchsorted(np.sort(tie.times[rows]), tie.times[rows]) // _NEIGHBOURS
        together = min(
            together, _recalled(together, neighbours, weight), key=lambda one: _mean_loss(one, y)[0]
        )
    units = np.arange(len(y)) if data.dependence.units is None else data.dependence.units

    def gap_to(errors: Floats) -> tuple[float, float]:
        (loss, own), (their_loss, other) = _mean_loss(apart, y), _mean_loss(errors, y)
        error = np.linalg.norm(np.bincount(units, own - other)) + 1e-12
        return loss - their_loss, float((loss - their_loss) / error)

    # Later rows may be harder than the average row, or need their neighbours.
    (gap, z), (_, z_on_the_same_rows) = gap_to(together), gap_to(together + 0 * apart)
    return gap if gap > _LEAST_FLATTERY and is_clear(max(z, z_on_the_same_rows), n_asked) else 0


def _recalled(errors: Floats, groups: Ints, weight: Floats) -> Floats:
    """The errors of a model that has also learned the mean error of each group's other rows."""
    weighted, others = weight * np.nan_to_num(errors), np.bincount(groups, weight)[groups] - weight
    return errors - (np.bincount(groups, weighted)[groups] - weighted) / (others + 2)


def _mean_loss(errors: Floats, y: Ints) -> tuple[float, Floats]:
    """The mean over both classes, where guessing gives 1, and each row's influence on it."""
    loss, is_tested = 4 * np.square(np.nan_to_num(errors)), ~np.isnan(errors)
    counts = np.bincount(y, is_tested).clip(1)
    means = np.bincount(y, loss) / counts
    return float(means.mean()), is_tested * (loss - means[y]) / counts[y] / 2


def agreement(values: Floats, groups: Ints) -> tuple[float, float]:
    """How alike the rows of a group are in centred values: a correlation, and its z-score."""
    sizes, squares = np.bincount(groups), np.square(values).sum(axis=1)
    sums = np.column_stack([np.bincount(groups, column) for column in values.T])
    n_others = np.maximum(sizes - 1, 1)
    # Twice the sum over a group's pairs, and its variance if the rows were independent.
    pairs = (np.square(sums).sum(axis=1) - np.bincount(groups, squares)) / n_others
    spread = np.square(np.bincount(groups, squares)) - np.bincount(groups, np.square(squares))
    error = np.sqrt(2 * (spread.clip(0) / n_others**2).sum())
    return float(pairs.sum() / (squares.sum() + 1e-12)), float(pairs.sum() / (error + 1e-12))
