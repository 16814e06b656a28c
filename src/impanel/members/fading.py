"""A member that reads the date, and falls back on one that does not as the date moves on."""

from dataclasses import dataclass, replace

import numpy as np

from .._runtime.deadline import NEVER
from .._runtime.storable import require, storable_dataclass
from .._runtime.types import Floats
from ..table.privacy import to_digits
from .base import Learner, Member, Rows
from .boosters import BoostedTrees

_HALF_LIFE = 1 / 8  # of the training rows' span, which is how far a fold of the backtest reaches


@storable_dataclass("fading")
class Fading:
    """Trees carry their last weeks on for ever. So beyond the `last` date their share halves in
    every `half_life`. The date is the first column, which `lasting` does not get."""

    dated: Member
    lasting: Member
    last: float
    half_life: float

    def __post_init__(self) -> None:
        require(self.half_life > 0, "half-life out of range")

    def predict_proba(self, X: Floats) -> Floats:
        share = np.nan_to_num(0.5 ** ((X[:, :1] - self.last).clip(0) / self.half_life))
        lasting = self.lasting.predict_proba(X[:, 1:])
        return lasting + share * (self.dated.predict_proba(X) - lasting)


@dataclass(eq=False, repr=False)
class FadingLearner(Learner):
    dated: BoostedTrees
    lasting: BoostedTrees

    fits_folds_together = True

    def learn(self, rows: Rows, n_classes: int) -> Member:
        dated = self.dated.by(self.deadline.share(0.5)).learn(rows, n_classes)
        return _fading(dated, self.lasting.by(self.deadline).learn(_undated(rows), n_classes), rows)

    def fit_folds(self, folds: list[tuple[Rows, Rows]], n_classes: int) -> list[Member]:
        undated = [(_undated(train), _undated(test)) for train, test in folds]
        lasting = self.lasting.by(self.deadline.share(0.5)).fit_folds(undated, n_classes)
        dated = self.dated.by(self.deadline).fit_folds(folds, n_classes)
        self.dated.by(NEVER), self.lasting.by(NEVER)
        return [*map(_fading, dated, lasting, (train for train, _ in folds))]


def _undated(rows: Rows) -> Rows:
    return replace(rows, X=rows.X[:, 1:])


def _fading(dated: Member, lasting: Member, rows: Rows) -> Fading:
    first, last = np.nan_to_num(np.nanquantile(rows.X[:, 0], [0.001, 0.999]))
    last, span = to_digits(np.array([last, last - first]), 3, of=last - first)  # or it is a cell
    return Fading(dated, lasting, float(last), float(_HALF_LIFE * span) or 1.0)
