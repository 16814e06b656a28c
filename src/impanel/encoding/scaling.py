"""Ways to put numbers on one scale."""

import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from .._runtime.storable import require, storable
from .._runtime.types import Floats, Ints, Matrix
from ..table.privacy import coarse_quantiles, to_digits

ScalingMethod = Literal["none", "standard", "unit", "rank"]

_KNOTS = 64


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


@storable("rank_scaler")
@dataclass(frozen=True, eq=False)
class RankScaler:
    """Maps each column's quantiles to the normal distribution's, which tames skew and outliers."""

    knots: Floats  # (columns, quantiles)
    scores: Floats

    def transform(self, X: Floats) -> Floats:
        scaled = np.empty(X.shape)
        for j, (knots, scores) in enumerate(zip(self.knots, self.scores, strict=True)):
            scaled[:, j] = np.interp(X[:, j], knots, scores)
        return scaled


def _fit_ranks(X: Floats, people: Ints | None) -> RankScaler:
    shares = (np.arange(_KNOTS) + 0.5) / _KNOTS
    if people is None:
        quantiles = np.quantile(X, shares, axis=0, method="nearest")
    else:
        quantiles = np.sort(np.nan_to_num(coarse_quantiles(X, people, shares[:, None])), axis=0)
    knots = quantiles.T.copy()
    tied = knots[:, :, None] == knots[:, None, :]
    return RankScaler(knots, ndtri(tied @ shares / tied.sum(axis=2)))


Scaler = AffineScaler | RankScaler


def fit_scaler(X: Matrix, method: ScalingMethod, people: Ints | None = None) -> Scaler | None:
    """Scale to unit variance, to [0, 1] or by rank; a sparse matrix by its largest sizes.

    Given the `people` behind the rows, the scaler's numbers are too coarse to give away a cell.
    """
    if method == "none":
        return None
    if sparse.issparse(X):
        centre, spread = np.zeros(X.shape[1]), abs(X).max(axis=0).toarray().ravel()
    elif method == "rank":
        return _fit_ranks(X, people)
    else:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # an empty column
            if method == "unit":
                centre = np.nanmin(X, axis=0)
                spread = np.nanmax(X, axis=0) - centre
            else:
                centre, spread = np.nanmean(X, axis=0), np.nanstd(X, axis=0)
    # Rounding leaves a constant column a tiny spread, which would blow up any other value.
    varies = spread > 1e-12 * np.abs(centre)
    centre, spread = np.nan_to_num(centre), np.where(varies, spread, 1.0)
    if people is not None:
        centre, spread = to_digits(centre, 2, of=spread), to_digits(spread, 2, of=spread)
    return AffineScaler(centre, spread)
