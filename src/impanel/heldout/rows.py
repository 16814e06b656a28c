"""Held-out rows, and 95% intervals that respect their weights, groups and order."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypedDict

import numpy as np
from scipy.special import stdtrit

from .._runtime.storable import require, storable, within
from .._runtime.types import Floats, Ints
from ..metrics.confusion import is_an_order
from ..metrics.metric import Metric
from ..metrics.predictions import Predictions
from ..table.splits import Dependence

LEVEL = 0.05  # of significance
_JACKKNIFE_BLOCKS, _FEWEST_STRETCHES = 20, 5


class Bounds(TypedDict):
    value: float
    interval: list[float]


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    def as_dict(self) -> Bounds:
        return {"value": self.value, "interval": [self.low, self.high]}


@storable("held_out")
@dataclass(frozen=True, eq=False, kw_only=True)
class HeldOut(Predictions):
    """A model's predictions on rows that it never saw, and how those rows depend on each other.

    Every interval comes from here, so none can take the rows as independent without saying so.
    """

    dependence: Dependence

    @classmethod
    def of(cls, rows: Predictions, dependence: Dependence) -> "HeldOut":
        parts = {part.name: getattr(rows, part.name) for part in fields(Predictions)}
        return cls(**parts, dependence=dependence)

    def check(self) -> None:
        """Raise unless rows from a file fit together."""
        n_rows, n_classes = self.support.shape
        require(within(self.y, n_classes), "unknown class")
        columns = [one for one in (self.y, self.weight, self.dependence.groups) if one is not None]
        require([one.shape == (n_rows,) for one in columns], "held-out rows disagree")
        require(is_an_order(self.order, n_classes), "levels disagree")
        require(self.level_places.shape == (n_classes,), "levels disagree")

    def take(self, rows: Any) -> Self:
        return replace(super().take(rows), dependence=self.dependence.take(rows))

    @property
    def people(self) -> Ints:
        return self.dependence.people(len(self.y))

    @cached_property
    def block_numbers(self) -> Ints:
        """Each row's block. Blocks are made of whole groups, or are stretches of time.

        A handful of dates would leave no degrees of freedom, so those are cut by person too.
        """
        numbers = self.dependence.block_numbers(self.y, _JACKKNIFE_BLOCKS, 0)
        if self.dependence.times is None or (n_blocks := numbers.max() + 1) >= _FEWEST_STRETCHES:
            return numbers
        n_parts = _JACKKNIFE_BLOCKS // n_blocks
        return np.unique(n_parts * numbers + self.people % n_parts, return_inverse=True)[1]

    @property
    def degrees_of_freedom(self) -> int:
        return max(int(self.block_numbers.max(initial=0)), 1)

    def standard_error(self, statistic: Callable[[Ints], float]) -> float:
        """Of a function of some of the rows, by a jackknife over the blocks."""
        numbers = self.block_numbers  # the rests are made one at a time, since each is large
        rests = (np.flatnonzero(numbers != i) for i in range(numbers.max(initial=0) + 1))
        values = np.array([statistic(rest) for rest in rests if len(rest)])
        values = values[np.isfinite(values)]
        return float(values.std() * np.sqrt(len(values) - 1)) if len(values) > 1 else 0.0

    def interval(
        self, statistic: Callable[[Ints], float], widening: float = 1, level: float = LEVEL
    ) -> Interval:
        """For any function of some of the rows."""
        value = statistic(np.arange(len(self.y)))
        margin = widening * self._quantile(level) * self.standard_error(statistic)
        return Interval(value, value - margin, value + margin)

    def score(self, metric: Metric, widening: float = 1) -> Interval:
        return self.interval(lambda rows: metric.score(self.take(rows)), widening)

    def gap_to(self, other: Predictions, metric: Metric, level: float = LEVEL) -> Interval:
        """This score less another model's. Both are of the same rows, whose luck so cancels."""
        return self.interval(
            lambda rows: metric.score(self.take(rows)) - metric.score(other.take(rows)), level=level
        )

    def share(self, holds: Any, among: Any = True, widening: float = 1) -> Interval | None:
        """The share of the rows `among` for which something `holds`. None if there are none."""
        if not (weight := self.row_weights * among).any():
            return None
        share = float(np.average(holds, weights=weight))
        influence = weight * (holds - share) / weight.sum()
        return self._proportion(share, influence, effective_rows(weight), widening)

    def flags(self, positive: int) -> dict[str, Interval | None]:
        """The share of rows that are flagged as one class, and the recall and precision."""
        flagged, is_own = self.predicted == positive, self.y == positive
        return {
            "share": self.share(flagged),
            "recall": self.share(flagged, among=is_own),
            "precision": self.share(is_own, among=flagged),
        }

    def auc(self, labels: list[int], widening: float = 1) -> Interval:
        """The mean over classes of each against the rest, with DeLong's influence of each row."""
        groups = self.dependence.groups
        weight, influence = self.row_weights, np.zeros(len(self.y))
        areas, chance_variances = [], []
        for label in labels:
            is_own = self.y == label
            own, other = (side / side.sum() for side in (weight * is_own, weight * ~is_own))
            ranking = self.ranking(label)
            outranks = ranking.outranked[ranking.level]
            own_above = (ranking.recall - ranking.own / (2 * ranking.own.sum()))[ranking.level]
            areas.append(area := ranking.roc_area())
            influence += own * (outranks - area) + other * (own_above - area)
            variance = np.square(own - other).sum() / 12
            if groups is not None:  # a few groups of one class each are easily ranked right by luck
                sizes = np.bincount(groups)
                ranks = np.bincount(groups, outranks)[sizes > 0] / sizes[sizes > 0]
                variance = max(
                    variance, ranks.var() * np.square(np.bincount(groups, own - other)).sum()
                )
            chance_variances.append(variance)
        most_rows = 0.25 * max(len(labels) - 1, 1) / float(np.mean(chance_variances))
        area = float(np.mean(areas))
        return self._proportion(area, influence / len(labels), most_rows, widening)

    def _proportion(
        self, value: float, influence: Floats, most_rows: float, widening: float
    ) -> Interval:
        """Wilson's interval, with as many rows as give the jackknife's error (Korn and Graubard).

        `influence` is each row's part in the value's deviation. `most_rows` keeps the interval open
        where a few rows happen to agree.
        """
        error = self.standard_error(lambda rest: influence[rest].mean() * len(influence))
        n_rows = (
            min(most_rows, value * (1 - value) / error**2)
            if 1e-9 < value < 1 - 1e-9 and error
            else most_rows
        )
        pull = (widening * self._quantile()) ** 2 / n_rows
        middle = (value + pull / 2) / (1 + pull)
        margin = np.sqrt(pull * max(value * (1 - value), 0) + pull**2 / 4) / (1 + pull)
        low, high = np.clip(
            [min(middle - margin, value), max(middle + margin, value)], 0, 1
        ).tolist()
        return Interval(float(np.clip(value, 0, 1)), low, high)

    def _quantile(self, level: float = LEVEL) -> float:
        return float(stdtrit(self.degrees_of_freedom, 1 - level / 2))


def effective_rows(weight: Floats) -> float:
    """How many rows of equal weight would tell as much (Kish)."""
    return float(weight.sum() ** 2 / (weight @ weight))
