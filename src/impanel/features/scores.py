"""Scores of one column at a time, the Fisher score and information gain, and what scores read."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from .._runtime.parallel import row_blocks
from .._runtime.types import Bools, Floats, Ints, Matrix, TableLike
from ..encoding.numbers import bin_of_rank, quantile_bins
from ..errors import InputError
from ..table.containers import dense
from ..table.dataset import Dataset

_PERFECT = 1e12  # for a column that varies between the classes alone; finite, so that means work

_BINS = 10
_CELLS_AT_ONCE = 2**21
_SHUFFLES = 4


@dataclass(frozen=True, eq=False)
class Sample:
    """What every score reads: a matrix, its rows' classes, and which columns are categories."""

    matrix: Matrix  # NaN where a cell is missing
    y: Ints  # codes below `n_classes`, each of which occurs
    categorical: Bools

    @classmethod
    def of(cls, X: TableLike, y: Any, categorical: Any = None) -> "Sample":
        sample = cls.of_dataset(Dataset.of(X, y))
        if categorical is None:
            return sample
        given, mask = np.asarray(categorical), sample.categorical
        if given.shape != mask.shape or given.dtype != bool:
            raise InputError(f"categorical must be {len(mask)} booleans, one for each column.")
        return replace(sample, categorical=mask | given)

    @classmethod
    def of_dataset(cls, data: Dataset) -> "Sample":
        return cls(data.table.matrix, data.y, data.table.schema.categorical)

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1

    def take(self, rows: Ints) -> "Sample":
        y = np.unique(self.y[rows], return_inverse=True)[1]
        return replace(self, matrix=self.matrix[rows], y=y)

    def category_counts(self, j: int) -> Ints:
        """The rows of each value of a column (down) in each class (across), without the missing."""
        values = dense(self.matrix[:, [j]]).ravel()
        present = ~np.isnan(values)
        levels, codes = np.unique(values[present], return_inverse=True)
        shape = len(levels), self.n_classes
        cells = codes * shape[1] + self.y[present]
        return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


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


def information_gain(X: TableLike, y: Any, *, categorical: Any = None) -> Floats:
    """The entropy of the class less its entropy given each column, in bits.

    Numbers are cut into ten bins of about equal size, which never part equal values. A column
    with missing cells is scored on the others, times their share of the rows.

    Parameters
    ----------
    X, y, categorical
        As for `fisher_score`.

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


def _dense_counts(block: Floats, y: Ints, n_classes: int) -> Ints:
    counts = np.zeros((block.shape[1], _BINS, n_classes), dtype=np.intp)
    for table, values in zip(counts, block.T, strict=True):
        present = ~np.isnan(values)
        bins = quantile_bins(values[present], _BINS)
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
    counts[np.arange(width), bin_of_rank(negatives, n_zeros, present, _BINS)] = zeros
    bins = np.repeat(bin_of_rank(below, equal, present[owner], _BINS), equal)
    np.add.at(counts, (columns, bins, labels), 1)
    return counts


def best_columns(scores: Floats, n_features: int) -> Ints:
    """The positions of the highest scores, in table order. A tie goes to the earlier column."""
    return np.sort(np.argsort(-scores, kind="stable")[:n_features])
