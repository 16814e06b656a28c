"""Tukey's fences: numbers far outside their column's quartiles become missing."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._runtime.storable import storable, storable_dataclass
from .._runtime.types import Floats, Ints, Matrix, TableLike
from ..errors import check_number
from ..table.containers import as_table, dense
from ..table.estimator import TableTransformer
from ..table.schema import Schema, Table
from .columns import busy_columns, in_form_of, number_columns, quantiles, with_columns


@storable_dataclass("fences")
class Fences:
    columns: Ints  # those that have fences
    low: Floats
    high: Floats

    @classmethod
    def fit(cls, table: Table, factor: float = 1.5) -> "Fences":
        columns = np.flatnonzero(number_columns(table.schema) & busy_columns(table.matrix))
        first, third = quantiles(table.dense(columns), [0.25, 0.75])
        # Fences of no width would erase every indicator and word count.
        wide = third > first
        margin = factor * (third - first)[wide]
        return cls(columns[wide], first[wide] - margin, third[wide] + margin)

    def transform(self, matrix: Matrix) -> Matrix:
        block = dense(matrix[:, self.columns])
        block[(block < self.low) | (block > self.high)] = np.nan
        return with_columns(matrix, self.columns, block)


@storable("outlier_masker", fitted=("schema_", "_fences"))
@dataclass(eq=False, repr=False)
class OutlierMasker(TableTransformer):
    """Turn numbers far outside their column's training quartiles into missing cells.

    A column whose quartiles are equal is left alone, as are categories and dates. A frame comes
    back as a frame, and a sparse matrix stays sparse.

    Parameters
    ----------
    factor : float, default=1.5
        How many interquartile ranges a number may lie outside the quartiles.

    Attributes
    ----------
    bounds_ : array of shape (columns, 2)
        The least and greatest number that each column keeps; infinite where it keeps all.

    Examples
    --------
    >>> OutlierMasker().fit_transform([[1], [2], [3], [4], [50]]).ravel()
    array([ 1.,  2.,  3.,  4., nan])
    """

    factor: float = 1.5

    def fit(self, X: TableLike, y: Any = None) -> Self:
        check_number("factor", self.factor, 0)
        schema = Schema.infer(X)
        self._fences: Fences = Fences.fit(schema.encode(X), self.factor)
        self.schema_ = schema
        return self

    def transform(self, X: TableLike) -> TableLike:
        X = as_table(X)
        table = self.encode(X)
        return in_form_of(X, table, self._fences.transform(table.matrix))

    @property
    def bounds_(self) -> Floats:
        bounds = np.tile([-np.inf, np.inf], (self.n_features_in_, 1))
        bounds[self._fences.columns] = np.column_stack([self._fences.low, self._fences.high])
        return bounds
