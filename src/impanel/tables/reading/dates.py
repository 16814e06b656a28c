"""Dates as people write them: `2024-01-31`, `31/01/2024`, `1/31/24 2:30 PM`, `31 Jan 2024`."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...errors import InputError

_TIME = (
    r"(?:(?:T|,? +)\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?: ?(?:Z|UTC|GMT|[-+][\d:]{2,5}))?)?"
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_FLAGS = re.IGNORECASE | re.ASCII
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.年](\d\d?)[-/.月](\d\d?)日?({_TIME})", _FLAGS)
# With points, a short year needs padded fields beside it: 1.2.10 is a version.
_ANY_ORDER = re.compile(
    rf"(?!\d\.\d\d?\.\d\d$|\d\d\.\d\.\d\d$)(\d\d?)[-/.](\d\d?)[-/.](\d{{4}}|\d\d)({_TIME})", _FLAGS
)
_NAMED_MONTH = re.compile(
    rf"(?:[a-z]{{3,9}},? )?(?:{_DAY}\.?[-/ ]?{_MONTH},?[-/ ]?|{_MONTH}[-/ ]{_DAY},?[-/ ])"
    rf"(?:\d{{4}}|\d\d){_TIME}",
    _FLAGS,
)
_ISO_DAY_LENGTH = len("2024-01-31")
_SPREADSHEET_PIVOT = np.datetime64("2030-01-01")  # Excel reads the year 30 as 1930
_DATE_NAME = re.compile(r"(?i:(?<![a-z])(?:date|datum|fecha|day)(?![a-z]))|Date(?![a-z])|日期")


def looks_like_date(text: str) -> bool:
    return any(form.fullmatch(text) for form in (_YEAR_FIRST, _ANY_ORDER, _NAMED_MONTH))


def looks_like_serial_dates(numbers: pd.Series) -> bool:
    """Whether a column called a date holds a spreadsheet's day numbers, from 1927 to 2064."""
    named = _DATE_NAME.search(str(numbers.name)) and numbers.dtype.kind in "iuf"
    return bool(named and numbers.count() and 10_000 < numbers.min() <= numbers.max() < 60_000)


def shown_order(texts: Sequence[str]) -> str | None:
    """The order of day and month, if only one of them makes dates of `texts`."""
    fields = [match for text in texts if (match := _ANY_ORDER.fullmatch(text))]
    day_first = any(int(match[1]) > 12 >= int(match[2]) for match in fields)
    month_first = any(int(match[2]) > 12 >= int(match[1]) for match in fields)
    return None if day_first == month_first else "dmy" if day_first else "mdy"


def parse_dates(name: str, texts: Sequence[str], order: str | None) -> np.ndarray:
    """The moment that each text stands for, or NaT. Times with an offset become UTC."""
    moments = _moments(texts, "ISO8601")
    # pandas would take 2024 for a date, and 10-11-12 is not known to start with the year.
    moments[[len(text) < _ISO_DAY_LENGTH or text[4] != "-" for text in texts]] = None
    rest = np.flatnonzero(np.isnat(moments))
    written = [_year_first(name, texts[i], order) for i in rest.tolist()]
    moments[rest] = _moments(written, "ISO8601")
    slow = [k for k in np.flatnonzero(np.isnat(moments[rest])) if written[k]]
    moments[rest[slow]] = _moments([written[k] for k in slow], "mixed")
    return moments


def doubtful_year(texts: Sequence[str], moments: np.ndarray) -> int | None:
    """The place of the latest date, if a two-digit year puts it where spreadsheets would not."""
    late = np.flatnonzero(moments >= _SPREADSHEET_PIVOT)
    short = [i for i in late.tolist() if not re.search(r"\d{4}", texts[i])]
    return max(short, key=moments.__getitem__, default=None)


def iso_dates(texts: pd.Series) -> pd.Series | None:
    """The moments, if every cell is empty or written as ISO 8601."""
    lengths = texts.str.len()
    if lengths.between(1, _ISO_DAY_LENGTH - 1).any():
        return None
    moments = pd.Series(_moments(texts, "ISO8601"), index=texts.index, name=texts.name)
    return moments if moments.count() == (lengths > 0).sum() else None


def naive_utc(moments: pd.Series) -> pd.Series:
    return moments.dt.tz_convert(None) if moments.dt.tz else moments


def _moments(texts: Sequence[str] | pd.Series, form: str) -> np.ndarray:
    parsed = pd.to_datetime(
        np.array(texts, dtype=object), format=form, errors="coerce", utc=True, cache=False
    )
    return parsed.tz_convert(None).to_numpy().astype("datetime64[us]")


def _year_first(name: str, text: str, order: str | None) -> str:
    """`text` in a form that has only one reading, or nothing if it is no date."""
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day, time = match.groups()
    elif match := _ANY_ORDER.fullmatch(text):
        first, second, third, time = match.groups()
        if order is None and int(first) != int(second) and min(int(first), int(second)) <= 12:
            raise InputError(
                f"Column {name!r} has dates such as {text!r}, and does not show whether the day "
                "or the month comes first. Pass --date-order dmy or --date-order mdy."
            )
        fields = dict(zip(order or "dmy", (first, second, third), strict=True))
        year, month, day = fields["y"], fields["m"], fields["d"]
        if len(year) <= 2:
            year = str(int(year) + (2000 if int(year) < 69 else 1900))  # as POSIX has it
    else:
        return text if _NAMED_MONTH.fullmatch(text) else ""
    return f"{year}-{month:0>2}-{day:0>2}{time}" if int(month) <= 12 else ""
