"""Fills each column of numbers from a curve along another column, its guide."""

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from .._parallel import row_blocks
from .._storable import require, storable_dataclass, within
from .._typing import Floats, Ints, Matrix
from ..tables.schema import Table
from .columns import busy_columns, get_columns, number_columns, quantiles, with_columns
from .newton import Curve

_MOST_ROWS_TO_CORRELATE = 10_000
_CELLS_AT_ONCE = 2**21
_DOUBT = 5  # in rows: a correlation over n shared rows counts n / (n + 5) of itself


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
        block, is_number = get_columns(table.matrix, columns), number_columns(table.schema)[columns]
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
        block = get_columns(matrix, self.columns)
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
