"""Dates, periods, times of day and durations as people and programs write them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache, lru_cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from ..cells import as_text
from .locales import AM, LANGUAGES, PM, date_words, folded_words, language_of, standardized
from .numbers import split_readings

_FLAGS = re.IGNORECASE | re.ASCII
_RECENT_YEAR = r"(?P<y>(?:1[89]|2[01])\d\d)"
_IN_DIGITS = [
    re.compile(form, _FLAGS)
    for form in [
        r"(?P<y>\d{4})[-/.] ?(?P<m>\d\d?)[-/.] ?(?P<d>\d\d?)(?:\.|/\d{4}-\d\d-\d\d)?",
        # With points, a short year needs padded fields beside it: 1.2.10 is a version.
        r"(?!\d\.\d\d?\.\d\d$|\d\d\.\d\.\d\d$)"
        r"(?P<a>\d\d?)[-/.] ?(?P<b>\d\d?)[-/.] ?(?P<y>\d{4}|\d\d)\.?",
        # A period counts as its first day.
        rf"{_RECENT_YEAR}(?:[-/m](?P<m>\d\d)|[- ]?(?:q(?P<q>[1-4])|w(?P<w>\d\d)))",
        rf"(?:(?P<m>\d\d)/|q(?P<q>[1-4])[-/ ]){_RECENT_YEAR}",
    ]
]
# The numbers of a date that has words: with a year of four digits, or with two beside a name.
_IN_WORDS = re.compile(
    r"(?=\D*(?:\d\d?\D+){0,2}(?:1[6-9]|2[01])\d\d(?:\D+\d\d?){0,2}\D*$)"
    r"|(?=.*[^\W\d_]{3})\D*\d\d?\D+\d\d\D*$"
)
# Dates only where a heading says so: a spreadsheet's days since 1900, and 20240131.
_NUMBERED = re.compile(
    rf"(?P<serial>[1-5]\d{{4}}(?:[.,]\d+)?)|{_RECENT_YEAR}(?P<m>[01]\d)(?P<d>[0-3]\d)"
)
DATE_HEADING = re.compile(
    r"(?i:(?<![a-z])(?<!to[ _-])(?:date|datetime|timestamp|dob|fecha|tarihi?)(?![a-z])"
    r"|(?:birth|start|end|order|due)date|datum|birthday|^(?:day|data)$|^data[ _]"
    r"|ed[ _](?:at|on)$|дата)|(?<!To)Date(?![a-z])|日期|日付|날짜"
)
_CLOCK = (
    r"(?P<h>\d{1,5})(?::(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d))?(?P<part>[.,]\d+)?|(?= ?[ap]m))"
    r"(?:\s?(?P<half>[ap])\.? ?m\.?| ?(?:uhr|h))?"
)
_ZONE = r"(?: ?(?P<zone>[a-z][a-z_/]*))?(?: ?(?P<sign>[-+])(?P<oh>\d\d?):?(?P<om>\d\d)?"
_ZONE += r"(?: [a-z]{3,5}| ?[\[(].*[\])])?)?"
_TIME = re.compile(
    rf"(?:(?<=\d)T|[ ,]+(?:- )?|(?<=[^\0-~])){_CLOCK}(?P<word> [^\0-~]+)?{_ZONE}(?=(?: \d{{4}})?$)",
    _FLAGS,
)
_ELAPSED = re.compile(rf"(?:(?P<days>-?\d+) days?,? )?(?P<sign>[-+]?){_CLOCK}", _FLAGS)
_UNITS = {"d|days?": 86_400, "h|hours?|hrs?": 3_600, "m|min(?:ute)?s?": 60, "s|sec(?:ond)?s?": 1}
_IN_UNITS = re.compile(
    "P?" + "".join(rf"(?:T?(\d{{1,9}}(?:\.\d+)?) ?(?:{unit}),? ?)?" for unit in _UNITS), _FLAGS
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:[\d:.]+(Z|[-+]\d\d:\d\d)?)?")
# Abbreviations that the time zone database lacks, or has for several zones.
_HOURS_EAST = {"Z": 0, "UT": 0, "UTC": 0, "MEZ": 1, "MESZ": 2, "SGT": 8, "BRT": -3, "IST": 5.5}
_DAY_AND_MONTH = re.compile(r"\d\d?[-/.] ?\d\d?[-/.] ?\d\d")
POSIX_YEARS = (1969, 2068)
_ASKED_FOR_ZONES = 50


def looks_like_date(text: str, languages: Sequence[str] = ("en",)) -> bool:
    return len(text) < 80 and _date_fields(text, languages) is not None


def language_of_dates(texts: Sequence[str]) -> str:
    """The language of these dates' words, or English if few of `texts` can be dates with words."""
    worded = [t for text in texts if _IN_WORDS.match(t := _TIME.sub("", standardized(text)))]
    words = {word for text in worded for word in folded_words(text)} - {"q", "w", "m"}
    few = len(words) < 50  # as there are only so many months and weekdays
    return language_of(words) if words and few and len(worded) > len(texts) / 2 else "en"


def looks_like_duration(text: str) -> bool:
    """Whether `text` can be nothing else, as `5m` could."""
    return seconds_of(text) is not None and bool(re.search(r":|^P|[ap]m$|\d\D+\d", text, re.I))


def date_readings(
    texts: Sequence[str],
    years: tuple[float, float] = POSIX_YEARS,
    year_first: bool = False,
    languages: Sequence[str] = LANGUAGES,
    numbered: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Each text's moment in UTC (or NaT) with the day first, and with the month first.

    A year of two digits falls in the century that is centred on `years`. Words are read in the
    first of `languages` that has them all. Bare numbers such as 45322 are dates if `numbered`.
    """
    first = np.full(len(texts), "NaT", dtype="datetime64[us]")
    zoned = np.array([bool(m[1]) if (m := _ISO.fullmatch(text)) else -1 for text in texts])
    for iso in (zoned == 0, zoned == 1):  # pandas 2 gives a naive time the offset before it
        if iso.any():
            given = np.array(texts, dtype=object)[iso]
            parsed = pd.to_datetime(given, format="ISO8601", errors="coerce", utc=True, cache=False)
            first[iso] = parsed.tz_convert(None).to_numpy()
    second, earliest = first.copy(), int(sum(years) + 1) // 2 - 50
    forms = [*_IN_DIGITS, _NUMBERED] if numbered else _IN_DIGITS
    for i in np.flatnonzero(np.isnat(first)).tolist():
        if not (fields := _date_fields(texts[i], languages, forms)):
            continue
        a, b, y = fields.get("a"), fields.get("b"), fields["y"]
        if not a:
            first[i] = second[i] = _moment(fields, earliest)
        elif year_first:
            first[i] = second[i] = _moment(fields | {"y": a, "m": b, "d": y}, earliest)
        else:
            first[i] = _moment(fields | {"m": b, "d": a}, earliest)
            second[i] = _moment(fields | {"m": a, "d": b}, earliest)
    return first, second


def proven_order(day_first: np.ndarray, month_first: np.ndarray) -> str | None:
    """The order that some dates need: "" if none needs one, and None if they need both."""
    dmy, mdy = (needed.any() for needed in split_readings(day_first, month_first)[:2])
    return None if dmy and mdy else "dmy" if dmy else "mdy" if mdy else ""


def shown_order(texts: Sequence[str]) -> str:
    """The order of day and month, if only one of them makes dates of `texts`."""
    return proven_order(*date_readings([t for t in texts if _DAY_AND_MONTH.match(t)])) or ""


def are_numbered_dates(heading: str, cells: Iterable[Any], other_dates: int = 0) -> bool:
    """Whether a date's `heading` stands over numbers such as 45322 or 20240131."""
    if not DATE_HEADING.search(heading):
        return False
    found = [_NUMBERED.fullmatch(as_text(cell)) is not None for cell in cells if pd.notna(cell)]
    return sum(found) + other_dates > 0.9 * len(found)


def likeliest_years(years: np.ndarray) -> tuple[int, int]:
    """The shortest span of years with these last two digits, out to whole decades if it can be.

    It starts in the 1900s if it would otherwise start after 2029 or end after 2059.
    """
    digits = np.unique(years % 100)
    gaps = (digits - np.roll(digits, 1) - 1) % 100
    start, length = int(digits[gaps.argmax()]), 99 - int(gaps.max())
    start += 1900 if start >= 30 or start + length >= 60 else 2000
    low, high = start // 10 * 10, (start + length) // 10 * 10 + 9
    # The exact ends would be somebody's year of birth.
    return (
        (low, high)
        if high - low < 100
        else (start - (99 - length) // 2, start + 99 - (99 - length) // 2)
    )


def durations(texts: Sequence[str], in_minutes: bool = False) -> np.ndarray:
    """Each text's duration, or time since midnight; or NaT."""
    seconds = np.array([seconds_of(text, in_minutes) for text in texts], dtype=float)
    return np.where(seconds < 9e12, seconds * 1e6, np.nan).round().astype("timedelta64[us]")


def seconds_of(text: str, in_minutes: bool = False) -> float | None:
    if match := _ELAPSED.fullmatch(text):
        seconds = _since_midnight(match, in_minutes)
        return int(match["days"] or 0) * 86_400 + (-seconds if match["sign"] == "-" else seconds)
    match = _IN_UNITS.fullmatch(text)
    if not match or not any(match.groups()) or re.fullmatch(r"P[^T]*M", text):  # P3M is months
        return None
    return sum(float(n) * size for n, size in zip(match.groups("0"), _UNITS.values(), strict=True))


def _since_midnight(clock: re.Match[str], in_minutes: bool = False, half: str = "") -> float:
    hours, minutes, part = int(clock["h"]), int(clock["m"] or 0), (clock["part"] or "0")
    if half := clock["half"] or half:
        hours = hours % 12 + 12 * (half.lower() == "p")
    elif not clock["s"] and (in_minutes or clock["part"]):
        return hours * 60 + minutes + float(part.replace(",", "."))
    return hours * 3_600 + minutes * 60 + int(clock["s"] or 0) + float(part.replace(",", "."))


def _date_fields(text: str, languages: Sequence[str], forms: Sequence = _IN_DIGITS) -> dict | None:
    """The year, month, day and time of `text`. Numbers that may be day or month are `a` and `b`."""
    if time := _TIME.search(text := standardized(text)):
        text = text.replace(time[0], time["word"] or "")
    if match := next(filter(None, (form.fullmatch(text) for form in forms)), None):
        return match.groupdict() | {"time": time}
    fields = _fields_among_words(text, tuple(languages)) if _IN_WORDS.match(text) else None
    return fields and fields | {"time": time}


@lru_cache(maxsize=10_000)  # many times of day share a date
def _fields_among_words(text: str, languages: Sequence[str]) -> dict | None:
    """The fields of a date such as `5 de marzo de 2023` or `2023年3月5日`."""
    words, numbers = folded_words(text), re.findall(r"\d+", text)
    known = date_words(language_of(words, languages))
    if not words or not all(word in known for word in words):
        return None
    meanings, year_first = [known[word] for word in words], len(numbers[0]) == 4
    # The last one counts, as the Spanish `mar.` is also a weekday.
    if month := next((meaning for meaning in reversed(meanings) if meaning > 0), 0):
        order = "yd" if year_first else "dy"
    elif len(numbers) == 2 and year_first and not text.isascii():
        order = "ym"
    else:
        order = "ymd" if year_first else "aby"
    if len(numbers) != len(order) and not (month and year_first and len(numbers) == 1):
        return None
    half = "p" if PM in meanings else "a" if AM in meanings else ""
    return {"m": month, "half": half} | dict(zip(order, numbers, strict=False))


def _moment(fields: dict, earliest: int) -> datetime | None:
    if serial := fields.get("serial"):
        seconds = round(float(serial.replace(",", ".")) * 86_400)
        return datetime(1899, 12, 30) + timedelta(seconds=seconds)
    year, time = int(fields["y"]), fields["time"]
    if len(fields["y"]) <= 2:
        year = earliest + (year - earliest) % 100
    month = int(fields.get("m") or 3 * int(fields.get("q") or 1) - 2)
    try:
        moment = datetime(year, month, int(fields.get("d") or 1))
        if week := fields.get("w"):
            moment = datetime.fromisocalendar(year, int(week), 1)
        if time is None:
            return moment
        moment += timedelta(seconds=_since_midnight(time, half=fields.get("half", "")))
        return moment - _offset(time, moment) if int(time["h"]) <= 24 else None
    except (ValueError, LookupError, OverflowError, OSError):  # no such day, or no such zone
        return None


def _offset(time: re.Match[str], moment: datetime) -> timedelta:
    if time["sign"]:  # GMT+2 is east of Greenwich, though dateutil and POSIX read it as west
        east = timedelta(hours=int(time["oh"]), minutes=int(time["om"] or 0))
        return -east if time["sign"] == "-" else east
    if "/" in (zone := time["zone"] or "Z"):
        return ZoneInfo(zone).utcoffset(moment) or timedelta()
    zone = zone.upper()
    return timedelta(hours=_HOURS_EAST[zone]) if zone in _HOURS_EAST else _abbreviations()[zone]


@cache
def _abbreviations() -> dict:
    """The offset of each abbreviation such as CET, in most of the time zones that use it."""
    zones = map(ZoneInfo, sorted(available_timezones()))
    moments = (datetime(2020, month, 1, tzinfo=zone) for zone in zones for month in (1, 7))
    uses = Counter((moment.tzname(), moment.utcoffset()) for moment in moments)
    return dict(sorted(uses, key=uses.__getitem__))


def hours_east(texts: Sequence[str]) -> float | None:
    """The greatest offset from UTC that some of these moments state."""
    offsets = []
    for text in texts[:: 1 + len(texts) // _ASKED_FOR_ZONES]:
        fields = _date_fields(text, LANGUAGES, _IN_DIGITS) if len(text) < 80 else None
        if fields and (time := fields["time"]) and (time["sign"] or time["zone"]):
            with suppress(ValueError, LookupError, OSError):  # no such zone
                offsets += [_offset(time, datetime(2020, month, 1)) for month in (1, 7)]
    return max(offsets) / timedelta(hours=1) if offsets else None


def in_utc(column: pd.Series) -> pd.Series:
    """A column that holds moments or periods, as moments in UTC."""
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.start_time
    return column.dt.tz_convert(None) if isinstance(column.dtype, pd.DatetimeTZDtype) else column
