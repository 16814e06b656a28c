"""Learns ordered classes with any learner of two, so that all levels share what it finds."""

from dataclasses import replace
from typing import Self

import numpy as np
from sklearn.base import clone

from ..._runtime.deadline import NEVER
from ..._runtime.types import Estimator, Floats, Ints, Matrix
from ..base import Member
from ..fitting import fit_member
from ..learner import FoldLearner, Learner, Rows
from ..ordered import Ladder, beside


def step_codes(n_levels: int) -> Floats:
    """Code each step by its height, and by an indicator so large that penalties spare it."""
    return np.column_stack([np.linspace(-2, 2, n_levels - 1), 3 * np.eye(n_levels - 1)])


class LadderLearner(FoldLearner):
    """Trains `estimator` on a copy of each row for every step up that the row took or failed.

    The log losses of a row's copies add up to its own. `order` has the classes, lowest first.
    """

    def __init__(self, estimator: Estimator = None, order: tuple[int, ...] = ()) -> None:
        self.estimator = estimator
        self.order = order

    def fit(self, X: Matrix, y: Ints, sample_weight: Floats | None = None) -> Self:
        """As every learner does, it answers only for the classes that these rows have."""
        seen, codes = np.unique(y, return_inverse=True)
        order = np.searchsorted(seen, [label for label in self.order if label in seen])
        member = self._fitted(self._steps(Rows(X, codes, sample_weight), order))
        self.member_ = Ladder(member, self._codes(order), order)
        return self

    def fit_folds(self, folds: list[tuple[Rows, Rows]], n_classes: int) -> list[Member]:
        order = np.array(self.order)
        steps = [(self._steps(train, order), self._steps(test, order)) for train, test in folds]
        if isinstance(self.estimator, FoldLearner):
            members = self.estimator.by(self.deadline).fit_folds(steps, 2)
            self.estimator.by(NEVER)
        else:
            members = [self._fitted(train) for train, _ in steps]
        return [Ladder(member, self._codes(order), order) for member in members]

    def _fitted(self, rows: Rows) -> Member:
        estimator = clone(self.estimator)
        if isinstance(estimator, Learner):
            estimator.by(self.deadline)
        return fit_member(estimator, rows.X, rows.y, 2, weight=rows.weight, calibrate=False)

    def _codes(self, order: Ints) -> Floats:
        """Keep the width for all levels, which the estimator's constraints count on."""
        return step_codes(len(self.order))[: len(order) - 1]

    def _steps(self, rows: Rows, order: Ints) -> Rows:
        levels = np.argsort(order)[rows.y]
        origins, steps = np.nonzero(levels[:, None] >= np.arange(len(order) - 1))
        copies = rows.take(origins)
        together = copies.dependence
        if together.groups is None and together.joined is None:
            together = replace(together, joined=origins)
        rose = (levels[origins] > steps).astype(np.intp)
        return Rows(beside(self._codes(order)[steps], copies.X), rose, copies.weight, together)
