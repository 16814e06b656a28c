"""The threshold on one class's probability that meets a goal on held-out rows."""

from dataclasses import dataclass

import numpy as np

from .._runtime.types import Floats, Ints
from ..errors import InputError, note
from ..metrics.predictions import Predictions
from ..reports.verdict import percent

_FEWEST_FLAGS = 10  # the precision of fewer is luck
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Gains:
    """What flagging gives at every threshold that makes a difference, from the highest down."""

    label: str
    thresholds: Floats  # midway between one probability and the next
    rows: Ints  # how many are flagged
    share: Floats
    recall: Floats
    precision: Floats

    @classmethod
    def of(cls, rows: Predictions, positive: int) -> "Gains":
        label, rows = rows.classes[positive], rows.take(rows.row_weights > 0)
        if not rows.class_totals[positive]:
            raise InputError(
                f"No held-out row is {label!r}, so there is nothing to choose a threshold on. "
                "Give a threshold, or fit on more rows of that class."
            )
        ranking = rows.ranking(positive)
        support, flagged = ranking.support, ranking.flagged
        midway = np.append((support[:-1] + support[1:]) / 2, 0)
        # Between neighbouring floats the midpoint is one of the two.
        thresholds = np.where(np.append(midway[:-1] > support[1:], True), midway, support)
        counts, share = np.cumsum(np.bincount(ranking.level)), flagged / flagged[-1]
        return cls(label, thresholds, counts, share, ranking.recall, ranking.precision)

    def place_for(self, goal: str, wanted: float) -> int:
        if goal == "recall":
            return self._first_with(wanted)
        if goal == "share":
            return int(np.abs(self.share - wanted).argmin())
        is_enough = self.rows >= min(_FEWEST_FLAGS, self.rows[self._first_with(1)])
        if len(met := np.flatnonzero(is_enough & (self.precision >= wanted - _ROUNDING))):
            return max(self._first_with(self.recall[met[-1]]), int(met[0]))
        best = np.flatnonzero(is_enough)[self.precision[is_enough].argmax()]
        raise InputError(
            f"No threshold gives {self.label!r} a precision of {100 * wanted:g}% on the held-out "
            f"rows. The most is {np.floor(1000 * self.precision[best]) / 10:g}%, which catches "
            f"{percent(self.recall[best])} of them. Ask for that or less, or for a recall or a "
            "share instead."
        )

    def threshold_for(self, goal: str, wanted: float) -> float:
        place = self.place_for(goal, wanted)
        if goal == "share" and not wanted / 1.5 <= self.share[place] <= wanted * 1.5:
            note(
                f"The held-out rows are too few, or share too few probabilities, to flag "
                f"{100 * wanted:g}% of them. The nearest share is {percent(self.share[place])}. "
                "For an exact number of rows, take the top of a ranked list."
            )
        return float(self.thresholds[place])

    def _first_with(self, recall: float) -> int:
        return int(np.searchsorted(self.recall, recall - _ROUNDING))
