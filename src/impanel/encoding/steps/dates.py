"""Dates: their parts, beside the count of days that every date is as a number."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._storable import storable
from ..._typing import Floats
from ...tables.dataset import Dataset
from ...tables.schema import Schema, Table
from ..scaling import ScalingMethod
from .base import Fitted, Output
from .numbers import Numbers

PARTS = ("month", "day of the month", "day of the week", "hour")


@storable("date_parts")
@dataclass(frozen=True, eq=False)
class DateParts(Numbers):
    """Each of `PARTS` for all columns in turn, counted from zero. Weeks start on Monday."""

    def outputs(self, schema: Schema) -> list[Output]:
        whole = super().outputs(schema)
        return [Output(f"{name}: {part}", sources) for part in PARTS for name, sources in whole]

    def _read(self, table: Table) -> Floats:
        days = table.matrix[:, self.columns]
        whole = np.floor(np.nan_to_num(days)).astype(np.int64)
        months = whole.astype("datetime64[D]").astype("datetime64[M]")
        first_days = months.astype("datetime64[D]").astype(np.int64)
        parts = [months.astype(np.int64) % 12, whole - first_days, (whole + 3) % 7, days % 1 * 24]
        return np.hstack([np.where(np.isnan(days), np.nan, part) for part in parts])


def fit_date_parts(
    data: Dataset, scale: ScalingMethod, impute: bool, coarse: bool
) -> Iterator[Fitted]:
    # The parts of a constrained date would rise and fall as it rises.
    if len(columns := np.flatnonzero(data.table.schema.dates & (data.used_directions == 0))):
        yield DateParts(columns).fitted(data, scale, impute, coarse)
