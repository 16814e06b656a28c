"""What every score is computed from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from .._runtime.parallel import block_property
from .._runtime.types import Floats, Ints
from .confusion import best_guess, confusion


class Ranking(NamedTuple):
    """Rows in levels of equal support for one class, from the highest level down."""

    support: Floats  # of each level
    level: Ints  # of each row
    own: Floats  # each level's weight of rows of the class
    others: Floats  # and its weight of all other rows

    @property
    def flagged(self) -> Floats:
        """The weight of the rows at each level or above."""
        return np.cumsum(self.own + self.others)

    @property
    def recall(self) -> Floats:
        """The share of the class that is at each level or above."""
        caught = np.cumsum(self.own)
        return caught / caught[-1]

    @property
    def precision(self) -> Floats:
        """The class's share of the rows at each level or above."""
        flagged = self.flagged
        return np.cumsum(self.own) / np.where(flagged > 0, flagged, 1)

    @property
    def outranked(self) -> Floats:
        """The share of the other rows that is below each level. A tie counts half."""
        return 1 - (np.cumsum(self.others) - self.others / 2) / self.others.sum()

    def net_benefit(self, thresholds: Floats) -> Floats:
        """Per row, the hits from each threshold up, less the false alarms times its odds."""
        n_levels = np.searchsorted(-self.support, -thresholds, side="right")
        hits, false = (np.append(0, np.cumsum(one))[n_levels] for one in (self.own, self.others))
        return (hits - false * thresholds / (1 - thresholds)) / self.flagged[-1]

    def roc_area(self) -> float:
        return float(self.own @ self.outranked / self.own.sum())

    def average_precision(self) -> float:
        return float(self.own @ self.precision / self.own.sum())


@dataclass(frozen=True, eq=False)
class Predictions:
    """What a model said of some labelled rows. An interval needs them as a `HeldOut`."""

    y: Ints  # the truth, as columns of `support`
    support: Floats  # for each row and class; the more, the likelier
    weight: Floats | None = None
    classes: Sequence[str] = ()
    decided: Ints | None = None  # the predicted classes, where those are not the likeliest
    is_proba: bool = True  # or else `support` only ranks
    order: Ints | None = None  # the classes from the lowest level to the highest
    ranks: Floats | None = None  # each class's place among the listed levels, which may have gaps

    @staticmethod
    def joined(parts: "Sequence[Predictions]") -> "Predictions":
        """Never a `HeldOut`, since each part knows only how its own rows depend on each other."""
        y, support, decided = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("y", "support", "predicted")
        )
        is_weighted = parts[0].weight is not None
        weight = np.concatenate([part.row_weights for part in parts]) if is_weighted else None
        one = parts[0]
        return Predictions(
            y, support, weight, one.classes, decided, one.is_proba, one.order, one.ranks
        )

    def take(self, rows: Any) -> Self:
        weight, decided = (None if a is None else a[rows] for a in (self.weight, self.decided))
        return replace(
            self, y=self.y[rows], support=self.support[rows], weight=weight, decided=decided
        )

    @block_property
    def predicted(self) -> Ints:
        return best_guess(self.support, self.order) if self.decided is None else self.decided

    @block_property
    def matrix(self) -> Floats:
        """The weight of each true class (down) by predicted class (across)."""
        return confusion(self.y, self.predicted, self.support.shape[1], self.weight)

    @property
    def class_totals(self) -> Floats:
        return np.bincount(self.y, self.weight, self.support.shape[1]).astype(float)

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self.y)) if self.weight is None else self.weight

    @property
    def level_places(self) -> Floats:
        """Each class's place among the levels. NaN for a label that is none of them."""
        if self.ranks is not None:
            return self.ranks
        places = np.full(self.support.shape[1], np.nan)
        if self.order is not None:
            places[self.order] = np.arange(len(self.order))
        return places

    @property
    def residuals(self) -> Floats:
        """For each row and class, what the label has over the probability."""
        return (self.y[:, None] == np.arange(self.support.shape[1])) - self.support

    @property
    def squared_errors(self) -> Floats:
        """Each row's Brier loss, which a few confident mistakes cannot dominate."""
        return np.square(self.residuals).sum(axis=1)

    @property
    def rarer_of_two(self) -> int | None:
        totals = self.class_totals
        return int(totals[1] <= totals[0]) if len(totals) == 2 and totals.all() else None

    def ranking(self, label: int) -> Ranking:
        """Rank the rows by their support for one class. Every curve and area comes from this."""
        negated, level = np.unique(-self.support[:, label], return_inverse=True)
        weight, is_own = self.row_weights, self.y == label
        own, others = (
            np.bincount(level, weight * side).astype(float, copy=False)
            for side in (is_own, ~is_own)
        )
        return Ranking(-negated, level, own, others)

    def always(self, label: int) -> Self:
        """The same rows, all given one class."""
        return replace(self, decided=np.full(len(self.y), label))
