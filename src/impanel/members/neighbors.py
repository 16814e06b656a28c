"""Exact nearest-neighbour search in bounded memory, and k-NN as its training rows."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from .._kernels import nearest
from .._runtime.parallel import row_blocks
from .._runtime.storable import require, storable_dataclass, within
from .._runtime.types import Estimator, Floats, Ints, Matrix
from ..table.containers import dense

Sketch = Callable[[Floats], Floats]

_BLOCK_CELLS = 2**21
_BUCKETS = 16  # the most columns that one category column takes in the screening product
# Reference rows and queries in one product. A narrow one stays in the level 1 cache. Past this
# width BLAS copies both factors first, and more rows must share that cost.
_NARROW, _NARROW_PRODUCT, _WIDE_PRODUCT = 120, (96, 64), (512, 384)
_UNDERFLOW = float(np.finfo(np.float32).tiny)  # more than products lose near zero
_LARGEST_NORM = np.finfo(np.float32).max / 8  # no product of such rows overflows

_METRICS = ("euclidean", "manhattan", "cosine")


class NeighborIndex:
    """Finds the nearest of some reference rows. Ties go to the lower row.

    Under the Euclidean metric, the last `n_categories` columns of dense rows may hold category
    codes: each that differs or is NaN adds 1 to the squared distance. So does a reference row's
    `surcharge`, whatever the query. `sketch`, if given, maps the numbers linearly to fewer columns
    and lengthens no row. It makes the search faster, and changes no result.
    """

    def __init__(
        self,
        reference: Matrix,
        metric: str = "euclidean",
        *,
        n_categories: int = 0,
        surcharge: Floats | None = None,
        sketch: Sketch | None = None,
    ) -> None:
        n_rows, width = reference.shape
        self._metric, self._sketch = metric, sketch or np.asarray
        self._screened = metric == "euclidean" and not sparse.issparse(reference)
        self._reference = _dense(reference) if self._screened else reference
        self._n_numbers = width - n_categories
        self._surcharge = np.zeros(n_rows) if surcharge is None else _dense(surcharge)
        if not (n_rows and 0 <= n_categories <= width and self._surcharge.shape == (n_rows,)):
            raise ValueError("the reference rows are empty or disagree with their description")

    def search(self, queries: Matrix, k: int) -> tuple[Floats, Ints]:
        """Distances and row numbers, nearest first, of up to `k` reference rows per query."""
        if k < 1:
            raise ValueError(f"cannot search for {k} neighbours")
        shape = (queries.shape[0], min(k, self._reference.shape[0]))
        distances, indices = np.full(shape, np.inf), np.zeros(shape, dtype=np.intp)
        if self._screened:
            for rows in self._blocks(queries, self._screen.width):
                self._screen.search(_dense(queries[rows]), distances[rows], indices[rows])
        else:
            for rows, matrix in self.squared_distances(queries):
                nearest.smallest(matrix, distances[rows], indices[rows])
        return np.sqrt(distances), indices

    def squared_distances(self, queries: Matrix) -> Iterator[tuple[slice, Floats]]:
        """Blocks of queries, each with its squared distance to every reference row."""
        for rows in self._blocks(queries, self._reference.shape[0]):
            yield rows, self._measure(queries[rows])

    def _blocks(self, queries: Matrix, cells_per_row: int) -> list[slice]:
        if queries.shape[1] != (width := self._reference.shape[1]):
            raise ValueError(f"queries have {queries.shape[1]} columns, not {width}")
        return row_blocks(queries.shape[0], _BLOCK_CELLS // cells_per_row)

    def _measure(self, queries: Matrix) -> Floats:
        if self._metric != "euclidean":
            from sklearn.metrics import pairwise_distances

            return pairwise_distances(queries, self._reference, metric=self._metric) ** 2
        if self._screened:
            known = self._columns, self._n_numbers, self._surcharge
            return nearest.all_distances(_dense(queries), *known)
        queries = sparse.csr_array(queries, dtype=float)
        squares = (-2 * queries @ self._columns).toarray()
        squares += self._sparse_norms
        squares += queries.power(2).sum(axis=1)[:, None]
        return np.maximum(squares, 0, out=squares)

    @cached_property
    def _screen(self) -> "_Screen":
        return _Screen(self._reference, self._n_numbers, self._surcharge, self._sketch)

    @cached_property
    def _columns(self) -> Matrix:
        columns = self._reference.T
        return _dense(columns) if self._screened else sparse.csr_array(columns, dtype=float)

    @cached_property
    def _sparse_norms(self) -> Floats:
        return self._columns.power(2).sum(axis=0) + self._surcharge


class _Screen:
    """Float32 factors whose product is a lower bound on the squared distances.

    Categories are one-hot in a few buckets. Two that share a bucket look like a match, which only
    lowers the bound, so a column may have any number of them.
    """

    def __init__(
        self, reference: Floats, n_numbers: int, surcharge: Floats, sketch: Sketch
    ) -> None:
        numbers, codes = np.hsplit(reference, [n_numbers])
        # The median, as one wild row would drag the mean away and blunt the bound for all others.
        self._centre = np.median(numbers[:: 1 + len(numbers) // 256], axis=0)
        highest = np.nan_to_num(codes).max(axis=0)
        self._buckets = np.clip(highest + 1, 1, _BUCKETS).astype(np.intp)
        self._sketch, n_factors = sketch, sketch(numbers[:1]).shape[1]
        self.width = n_factors + int(self._buckets.sum()) + 1
        # Shrinking the norms by the worst rounding of float32 keeps the product a lower bound.
        self._shrink = 1 - 2 * (self.width + 4) * float(np.finfo(np.float32).eps)

        factors, norms = self._embed(reference)
        wild = ~(norms + surcharge < _LARGEST_NORM)  # such rows are always measured exactly
        factors[wild] = 0
        factors[:, :n_factors] *= -2
        factors[:, n_factors:] *= -1
        factors[:, -1] = np.where(wild, -np.inf, self._shrink * (norms + surcharge))

        tile, self._n_lanes = _NARROW_PRODUCT if self.width <= _NARROW else _WIDE_PRODUCT
        n_tiles = -(-len(factors) // tile)
        tile = nearest.GROUP * -(-len(factors) // (n_tiles * nearest.GROUP))
        padding = [(0, n_tiles * tile - len(factors)), (0, 0)]
        tiles, rows = np.pad(factors, padding), np.pad(np.c_[surcharge, reference], padding)
        tiles[len(factors) :, -1] = rows[len(factors) :, 0] = np.inf
        self._tiles = tiles.reshape(n_tiles, tile, self.width)
        self._groups = rows.reshape(-1, nearest.GROUP, rows.shape[1]).transpose(0, 2, 1).copy()

    def search(self, queries: Floats, distances: Floats, indices: Ints) -> None:
        probes, norms = self._embed(queries)
        n_codes = len(self._buckets)
        floors = self._shrink * (norms + n_codes) - (1 - self._shrink) * n_codes - _UNDERFLOW
        wild = ~(norms < _LARGEST_NORM)
        probes[wild], floors[wild] = 0, -np.inf
        probes[:, -1] = 1
        known = self._tiles, self._groups, len(self._centre), self._n_lanes
        nearest.search(queries, probes, floors, *known, distances, indices)

    def _embed(self, rows: Floats) -> tuple[Floats, Floats]:
        numbers, codes = np.hsplit(rows, [len(self._centre)])
        centred = self._sketch(numbers - self._centre)
        n_factors = centred.shape[1]
        factors = np.zeros((len(rows), self.width), dtype=np.float32)
        with np.errstate(over="ignore"):
            factors[:, :n_factors] = centred
        if codes.size:
            row, column = np.nonzero(np.isfinite(codes))
            starts = n_factors + np.cumsum(self._buckets) - self._buckets
            bucket = codes[row, column].astype(np.intp) % self._buckets[column]
            factors[row, starts[column] + bucket] = 1
        return factors, np.einsum("ij,ij->i", centred, centred)


def _dense(matrix: Matrix) -> Floats:
    # Numba would compile each kernel again for arrays that are read-only, as loaded ones are.
    return np.require(dense(matrix), float, ["C", "W"])


@storable_dataclass("neighbors")
class Neighbors:
    rows: Matrix
    y: Ints
    n_classes: int
    k: int
    by_distance: bool
    metric: str

    def __post_init__(self) -> None:
        require(self.k >= 1 and self.y.shape == (self.rows.shape[0],), "neighbours disagree")
        require(within(self.y, self.n_classes), "neighbour's class out of range")
        require(self.metric in _METRICS, "unknown distance")

    @cached_property
    def _index(self) -> NeighborIndex:
        return NeighborIndex(self.rows, self.metric)

    def predict_proba(self, X: Matrix) -> Floats:
        distances, nearest = self._index.search(X, self.k)
        weights = np.ones(distances.shape)
        if self.by_distance:
            coincide = distances == 0  # then only the coinciding rows vote
            inverse = 1 / np.where(coincide, 1, distances)
            weights = np.where(coincide.any(axis=1, keepdims=True), coincide, inverse)
        totals = np.zeros((len(nearest), self.n_classes))
        np.add.at(totals, (np.arange(len(nearest))[:, None], self.y[nearest]), weights)
        return totals / totals.sum(axis=1, keepdims=True)


def from_knn(model: Estimator, X: Matrix, y: Ints) -> Neighbors | None:
    """Needs the training rows, which the fitted model keeps private."""
    if model.effective_metric_ not in _METRICS or callable(model.weights) or model.metric_params:
        return None
    return Neighbors(
        X.astype(float),
        np.searchsorted(model.classes_, y),
        len(model.classes_),
        int(model.n_neighbors),
        model.weights == "distance",
        model.effective_metric_,
    )
