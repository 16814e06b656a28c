"""The one place that decides what a training column holds, and how it is written."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, listed, note
from ..categories import read_categories
from . import times
from .locales import LANGUAGES, is_currency, standardized
from .numbers import Percentage, number_readings, parse_number, without_marked, written_currency
from .record import DATE, DURATION, NUMBER, TEXT, TRUTH, Notation
from .values import NO_QUANTITY, TRUTHS, Values, as_text

NAME_THE_MARK = "Name the decimal mark: --decimal '.' or --decimal ','."
NAME_THE_ORDER = "Pass --date-order dmy or --date-order mdy."
GLANCE = 200  # distinct values that show whether a column is worth parsing
_FEW_NUMBERS, _FEW_LEVELS = 8, 30  # up to these, numbers beside words are levels: 0, 1, many
_MANY_DOUBTS = 10  # cells like 3.782, which beside whole numbers then show thousands
_TICKS = re.compile(r"[12]?\d(, ?[12]?\d)*")
_CODE = re.compile(
    r"(?![OI]\d)[A-Z]{1,4}[-./ ]*\d[\dA-Z.-]*|[\d.]+[A-HJ-NP-Z]{1,2}\d*"
)  # V57, but not 4O

Typed = tuple[pd.Series, Notation]


class Marks:
    """What the first rows of a file show of its decimal mark, by the columns that show it."""

    def __init__(self, head: Mapping[str, Sequence[Any]], separator: str = "") -> None:
        self.points: list[str] = []
        self.commas: list[str] = []
        self.doubtful: dict[str, str] = {}  # a cell such as 1.234, where no other settles it
        self.ticks: list[str] = []
        self.separator, uneven = separator, set()
        for name, column in head.items():
            texts = {cell.strip() for cell in column if type(cell) is str} - NO_QUANTITY
            if self.points and not _may_differ_from_points(texts):
                continue
            found = {text: ways for text in texts if (ways := parse_number(text))}
            if len(found) < 0.9 * len(texts):
                continue
            if any(ways.comma is None for ways in found.values()):
                self.points.append(name)
            elif any(ways.point is None for ways in found.values()):
                (self.ticks if _are_ticks(texts) else self.commas).append(name)
            elif doubts := [text for text, ways in found.items() if ways.point != ways.comma]:
                # Beside 465, a program that wrote decimals would also have written 3.78 or 0.5.
                whole = [w.point for w in found.values() if w.point == w.comma]
                dotted, grouped = "." in doubts[0], any(abs(float(n)) >= 10 for n in whole)
                if grouped and len(doubts) >= _MANY_DOUBTS:
                    (self.commas if dotted else self.points).append(name)
                self.doubtful |= {name: min(doubts)} if dotted else {}
                uneven |= {name} if grouped else set()
        stored = any(type(c) is float and c % 1 > 0 for column in head.values() for c in column)
        rivalled = stored or self.points or (self.doubtful and separator != ";")
        self.lists = self.ticks if rivalled and not self.commas else []
        self.commas += [] if self.lists else self.ticks
        self.decimal = "" if bool(self.points) == bool(self.commas) else "." if self.points else ","
        # A workbook has no separator, and its text cells may come from any country.
        suspect = self.doubtful if self.commas or separator in (";", "") else uneven
        self.unsettled = (
            {} if self.decimal else {n: c for n, c in self.doubtful.items() if n in suspect}
        )


def _may_differ_from_points(texts: Collection[str]) -> Any:
    joined = " ".join(texts)
    return "," in joined or (
        re.search(r"\.\d{3}\b", joined) and not re.search(r"\.\d\d?\b", joined)
    )


def _are_ticks(texts: Collection[Any]) -> bool:
    """Whether these may be a survey's ticked boxes, such as `2` and `1,3`."""
    if not all(_TICKS.fullmatch(as_text(text)) for text in texts):
        return False
    lists = [[int(box) for box in as_text(text).split(",")] for text in texts]
    return any(len(b) > 1 for b in lists) and all(b == sorted(set(b) - {0}) for b in lists)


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
    if not times.DATE_HEADING.search(heading):
        return False
    found = [times.NUMBERED.fullmatch(as_text(cell)) is not None for cell in cells]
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
    """The notation of a frame's column, if all of its cells are dates or all are durations."""
    if (form := stored_form(column)) is None:
        step = len(column) // (10 * GLANCE) + 1  # most text is told from a part of it
        form = apparent_notation(Values.of(column.dropna()[::step]).without(NO_QUANTITY)).form
    if form not in (DATE, DURATION):
        return None
    try:
        notation = Inference(Marks({}), quiet=True).read(column)[1]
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
    quiet: bool = False
    shown_order: str = ""  # by other columns
    _mistyped: dict[str, str] = field(default_factory=dict)

    def read_all(
        self, frame: pd.DataFrame, forms: Mapping[str, str], declared_text: Collection[str] = ()
    ) -> dict[str, Typed]:
        """Each column with its notation, in the form that `forms` names for it, if any."""
        top = frame.loc[:, [dtype.kind == "O" for dtype in frame.dtypes]].head(GLANCE)
        texts = [cell.strip() for cell in set(top.to_numpy().flat) if type(cell) is str]
        self.shown_order = times.shown_order(texts)
        dense = (
            n for n, t in frame.dtypes.items() if n in forms or not isinstance(t, pd.SparseDtype)
        )
        typed = read_each(
            dense, lambda n: self.read(frame[n], forms.get(n, ""), n in declared_text)
        )
        note_mistyped(self._mistyped)
        return typed

    def read(self, column: pd.Series, wanted: str = "", declared_text: bool = False) -> Typed:
        """The column with its type settled, or in the `wanted` form, and its notation."""
        form, name = stored_form(column), str(column.name)
        if form == NUMBER and not wanted and times.DATE_HEADING.search(name):
            form = None if _are_numbered_dates(name, _some(column.dropna())) else form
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

    def _note(self, message: str) -> None:
        if not self.quiet:
            note(message)

    def _finished(self, column: pd.Series, notation: Notation, markers: Any = ()) -> Typed:
        name, marks = str(column.name), self.marks
        if notation.form == TRUTH:
            column = column.astype("boolean" if column.hasnans else bool)
        elif notation.form == DATE and len(years := pd.DatetimeIndex(_some(column)).dropna().year):
            first = int(years.min() + years.max() + 1) // 2 - 50
            notation = replace(notation, low=first, high=first + 99)
        elif notation.form == NUMBER:
            column = without_marked(column, self.na or (), notation.style)
            if name in marks.unsettled and notation.style == "." and not self.decimal:
                raise _doubtful_mark(name, marks.unsettled[name])
            if marks.commas == marks.ticks == [name] and marks.separator != ";":
                self._note(
                    f"Read column {name!r} with a decimal comma. If it has lists like 1,3, pass "
                    f"--categorical {name!r}."
                )
        return column, replace(notation, na=[*(self.na or ()), *markers] if markers else self.na)

    def _are_codes(self, values: Values) -> bool:
        """Whether digits name things and measure nothing: 007 beside 7, or a list such as 1,3."""
        name, remedy = values.name, f"If they are quantities, pass --numeric {values.name!r}."
        if _are_ticks(values.cells) and (
            name in self.marks.lists or not all(map(parse_number, values.cells))
        ):
            self._note(f"Read column {name!r} as text, as it has lists like 1,3. {remedy}")
            return True
        texts = [standardized(text) for text in values.texts]
        padded = next((text for text in texts if re.match(r"0\d+$", text)), None)
        if not padded or any(parse_number(text) for text in texts if not text.isdigit()):
            return False
        texts = [text for text in texts if text.isdigit()]
        clash = len({text.lstrip("0") for text in texts}) < len(set(texts))
        if clash or min(map(len, texts)) >= len(padded):
            self._note(f"Read column {name!r} as text, as it has the code {padded!r}. {remedy}")
            return True
        self._note(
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
        # Beside 3 kg, a bare 0 is in kg. Beside 5%, a bare 0.05 may be a fraction.
        alien = (units != unit) & ((units != "") | (unit == "%" and not fraction))
        if alien.any():
            point, comma = np.where(alien, np.nan, point), np.where(alien, np.nan, comma)
        mark = self.decimal or self._mark(values, point, comma, money)
        usual, other = (comma, point) if mark == "," else (point, comma)
        if not self.decimal and np.isnan(usual).any():
            usual = np.where(np.isnan(usual), other, usual)
        if fraction:
            usual = np.where(units == "%", usual / 100, usual)
        elif unit and not np.isnan(usual).any():
            self._note(f"Read column {values.name!r} as numbers, leaving off {unit!r}.")
        return usual, Notation(NUMBER, mark, unit=unit, fraction=fraction)

    def _mark(self, values: Values, point: np.ndarray, comma: np.ndarray, money: bool) -> str:
        """The decimal mark that the column proves; or else that its sums or the file suggest."""
        points, commas, doubts = split_readings(point, comma)
        if commas.any() and self.marks.separator and self.marks.decimal != ",":
            # Far above, cells such as 1.234 were taken for plain numbers.
            parsed = np.array([type(cell) is float and cell % 1 > 0 for cell in values.cells])
            points, doubts = points | parsed, doubts | parsed
        if points.any() != commas.any():
            return "." if points.any() else ","
        mark = self.marks.decimal
        if not doubts.any() or np.isnan(point).mean() > 0.5:
            return mark or "."
        with_point = (abs(point) < abs(comma))[doubts].all()
        if money and not points.any() and (~doubts | (np.fmin(abs(point), abs(comma)) >= 10)).any():
            mark = "," if with_point else "."  # only a price of a few coins has three decimals
        if points.any() or not (mark or with_point):
            raise _doubtful_mark(values.name, values.locate(doubts)[0])
        if mark == "," and with_point:
            self._note(
                f"In column {values.name!r}, read the point in {values.first(doubts)} as "
                "separating thousands. If it is a decimal point, pass --decimal '.'."
            )
        return mark or "."

    def _dates(self, values: Values, seen: Notation) -> tuple[np.ndarray, Notation]:
        how = (self.date_order == "ymd", [seen.language, *LANGUAGES], values.name)
        readings = times.date_readings(values.texts, times.POSIX_YEARS, *how)
        dmy, mdy, doubts = split_readings(*readings)
        own = "" if dmy.any() == mdy.any() else "dmy" if dmy.any() else "mdy"
        order = self.date_order or own or ("" if dmy.any() else self.shown_order)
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
                self._note(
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
        name, found, rows = values.name, describe_failures(values, failed), values.counts.sum()
        odd, counts = [values.texts[i] for i in np.flatnonzero(failed)], values.counts[failed]
        levels = form == NUMBER and len(failed) <= _FEW_LEVELS
        coded = counts[[_CODE.fullmatch(text) is not None for text in odd]].sum()
        has_digits = np.array([any(map(str.isdigit, text)) for text in odd])
        banded = levels and (has_digits & (counts > 3)).any()  # 0, 1, 2, 3-5
        codes = form == NUMBER and (banded or coded >= max(0.005 * rows, 1 if levels else 2))
        if required or not codes:
            few = counts.sum() <= max(3, 0.02 * rows) and counts.sum() < 0.1 * rows
            measured = required or (not levels and len(failed) - len(odd) >= _FEW_NUMBERS)
            words = len(odd) <= 3 and not has_digits.any() and not failed.all()
            if few or (measured and words):
                self._mistyped[name] = found
                return [] if few else odd
            if required or (measured and (counts.sum() <= 0.1 * rows or len(odd) <= 3)):
                raise InputError(
                    f"Column {name!r} holds {form}s, but also {found}. Correct them, or pass "
                    f"--categorical {name!r} to read the column as text, --drop {name!r}, or --na "
                    "with a text that means missing."
                )
        if 2 * len(odd) <= len(failed):
            self._note(f"Read column {name!r} as text, not as {form}s, as it has {found}.")
        return None


def _doubtful_mark(name: str, cell: str) -> InputError:
    return InputError(
        f"In column {name!r}, the mark in {cell!r} could separate thousands or decimals. "
        + NAME_THE_MARK
    )


def split_readings(first: np.ndarray, second: np.ndarray) -> tuple[Any, Any, Any]:
    """The cells that have only the first reading, only the second, and two that differ."""
    has_first, has_second = pd.notna(first), pd.notna(second)
    both = has_first & has_second
    return has_first & ~both, has_second & ~both, both & (first != second)


def describe_failures(values: Values, failed: Any) -> str:
    """The cells that could not be read, for a message."""
    others = [values.texts[i] for i in np.flatnonzero(failed)[1:]]
    return values.first(failed) + (f" (also {listed(others, most=4)})" if others else "")


def _some(column: pd.Series) -> pd.Series:
    return column.iloc[:: len(column) // 5_000] if len(column) > 10_000 else column


def _durations(values: Values, _: Notation) -> tuple[np.ndarray, Notation]:
    # Beside 1:02:03, 59:30 is minutes and seconds.
    racing = any(re.fullmatch(r"(2[5-9]|[3-5]\d):\d\d", text) for text in values.texts)
    in_minutes = racing and any(text.count(":") == 2 for text in values.texts)
    return times.durations(values.texts, in_minutes), Notation(DURATION, "ms" * in_minutes)


def _truths(values: Values, seen: Notation) -> tuple[np.ndarray, Notation]:
    return np.array([TRUTHS.get(text.lower(), np.nan) for text in values.texts]), seen
