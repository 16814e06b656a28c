"""What every score reads: a matrix, its rows' classes, and which columns are categories."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from .._runtime.types import Bools, Ints, Matrix, TableLike
from ..errors import InputError
from ..table.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Sample:
    matrix: Matrix  # NaN where a cell is missing
    y: Ints  # codes below `n_classes`, each of which occurs
    categorical: Bools

    @classmethod
    def of(cls, X: TableLike, y: Any, categorical: Any = None) -> "Sample":
        data = Dataset.of(X, y)
        mask = data.table.schema.categorical
        if categorical is not None:
            given = np.asarray(categorical)
            if given.shape != mask.shape or given.dtype != bool:
                raise InputError(f"categorical must be {len(mask)} booleans, one for each column.")
            mask = mask | given
        return cls(data.table.matrix, data.y, mask)

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1

    def take(self, rows: Ints) -> "Sample":
        y = np.unique(self.y[rows], return_inverse=True)[1]
        return replace(self, matrix=self.matrix[rows], y=y)

    def column(self, j: int) -> Any:
        matrix = self.matrix
        return matrix[:, [j]].toarray().ravel() if sparse.issparse(matrix) else matrix[:, j]

    def category_counts(self, j: int) -> Ints:
        """The rows of each value of a column (down) in each class (across), without the missing."""
        values = self.column(j)
        present = ~np.isnan(values)
        levels, codes = np.unique(values[present], return_inverse=True)
        shape = len(levels), self.n_classes
        cells = codes * shape[1] + self.y[present]
        return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
