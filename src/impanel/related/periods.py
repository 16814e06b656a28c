"""Times that only name a day, a week or a longer period, and so may stand for any moment of it."""

from dataclasses import replace

import numpy as np

from .._runtime.storable import storable_dataclass
from .._runtime.types import Floats
from ..table.clock import NEARLY_ALL

DAY, WEEK = "day", "week"
_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_FEWEST_WEEKS = 6  # fewer dates may fall on one weekday by chance
_SUMMER_TIME = 1.001 / 24  # by which a winter's midnight is late, in a zone's summer time


@storable_dataclass("period")
class Period:
    unit: str = DAY
    east: float = 0  # the part of a day by which its midnight comes before that of the times
    weekday: int = 0  # on which a week begins, counted from a Thursday as days since 1970 are

    @classmethod
    def of(cls, times: Floats, east: float | None = None) -> "Period | None":
        """The longest at whose start nearly all times lie. `east` is given if they have a zone."""
        days, hours = np.divmod(times[np.isfinite(times)] + (east or 0) + 1e-9, 1)
        if np.sum(hours > (1e-6 if east is None else _SUMMER_TIME)) > (1 - NEARLY_ALL) * len(days):
            return None
        longer = [*map(cls, _MONTHS), *(cls(WEEK, weekday=day) for day in range(7))]
        distinct, counts = np.unique(days, return_counts=True)
        for period in longer:
            starts = period.start(distinct) == distinct
            # Matches or races are on one weekday too, but not in nearly every week.
            n_weeks = max(NEARLY_ALL * np.ptp(distinct) / 7, _FEWEST_WEEKS) if starts.any() else 1
            is_enough = starts.sum() >= (n_weeks if period.unit == WEEK else 2)
            if is_enough and counts[starts].sum() > NEARLY_ALL * len(days):
                return replace(period, east=east or 0)
        return cls(DAY, east or 0)

    def start(self, times: Floats, later: int = 0) -> Floats:
        """When the period of each time began, or the one that is so many `later`."""
        days = np.floor(np.where(np.isfinite(times), times, 0) + self.east + 1e-9).astype(int)
        if length := _MONTHS.get(self.unit):
            months = (days.astype("M8[D]").astype("M8[M]").astype(int) // length + later) * length
            days = months.astype("M8[M]").astype("M8[D]").astype(int)
        else:
            length = 7 if self.unit == WEEK else 1
            days = ((days - self.weekday) // length + later) * length + self.weekday
        # A moment early, so that rounding never puts the period's own events before it.
        return np.where(np.isfinite(times), days - self.east - 1e-9 * bool(self.east), times)
