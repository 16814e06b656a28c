"""Sparse matrices as pandas columns."""

import pandas as pd
from scipy import sparse

from .._runtime.types import Matrix


def sparse_columns(matrix: Matrix) -> list[pd.arrays.SparseArray]:
    """One array per column, in which an absent cell is 0."""
    # The frame's own from_spmatrix makes absent cells NaN in pandas 3.0.
    matrix = sparse.csc_array(matrix)
    return [
        pd.arrays.SparseArray.from_spmatrix(matrix[:, i : i + 1]) for i in range(matrix.shape[1])
    ]
