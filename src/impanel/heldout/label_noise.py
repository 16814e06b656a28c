"""How often labels are wrong, told from held-out probabilities.

Where classes merely overlap, a label gets ever rarer as the model gets surer of another. Wrong
labels do not: they leave a floor under the probability of a label. So the labels are fitted as

    floor[j] + (1 - sum(floor)) * softmax(slope * log(proba) + bias)[j]

where `floor[j]` is the chance that a row of another class is labelled j, and the softmax is the
probability of the true class.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from .._runtime.types import Floats, Ints
from ..table.splits import stratified_sample

_MOST_CELLS, _FEWEST_ROWS = 60_000, 2_000
_MOST_CLASSES_WITH_OWN_FLOORS = 12
_LEAST_NOISE, _MOST_NOISE = 1e-4, 0.8  # the sum of the floors
_LEAST_PROBABILITY = 1e-9


@dataclass(frozen=True, eq=False)
class LabelNoise:
    slope: float
    bias: Floats
    floors: Floats
    cautious_floors: Floats  # the low ends of their 95% intervals
    log_likelihood: float

    @classmethod
    def fit(cls, proba: Floats, y: Ints) -> "LabelNoise":
        """One floor for all classes, unless the rows clearly show one for each (by BIC)."""
        n_classes = proba.shape[1]
        rows = stratified_sample(y, max(_MOST_CELLS // n_classes, _FEWEST_ROWS), 0)
        logs, y = _logs(proba[rows]), y[rows]
        shared = _most_likely(logs, y, np.ones((n_classes, 1)))
        if n_classes > _MOST_CLASSES_WITH_OWN_FLOORS:
            return shared
        own = _most_likely(logs, y, np.eye(n_classes))
        gain = 2 * (own.log_likelihood - shared.log_likelihood)
        return own if gain > (n_classes - 1) * np.log(len(y)) else shared

    def true_proba(self, proba: Floats) -> Floats:
        """Of each true class, before the row's label is looked at."""
        return softmax(self.slope * _logs(proba) + self.bias, axis=1)

    def suspicion(self, proba: Floats, y: Ints, *, cautious: bool = False) -> Floats:
        """The chance that each label is wrong."""
        floors = self.cautious_floors if cautious else self.floors
        own = self.true_proba(proba)[np.arange(len(y)), y]
        return floors[y] * (1 - own) / (floors[y] + (1 - floors.sum()) * own)


def _logs(proba: Floats) -> Floats:
    return np.log(np.maximum(proba, _LEAST_PROBABILITY))


def _most_likely(logs: Floats, y: Ints, sharing: Floats) -> LabelNoise:
    """`sharing` has a row for each class and a column for each floor to fit."""
    from scipy.optimize import minimize

    (n_rows, n_classes), rows = logs.shape, np.arange(len(y))
    is_label = y[:, None] == np.arange(n_classes)

    def unpacked(point: Floats) -> tuple[float, Floats, Floats]:
        return np.exp(point[0]), point[1 : 1 + n_classes], sharing @ np.exp(point[1 + n_classes :])

    def likelihoods_and_gradients(point: Floats) -> tuple[Floats, Floats]:
        slope, bias, floors = unpacked(point)
        true = softmax(slope * logs + bias, axis=1)
        own = true[rows, y][:, None]
        by_bias = (1 - floors.sum()) * own * (is_label - true)
        by_slope = slope * (by_bias * logs).sum(axis=1)
        by_floor = ((is_label - own) * floors) @ sharing
        likelihood = floors[y] + (1 - floors.sum()) * own[:, 0]
        return likelihood, np.column_stack([by_slope, by_bias, by_floor]) / likelihood[:, None]

    # A weak prior keeps the slope and the biases finite where the classes are separable.
    prior = np.r_[1, np.full(n_classes, 0.1), np.zeros(sharing.shape[1])]

    def loss(point: Floats) -> tuple[float, Floats]:
        likelihood, gradients = likelihoods_and_gradients(point)
        penalty = prior @ point**2 / 2
        return penalty - np.log(likelihood).sum(), prior * point - gradients.sum(axis=0)

    floor_bounds = np.log(np.array([_LEAST_NOISE, _MOST_NOISE]) / n_classes)
    start = np.r_[np.zeros(1 + n_classes), np.full(sharing.shape[1], np.log(0.05 / n_classes))]
    bounds = [(-3, 3)] + [(-20, 20)] * n_classes + [floor_bounds] * sharing.shape[1]
    best = minimize(
        loss, start, jac=True, bounds=bounds, tol=1e-4 / n_rows, options={"maxiter": 60}
    )
    gradients = likelihoods_and_gradients(best.x)[1]
    covariance = np.linalg.inv(gradients.T @ gradients + np.diag(prior + 1e-6))
    errors = sharing @ np.sqrt(np.diag(covariance)[1 + n_classes :])
    slope, bias, floors = unpacked(best.x)
    cautious = floors * np.exp(-np.minimum(2 * errors, 50))
    return LabelNoise(float(slope), bias, floors, cautious, -best.fun)
