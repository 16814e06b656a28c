"""Times that only name a day, a week or a longer period, and so may stand for any moment of it."""

import numpy as np

from .._runtime.types import Floats

DAY, WEEK = "day", "week"
_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_FEWEST_WEEKS = 6  # fewer dates may fall on one weekday by chance


def period_of(times: Floats) -> str:
    """The longest period on whose first day all these times fall, or "" if some have an hour."""
    times = np.unique(times[np.isfinite(times)])
    if np.any(times % 1):
        return ""
    for period in _MONTHS if len(times) > 1 else ():
        if np.array_equal(start_of(period, times), times):
            return period
    is_weekly = len(times) >= _FEWEST_WEEKS and not np.any(np.diff(times) % 7)
    return f"{WEEK} {times[0] % 7:.0f}" if is_weekly else DAY


def start_of(period: str, times: Floats, later: int = 0) -> Floats:
    """When the period of each time began, or the one that is so many `later`."""
    if not period:
        return times
    if period in _MONTHS:
        days = np.floor(np.nan_to_num(times, posinf=0, neginf=0)).astype("datetime64[D]")
        months = (days.astype("datetime64[M]").astype(int) // _MONTHS[period] + later) * _MONTHS[
            period
        ]
        starts = months.astype("datetime64[M]").astype("datetime64[D]").astype(float)
        return np.where(np.isfinite(times), starts, times)
    # A week is named with its first day, counted from a Thursday as days since 1970 are.
    length, first = (1, 0) if period == DAY else (7, int(period[-1]))
    return (np.floor((times - first) / length) + later) * length + first
