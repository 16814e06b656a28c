"""Learners of two classes whose probability can only rise, or only fall, with some columns.

`directions` has 1, -1 or 0 for each of the first columns. The later columns are free.
"""

from typing import Any, Self

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit
from sklearn.base import clone

from ..._runtime.types import Floats, Ints, Matrix
from ..base import Softmax
from ..learner import Learner, Rows
from ..linear import Linear
from ..network import Network
from .boosted_trees import BoostedTrees
from .ramps import Ramps


def _padded(directions: Any, X: Matrix) -> Ints:
    return np.pad(np.array(directions, dtype=int), (0, X.shape[1] - len(directions)))


class MonotoneTrees(BoostedTrees):
    """Takes the directions as "monotone_constraints" among its settings."""

    def _booster(self, train: Rows, test: Rows | None, n_classes: int) -> Any:
        settings = dict(self.settings or {})
        settings["monotone_constraints"] = [*_padded(settings["monotone_constraints"], train.X)]
        padded = clone(self).set_params(settings=settings)
        return BoostedTrees._booster(padded, train, test, n_classes)


class MonotoneLogistic(Learner):
    """Logistic regression with weights of a given sign, on the columns or on `n_ramps` of each.

    `strength` is its `C`.
    """

    def __init__(
        self, directions: tuple[int, ...] = (), strength: float = 0.1, n_ramps: int = 0
    ) -> None:
        self.directions = directions
        self.strength = strength
        self.n_ramps = n_ramps

    def fit(self, X: Matrix, y: Ints, sample_weight: Floats | None = None) -> Self:
        signs, y = _padded(self.directions, X), np.unique(y, return_inverse=True)[1]
        weight = np.ones(len(y)) if sample_weight is None else sample_weight / sample_weight.mean()
        if not self.n_ramps:
            self.member_ = Softmax(self._linear(X, y, weight, signs))
            return self
        ramps = Ramps(X, self.n_ramps)
        linear = self._linear(ramps.inputs, y, weight, signs[ramps.columns])
        self.member_ = ramps.before(Network([linear.weights], [linear.intercept], "relu"))
        return self

    def _linear(self, X: Matrix, y: Ints, weight: Floats, signs: Ints) -> Linear:
        def loss_and_slopes(numbers: Floats) -> tuple[float, Floats]:
            slopes, intercept = numbers[:-1], numbers[-1]
            log_odds, pull = X @ slopes + intercept, slopes / self.strength
            loss = weight @ (np.logaddexp(0, log_odds) - y * log_odds) + slopes @ pull / 2
            errors = weight * (expit(log_odds) - y)
            return loss, np.append(errors @ X + pull, errors.sum())

        def stop_if_late(_: Floats) -> None:
            if self.deadline.passed:
                raise StopIteration

        signs = np.append(signs, 0)
        found = minimize(
            loss_and_slopes,
            np.zeros(len(signs)),
            method="L-BFGS-B",
            jac=True,
            bounds=Bounds(np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)),
            callback=stop_if_late,
            options={"maxiter": 200, "ftol": 1e-7},
        ).x
        return Linear(found[:-1, None], found[-1:])
