"""From the schema's matrix to the numbers that one kind of member learns from."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from .._storable import storable
from .._typing import Floats, Ints, Matrix
from .categories import CategoryCode, code_category
from .dataset import Dataset
from .scaling import Scaler, ScalingMethod, fit_scaler

_MOST_CELLS_TO_DENSIFY = 10**8
_ROWS_FOR_QUANTILES = 50_000


@dataclass(frozen=True)
class Encoding:
    """What a member needs. Members with equal encodings share one encoder."""

    scale: ScalingMethod = "standard"
    impute: bool = True  # with the median; a sparse matrix always is, with zero
    flag_missing: bool = False  # add a column for each number that training saw missing
    categories: Literal["onehot", "codes", "target"] = "onehot"
    dense: bool = False  # for members that refuse sparse matrices


@storable("encoder")
@dataclass(frozen=True, eq=False)
class Encoder:
    """Writes numbers, then the parts of dates, then missing flags, then categories."""

    numbers: Ints
    dates: Ints
    flagged: Ints
    fill: Floats | None
    scaler: Scaler | None
    categories: list[CategoryCode]
    dense: bool

    @classmethod
    def fit_transform(
        cls, data: Dataset, encoding: Encoding, seed: int = 0
    ) -> tuple["Encoder", Matrix]:
        """The encoder, and the training matrix, in which target encodings are cross-fitted."""
        matrix, schema = data.table.matrix, data.table.schema
        numbers, dates = np.flatnonzero(~schema.categorical), np.flatnonzero(schema.dates)
        block = _number_block(matrix, numbers, dates)
        sample, fill, flagged = block, None, numbers[:0]
        if not sparse.issparse(block):
            sample = _sample(block)
            fill = _medians(sample) if encoding.impute else None
            if encoding.flag_missing:
                flagged = numbers[np.isnan(block[:, : len(numbers)]).any(axis=0)]
        coded = [
            code_category(data, column, encoding.categories, seed)
            for column in np.flatnonzero(schema.categorical).tolist()
        ]
        scaler = fit_scaler(
            _filled(sample if encoding.scale == "rank" else block, fill), encoding.scale
        )
        codes = [code for code, _ in coded]
        dense = encoding.dense and matrix.shape[0] * matrix.shape[1] <= _MOST_CELLS_TO_DENSIFY
        encoder = cls(numbers, dates, flagged, fill, scaler, codes, dense)
        return encoder, encoder._join(matrix, block, [columns for _, columns in coded])

    def transform(self, matrix: Matrix) -> Matrix:
        block = _number_block(matrix, self.numbers, self.dates)
        return self._join(matrix, block, [code.transform(matrix) for code in self.categories])

    def _join(self, matrix: Matrix, block: Matrix, categories: list[Floats]) -> Matrix:
        block = _filled(block, self.fill)
        if self.scaler is not None:
            block = self.scaler.transform(block)
        if sparse.issparse(block):
            return block.toarray() if self.dense else block
        flags = [np.isnan(matrix[:, self.flagged])] if len(self.flagged) else []
        return np.hstack([block, *flags, *categories]) if flags or categories else block


def _number_block(matrix: Matrix, numbers: Ints, dates: Ints) -> Matrix:
    block = matrix if len(numbers) == matrix.shape[1] else matrix[:, numbers]
    return np.hstack([block, _date_parts(matrix[:, dates])]) if len(dates) else block


def _date_parts(days: Floats) -> Floats:
    """Month, day of the month, day of the week and hour, of each column of days since 1970."""
    whole = np.floor(np.nan_to_num(days)).astype(np.int64)
    months = whole.astype("datetime64[D]").astype("datetime64[M]")
    first_days = months.astype("datetime64[D]").astype(np.int64)
    parts = [months.astype(np.int64) % 12, whole - first_days, (whole + 3) % 7, days % 1 * 24]
    return np.hstack([np.where(np.isnan(days), np.nan, part) for part in parts])


def _sample(block: Floats) -> Floats:
    """Enough rows for quantiles, which take long to sort out of millions."""
    if len(block) <= _ROWS_FOR_QUANTILES:
        return block
    return block[np.random.default_rng(0).choice(len(block), _ROWS_FOR_QUANTILES, replace=False)]


def _medians(block: Floats) -> Floats:
    """Zero for an empty column. `np.nanmedian` is ten times slower on a wide table."""
    ordered, present = np.sort(block, axis=0), np.count_nonzero(~np.isnan(block), axis=0)
    middles = np.take_along_axis(ordered, np.array([(present - 1) // 2, present // 2]), axis=0)
    return np.nan_to_num(middles.mean(axis=0))


def _filled(block: Matrix, fill: Floats | None) -> Matrix:
    if sparse.issparse(block):
        block = block.copy()
        np.nan_to_num(block.data, copy=False)
        return block
    return block if fill is None else np.where(np.isnan(block), fill, block)
