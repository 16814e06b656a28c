"""The one place that decides what a training column holds, and how it is written."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, listed, note, without_notes
from ..categories import read_categories
from . import times
from .locales import LANGUAGES, is_currency, standardized
from .marks import Marks, are_ticks
from .numbers import Percentage, number_readings, parse_number, without_marked, written_currency
from .record import DATE, DURATION, NUMBER, TEXT, TRUTH, Notation
from .values import NO_QUANTITY, TRUTHS, Values, as_text, split_readings

NAME_THE_ORDER = "Pass --date-order dmy or --date-order mdy."
GLANCE = 200  # distinct values that show whether a column is worth parsing
_FEW_NUMBERS, _FEW_LEVELS = 8, 30  # up to these, numbers beside words are levels: 0, 1, many
# V57 and 85123A, but not 4O or I2, which are slips for 40 and 12.
_CODE = re.compile(r"(?![OI]\d)[A-Z]{1,4}[-./ ]*\d[\dA-Z.-]*|[\d.]+[A-HJ-NP-Z]{1,2}\d*")

Typed = tuple[pd.Series, Notation]


def stored_form(column: pd.Series) -> str | None:
    """The form that a column's dtype settles."""
    if isinstance(column.dtype, pd.PeriodDtype):
        return DATE
    forms = {"b": TRUTH, "i": NUMBER, "u": NUMBER, "f": NUMBER, "M": DATE, "m": DURATION}
    return forms.get(column.dtype.kind)


def apparent_notation(values: Values) -> Notation:
    """The form that most of the values seem to have, with their language or currency."""
    glance = values.cells[:: len(values.cells) // GLANCE + 1]
    texts, half = [as_text(cell) for cell in glance], len(glance) / 2
    if texts and all(text.lower() in TRUTHS for text in texts):
        return Notation(TRUTH)
    texts = [text for text in texts if len(text) < 80 and re.search(r"\d", text)]
    if len(texts) < half:
        return Notation(TEXT)
    language = times.language_of_dates(texts)
    dates = sum(times.looks_like_date(text, [language]) for text in texts)
    if dates > half or _are_numbered_dates(values.name, texts, dates):
        return Notation(DATE, language=language)
    timed = [text for text in texts if times.seconds_of(text) is not None]
    if len(timed) > half and any(map(times.looks_like_duration, timed)):
        return Notation(DURATION)
    currency = "" if all(map(parse_number, glance)) else written_currency(texts)
    numbers = [found for cell in glance if (found := parse_number(cell, currency))]
    bands = bool(numbers) and all(found.is_bound for found in numbers)  # only <=50 and >50
    return Notation(NUMBER if len(numbers) >= half and not bands else TEXT, unit=currency)


def _are_numbered_dates(heading: str, cells: Iterable[Any], other_dates: int = 0) -> bool:
    """Whether a date's `heading` stands over numbers such as 45322 or 20240131."""
    if not times.DATE_HEADING.search(heading):
        return False
    found = [
        times.NUMBERED.fullmatch(as_text(cell)) is not None for cell in cells if pd.notna(cell)
    ]
    return sum(found) + other_dates > 0.9 * len(found)


def read_each(names: Iterable[str], read: Callable[[str], Any]) -> dict[str, Any]:
    """What `read` gives for each column. One error lists all those that it refuses."""
    results, faults = {}, {}
    for name in names:
        try:
            results[name] = read(name)
        except InputError as fault:
            faults[name] = str(fault)
    if faults:
        heading = f"The columns {listed(faults, most=100)} need a flag or a correction."
        raise InputError("\n".join([heading] * (len(faults) > 1) + [*faults.values()][:10]))
    return results


def note_mistyped(found: Mapping[str, str]) -> None:
    """One note for the cells of all columns that could not be read."""
    if found:
        places = "; ".join(f"{cells} of column {name!r}" for name, cells in found.items())
        note(f"These cells are not numbers or dates like the rest, and count as missing: {places}.")


def time_notation(column: pd.Series) -> Notation | None:
    """The notation of a frame's column, if it holds dates or durations."""
    if (form := stored_form(column)) is None:
        step = len(column) // (10 * GLANCE) + 1  # most text is told from a part of it
        form = apparent_notation(Values.of(column.dropna()[::step]).without(NO_QUANTITY)).form
    if form not in (DATE, DURATION):
        return None
    try:
        with without_notes():
            notation = Inference(Marks({})).read(column)[1]
    except InputError:
        return None
    return notation if notation.form in (DATE, DURATION) else None


@dataclass
class Inference:
    """Reads the columns of one training table. The settings are those of `read_table`."""

    marks: Marks
    decimal: str | None = None
    date_order: str | None = None
    na: list[str] | None = None
    similar_labels: str | None = None
    _shown_order: str = ""  # of day and month, by other columns
    mistyped: dict[str, str] = field(default_factory=dict)  # by column, for the note

    def read_all(
        self, frame: pd.DataFrame, forms: Mapping[str, str], declared_text: Collection[str] = ()
    ) -> dict[str, Typed]:
        """Each column with its notation, in the form that `forms` names for it, if any."""
        top = frame.loc[:, [dtype.kind == "O" for dtype in frame.dtypes]].head(GLANCE)
        texts = [cell.strip() for cell in set(top.to_numpy().flat) if type(cell) is str]
        self._shown_order = times.shown_order(texts)
        sparse = {name for name, dtype in frame.dtypes.items() if isinstance(dtype, pd.SparseDtype)}
        typed = read_each(
            [name for name in frame if name in forms or name not in sparse],
            lambda name: self.read(frame[name], forms.get(name, ""), name in declared_text),
        )
        note_mistyped(self.mistyped)
        return typed

    def read(self, column: pd.Series, wanted: str = "", declared_text: bool = False) -> Typed:
        """The column with its type settled, or in the `wanted` form, and its notation."""
        form, name = stored_form(column), str(column.name)
        if form == NUMBER and not wanted and _are_numbered_dates(name, _some(column)):
            note(f"Read column {name!r} as dates. If it holds quantities, pass --numeric {name!r}.")
            form = None
        if form and wanted != TEXT:
            mark = self.decimal or self.marks.decimal or "."
            stored = Notation(form, mark if form == NUMBER else "")
            return self._finished(times.as_stored_times(column), stored)
        values = Values.of(column)
        filled = values.without(NO_QUANTITY.union(self.na or ()))
        form = wanted or (TEXT if not filled.cells and "None" in values.cells else "")
        seen = Notation(TEXT) if form == TEXT else apparent_notation(filled)
        form = form or seen.form
        if form == NUMBER and not wanted and (declared_text or self._are_codes(filled)):
            form = TEXT
        if form != TEXT:
            parse = {NUMBER: self._numbers, DATE: self._dates, DURATION: _durations, TRUTH: _truths}
            parsed, notation = parse[form](filled, seen)
            if (markers := self._markers(filled, pd.isna(parsed), form, bool(wanted))) is not None:
                return self._finished(filled.spread(parsed), notation, markers)
        return read_categories(values, self.na, self.similar_labels)

    def _finished(self, column: pd.Series, notation: Notation, markers: Any = ()) -> Typed:
        if notation.form == TRUTH:
            column = column.astype("boolean" if column.hasnans else bool)
        elif notation.form == DATE and len(years := pd.DatetimeIndex(_some(column)).dropna().year):
            first = int(years.min() + years.max() + 1) // 2 - 50
            notation = replace(notation, low=first, high=first + 99)
        elif notation.form == NUMBER:
            column = without_marked(column, self.na or (), notation.style)
            if not self.decimal:
                self.marks.check(column, notation.style)
        return column, replace(notation, na=[*(self.na or ()), *markers] if markers else self.na)

    def _are_codes(self, values: Values) -> bool:
        """Whether digits name things and measure nothing: 007 beside 7, or a list such as 1,3."""
        name, remedy = values.name, f"If they are quantities, pass --numeric {values.name!r}."
        if are_ticks(values.cells) and (
            name in self.marks.lists or not all(map(parse_number, values.cells))
        ):
            note(f"Read column {name!r} as text, as it has lists like 1,3. {remedy}")
            return True
        texts = [standardized(text) for text in values.texts]
        padded = next((text for text in texts if re.match(r"0\d+$", text)), None)
        if not padded or any(parse_number(text) for text in texts if not text.isdigit()):
            return False
        texts = [text for text in texts if text.isdigit()]
        clash = len({text.lstrip("0") for text in texts}) < len(set(texts))
        if clash or min(map(len, texts)) >= len(padded):
            note(f"Read column {name!r} as text, as it has the code {padded!r}. {remedy}")
            return True
        note(
            f"Read column {name!r} as numbers, though it has {padded!r}. If they are codes, pass "
            f"--categorical {name!r}."
        )
        return False

    def _numbers(self, values: Values, seen: Notation) -> tuple[np.ndarray, Notation]:
        point, comma, units = number_readings(values.cells, seen.unit)
        counts = Counter(units[~(np.isnan(point) & np.isnan(comma))])
        unit = max(counts, key=lambda unit: counts[unit], default="")
        fraction = any(isinstance(cell, Percentage) for cell in values.cells)
        money = len(counts.keys() - {""}) == 1 and is_currency(max(counts))
        unit = "%" if fraction else max(counts) if money else unit
        alien = units != unit
        # Beside 3 kg, a bare 0 or <5 is in kg. Beside 1.2 M or 5%, a bare 900 may be anything.
        for i in np.flatnonzero(alien & (units == "")):
            bare = parse_number(values.cells[i])
            alien[i] = not (money or fraction or point[i] == 0 or (bare and bare.is_bound))
        if alien.any():
            point, comma = np.where(alien, np.nan, point), np.where(alien, np.nan, comma)
        mark = self.decimal or self.marks.of_column(values, point, comma, money)
        usual, other = (comma, point) if mark == "," else (point, comma)
        if not self.decimal and np.isnan(usual).any():
            usual = np.where(np.isnan(usual), other, usual)
        if fraction:
            usual = np.where(units == "%", usual / 100, usual)
        elif unit and not np.isnan(usual).any():
            note(f"Read column {values.name!r} as numbers, leaving off {unit!r}.")
        return usual, Notation(NUMBER, mark, unit=unit, fraction=fraction)

    def _dates(self, values: Values, seen: Notation) -> tuple[np.ndarray, Notation]:
        numbered = bool(times.DATE_HEADING.search(values.name))
        how = (self.date_order == "ymd", [seen.language, *LANGUAGES], numbered)
        readings = times.date_readings(values.texts, times.POSIX_YEARS, *how)
        dmy, mdy, doubts = split_readings(*readings)
        own = "" if dmy.any() == mdy.any() else "dmy" if dmy.any() else "mdy"
        order = self.date_order or own or ("" if dmy.any() else self._shown_order)
        if not order and (doubts | dmy).any():
            raise InputError(
                f"Column {values.name!r} has dates such as {values.first(doubts | dmy)}, and does "
                f"not show whether the day or the month comes first. {NAME_THE_ORDER}"
            )
        moments = readings[order == "mdy"]
        if not re.search(r"\d{4}", values.texts[0]) and not np.isnat(moments).all():
            years = times.likeliest_years(pd.DatetimeIndex(moments).dropna().year.to_numpy())
            moments = times.date_readings(values.texts, years, *how)[order == "mdy"]
            if years[0] < times.POSIX_YEARS[0] or years[1] >= 2030:  # where programs disagree
                note(
                    f"Read the years in column {values.name!r} as {years[0]} to {years[1]}. If "
                    "that is wrong, write them with four digits, or pass --date-order."
                )
        return moments, replace(seen, style=order)

    def _markers(self, values: Values, failed: Any, form: str, required: bool) -> list[str] | None:
        """Judge the cells that `failed` to parse: None if they make the column text.

        Otherwise they are missing. The result lists those that a model must remember because they
        are no slip but a habit, such as `unknown`.
        """
        if not failed.any():
            return []
        name, found, rows = values.name, values.first(failed, more=4), values.counts.sum()
        odd, odd_rows = (
            [values.texts[i] for i in np.flatnonzero(failed)],
            values.counts[failed].sum(),
        )
        if required or form != NUMBER or not _are_codes_among_numbers(values, failed):
            if odd_rows <= max(3, 0.02 * rows) and odd_rows < 0.1 * rows:
                self.mistyped[name] = found
                return []
            has_levels = form == NUMBER and len(failed) <= _FEW_LEVELS
            is_measured = required or (not has_levels and np.sum(~failed) >= _FEW_NUMBERS)
            are_words = len(odd) <= 3 and not (form == NUMBER and re.search(r"\d", "".join(odd)))
            if is_measured and are_words and not failed.all():
                self.mistyped[name] = found
                return odd
            if required or (is_measured and (odd_rows <= 0.1 * rows or len(odd) <= 3)):
                raise InputError(
                    f"Column {name!r} holds {form}s, but also {found}. Correct them, or pass "
                    f"--categorical {name!r} to read the column as text, --drop {name!r}, or --na "
                    "with a text that means missing."
                )
        if 2 * len(odd) <= len(failed):
            note(f"Read column {name!r} as text, not as {form}s, as it has {found}.")
        return None


def _are_codes_among_numbers(values: Values, failed: Any) -> bool:
    """Whether the cells that `failed` show a column of categories: V57, or 3-5 beside 0, 1, 2."""
    odd = {values.texts[i]: values.counts[i] for i in np.flatnonzero(failed)}
    coded_rows = sum(rows for text, rows in odd.items() if _CODE.fullmatch(text))
    has_levels = len(failed) <= _FEW_LEVELS
    if has_levels and any(rows > 3 and re.search(r"\d", text) for text, rows in odd.items()):
        return True
    return coded_rows >= max(0.005 * values.counts.sum(), 1 if has_levels else 2)


def _some(column: pd.Series) -> pd.Series:
    return column.iloc[:: len(column) // 5_000] if len(column) > 10_000 else column


def _durations(values: Values, _: Notation) -> tuple[np.ndarray, Notation]:
    # Beside 1:02:03, 59:30 is minutes and seconds.
    racing = any(re.fullmatch(r"(2[5-9]|[3-5]\d):\d\d", text) for text in values.texts)
    in_minutes = racing and any(text.count(":") == 2 for text in values.texts)
    return times.durations(values.texts, in_minutes), Notation(DURATION, "ms" * in_minutes)


def _truths(values: Values, seen: Notation) -> tuple[np.ndarray, Notation]:
    return np.array([TRUTHS.get(text.lower(), np.nan) for text in values.texts]), seen
