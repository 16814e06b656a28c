"""Fills each column of numbers from Newton's polynomials along another column, its guide."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import rankdata

from .._runtime.parallel import row_blocks
from .._runtime.storable import require, storable, storable_dataclass, within
from .._runtime.types import Floats, Ints, Matrix, TableLike
from ..encoding.numbers import quantile_bins
from ..errors import InputError, did_you_mean
from ..table.containers import as_table, dense
from ..table.estimator import TableTransformer
from ..table.schema import Schema, Table
from .columns import busy_columns, in_form_of, number_columns, quantiles, typical_cell, with_columns

MOST_KNOTS = 16
NEAREST_KNOTS = 4
_MOST_ROWS_TO_CORRELATE = 10_000
_CELLS_AT_ONCE = 2**21
_DOUBT = 5  # in rows: a correlation over n shared rows counts n / (n + 5) of itself


def divided_differences(x: Floats, y: Floats) -> Floats:
    """The coefficients of the polynomial through the knots on the last axis, in Newton's form."""
    coefficients = np.array(y, dtype=float)
    for order in range(1, x.shape[-1]):
        rise = np.diff(coefficients[..., order - 1 :])
        coefficients[..., order:] = rise / (x[..., order:] - x[..., :-order])
    return coefficients


def interpolate(x: Floats, y: Floats, at: Floats) -> Floats:
    """The polynomial through the knots `x, y` at some places, by Horner's rule.

    Each place may have its own row of knots.

    Examples
    --------
    >>> interpolate(np.array([0, 1, 2, 4]), np.array([0, 1, 8, 64]), np.array([3, 5]))
    array([ 27., 125.])
    """
    coefficients, value = divided_differences(x, y), np.zeros(np.shape(at))
    for order in reversed(range(x.shape[-1])):
        value = value * (at - x[..., order]) + coefficients[..., order]
    return value


@storable_dataclass("newton_curve")
class Curve:
    """One column's medians against another's, in that one's quantile bins."""

    x: Floats  # rising
    y: Floats

    def __post_init__(self) -> None:
        require(self.x.shape == self.y.shape and len(self.x) > 0, "a curve's knots disagree")

    @classmethod
    def fit(cls, guide: Floats, values: Floats) -> "Curve":
        """From one or more pairs of present numbers."""
        places = guide if len(np.unique(guide)) <= MOST_KNOTS else quantile_bins(guide, MOST_KNOTS)
        x, y = (pd.Series(one).groupby(places).median().to_numpy() for one in (guide, values))
        return cls(x, y)

    def at(self, places: Floats) -> Floats:
        """Through the nearest knots, and kept within their range: a cubic soon runs away."""
        n = min(NEAREST_KNOTS, len(self.x))
        places = places.clip(self.x[0], self.x[-1])
        first = np.searchsorted((self.x[:-n] + self.x[n:]) / 2, places)
        nearest = first[:, None] + np.arange(n)
        x, y = self.x[nearest], self.y[nearest]
        return interpolate(x, y, places).clip(y.min(axis=1), y.max(axis=1))


@storable_dataclass("interpolation")
class Interpolation:
    columns: Ints  # the numbers and dates that are worked on; the rest describes these alone
    guides: Ints  # a column with no curve is its own guide
    curves: list[Curve | None]
    medians: Floats  # NaN for a date, which is not filled

    def __post_init__(self) -> None:
        require(within(self.guides, len(self.columns)), "guide out of range")

    @classmethod
    def fit(cls, table: Table, along: int | None = None) -> "Interpolation":
        usable = ~table.schema.categorical & busy_columns(table.matrix)
        if along is not None:
            usable[along] = True
        columns = np.flatnonzero(usable)
        block, is_number = table.dense(columns), number_columns(table.schema)[columns]
        guides = _most_correlated(block)
        if along is not None:
            guides[columns != along] = np.searchsorted(columns, along)
        curves: list[Curve | None] = [None] * len(columns)
        for j, guide in enumerate(guides.tolist()):
            both = ~np.isnan(block[:, [j, guide]]).any(axis=1)
            if is_number[j] and guide != j and both.any():
                curves[j] = Curve.fit(block[both, guide], block[both, j])
            else:
                guides[j] = j
        medians = np.nan_to_num(quantiles(block, [0.5])[0])
        return cls(columns, guides, curves, np.where(is_number, medians, np.nan))

    def transform(self, matrix: Matrix) -> Matrix:
        block = dense(matrix[:, self.columns])
        missing = np.isnan(block)
        filled = np.where(missing, self.medians, block)
        for j in np.flatnonzero(missing.any(axis=0)).tolist():
            if (curve := self.curves[j]) is not None:
                rows = missing[:, j] & ~missing[:, self.guides[j]]
                filled[rows, j] = curve.at(block[rows, self.guides[j]])
        matrix = with_columns(matrix, self.columns, filled)
        if sparse.issparse(matrix):  # the median of a column that is mostly zeros
            np.nan_to_num(matrix.data, copy=False)
        return matrix


def _most_correlated(block: Floats) -> Ints:
    """For each column the other with the greatest rank correlation of either sign, else itself."""
    width = block.shape[1]
    if len(block) > _MOST_ROWS_TO_CORRELATE:
        block = np.random.default_rng(0).choice(block, _MOST_ROWS_TO_CORRELATE, replace=False)
    present = (~np.isnan(block)).astype(float)
    ranks = rankdata(block, axis=0, nan_policy="omit") - (present.sum(axis=0) + 1) / 2
    ranks = np.nan_to_num(ranks)
    squares, guides = ranks**2, np.arange(width)
    for part in row_blocks(width, _CELLS_AT_ONCE // max(width, 1)):
        # Every sum is over the rows that have both columns.
        shared = present[:, part].T @ present
        scale = np.sqrt((squares[:, part].T @ present) * (present[:, part].T @ squares))
        strength = abs(ranks[:, part].T @ ranks) / np.maximum(scale, 1e-9)
        strength *= shared / (shared + _DOUBT)
        np.fill_diagonal(strength[:, part], 0)
        guides[part] = np.where(strength.any(axis=1), strength.argmax(axis=1), guides[part])
    return guides


@storable("newton_imputer", fitted=("schema_", "_interpolation", "_modes"))
@dataclass(eq=False, repr=False)
class NewtonImputer(TableTransformer):
    """Fill each missing number from a curve of its column along another column of the same row.

    The curve's knots are training medians in up to 16 quantile bins of that other column, and
    its value is Newton's polynomial through the nearest four. Where the other cell is missing
    too, the median serves. A missing category becomes the commonest one; dates stay as they
    are. A frame comes back as a frame, and a sparse matrix stays sparse.

    Parameters
    ----------
    along : str or int, default=None
        The name or position of a column of numbers or dates to interpolate along, such as time.
        None gives each column the one with which its ranks correlate most.

    Attributes
    ----------
    along_ : dict
        By name, the column along which each column is interpolated.

    Examples
    --------
    >>> imputer = NewtonImputer().fit([[0, 0], [1, 1], [2, 8], [4, 64]])
    >>> imputer.transform([[3, np.nan]])
    array([[ 3., 27.]])
    """

    along: str | int | None = None

    def fit(self, X: TableLike, y: Any = None) -> Self:
        schema = Schema.infer(X)
        table = schema.encode(X)
        self._interpolation = Interpolation.fit(table, self._position_of_along(schema))
        modes = {j: typical_cell(table, j) for j in np.flatnonzero(schema.categorical).tolist()}
        self._modes = {j: cell for j, cell in modes.items() if cell is not None}
        self.schema_ = schema
        return self

    def transform(self, X: TableLike) -> TableLike:
        X = as_table(X)
        table = self.encode(X)
        filled = in_form_of(X, table, self._interpolation.transform(table.matrix))
        for j, mode in self._modes.items():
            if isinstance(filled, pd.DataFrame):
                filled.isetitem(j, _filled_with(filled.iloc[:, j], mode))
            else:
                filled[pd.isna(filled[:, j]), j] = mode
        return filled

    @property
    def along_(self) -> dict[str, str]:
        names = [self.schema_.names[j] for j in self._interpolation.columns]
        guides = enumerate(self._interpolation.guides)
        return {names[j]: names[guide] for j, guide in guides if guide != j}

    def _position_of_along(self, schema: Schema) -> int | None:
        along, width = self.along, len(schema.names)
        if along is None:
            return None
        if isinstance(along, str) and along in schema.names:
            position = schema.names.index(along)
        elif isinstance(along, Integral) and -width <= int(along) < width:
            position = int(along) % width
        else:
            raise InputError(
                f"along must be the name or position of one of the {width:,} columns, "
                f"not {along!r}.{did_you_mean(along, schema.names)}"
            )
        if schema.categorical[position]:
            raise InputError(
                f"Column {schema.names[position]!r} holds categories, which have no order to "
                "interpolate along. Choose a column of numbers or dates."
            )
        return position


def _filled_with(cells: pd.Series, value: Any) -> pd.Series:
    if not cells.hasnans:
        return cells
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        return pd.Series(np.where(cells.isna(), value, cells.astype(object)), cells.index)
    known = value in cells.cat.categories
    return (cells if known else cells.cat.add_categories([value])).fillna(value)
