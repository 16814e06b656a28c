"""Exact nearest-neighbour search in bounded memory. Ties go to the lower row."""

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances

from ._kernels import nearest
from ._parallel import row_blocks
from ._typing import Floats, Ints, Matrix

_BLOCK_CELLS = 2**21


class NeighborIndex:
    """Finds the nearest of some reference rows."""

    def __init__(self, reference: Matrix, metric: str = "euclidean") -> None:
        self._metric = metric
        self._screened = metric == "euclidean" and not sparse.issparse(reference)
        self._reference = reference
        if self._screened:
            self._reference = np.ascontiguousarray(reference, dtype=float)
            self._centre = self._reference.mean(axis=0)
            # Shrinking the norms by the worst rounding of float32 makes products a lower bound.
            self._shrink = 1 - 2 * (reference.shape[1] + 4) * float(np.finfo(np.float32).eps)
            self._tiles = self._make_tiles()

    def search(self, queries: Matrix, k: int) -> tuple[Floats, Ints]:
        """Distances and row numbers, nearest first, of up to `k` reference rows per query."""
        n_reference, width = self._reference.shape
        if queries.shape[1] != width:
            raise ValueError(f"queries have {queries.shape[1]} columns, not {width}")
        shape = (queries.shape[0], min(k, n_reference))
        distances, indices = np.full(shape, np.inf), np.zeros(shape, dtype=np.intp)
        if not self._screened:
            for rows in row_blocks(shape[0], _BLOCK_CELLS // n_reference):
                matrix = pairwise_distances(queries[rows], self._reference, metric=self._metric)
                nearest.smallest(matrix, distances[rows], indices[rows])
            return distances, indices
        queries = np.ascontiguousarray(queries, dtype=float)
        centred = queries - self._centre
        probes = np.ones((len(queries), width + 1), dtype=np.float32)
        probes[:, :-1] = centred
        floors = self._shrink * np.einsum("ij,ij->i", centred, centred)
        nearest.search(queries, probes, floors, self._reference, self._tiles, distances, indices)
        return np.sqrt(distances), indices

    def _make_tiles(self) -> Floats:
        centred = self._reference - self._centre
        n_rows, width = centred.shape
        tile = min(nearest.TILE, n_rows)
        padded = np.zeros((-(-n_rows // tile) * tile, width + 1), dtype=np.float32)
        with np.errstate(over="ignore"):
            padded[:n_rows, :-1] = -2 * centred
            padded[:n_rows, -1] = self._shrink * np.einsum("ij,ij->i", centred, centred)
        padded[np.isinf(padded)] = np.nan  # a row too large to screen is always measured exactly
        return np.ascontiguousarray(padded.reshape(-1, tile, width + 1).transpose(0, 2, 1))
