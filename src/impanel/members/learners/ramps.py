"""Codes each number by how far it fills each of some bins (Gorishniy and others, 2022).

A network or a linear model then learns a sharp or bent effect of one column as easily as a tree.
"""

from typing import Self

import numpy as np

from ..._runtime.types import Floats, Ints, Matrix
from ..base import Softmax
from ..fitting import logistic_regression
from ..learner import Learner
from ..network import Network


class Ramps:
    """Each ramp is the difference of two ReLUs, so the coding can be a network's first layer."""

    def __init__(self, X: Floats, n_ramps: int) -> None:
        """`X` is scaled, so that knots with one decimal are fine enough, and are nobody's cells."""
        quantiles = np.quantile(X, np.linspace(0, 1, n_ramps + 1), axis=0, method="nearest").round(
            1
        )
        quantiles[-1] = np.maximum(quantiles[-1], quantiles[0] + 0.1)
        knots = [np.unique(of_column) for of_column in quantiles.T]
        column = np.repeat(np.arange(X.shape[1]), [len(one) for one in knots])
        self._knots, self._picks = np.concatenate(knots), np.eye(X.shape[1])[:, column]
        self._starts = starts = np.flatnonzero(np.diff(column) == 0)
        self.columns = column[starts]  # of each ramp
        self._widths = np.diff(self._knots)[starts]
        filled = np.clip((X[:, self.columns] - self._knots[starts]) / self._widths, 0, 1)
        self._means = filled.mean(axis=0).round(2)
        self.inputs = filled - self._means

    def before(self, network: Network) -> Softmax:
        """The member that answers for the numbers as `network` does for their ramps."""
        first, bias = network.weights[0], network.biases[0]
        of_relus = np.zeros((len(self._knots), first.shape[1]))
        of_relus[self._starts] += first / self._widths[:, None]
        of_relus[self._starts + 1] -= first / self._widths[:, None]
        weights = [self._picks, of_relus, *network.weights[1:]]
        biases = [-self._knots, bias - self._means @ first, *network.biases[1:]]
        return Softmax(Network(weights, biases, "relu"))


class Additive(Learner):
    """Logistic regression on ramps: a sum of one curve for each column. `strength` is its `C`."""

    def __init__(self, strength: float = 0.1, n_ramps: int = 12) -> None:
        self.strength = strength
        self.n_ramps = n_ramps

    def fit(self, X: Matrix, y: Ints, sample_weight: Floats | None = None) -> Self:
        ramps = Ramps(X, self.n_ramps)
        weight = None if sample_weight is None else sample_weight / sample_weight.mean()
        linear = logistic_regression(self.strength, max_iter=100).fit(ramps.inputs, y, weight)
        self.member_ = ramps.before(Network([linear.coef_.T], [linear.intercept_], "relu"))
        return self
