"""The continuation-ratio model, which learns ordered classes with any learner of two."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from .._runtime.deadline import NEVER
from .._runtime.storable import require, storable_dataclass
from .._runtime.types import Estimator, Floats, Ints, Matrix
from ..metrics.confusion import is_an_order
from .base import Learner, Member, Rows, own_learner


@storable_dataclass("ladder")
class ContinuationRatio:
    """One member of two classes says, at every level, whether a row that got there goes higher.

    The chance of reaching a level is the product of the steps below it, so it rises with a column
    wherever the chance of each step does.
    """

    member: Member  # reads a step's code, and then the row
    codes: Floats  # a row for each step up
    order: Ints  # the classes from the lowest level to the highest

    def __post_init__(self) -> None:
        require(is_an_order(self.order, len(self.codes) + 1), "levels disagree")

    def predict_proba(self, X: Matrix) -> Floats:
        proba, reached = np.empty((X.shape[0], len(self.order))), np.ones(X.shape[0])
        for label, code in zip(self.order, self.codes, strict=False):
            stays, rises = self.member.predict_proba(beside(np.tile(code, (len(proba), 1)), X)).T
            proba[:, label], reached = reached * stays, reached * rises
        proba[:, self.order[-1]] = reached
        return proba


def beside(codes: Floats, X: Matrix) -> Matrix:
    """Put the codes first, since LightGBM's member looks for categories in the last columns."""
    if sparse.issparse(X):
        return sparse.hstack([sparse.csr_array(codes), X], format="csr")
    return np.hstack([codes, X])


def step_codes(n_levels: int) -> Floats:
    """Code each step by its height, and by an indicator so large that penalties spare it."""
    return np.column_stack([np.linspace(-2, 2, n_levels - 1), 3 * np.eye(n_levels - 1)])


@dataclass(eq=False, repr=False)
class ContinuationRatioLearner(Learner):
    """Trains `estimator` on a copy of each row for every step up that the row took or failed.

    The log losses of a row's copies add up to its own, and all levels share what the estimator
    finds. `order` has the classes, lowest first.
    """

    estimator: Estimator = None
    order: tuple[int, ...] = ()

    fits_folds_together = True

    def learn(self, rows: Rows, n_classes: int) -> Member:
        seen = self.classes_
        order = np.searchsorted(seen, [label for label in self.order if label in seen])
        return ContinuationRatio(self._fitted(self._steps(rows, order)), self._codes(order), order)

    def fit_folds(self, folds: list[tuple[Rows, Rows]], n_classes: int) -> list[Member]:
        order = np.array(self.order)
        steps = [(self._steps(train, order), self._steps(test, order)) for train, test in folds]
        if (learner := own_learner(self.estimator)) and learner.fits_folds_together:
            members = learner.by(self.deadline).fit_folds(steps, 2)
            learner.by(NEVER)
        else:
            members = [self._fitted(train) for train, _ in steps]
        return [ContinuationRatio(member, self._codes(order), order) for member in members]

    def _fitted(self, rows: Rows) -> Member:
        from .fitting import fit_inner  # a loaded model imports nothing that trains

        return fit_inner(self.estimator, rows, 2, self.deadline)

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
