"""Dates as members read them: their parts, and in time order only what later rows can share."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from .._runtime.storable import require, storable_dataclass, within
from .._runtime.types import Floats, Ints
from ..table.dataset import Dataset
from ..table.schema import Schema, Table
from .formulas import OPERATIONS, Formulas
from .numbers import Numbers
from .step import DateView, Fitted, Output, ScalingMethod

# For each part: the days after which it recurs, and in how many such cycles a typical row's value
# must occur. In fewer, the part only names a period, and a member would learn that period's luck.
_PARTS = {
    "month": (365.25, 2),
    "day of the month": (30.44, 8),
    "day of the week": (7, 8),
    "hour": (1, 8),
}
_MOST_ROWS_COUNTED, _MOST_CLASSES_COUNTED = 5_000, 10


@storable_dataclass("date_parts")
class DateParts(Numbers):
    """Each of the parts for all columns in turn, counted from zero. Weeks start on Monday."""

    kept: Ints | None = None  # the places of those that are written, if not all

    def __post_init__(self) -> None:
        require(within(self.places, len(_PARTS) * len(self.columns)), "unknown part of a date")

    @property
    def places(self) -> Ints:
        return np.arange(len(_PARTS) * len(self.columns)) if self.kept is None else self.kept

    def outputs(self, schema: Schema) -> list[Output]:
        whole = super().outputs(schema)
        parts = [Output(f"{name}: {part}", sources) for part in _PARTS for name, sources in whole]
        return [parts[place] for place in self.places]

    def _read(self, table: Table) -> Floats:
        parts = _parts_of(table.matrix[:, self.columns])
        return parts if self.kept is None else parts[:, self.kept]


def _parts_of(days: Floats) -> Floats:
    whole = np.floor(np.nan_to_num(days)).astype(np.int64)
    months = whole.astype("datetime64[D]").astype("datetime64[M]")
    first_days = months.astype("datetime64[D]").astype(np.int64)
    parts = [months.astype(np.int64) % 12, whole - first_days, (whole + 3) % 7, days % 1 * 24]
    return np.hstack([np.where(np.isnan(days), np.nan, part) for part in parts])


def _recurring(days: Floats, y: Ints) -> Ints:
    """The places of the parts that vary, and whose values were seen in enough cycles."""
    step, kept = 1 + len(days) // _MOST_ROWS_COUNTED, []
    days, y = days[::step], y[::step]
    for place, values in enumerate(np.floor(_parts_of(days)).T):
        part, column = divmod(place, days.shape[1])
        length, fewest = [*_PARTS.values()][part]
        # Shifted by the value itself, so that no cycle ends among the rows that share it.
        offsets = pd.Series(days[:, column]).groupby(values).transform("min")
        cycles = ((days[:, column] - offsets) / length).round().groupby(values)
        recurs = cycles.ngroups > 1 and cycles.transform("nunique").median() >= fewest
        if recurs and (part > 0 or not _is_a_trend(days[:, column], values, y)):
            kept.append(place)
    return np.array(kept, dtype=np.intp)


def _is_a_trend(days: Floats, months: Floats, y: Ints) -> bool:
    """Whether months differ more by a trend than by a season or by chance.

    Under a rising trend every December is above its January, and a member that read the month would
    fall back each new year.
    """
    commonest = np.argsort(-np.bincount(y), kind="stable")[:_MOST_CLASSES_COUNTED]
    rows = pd.DataFrame(np.column_stack([days, y[:, None] == commonest]))[~np.isnan(days)]
    means = rows.groupby(months := months[~np.isnan(days)]).transform("mean").to_numpy()
    within = rows.to_numpy() - means  # of one month in different years, which only a trend moves
    slopes = within[:, 0] @ within[:, 1:] / (within[:, 0] @ within[:, 0])
    by_trend = np.outer(means[:, 0], slopes)
    chance = within[:, 1:].var(axis=0).sum() * len(np.unique(months)) / len(rows)
    by_season = (means[:, 1:] - by_trend).var(axis=0).sum() - chance
    return bool(by_trend.var(axis=0).sum() > max(by_season, chance))


def fit_clock(data: Dataset, dates: DateView) -> Iterator[Fitted]:
    if dates == "dated":
        yield Numbers(data.passing[:1]).fitted(data, "none", impute=False, coarse=True)


def fit_dates(
    data: Dataset, dates: DateView, scale: ScalingMethod, impute: bool, coarse: bool
) -> Iterator[Fitted]:
    # The parts of a constrained date would rise and fall as it rises.
    columns = np.flatnonzero(data.table.schema.dates & (data.used_directions == 0))
    lasts = dates != "raw" and data.dependence.times is not None
    kept = _recurring(data.table.dense(columns), data.y) if lasts and len(columns) else None
    if len((parts := DateParts(columns, kept=kept)).places):
        yield parts.fitted(data, scale, impute, coarse)
    if lasts and len(data.passing) > 1:  # such as the days since a customer signed up
        clock, *others = data.passing.tolist()
        minus = np.tile([[*OPERATIONS].index("−"), -1], (len(others), 1))
        ages = Formulas(np.array([[clock, one, one] for one in others]), operations=minus)
        yield ages.fitted(data, scale, impute, coarse)
