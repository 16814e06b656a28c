"""Fits the network, and learns on rows that it did not see how far to trust its scores."""

import numpy as np
from scipy.special import softmax

from ..._parallel import map_blocks
from ..._typing import Floats, Ints
from ...members.calibration import fit_inverse_temperature
from ...tables.dataset import Dataset
from .network import MinMaxNetwork, Recipe

_HELD_ROWS = 500
_ROWS_PER_THREAD = 256
_FEWEST_ROWS_TO_SPARE = 20 * _HELD_ROWS  # a table this large hardly misses them
_FEWEST_CLASS_ROWS_TO_SPARE = 20
_FEWEST_ROWS_FOR_OWN_TEMPERATURE = 30


def probabilities(scores: Floats, factors: Floats) -> Floats:
    """The predicted class's inverse temperature sets the confidence, and not the prediction."""
    return softmax(scores * factors[scores.argmax(axis=1), None], axis=1)


def fit_calibrated(recipe: Recipe, data: Dataset) -> tuple[MinMaxNetwork, Floats]:
    """The network, and each class's inverse temperature."""
    if len(held := _rows_to_spare(data, recipe.seed)):
        train: Ints = np.delete(np.arange(len(data)), held)
        network = recipe.for_share(len(train) / len(data)).fit(data.take(train))
        return network, _inverse_temperatures(
            _scores(network, data, held, recipe.n_jobs), data.take(held)
        )

    network = recipe.fit(data)
    scores: list[Floats] = [np.empty((0, data.n_classes))]
    rows: Ints = np.empty(0, dtype=np.intp)
    for train, test in data.dependence.inner_splits(3, data.y, recipe.seed):
        if len(rows) < _HELD_ROWS and len(np.unique(data.y[train])) > 1:
            smaller = recipe.for_share(len(train) / len(data)).fit(data.take(train))
            scores.append(_scores(smaller, data, test, recipe.n_jobs))
            rows = np.append(rows, test)
    return network, _inverse_temperatures(np.vstack(scores), data.take(rows))


def _rows_to_spare(data: Dataset, seed: int) -> Ints:
    """Rows that the network can do without. A large group or the newest rows are never such."""
    if len(data) < _FEWEST_ROWS_TO_SPARE or data.dependence.times is not None:
        return np.arange(0)
    held = data.dependence.holdout(data.y, _HELD_ROWS / len(data), seed)[1]
    held = held[np.bincount(data.y)[data.y[held]] >= _FEWEST_CLASS_ROWS_TO_SPARE]
    held = data.dependence.apart((np.delete(np.arange(len(data)), held), held))[1]
    return held if len(held) <= 2 * _HELD_ROWS else held[:0]


def _scores(network: MinMaxNetwork, data: Dataset, rows: Ints, n_jobs: int | None) -> Floats:
    def of_part(part: slice) -> Floats:
        return network.scores(data.table.take(rows[part]))

    blocks = map_blocks(of_part, len(rows), _ROWS_PER_THREAD, n_jobs)
    return np.vstack([np.empty((0, data.n_classes)), *blocks])


def _inverse_temperatures(scores: Floats, held: Dataset) -> Floats:
    """Balanced modules predict a rare class more often than it occurs, so each has its own."""
    if not len(held):
        return np.ones(held.n_classes)
    known = np.isfinite(scores)
    scores = np.where(known, scores, scores.min(axis=1, where=known, initial=0, keepdims=True))

    def of_rows(rows: Ints) -> float:
        weight = None if held.weight is None else held.weight[rows]
        return fit_inverse_temperature(scores[rows], held.y[rows], weight)

    factors = np.full(held.n_classes, of_rows(np.arange(len(held))))
    predicted = scores.argmax(axis=1)
    for label in np.flatnonzero(np.bincount(predicted) >= _FEWEST_ROWS_FOR_OWN_TEMPERATURE):
        factors[label] = of_rows(np.flatnonzero(predicted == label))
    return factors
