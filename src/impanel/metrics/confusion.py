"""Scores of a confusion matrix, whose rows are true classes and columns predicted ones.

For ordered classes, `order` has their positions from the lowest level to the highest.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import unique_labels

from .._runtime.types import Floats, Ints
from ..errors import InputError


def confusion_entropy(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    modified: bool = False,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """How evenly the errors are spread over the classes (CEN). Lower is better; 0 is perfect.

    `modified=True` gives MCEN. With two classes CEN can exceed 1, and a classifier that always
    gives one answer can score better than a good one, so read it beside another metric.

    >>> round(confusion_entropy([0] * 50 + [1] * 50, [0] * 45 + [1] * 50 + [0] * 5), 6)
    0.432193
    """
    return entropy_of(_confusion_of_labels(y_true, y_pred, sample_weight), modified)


def g_mean(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The geometric mean of the recalls of the classes in `y_true`. Higher is better.

    >>> g_mean(["a", "a", "a", "a", "b"], ["a", "b", "b", "b", "b"])
    0.5
    """
    return g_mean_of(_confusion_of_labels(y_true, y_pred, sample_weight))


def confusion(y: Ints, predicted: Ints, n_classes: int, weight: Floats | None = None) -> Floats:
    cells = np.bincount(y * n_classes + predicted, weights=weight, minlength=n_classes**2)
    return cells.reshape(n_classes, n_classes).astype(float)


def recalls(matrix: Floats) -> Floats:
    """The recall of each class that occurs."""
    support = matrix.sum(axis=1)
    return np.diag(matrix)[support > 0] / support[support > 0]


def g_mean_of(matrix: Floats) -> float:
    rates = recalls(matrix)
    return float(np.prod(rates ** (1 / len(rates))))


def matthews_of(matrix: Floats) -> float:
    actual, predicted, n = matrix.sum(axis=1), matrix.sum(axis=0), matrix.sum()
    spread = (n**2 - actual @ actual) * (n**2 - predicted @ predicted)
    return float((n * np.trace(matrix) - actual @ predicted) / np.sqrt(spread)) if spread else 0.0


def kappa_of(matrix: Floats) -> float:
    """Cohen's kappa: how far the accuracy is from that of chance towards 1."""
    shares = matrix / matrix.sum()
    chance = shares.sum(axis=0) @ shares.sum(axis=1)
    return float((np.trace(shares) - chance) / (1 - chance)) if chance < 1 else np.nan


def entropy_of(matrix: Floats, modified: bool = False) -> float:
    n_classes = len(matrix)
    if n_classes < 2:
        return 0.0
    right = np.diag(matrix)
    involved = matrix.sum(axis=0) + matrix.sum(axis=1)
    total = 2 * matrix.sum()
    if modified:
        involved = involved - right
        if n_classes > 2:
            total -= right.sum()
    errors = matrix - np.diag(right)
    shares = np.hstack([errors, errors.T]) / np.where(involved > 0, involved, 1)[:, None]
    per_class = np.abs(xlogy(shares, shares)).sum(axis=1) / np.log(2 * (n_classes - 1))
    return float(per_class @ involved / total)


def _confusion_of_labels(y_true: ArrayLike, y_pred: ArrayLike, weight: ArrayLike | None) -> Floats:
    truth, predicted = column_or_1d(y_true), column_or_1d(y_pred)
    check_consistent_length(truth, predicted, weight)
    if not len(truth):
        raise InputError("There are no labels to score.")
    classes = unique_labels(truth, predicted)
    return confusion(
        np.searchsorted(classes, truth),
        np.searchsorted(classes, predicted),
        len(classes),
        None if weight is None else np.asarray(weight, dtype=float),
    )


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


def _among_levels(matrix: Floats, places: Floats) -> tuple[Floats, Floats]:
    """Return the confusions and the distances of the classes whose place is not NaN."""
    known = np.flatnonzero(~np.isnan(places))
    return matrix[np.ix_(known, known)], np.abs(places[known, None] - places[known])


def mean_distance_of(matrix: Floats, places: Floats) -> float:
    """Return by how many levels a prediction misses."""
    known, apart = _among_levels(matrix, places)
    return float((known * apart).sum() / known.sum()) if known.any() else np.nan


def quadratic_kappa_of(matrix: Floats, places: Floats) -> float:
    """Return the share of the squared distance that is saved, against predictions in any order."""
    known, apart = _among_levels(matrix, places)
    squares = apart**2
    by_chance = known.sum(axis=1) @ squares @ known.sum(axis=0)
    return float(1 - (known * squares).sum() * known.sum() / by_chance) if by_chance else np.nan
