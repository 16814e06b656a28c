"""Information gain: what a column's value tells of the class, in bits."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from .._runtime.parallel import row_blocks
from .._runtime.types import Floats, Ints, Matrix, TableLike
from .sample import Sample

_BINS = 10
_CELLS_AT_ONCE = 2**21
_SHUFFLES = 4


def information_gain(X: TableLike, y: Any, *, categorical: Any = None) -> Floats:
    """The entropy of the class less its entropy given each column, in bits.

    Numbers are cut into ten bins of about equal size, which never part equal values. A column
    with missing cells is scored on the others, times their share of the rows.

    Parameters
    ----------
    X : frame, array or sparse matrix
    y : labels, of any number of classes
    categorical : array of bool, default=None
        Columns of numbers that are category codes. Text and category columns always are.

    Examples
    --------
    >>> information_gain([[0, 0], [0, 1], [1, 0], [1, 1]], ["a", "a", "b", "b"])
    array([1., 0.])
    """
    return gain_of(Sample.of(X, y, categorical))


def gain_beyond_chance(X: TableLike, y: Any, categorical: Any = None) -> Floats:
    """The gain less what shuffled labels would reach: their mean gain and two deviations.

    Plain gain grows with a column's number of values, until an identifier seems to tell all.
    """
    sample, random = Sample.of(X, y, categorical), np.random.default_rng(0)
    shuffled = (replace(sample, y=random.permutation(sample.y)) for _ in range(_SHUFFLES))
    by_chance = np.mean([gain_of(one) for one in shuffled], axis=0)
    deviation = np.sqrt(by_chance / (len(sample.y) * np.log(2)))  # as of a scaled chi-square
    return np.maximum(gain_of(sample) - by_chance - 2 * deviation, 0)


def gain_of(sample: Sample) -> Floats:
    matrix, (n_rows, width) = sample.matrix, sample.matrix.shape
    if sparse.issparse(matrix):
        matrix, binned, cells = matrix.tocsc(), _sparse_counts, matrix.nnz // width
    else:
        binned, cells = _dense_counts, n_rows
    blocks = row_blocks(width, _CELLS_AT_ONCE // (cells + _BINS * sample.n_classes))
    bits = np.concatenate(
        [_bits(binned(matrix[:, columns], sample.y, sample.n_classes)) for columns in blocks]
    )
    for j in np.flatnonzero(sample.categorical).tolist():
        bits[j] = _bits(sample.category_counts(j)[None])[0]
    return bits / n_rows


def _bits(counts: Any) -> Floats:
    """The mutual information times the rows, of tables of shape (columns, values, classes)."""

    def n_log_n(summed_over: tuple[int, ...]) -> Floats:
        n = counts.sum(axis=summed_over, keepdims=True)
        return xlogy(n, n).sum(axis=(1, 2))

    nats = (n_log_n(()) - n_log_n((1,))) + (n_log_n((1, 2)) - n_log_n((2,)))
    return np.where(nats > 1e-12 * n_log_n((1, 2)), nats / np.log(2), 0.0)


def _bin(below: Any, equal: Any, present: Any) -> Ints:
    """A value's bin, by its middle rank: the two values of an indicator never share one."""
    return ((2 * below + equal) * _BINS // np.maximum(2 * present, 1)).clip(max=_BINS - 1)


def _dense_counts(block: Floats, y: Ints, n_classes: int) -> Ints:
    counts = np.zeros((block.shape[1], _BINS, n_classes), dtype=np.intp)
    for table, values in zip(counts, block.T, strict=True):
        present = ~np.isnan(values)
        _, places, equal = np.unique(values[present], return_inverse=True, return_counts=True)
        bins = _bin(equal.cumsum() - equal, equal, len(places))[places]
        table.flat[:] = np.bincount(bins * n_classes + y[present], minlength=table.size)
    return counts


def _sparse_counts(block: Matrix, y: Ints, n_classes: int) -> Ints:
    """As `_dense_counts`, for all the columns at once and without writing out the zeros."""
    cells, width = block.tocoo(), block.shape[1]
    cells.eliminate_zeros()
    stored = np.bincount(cells.col * n_classes + y[cells.row], minlength=width * n_classes)
    zeros = np.bincount(y) - stored.reshape(width, n_classes)
    n_zeros = zeros.sum(axis=1)

    order = np.lexsort((cells.data, cells.col))
    order = order[~np.isnan(cells.data[order])]
    values, columns, labels = cells.data[order], cells.col[order], y[cells.row[order]]
    n_values = np.bincount(columns, minlength=width)
    present = n_values + n_zeros
    changes = (np.diff(values, prepend=0) != 0) | (np.diff(columns, prepend=-1) != 0)
    starts = np.flatnonzero(changes)
    equal, owner = np.diff(starts, append=len(values)), columns[starts]
    below = starts - (n_values.cumsum() - n_values)[owner] + (values[starts] > 0) * n_zeros[owner]

    counts = np.zeros((width, _BINS, n_classes), dtype=np.intp)
    negatives = np.bincount(columns[values < 0], minlength=width)
    counts[np.arange(width), _bin(negatives, n_zeros, present)] = zeros
    np.add.at(counts, (columns, np.repeat(_bin(below, equal, present[owner]), equal), labels), 1)
    return counts
