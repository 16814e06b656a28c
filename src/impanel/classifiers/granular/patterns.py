"""Which sets of columns are missing, and which rows each set covers."""

import numpy as np
from scipy import sparse

from ..._runtime.types import Bools, Ints, Matrix
from ...features.blocks import n_missing


class Gaps:
    """Where a matrix lacks cells, among some of its columns. Holds only the columns with gaps."""

    def __init__(self, matrix: Matrix, among: Ints) -> None:
        self._n_columns = len(among)
        if sparse.issparse(matrix):
            self._columns = np.intersect1d(matrix.indices[np.isnan(matrix.data)], among)
            self._missing = np.isnan(matrix[:, self._columns].toarray())
        else:
            missing = np.isnan(matrix)
            self._columns = among[missing.any(axis=0)[among]]
            self._missing = missing[:, self._columns]

    def __bool__(self) -> bool:
        return bool(len(self._columns))

    def within(self, pattern: Ints) -> Bools:
        """The rows that miss no column outside `pattern`."""
        return ~self._missing[:, ~np.isin(self._columns, pattern, kind="table")].any(axis=1)

    def patterns(self) -> tuple[Bools, Ints]:
        """The distinct rows of the mask, and how often each occurs."""
        packed = np.packbits(np.pad(self._missing, [(0, 0), (0, 1)]), axis=1)  # never zero wide
        as_bytes = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
        _, first, counts = np.unique(as_bytes, return_index=True, return_counts=True)
        return self._missing[first], counts

    def most_frequent(self, most: int | None) -> list[Ints]:
        """The complete pattern where it occurs, then the others by their own number of rows.

        Ranking by the rows that a pattern covers would keep the members that see least.
        """
        masks, counts = self.patterns()
        sizes = masks.sum(axis=1)
        order = np.lexsort((sizes, -counts, sizes > 0))
        return [self._columns[masks[i]] for i in order[sizes[order] < self._n_columns][:most]]


def columns_with_values(matrix: Matrix) -> Ints:
    return np.flatnonzero(n_missing(matrix) < matrix.shape[0])
