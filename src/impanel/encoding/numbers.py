"""Numbers: filled, scaled, binned, and flagged where they were missing."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from .._kernels.features import interpolate
from .._runtime.storable import require, storable_dataclass
from .._runtime.types import Bools, Floats, Ints, Matrix
from ..table.dataset import Dataset
from ..table.privacy import FEWEST_FOR_A_WORD, coarse_quantiles, people_with, to_digits
from ..table.schema import Schema, Table
from .step import DateView, Fitted, Output, ScalingMethod

_KNOTS = 64

_ROWS_FOR_QUANTILES, _ROWS_FOR_COARSE_QUANTILES = 50_000, 10_000
_DIGITS_FOR_TREES = 4


@storable_dataclass("affine_scaler")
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


@storable_dataclass("rank_scaler")
class RankScaler:
    """Maps each column's quantiles to the normal distribution's, which tames skew and outliers."""

    knots: Floats  # (columns, quantiles)
    scores: Floats

    def __post_init__(self) -> None:
        require(self.knots.shape == self.scores.shape and self.knots.shape[1], "knots disagree")

    def transform(self, X: Floats) -> Floats:
        require(X.shape[1] == len(self.knots), "scaler's columns disagree")
        interpolate(columns := np.array(X.T, float, order="C"), self.knots, self.scores)
        return columns.T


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


@storable_dataclass("numbers")
class Numbers:
    columns: Ints
    fill: Floats | None = None
    scaler: Scaler | None = None
    fill_sparse: bool = True

    def fitted(
        self, data: Dataset, scale: ScalingMethod, impute: bool, coarse: bool
    ) -> tuple[Self, Matrix]:
        """This step with its fill and scaler, and what it then writes for the training rows."""
        block = self._read(data.table)
        is_dense = not sparse.issparse(block)
        most_rows = _ROWS_FOR_COARSE_QUANTILES if coarse else _ROWS_FOR_QUANTILES
        rows = _sample(len(data), most_rows) if is_dense else slice(None)
        people = data.people[rows] if coarse else None
        fill = _medians(block[rows], people) if impute and is_dense else None
        scaler = fit_scaler(filled(block[rows] if scale == "rank" else block, fill), scale, people)
        step = replace(self, fill=fill, scaler=scaler)
        X = step._finish(block)
        if people is not None and scale == "none" and is_dense and len(data) <= most_rows:
            X = _for_trees(X, people)  # a larger table has larger leaves and bins
        return step, _without_cells_of_few(X, data) if coarse else X

    def transform(self, table: Table) -> Matrix:
        return self._finish(self._read(table))

    def outputs(self, schema: Schema) -> list[Output]:
        return [Output(schema.used_names[j], (j,)) for j in self.columns.tolist()]

    def _read(self, table: Table) -> Matrix:
        matrix = table.matrix
        return matrix if len(self.columns) == matrix.shape[1] else matrix[:, self.columns]

    def _finish(self, block: Matrix) -> Matrix:
        if self.fill_sparse or not sparse.issparse(block):
            block = filled(block, self.fill)
        return block if self.scaler is None else self.scaler.transform(block)


@storable_dataclass("missing_flags")
class MissingFlags:
    columns: Ints

    def transform(self, table: Table) -> Floats:
        return np.isnan(table.matrix[:, self.columns]).astype(float)

    def outputs(self, schema: Schema) -> list[Output]:
        return [Output(f"{schema.used_names[j]} is missing", (j,)) for j in self.columns.tolist()]


def fit_numbers(
    data: Dataset,
    dates: DateView,
    scale: ScalingMethod,
    impute: bool,
    coarse: bool,
    fill_sparse: bool,
) -> Iterator[Fitted]:
    if len(columns := np.flatnonzero(is_numeric(data, dates))):
        yield Numbers(columns, fill_sparse=fill_sparse).fitted(data, scale, impute, coarse)


def fit_missing_flags(data: Dataset, flag_missing: bool) -> Iterator[Fitted]:
    table = data.table
    if flag_missing and not table.schema.sparse:
        has_gaps = people_with(np.isnan(table.matrix), data.people) >= data.dependence.fewest_people
        has_gaps &= is_numeric(data, "raw")
        if len((step := MissingFlags(np.flatnonzero(has_gaps))).columns):
            yield step, step.transform(table)


def is_numeric(data: Dataset, dates: DateView) -> Bools:
    """Which columns a member reads as the numbers that they are."""
    holds = ~(data.table.schema.categorical | data.table.schema.free_text)
    if dates != "raw":
        holds[data.passing] = False
    return holds


def _without_cells_of_few(X: Matrix, data: Dataset) -> Matrix:
    """Training cells in which a column is constant if too few people differ from the rest in it.

    Such is the indicator of a rare diagnosis. A sparse table's columns count as words.
    """
    if (fewest := data.dependence.fewest_people) == 1:
        return X
    if sparse.issparse(X):
        X = X.copy()
        X.data[people_with(X, data.people)[X.indices] < FEWEST_FOR_A_WORD] = 0
        return X
    some = np.sort(X[:: 1 + len(X) // 100], axis=0)
    usual = some[len(some) // 2]
    differs = (usual != X) & ~(np.isnan(X) & np.isnan(usual))
    is_thin = people_with(differs, data.people) < fewest
    return np.where(is_thin, usual, X) if is_thin.any() else X


def _for_trees(X: Floats, people: Ints) -> Floats:
    """Training cells without their extremes and last digits, which thresholds would give away."""
    low, high = coarse_quantiles(X, people, np.array([[0], [1]]))
    X = np.clip(X, low, high)
    return to_digits(X, _DIGITS_FOR_TREES, of=np.minimum(np.abs(X), high - low))


def _sample(n_rows: int, most: int) -> Ints | slice:
    """Enough rows for quantiles, which take long to sort out of millions."""
    if n_rows <= most:
        return slice(None)
    return np.random.default_rng(0).choice(n_rows, most, replace=False)


def _medians(block: Floats, people: Ints | None) -> Floats:
    """Each column's median, which is coarse if `people` are given, or zero for an empty column."""
    if people is not None:
        return np.nan_to_num(coarse_quantiles(block, people, np.array([[0.5]]))[0])
    # `np.nanmedian` is ten times slower on a wide table.
    ordered, present = np.sort(block, axis=0), np.count_nonzero(~np.isnan(block), axis=0)
    middles = np.take_along_axis(ordered, np.array([(present - 1) // 2, present // 2]), axis=0)
    return np.nan_to_num(middles.mean(axis=0))


def filled(block: Matrix, fill: Floats | None = None) -> Matrix:
    """With each column's `fill` in its missing cells. With none, only sparse ones become zero."""
    if not sparse.issparse(block):
        return block if fill is None else np.where(np.isnan(block), fill, block)
    block = block.copy()
    gaps = np.isnan(block.data)
    block.data[gaps] = 0 if fill is None else fill[block.indices[gaps]]
    return block


def quantile_bins(values: Floats, n_bins: int) -> Ints:
    """Each value's bin, among bins of about equal size that never part equal values."""
    _, places, equal = np.unique(values, return_inverse=True, return_counts=True)
    return bin_of_rank(equal.cumsum() - equal, equal, len(values), n_bins)[places]


def bin_of_rank(below: Any, equal: Any, total: Any, n_bins: int) -> Ints:
    """The bin of a value's middle rank, from how many values are below it and how many equal."""
    return ((2 * below + equal) * n_bins // np.maximum(2 * total, 1)).clip(max=n_bins - 1)
