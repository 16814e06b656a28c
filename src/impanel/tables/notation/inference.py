"""The one place that decides what a training column holds, and how it is written."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, listed, note
from . import times
from .numbers import CURRENCY, Percentage, number_readings, parse_number, without_marked
from .record import DATE, DURATION, NUMBER, TEXT, TRUTH, Notation
from .values import MISSING, NO_QUANTITY, TRUTHS, Values, as_text, code_value

NAME_THE_MARK = "Name the decimal mark: --decimal '.' or --decimal ','."
NAME_THE_ORDER = "Pass --date-order dmy or --date-order mdy."
GLANCE = 200  # distinct values that show whether a column is worth parsing
_MOST_SPELLINGS_COMPARED = 2_000
_FEW_NUMBERS, _FEW_LEVELS = 8, 30  # up to these, numbers beside words are levels: 0, 1, 2, 3+
_TICKS = re.compile(r"[12]?\d(, ?[12]?\d)*")
_DATE_NAME = re.compile(r"(?i:(?<![a-z])(?:date|datum|fecha|day)(?![a-z]))|Date(?![a-z])|日期")

Typed = tuple[pd.Series, Notation]


class Marks:
    """What the first rows of a file show of its decimal mark, by the columns that show it."""

    def __init__(self, head: Mapping[str, Sequence[Any]], separator: str = "") -> None:
        self.points: list[str] = []
        self.commas: list[str] = []
        self.doubtful: dict[str, str] = {}  # a cell such as 1.234, where no other settles it
        self.ticks: list[str] = []
        self.separator = separator
        for name, column in head.items():
            texts = {cell.strip() for cell in column if type(cell) is str} - NO_QUANTITY
            if self.points and "," not in "".join(texts):  # it could only agree
                continue
            found = {text: ways for text in texts if (ways := parse_number(text))}
            if len(found) < 0.9 * len(texts):
                continue
            if any(ways.comma is None for ways in found.values()):
                self.points.append(name)
            elif any(ways.point is None for ways in found.values()):
                (self.ticks if _are_ticks(texts) else self.commas).append(name)
            elif doubts := [
                t for t, ways in found.items() if ways.point != ways.comma and "." in t
            ]:
                self.doubtful[name] = min(doubts)
        stored = any(type(c) is float and c % 1 > 0 for column in head.values() for c in column)
        rivalled = stored or self.points or (self.doubtful and separator != ";")
        self.lists = self.ticks if rivalled and not self.commas else []
        self.commas += [] if self.lists else self.ticks
        self.decimal = "" if bool(self.points) == bool(self.commas) else "." if self.points else ","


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


def apparent_form(values: Values) -> str:
    """What most of the values look like."""
    glance = values.cells[:: len(values.cells) // GLANCE + 1]
    texts, half = [as_text(cell) for cell in glance], len(glance) / 2
    if texts and all(text.lower() in TRUTHS for text in texts):
        return TRUTH
    if sum(map(times.looks_like_date, texts)) > half:
        return DATE
    timed = [text for text in texts if times.seconds_of(text) is not None]
    if len(timed) > half and any(map(times.looks_like_duration, timed)):
        return DURATION
    return NUMBER if sum(parse_number(cell) is not None for cell in glance) >= half else TEXT


def time_notation(column: pd.Series) -> Notation | None:
    """The notation of a frame's column, if all of its cells are dates or all are durations."""
    if (form := stored_form(column)) is None:
        step = len(column) // (10 * GLANCE) + 1  # most text is told from a part of it
        form = apparent_form(Values.of(column.dropna()[::step]).without(NO_QUANTITY))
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

    def read_all(
        self, frame: pd.DataFrame, forms: Mapping[str, str], declared_text: Collection[str] = ()
    ) -> dict[str, Typed]:
        """Each column with its notation, in the form that `forms` names for it, if any.

        One error lists every column that needs a flag.
        """
        top = frame.loc[:, [dtype.kind == "O" for dtype in frame.dtypes]].head(GLANCE)
        texts = [cell.strip() for cell in set(top.to_numpy().flat) if type(cell) is str]
        self.shown_order, typed, faults = times.shown_order(texts), {}, []
        for name, column in frame.items():
            if name in forms or not isinstance(column.dtype, pd.SparseDtype):
                try:
                    typed[name] = self.read(column, forms.get(name, ""), name in declared_text)
                except InputError as fault:
                    faults.append(str(fault))
        if len(faults) > 1:
            faults.insert(0, f"{len(faults)} columns need a flag or a correction.")
        if faults:
            raise InputError("\n".join(faults))
        return typed

    def read(self, column: pd.Series, wanted: str = "", declared_text: bool = False) -> Typed:
        """The column with its type settled, or in the `wanted` form, and its notation."""
        form = stored_form(column)
        if form and wanted != TEXT:
            mark = self.decimal or self.marks.decimal or "."
            stored = Notation(form, mark if form == NUMBER else "")
            return self._finished(times.as_stored_times(column), stored)
        values = Values.of(column)
        filled = values.without(NO_QUANTITY.union(self.na or ()))
        form = wanted or (TEXT if not filled.cells and "None" in values.cells else "")
        form = form or apparent_form(filled)
        if form == NUMBER and not wanted and (declared_text or self._are_codes(filled)):
            form = TEXT
        if form != TEXT:
            parse = {NUMBER: self._numbers, DATE: self._dates, DURATION: _durations, TRUTH: _truths}
            parsed, notation = parse[form](filled)
            if not (failed := pd.isna(parsed)).any():
                return self._finished(filled.spread(parsed), notation)
            self._explain_mixture(filled, failed, form, required=bool(wanted))
        return self._categories(values), Notation(TEXT, na=self.na)

    def _note(self, message: str) -> None:
        if not self.quiet:
            note(message)

    def _finished(self, column: pd.Series, notation: Notation) -> Typed:
        name, sizes = str(column.name), np.zeros(0)
        if notation.form == TRUTH:
            column = column.astype("boolean" if column.hasnans else bool)
        elif notation.form == DATE:
            if len(years := pd.DatetimeIndex(_some(column)).dropna().year):
                first = int(years.min() + years.max() + 1) // 2 - 50
                notation = replace(notation, low=first, high=first + 99)
        elif notation.form == NUMBER and not isinstance(column.dtype, pd.SparseDtype):
            column = without_marked(column, self.na or (), notation.style)
            sizes = np.abs(_some(column).to_numpy(dtype=float, na_value=np.nan))
            assumed = notation.style == "." and not (self.decimal or self.marks.decimal)
            assumed = assumed and name in self.marks.doubtful
            if assumed and self.marks.separator == ";":
                raise InputError(
                    f"In column {name!r}, the mark in {self.marks.doubtful[name]!r} could "
                    f"separate thousands or decimals. {NAME_THE_MARK}"
                )
            if self.marks.commas == self.marks.ticks == [name] and self.marks.separator != ";":
                self._note(
                    f"Read column {name!r} with a decimal comma. If it has lists like 1,3, pass "
                    f"--categorical {name!r}."
                )
            # A workbook has no separator, and its text cells may come from any country.
            if assumed and (not self.marks.separator or self.marks.commas):
                self._note(
                    f"Read {self.marks.doubtful[name]!r} with a decimal point. If the point "
                    "separates thousands, pass --decimal ','."
                )
        sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
        low, high = (float(sizes.min()), float(sizes.max())) if sizes.size else (0, 0)
        # From 1927 to 2064 under a date's name, and from 2000 to 2030 under any.
        first, last = (10_000, 60_000) if _DATE_NAME.search(name) else (36_500, 47_500)
        if first < low < high < last:
            self._note(
                f"Read column {name!r} as numbers. If they are a spreadsheet's serial dates, "
                "format the cells as dates and save again."
            )
        return column, replace(notation, na=self.na)

    def _are_codes(self, values: Values) -> bool:
        """Whether digits name things and measure nothing: 007 beside 7, or a list such as 1,3."""
        name, remedy = values.name, f"If they are quantities, pass --numeric {values.name!r}."
        if _are_ticks(values.cells) and (
            name in self.marks.lists or not all(map(parse_number, values.cells))
        ):
            self._note(f"Read column {name!r} as text, as it has lists like 1,3. {remedy}")
            return True
        padded = next((c for c in values.cells if type(c) is str and re.match(r"0\d+$", c)), None)
        if not padded or not all(text.isascii() and text.isdigit() for text in values.texts):
            return False
        clash = len({text.lstrip("0") for text in values.texts}) < len(set(values.texts))
        if clash or min(map(len, values.texts)) >= len(padded):
            self._note(f"Read column {name!r} as codes, as it has {padded!r}. {remedy}")
            return True
        self._note(
            f"Read column {name!r} as numbers, though it has {padded!r}. If they are codes, pass "
            f"--categorical {name!r}."
        )
        return False

    def _numbers(self, values: Values) -> tuple[np.ndarray, Notation]:
        point, comma, units = number_readings(values.cells)
        counts = Counter(units[~(np.isnan(point) & np.isnan(comma))])
        unit = max(counts, key=lambda unit: counts[unit], default="")
        fraction = any(isinstance(cell, Percentage) for cell in values.cells)
        money = len(counts.keys() - {""}) == 1 and re.fullmatch(CURRENCY, max(counts))
        unit = "%" if fraction else max(counts) if money else unit
        alien = (units != unit) & ((units != "") | (not (money or fraction)))
        if alien.any():
            point, comma = np.where(alien, np.nan, point), np.where(alien, np.nan, comma)
        mark = self.decimal or self._mark(values, point, comma, bool(money))
        usual, other = (comma, point) if mark == "," else (point, comma)
        if not self.decimal and np.isnan(usual).any():
            usual = np.where(np.isnan(usual), other, usual)
        if fraction:
            usual = np.where(units == "%", usual / 100, usual)
        elif unit and not np.isnan(usual).any():
            aside = " A workbook stores 40% as 0.4, which a model allows for." * (unit == "%")
            self._note(f"Read column {values.name!r} as numbers, leaving off {unit!r}.{aside}")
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
            raise InputError(
                f"In column {values.name!r}, the mark in {values.locate(doubts)[0]!r} could "
                f"separate thousands or decimals. {NAME_THE_MARK}"
            )
        if mark == "," and with_point:
            self._note(
                f"In column {values.name!r}, read the point in {values.first(doubts)} as "
                "separating thousands. If it is a decimal point, pass --decimal '.'."
            )
        return mark or "."

    def _dates(self, values: Values) -> tuple[np.ndarray, Notation]:
        year_first = self.date_order == "ymd"
        readings = times.date_readings(values.texts, year_first=year_first)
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
            moments = times.date_readings(values.texts, years, year_first)[order == "mdy"]
            if years[0] < times.POSIX_YEARS[0] or years[1] >= 2030:  # where programs disagree
                self._note(
                    f"Read the years in column {values.name!r} as {years[0]} to {years[1]}. If "
                    "that is wrong, write them with four digits, or pass --date-order."
                )
        return moments, Notation(DATE, order)

    def _categories(self, values: Values) -> pd.Series:
        """Merge categories such as `Red` and `red` if asked to, or else point them out."""
        values = values.without((MISSING if self.na is None else frozenset(self.na)) | {""})
        compare = len(values.cells) <= _MOST_SPELLINGS_COMPARED and self.similar_labels != "keep"
        strays = values.strays() if compare else {}
        merge = self.similar_labels == "merge"
        merged = {text: to for text, to in strays.items() if merge or code_value(text) is not None}
        for stray in [text for text in strays if text not in merged][:1]:
            self._note(
                f"Column {values.name!r} has {strays[stray]!r} and {stray!r}, which count as two "
                "categories. If they are one, pass --similar-labels merge."
            )
        return values.as_categories(merged)

    def _explain_mixture(self, values: Values, failed: Any, form: str, *, required: bool) -> None:
        """Refuse a column of numbers or dates with a few words in it, or say that it is text."""
        name, (found, word) = values.name, describe_failures(values, failed)
        rows, good = values.counts.sum(), np.count_nonzero(~failed)
        spelled_out = rows >= 2 * len(failed) or re.search(r"\d", word)
        levels = form == NUMBER and len(failed) <= _FEW_LEVELS and spelled_out
        few_failed = values.counts[failed].sum() <= 0.1 * rows or failed.sum() <= 3
        if required or (good >= _FEW_NUMBERS and few_failed and not levels):
            raise InputError(
                f"Column {name!r} holds {form}s, but also {found}. Correct it, or pass --na "
                f"{word!r} to treat it as missing, --categorical {name!r} to read the column as "
                f"text, or --drop {name!r}."
            )
        if good >= failed.sum():
            self._note(
                f"Read column {name!r} as text, as it has {found}. If that means missing, "
                "pass --na."
            )


def split_readings(first: np.ndarray, second: np.ndarray) -> tuple[Any, Any, Any]:
    """The cells that have only the first reading, only the second, and two that differ."""
    has_first, has_second = pd.notna(first), pd.notna(second)
    both = has_first & has_second
    return has_first & ~both, has_second & ~both, both & (first != second)


def describe_failures(values: Values, failed: Any) -> tuple[str, str]:
    """The cells that could not be read, for a message, and the first of them."""
    word, *others = [values.texts[i] for i in np.flatnonzero(failed)]
    return values.first(failed) + (f" (also {listed(others, most=2)})" if others else ""), word


def _some(column: pd.Series) -> pd.Series:
    return column.iloc[:: len(column) // 5_000] if len(column) > 10_000 else column


def _durations(values: Values) -> tuple[np.ndarray, Notation]:
    # Beside 1:02:03, 59:30 is minutes and seconds.
    racing = any(re.fullmatch(r"(2[5-9]|[3-5]\d):\d\d", text) for text in values.texts)
    in_minutes = racing and any(text.count(":") == 2 for text in values.texts)
    return times.durations(values.texts, in_minutes), Notation(DURATION, "ms" * in_minutes)


def _truths(values: Values) -> tuple[np.ndarray, Notation]:
    return np.array([TRUTHS.get(text.lower(), np.nan) for text in values.texts]), Notation(TRUTH)
