"""The Fisher score: spread between the classes over spread within them."""

from typing import Any

import numpy as np
from scipy import sparse

from .._runtime.types import Floats, Ints, Matrix, TableLike
from .sample import Sample

_PERFECT = 1e12  # for a column that varies between the classes alone; finite, so that means work


def fisher_score(X: TableLike, y: Any, *, categorical: Any = None) -> Floats:
    """Each column's sum of squares between the classes, over that within them.

    A category column adds up the sums of its indicators. A column with missing cells is scored
    on the others, times their share of the rows. A constant column scores 0.

    Parameters
    ----------
    X : frame, array or sparse matrix
    y : labels, of any number of classes
    categorical : array of bool, default=None
        Columns of numbers that are category codes. Text and category columns always are.

    Examples
    --------
    >>> fisher_score([[0, 5], [2, 5], [4, 5], [6, 5]], ["a", "a", "b", "b"])
    array([4., 0.])
    """
    return fisher_of(Sample.of(X, y, categorical))


def fisher_of(sample: Sample) -> Floats:
    moments = _sparse_moments if sparse.issparse(sample.matrix) else _dense_moments
    n_columns = sample.matrix.shape[1]
    seen, mean, between, within = np.zeros((4, n_columns))
    for label in range(sample.n_classes):
        count, class_mean, squares = moments(sample.matrix[sample.y == label])
        # Chan's pooling of variances, which keeps no table of classes by columns.
        share = count / np.maximum(seen + count, 1)
        between += (class_mean - mean) ** 2 * seen * share
        mean += (class_mean - mean) * share
        seen += count
        within += squares
    between[between + within <= seen * (1e-13 * mean) ** 2] = 0  # all that varies is rounding
    for j in np.flatnonzero(sample.categorical).tolist():
        between[j], within[j] = _indicator_squares(sample.category_counts(j))
    floor = np.maximum(within, between / _PERFECT)
    ratio = np.divide(between, floor, out=np.zeros(n_columns), where=between > 0)
    return ratio * seen / len(sample.y)


def _dense_moments(rows: Floats) -> tuple[Ints, Floats, Floats]:
    """Each column's present cells: their number, mean and sum of squares about it."""
    present = ~np.isnan(rows)
    count = present.sum(axis=0)
    mean = rows.sum(axis=0, where=present) / np.maximum(count, 1)
    return count, mean, np.square(rows - mean).sum(axis=0, where=present)


def _sparse_moments(rows: Matrix) -> tuple[Ints, Floats, Floats]:
    n_rows, width = rows.shape
    present = ~np.isnan(rows.data)
    values, columns = rows.data[present], rows.indices[present]
    zeros = n_rows - np.bincount(rows.indices, minlength=width)
    count = zeros + np.bincount(columns, minlength=width)
    mean = np.bincount(columns, values, width) / np.maximum(count, 1)
    return count, mean, np.bincount(columns, (values - mean[columns]) ** 2, width) + zeros * mean**2


def _indicator_squares(counts: Ints) -> tuple[float, float]:
    """The sums of squares between and within the classes, over all of a category's indicators."""
    if len(counts) < 2:
        return 0.0, 0.0
    by_class = (np.square(counts).sum(axis=0) / np.maximum(counts.sum(axis=0), 1)).sum()
    overall = np.square(counts.sum(axis=1)).sum() / counts.sum()
    return max(by_class - overall, 0.0), counts.sum() - by_class
