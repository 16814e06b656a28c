"""Work on some columns of a matrix in full, while a sparse one stays sparse."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._runtime.types import Bools, Floats, Matrix, TableLike
from ..table.containers import dense, sparse_columns
from ..table.schema import Schema, Table


def number_columns(schema: Schema) -> Bools:
    return ~(schema.categorical | schema.dates | schema.free_text)


def busy_columns(matrix: Matrix) -> Bools:
    """All but the sparse columns with so few values that their quartiles are all zero."""
    if not sparse.issparse(matrix):
        return np.ones(matrix.shape[1], dtype=bool)
    return 4 * np.bincount(matrix.indices, minlength=matrix.shape[1]) >= matrix.shape[0] - 1


def quantiles(block: Floats, shares: list[float]) -> Floats:
    """Of each column's present cells; NaN where it has none."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.nanquantile(block, shares, axis=0).reshape(len(shares), block.shape[1])


def with_columns(matrix: Matrix, columns: np.ndarray, block: Floats) -> Matrix:
    """A copy of the matrix in which `block` takes the place of some columns."""
    result = matrix.copy()
    if not sparse.issparse(matrix):
        result[:, columns] = block
        return result
    result.data[np.isin(result.indices, columns)] = 0
    cells = sparse.csr_array(block)
    places = columns[cells.indices].astype(cells.indices.dtype)
    return result + sparse.csr_array((cells.data, places, cells.indptr), matrix.shape)


def in_form_of(X: TableLike, table: Table, matrix: Matrix) -> TableLike:
    """The numbers of `matrix` in the form of `X`, beside its other columns as they were given."""
    schema, is_frame = table.schema, isinstance(X, pd.DataFrame)
    numbers = number_columns(schema)
    if sparse.issparse(X):
        return type(X)(matrix)
    if is_frame and sparse.issparse(matrix):
        columns = dict(enumerate(sparse_columns(matrix)))
        return pd.DataFrame(columns, X.index, copy=False).set_axis(table.source.columns, axis=1)
    block = dense(matrix[:, np.flatnonzero(numbers)])
    if numbers.all() and not is_frame:
        return block
    given = pd.DataFrame(table.source)
    parts = [pd.DataFrame(block, given.index), given.iloc[:, ~numbers]]
    order = np.argsort(np.argsort(~numbers, kind="stable"))
    joined = pd.concat(parts, axis=1, ignore_index=True)
    frame = joined.iloc[:, order].set_axis(given.columns, axis=1)
    return frame if is_frame else frame.to_numpy(dtype=object)


def typical_cell(table: Table, column: int) -> Any:
    """A column's median or commonest cell as the user's table spells it, or None if it has none."""
    values = table.matrix[:, column]
    if not len(present := np.flatnonzero(~np.isnan(values))):
        return None
    if table.schema.categorical[column]:
        row = np.argmax(values == np.bincount(values[present].astype(int)).argmax())
    else:
        row = present[np.argsort(values[present])[len(present) // 2]]
    cells = table.source.iloc if isinstance(table.source, pd.DataFrame) else table.source
    return cells[int(row), column]
