"""Frames, arrays, sparse matrices and records: telling them apart, converting and slicing."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from .._runtime.types import Ints, Matrix, TableLike
from ..errors import InputError


def take(X: TableLike, rows: Any) -> TableLike:
    """Rows by position, of a frame, a series, an array or a sparse matrix."""
    return X.iloc[rows] if isinstance(X, pd.DataFrame | pd.Series) else X[rows]


def dense(matrix: Matrix) -> Any:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def take_columns(X: TableLike, columns: Ints) -> TableLike:
    return X.iloc[:, columns] if isinstance(X, pd.DataFrame) else X[:, columns]


def as_table(X: TableLike) -> TableLike:
    """A frame, a two-dimensional array or a CSR matrix, with at least one row and column."""
    if hasattr(X, "to_pandas"):
        X = _in_pandas(X)
    if isinstance(X, Mapping) and not sparse.issparse(X):  # one record, or whole columns
        X = pd.DataFrame(X if X and all(map(pd.api.types.is_list_like, X.values())) else [X])
    elif are_records(X):
        X = pd.DataFrame(list(X), dtype=object).apply(_in_its_own_type)
    if isinstance(X, pd.DataFrame):
        if 0 in X.shape:
            raise InputError(f"The table has no {'feature columns' if len(X) else 'rows'}.")
        return X
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
        X = np.array(X, dtype=object)  # or NumPy turns the numbers into text too
    return check_array(X, dtype=None, accept_sparse="csr", ensure_all_finite=False)


def _in_pandas(table: Any) -> Any:
    """Another library's table, whose integers stay whole beside a null."""
    if not type(table).__module__.startswith(("polars", "pyarrow")):
        return table.to_pandas()
    try:
        frame = table.to_pandas(integer_object_nulls=True)
    except ImportError:
        raise InputError("Reading a polars table needs pyarrow: pip install pyarrow.") from None
    for j, (_, cells) in enumerate(frame.items() if frame.ndim == 2 else ()):
        if cells.dtype == object and pd.api.types.infer_dtype(cells) == "integer":
            frame.isetitem(j, cells.astype("Int64" if cells.dropna().max() < 2**63 else "UInt64"))
    return frame


def _in_its_own_type(cells: pd.Series) -> pd.Series:
    """The column as pandas would type it, unless a blank would make it round long codes."""
    typed = pd.Series(cells.tolist(), cells.index)
    is_rounded = typed.dtype.kind == "f" and any(type(c) is int and abs(c) > 2**53 for c in cells)
    return cells if is_rounded else typed


def are_records(X: TableLike) -> bool:
    return isinstance(X, list | tuple) and bool(X) and all(isinstance(row, Mapping) for row in X)


def as_frame(X: TableLike) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    frame = pd.DataFrame(dense(X))
    if X.dtype.kind in "US":  # an array has one type, so its numbers are text too
        frame = frame.apply(_numeric_if_possible)
    return frame.infer_objects()


def _numeric_if_possible(column: pd.Series) -> pd.Series:
    try:
        return pd.to_numeric(column)
    except ValueError:
        return column


def is_dense_numbers(X: TableLike) -> bool:
    if sparse.issparse(X):
        return False
    dtypes = set(X.dtypes) if isinstance(X, pd.DataFrame) else {X.dtype}
    return all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes)


def is_sparse(X: TableLike) -> bool:
    if isinstance(X, pd.DataFrame):
        return all(isinstance(kind, pd.SparseDtype) and kind.fill_value == 0 for kind in X.dtypes)
    return sparse.issparse(X)


def as_csr(X: TableLike) -> Matrix:
    X = _joined_columns(X) if isinstance(X, pd.DataFrame) else X
    matrix = sparse.csr_array(X, dtype=float, copy=True)
    matrix.sum_duplicates()
    # scikit-learn's trees and SVMs take only 32-bit indices.
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return matrix


def _joined_columns(frame: pd.DataFrame) -> Matrix:
    """As `frame.sparse.to_coo()`, which spends most of its time comparing the columns' types."""
    columns = [column.array for _, column in frame.items()]
    rows = [column.sp_index.indices for column in columns]
    values = np.concatenate([column.sp_values for column in columns])
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csc_array((values, np.concatenate(rows), starts), frame.shape)


def sparse_columns(matrix: Matrix) -> list[pd.arrays.SparseArray]:
    """One array per column, in which an absent cell is 0."""
    # The frame's own from_spmatrix makes absent cells NaN in pandas 3.0.
    matrix = sparse.csc_array(matrix)
    return [
        pd.arrays.SparseArray.from_spmatrix(matrix[:, i : i + 1]) for i in range(matrix.shape[1])
    ]
