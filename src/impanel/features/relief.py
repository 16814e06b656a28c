"""Kononenko's ReliefF: columns that part a row from its nearest misses, and not from its hits."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from .._kernels import relief
from .._kernels.relief import COLUMNS, TILE
from .._runtime.parallel import map_blocks, n_threads, row_blocks
from .._runtime.types import Floats, Ints, Matrix, TableLike
from ..errors import check_count
from .blocks import column_bounds
from .scores import Sample

_SPARSE_BELOW = 0.1  # the share of non-zeros under which the sparse search is the faster
_FEWEST_ROWS_PER_RANGE = 2 * TILE
_ROWS_PER_SUM = 2048

# A search for neighbours, a sum of the differences to them, and where each column's sum is.
_Plan = tuple[Callable[..., None], Callable[..., Floats], Ints]


def relieff(
    X: TableLike,
    y: Any,
    *,
    n_neighbors: int = 10,
    categorical: Any = None,
    n_jobs: int | None = None,
) -> Floats:
    """Each column's mean difference to a row's nearest misses, less that to its nearest hits.

    Unlike a score of one column at a time, it finds columns that matter only together. Numbers
    differ by their gap over the column's range, categories by 0 or 1, and a missing cell by the
    column's mean difference. Rows are as far apart as their differences add up to, and a tie
    goes to the earlier row. Each other class's misses count by its share of the other classes.

    Parameters
    ----------
    X : frame, array or sparse matrix
    y : labels, of any number of classes
    n_neighbors : int, default=10
        Nearest rows taken from each class; all of a class that has fewer.
    categorical : array of bool, default=None
        Columns of numbers that are category codes. Text and category columns always are.
    n_jobs : int, default=None
        Threads to use. -1 means all. The scores do not depend on it.

    Examples
    --------
    >>> relieff([[0, 0], [0, 1], [1, 0], [1, 1]], ["a", "a", "b", "b"], n_neighbors=1)
    array([ 1., -1.])
    """
    check_count("n_neighbors", n_neighbors)
    return relieff_of(Sample.of(X, y, categorical), n_neighbors, n_jobs)


def relieff_of(sample: Sample, n_neighbors: int = 10, n_jobs: int | None = None) -> Floats:
    matrix, y = sample.matrix, sample.y.astype(np.uint32)
    if not sparse.issparse(matrix):
        matrix = _sparse_if_faster(matrix)
    plan = _sparse_plan if sparse.issparse(matrix) else _dense_plan
    search, weigh, places = plan(matrix, sample)

    sizes = np.bincount(y)
    shape = len(sizes), len(y), min(n_neighbors, sizes.max())
    distances, indices = np.full(shape, np.inf), np.full(shape, -1, np.int32)
    search = partial(search, y=y, distances=distances, indices=indices)
    for ranges in _rounds(len(y), 1 if n_jobs is None else n_threads(n_jobs)):
        map_blocks(partial(_search_one, search, ranges), len(ranges), 1, n_jobs)

    indices.sort()  # so that the order of the sums is not that of the search
    worth = _neighbour_weights(sizes, n_neighbors)
    sums = map_blocks(
        lambda rows: weigh(y, worth, indices, rows.start, rows.stop), len(y), _ROWS_PER_SUM, n_jobs
    )
    return np.sum(sums, axis=0)[places] / len(y)


def _search_one(search: Callable[..., None], ranges: Ints, which: slice) -> None:
    search(ranges=ranges[which.start])


def _rounds(n_rows: int, n_threads: int) -> list[Ints]:
    """Every pair of ranges of rows once, in rounds within which no two pairs share a range."""
    wanted = min(2 * n_threads, n_rows // _FEWEST_ROWS_PER_RANGE) if n_threads > 1 else 1
    size = -(-n_rows // (max(wanted, 1) * TILE)) * TILE
    ranges = np.array([(rows.start, rows.stop) for rows in row_blocks(n_rows, size)])
    # A range with itself is half the work, so those come last.
    pairs = np.array([(i, i + gap) for gap in range(len(ranges)) for i in range(len(ranges) - gap)])
    pairs = pairs[::-1]
    return [ranges[pairs[pairs.sum(axis=1) % len(ranges) == n]] for n in range(len(ranges))]


def _neighbour_weights(sizes: Ints, n_neighbors: int) -> Floats:
    """What one neighbour counts for, by the row's class (down) and its own (across)."""
    worth = sizes / np.minimum(sizes, n_neighbors) / (sizes.sum() - sizes)[:, None]
    np.fill_diagonal(worth, -1 / np.clip(sizes - 1, 1, n_neighbors))
    return worth


def _sparse_if_faster(matrix: Floats) -> Matrix:
    some_rows = matrix[:: 1 + len(matrix) // 64]
    if np.count_nonzero(some_rows) > _SPARSE_BELOW * some_rows.size:
        return matrix
    places = np.flatnonzero(matrix != 0)
    starts = np.searchsorted(places, np.arange(len(matrix) + 1) * matrix.shape[1])
    return sparse.csr_array(
        (matrix.ravel()[places], places % matrix.shape[1], starts), matrix.shape
    )


def _dense_plan(matrix: Floats, sample: Sample) -> _Plan:
    (n_rows, width), categorical = matrix.shape, sample.categorical
    low, spread = _low_and_spread(matrix)
    incomplete = np.isnan(matrix).any(axis=0)
    # Complete numbers come first, for the faster loop.
    special = categorical | incomplete
    n_plain = -(-np.count_nonzero(~special) // COLUMNS) * COLUMNS
    places = np.where(special, n_plain + special.cumsum(), (~special).cumsum()) - 1
    X = np.zeros((n_rows, n_plain + np.count_nonzero(special)))
    scaled = np.subtract(matrix, low, out=None if special.any() else X[:, :width])
    scaled /= spread
    if special.any():
        scaled[:, categorical] = _whole_codes(matrix[:, categorical])
        X[:, places] = scaled
    if_missing = np.zeros(X.shape[1])
    for j in np.flatnonzero(incomplete):
        if_missing[places[j]] = _mean_difference(scaled[:, j], bool(categorical[j]))

    # Float32 errors grow with the root of the width. Indicators and categories have none.
    exact = not incomplete.any() and all((part == part.round()).all() for part in (X[:8], X))
    slack = np.float32(0 if exact else (np.sqrt(width) + 4) * np.finfo(np.float32).eps)
    search = partial(relief.search_dense, X, n_plain, if_missing, slack=slack)
    return search, partial(relief.weigh_dense, X, if_missing), places


def _sparse_plan(matrix: Matrix, sample: Sample) -> _Plan:
    n_rows, width = matrix.shape
    starts, columns = matrix.indptr.astype(np.intp), matrix.indices.astype(np.int32)
    low, spread = _low_and_spread(matrix)
    # Zeros must stay zeros, so only a column that has none is shifted.
    shift = np.where(np.bincount(columns, minlength=width) == n_rows, low, 0)
    values = (matrix.data - shift[columns]) / spread[columns]
    coded = sample.categorical[columns]
    values[coded] = _whole_codes(matrix.data[coded])
    by_column = sparse.csr_array((values, columns, starts), matrix.shape).tocsc()

    if_missing = np.zeros(width)
    for j in np.unique(columns[np.isnan(values)]):
        column = by_column[:, [j]].toarray().ravel()
        if_missing[j] = _mean_difference(column, bool(sample.categorical[j]))
    from_zero = np.where(np.isnan(values), if_missing[columns], np.minimum(abs(values), 1))
    norms = sparse.csr_array((from_zero, columns, starts), matrix.shape).sum(axis=1)
    rows = starts, columns, values
    postings = by_column.indptr.astype(np.intp), by_column.indices.astype(np.int32), by_column.data
    search = partial(relief.search_sparse, rows, postings, norms, if_missing)
    return search, partial(relief.weigh_sparse, rows, if_missing), np.arange(width)


def _low_and_spread(matrix: Matrix) -> tuple[Floats, Floats]:
    low, high = column_bounds(matrix)
    return low, np.where(high > low, high - low, 1)


def _whole_codes(values: Floats) -> Floats:
    """Whole numbers that are equal where the values are. Zero and NaN stay."""
    ranks = np.unique(values, return_inverse=True)[1].reshape(values.shape) + 1.0
    return np.where(np.isnan(values) | (values == 0), values, ranks)


def _mean_difference(column: Floats, is_category: bool) -> float:
    """Between two different rows that both have a value."""
    values = np.sort(column[~np.isnan(column)])
    n = len(values)
    if n < 2:
        return 0.0
    if is_category:
        counts = np.unique(values, return_counts=True)[1]
        return float(counts @ (n - counts) / (n * (n - 1)))
    return float(2 * (2 * np.arange(n) - n + 1) @ values / (n * (n - 1)))
