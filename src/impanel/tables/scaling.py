"""Ways to put numbers on one scale."""

import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from .._storable import require, storable
from .._typing import Floats, Matrix

ScalingMethod = Literal["none", "standard", "unit"]


@storable("affine_scaler")
@dataclass(frozen=True, eq=False)
class AffineScaler:
    """`(x - centre) / spread`. A sparse matrix is not centred, which would fill it."""

    centre: Floats
    spread: Floats

    def __post_init__(self) -> None:
        require(self.centre.shape == self.spread.shape, "scaler's arrays disagree")

    def transform(self, X: Matrix) -> Matrix:
        if not sparse.issparse(X):
            return (X - self.centre) / self.spread
        return sparse.csr_array((X.data / self.spread[X.indices], X.indices, X.indptr), X.shape)


Scaler = AffineScaler


def fit_scaler(X: Matrix, method: ScalingMethod) -> Scaler | None:
    """Scale to unit variance or to [0, 1]; a sparse matrix by each column's largest size."""
    if method == "none":
        return None
    if sparse.issparse(X):
        centre, spread = np.zeros(X.shape[1]), abs(X).max(axis=0).toarray().ravel()
    else:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # an empty column
            if method == "unit":
                centre = np.nanmin(X, axis=0)
                spread = np.nanmax(X, axis=0) - centre
            else:
                centre, spread = np.nanmean(X, axis=0), np.nanstd(X, axis=0)
    # Rounding leaves a constant column a tiny spread, which would blow up any other value.
    varies = spread > 1e-12 * np.abs(centre)
    return AffineScaler(np.nan_to_num(centre), np.where(varies, spread, 1.0))
