"""When each row came about, and how long after that its label is known."""

import calendar
import re
from collections.abc import Sequence
from datetime import timedelta
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.storable import require, storable_dataclass
from .._runtime.types import Floats, TableLike
from ..errors import InputError
from .column import CATEGORY, Column, as_dates, as_numbers
from .notation.base import DATE, NUMBER
from .schema import Schema, Table

DAYS, MONTHS, STEPS = "day", "month", "step"
UNIX_TIME, DIGITS, COUNT = "unix time", "digits", "count"  # a clock's form may also be DATE
NEARLY_ALL = 0.9  # of a column's cells, so that a few odd ones switch nothing off

_DAYS_IN_A_MONTH, _LONGEST_HORIZON = 365.25 / 12, 36_525
_SPAN = re.compile(r"\s*(\d+(?:\.\d+)?)\s*([a-z]*?)s?\s*")
_UNITS = {
    **dict.fromkeys(("min", "minute"), (1 / 1_440, DAYS)),
    **dict.fromkeys(("h", "hr", "hour"), (1 / 24, DAYS)),
    **dict.fromkeys(("d", "day"), (1.0, DAYS)),
    **dict.fromkeys(("w", "wk", "week"), (7.0, DAYS)),
    **dict.fromkeys(("mo", "mon", "month"), (1.0, MONTHS)),
    **dict.fromkeys(("y", "yr", "year"), (12.0, MONTHS)),
}


@storable_dataclass("horizon")
class Horizon:
    """How long after its row a label is known."""

    amount: float
    unit: str = DAYS  # or calendar MONTHS, or the STEPS of a clock that holds no dates

    def __post_init__(self) -> None:
        require(self.amount > 0 and self.unit in (DAYS, MONTHS, STEPS), "bad horizon")

    @classmethod
    def of(cls, given: Any) -> "Horizon | None":
        """From text such as "90d" or "3 months", a timedelta, or a bare number of steps."""
        if given is None or isinstance(given, Horizon):
            return given
        amount, unit = 0.0, STEPS
        if isinstance(given, timedelta | np.timedelta64):
            amount, unit = pd.Timedelta(given) / pd.Timedelta(days=1), DAYS
        elif isinstance(given, Real) or str(given).strip().replace(".", "", 1).isdecimal():
            amount = float(given)
        elif (span := _SPAN.fullmatch(str(given).lower())) and span[2] in _UNITS:
            size, unit = _UNITS[span[2]]
            amount = size * float(span[1])
        if unit == MONTHS and amount % 1:
            amount, unit = amount * _DAYS_IN_A_MONTH, DAYS
        if not amount > 0 or (unit != STEPS and cls(amount, unit).length > _LONGEST_HORIZON):
            raise InputError(
                "--horizon takes a length of time above zero and up to 100 years, such as 12h, "
                f"90d, 6w, 3mo or 1y, and not {given!r}."
            )
        return cls(amount, unit)

    @property
    def length(self) -> float:
        """In days, or in steps."""
        return self.amount * (_DAYS_IN_A_MONTH if self.unit == MONTHS else 1)

    def after(self, times: Floats, multiple: int = 1) -> Floats:
        if self.unit != MONTHS:
            return times + multiple * self.amount
        moments, places = np.unique(times, return_inverse=True)
        dates = pd.Series(as_dates(np.where(np.isfinite(moments), moments, np.nan)))
        later = as_numbers(dates + pd.DateOffset(months=multiple * int(self.amount)))
        return np.where(np.isfinite(moments), later, moments)[places]

    def __str__(self) -> str:
        amount, unit = self.amount, self.unit
        if unit == DAYS and amount < 1:
            amount, unit = 24 * amount, "hour"
        return f"{round(amount, 2):g} {unit}{'s' * (round(amount, 2) != 1)}"


@storable_dataclass("clock")
class Clock:
    """Where a table says when each row came about. Dates count as days since 1970."""

    columns: list[str]  # one; or a year and a month; or none, where only the order is known
    form: str = COUNT
    scale: float = 1  # of Unix time, the ticks in a second; of digits, the place of the year

    @classmethod
    def of(cls, table: Table, names: Sequence[str]) -> "Clock":
        """The clock that these columns are, by the way in which the first is written."""
        if not names or table.schema[names[0]].kind == DATE:
            return cls([*names], DATE if names else COUNT)
        values = table.matrix[:: 1 + len(table) // 2_000, table.schema.index(names[0])]
        values = values[~np.isnan(values)]

        def mostly(low: float, high: float, holds: Any = True) -> bool:
            return np.sum((values >= low) & (values < high) & holds) > NEARLY_ALL * len(values)

        for ticks in (1, 1e3, 1e6, 1e9):  # from 1990 to 2040
            if mostly(6.3e8 * ticks, 2.2e9 * ticks):
                return cls([*names], UNIX_TIME, ticks)
        for scale in (1, 1e2, 1e4, 1e8, 1e10):  # 2024, 202401, 20240131, and with a time of day
            has_a_month = np.isin(values // (scale / 100) % 100, range(1, 13)) | (scale == 1)
            if mostly(1900 * scale, 2100 * scale, has_a_month & (values % 1 == 0)):
                return cls([*names], DIGITS, scale)
        return cls([*names])

    @property
    def is_dated(self) -> bool:
        return self.form != COUNT

    @property
    def is_a_year(self) -> bool:
        return self.form == DIGITS and self.scale == 1

    def times(self, table: Table) -> Floats:
        """Each row's time. One without counts as the oldest: it is learned from, never tested."""
        if not self.columns:
            return np.arange(len(table), dtype=float)
        values, *month = (table.matrix[:, table.schema.index(name)] for name in self.columns)
        if self.form == UNIX_TIME:
            values = values / self.scale / 86_400
        elif month and (months := month_numbers(table.schema[self.columns[1]], *month)) is not None:
            values = _days_of_digits(100 * values + np.nan_to_num(months), 100)
        elif self.form == DIGITS:
            values = _days_of_digits(values, self.scale)
        return np.where(np.isnan(values), -np.inf, values)

    def read(self, X: TableLike, schema: Schema) -> Floats:
        """The times of a table that has not been encoded, at the cost of only their columns."""
        if not self.columns:
            return np.arange(X.shape[0], dtype=float)
        return self.times(schema.of_columns(np.array([*map(schema.index, self.columns)])).encode(X))

    def text_of(self, time: float) -> str:
        """A time as a reader would write it. Where only the order is known, that is a row."""
        if self.is_dated:
            return Column("", DATE).text_of(time)
        return Column("").text_of(time) if self.columns else f"row {time + 1:,.0f}"


def _days_of_digits(values: Floats, scale: float) -> Floats:
    year, rest = np.divmod(np.nan_to_num(values).clip(0, 9_999 * scale), scale)
    month, rest = np.divmod(100 * rest, scale)
    day, rest = np.divmod(100 * rest, scale)
    months = (12 * (year - 1970) + month.clip(1, 12) - 1).astype(np.int64).astype("datetime64[M]")
    days = months.astype("datetime64[D]").astype(float) + day.clip(1) - 1 + rest / scale / 0.24
    return np.where(np.isnan(values), np.nan, days)


def month_numbers(column: Column, values: Floats) -> Floats | None:
    """The cells as months from 1 to 12, if that is what they are."""
    if column.kind == CATEGORY and 3 < len(column.categories) <= 12:
        names = [name.lower() for name in calendar.month_abbr]
        numbers = pd.Index(names).get_indexer([name[:3].lower() for name in column.categories])
        known = np.append(numbers, 0)[np.nan_to_num(values, nan=-1).astype(np.intp)]
        return known.astype(float) if numbers.min() > 0 else None
    seen = set(pd.unique(values[~np.isnan(values)]).tolist()) if column.kind == NUMBER else set()
    return values if seen == set(range(1, 13)) else None
