"""Numbers: filled, scaled, and flagged where they were missing."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ..._storable import storable
from ..._typing import Bools, Floats, Ints, Matrix
from ...tables.dataset import Dataset
from ...tables.schema import Schema, Table
from ..scaling import Scaler, ScalingMethod, fit_scaler
from .base import Fitted, Output

_ROWS_FOR_QUANTILES = 50_000


@storable("numbers")
@dataclass(frozen=True, eq=False)
class Numbers:
    columns: Ints
    fill: Floats | None
    scaler: Scaler | None
    fill_sparse: bool = True

    @classmethod
    def fit(
        cls,
        table: Table,
        columns: Ints,
        scale: ScalingMethod,
        impute: bool,
        fill_sparse: bool = True,
    ) -> tuple[Self, Matrix]:
        block = cls(columns, None, None)._read(table)
        sample, fill = block, None
        if not sparse.issparse(block):
            sample = _sample(block)
            fill = _medians(sample) if impute else None
        scaler = fit_scaler(_filled(sample if scale == "rank" else block, fill), scale)
        step = cls(columns, fill, scaler, fill_sparse)
        return step, step._finish(block)

    def transform(self, table: Table) -> Matrix:
        return self._finish(self._read(table))

    def outputs(self, schema: Schema) -> list[Output]:
        return [Output(schema.used_names[j], (j,)) for j in self.columns.tolist()]

    def _read(self, table: Table) -> Matrix:
        matrix = table.matrix
        return matrix if len(self.columns) == matrix.shape[1] else matrix[:, self.columns]

    def _finish(self, block: Matrix) -> Matrix:
        if self.fill_sparse or not sparse.issparse(block):
            block = _filled(block, self.fill)
        return block if self.scaler is None else self.scaler.transform(block)


@storable("missing_flags")
@dataclass(frozen=True, eq=False)
class MissingFlags:
    columns: Ints

    def transform(self, table: Table) -> Floats:
        return np.isnan(table.matrix[:, self.columns]).astype(float)

    def outputs(self, schema: Schema) -> list[Output]:
        return [Output(f"{schema.used_names[j]} is missing", (j,)) for j in self.columns.tolist()]


def fit_numbers(
    data: Dataset, scale: ScalingMethod, impute: bool, fill_sparse: bool
) -> Iterator[Fitted]:
    if len(columns := np.flatnonzero(_numeric(data.table.schema))):
        yield Numbers.fit(data.table, columns, scale, impute, fill_sparse)


def fit_missing_flags(data: Dataset, flag_missing: bool) -> Iterator[Fitted]:
    table = data.table
    if flag_missing and not table.schema.sparse:
        has_gaps = np.isnan(table.matrix).any(axis=0) & _numeric(table.schema)
        if len((step := MissingFlags(np.flatnonzero(has_gaps))).columns):
            yield step, step.transform(table)


def _numeric(schema: Schema) -> Bools:
    return ~(schema.categorical | schema.free_text)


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
