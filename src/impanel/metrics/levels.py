"""Predictions and scores for ordered classes. `order` has the classes from lowest to highest."""

import numpy as np

from .._runtime.types import Floats, Ints


def is_an_order(order: Ints | None, n_classes: int) -> bool:
    """Say whether a stored order, if there is one, names each class once."""
    return order is None or np.array_equal(np.sort(order), np.arange(n_classes))


def distances(order: Ints) -> Floats:
    """Return how many levels lie between each two classes."""
    levels = np.argsort(order).astype(float)
    return np.abs(levels[:, None] - levels)


def best_guess(proba: Floats, order: Ints | None) -> Ints:
    """Return each row's likeliest class or, given an order, its median level.

    The median is the level with the least expected distance from the truth.
    """
    if order is None:
        return proba.argmax(axis=1)
    return (proba[:, : len(order)] @ distances(order)).argmin(axis=1)


def mean_distance_of(matrix: Floats, order: Ints) -> float:
    """Return by how many levels a prediction misses. Labels beyond `order` do not count."""
    known = matrix[: len(order), : len(order)]
    return float((known * distances(order)).sum() / known.sum()) if known.any() else np.nan


def quadratic_kappa_of(matrix: Floats, order: Ints) -> float:
    """Return the share of the squared distance that is saved, against predictions in any order."""
    known, squares = matrix[: len(order), : len(order)], distances(order) ** 2
    by_chance = known.sum(axis=1) @ squares @ known.sum(axis=0)
    return float(1 - (known * squares).sum() * known.sum() / by_chance) if by_chance else np.nan
