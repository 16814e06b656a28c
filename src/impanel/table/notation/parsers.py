"""One parser for each form of column. `PARSERS` lists them in the order in which they are tried."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from math import isfinite
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ...errors import InputError, listed, note, without_notes
from ..categories import markers_of, na_is_a_code, usual_spellings, without_final_points
from ..cells import NO_QUANTITY, SAMPLE_SIZE, TRUTHS, Values, as_text
from ..spellings import EXACT, LOOSE
from . import times
from .base import (
    DATE,
    DURATION,
    NUMBER,
    TEXT,
    TRUTH,
    Context,
    Inferred,
    Notation,
    Parser,
    QuantityParser,
)
from .locales import LANGUAGES, is_currency, standardized
from .numbers import (
    LARGEST_NUMBER,
    NAME_THE_MARK,
    ColumnReadings,
    DecimalEvidence,
    Percentage,
    are_choice_lists,
    mask_markers,
    parse_number,
    split_readings,
    written_unit,
)
from .units import are_one_unit, is_multiplier

T = TypeVar("T")

NUMBER_TYPES = frozenset({float, int, bool, np.float64, np.int64, np.bool_})
_INFERRED_NUMBERS = {"floating", "integer", "mixed-integer-float", "decimal", "boolean"}
_ANSWERS = {"t": 1, "f": 0, "yes": 1, "no": 0, "y": 1, "n": 0}
_NAME_THE_ORDER = "Pass --date-order dmy or --date-order mdy."
_YEAR_LAST = re.compile(r"(\d\d?)([/.-])(\d\d?)\2((?:19|20)\d\d)", re.ASCII)
_ISO_DATE = re.compile(r"(18|19|20|21)\d\d-\d\d-\d\d([T ]([01]\d|2[0-3]):\d\d(:\d\d)?)?", re.ASCII)
_EPOCH = datetime(1970, 1, 1)
_MOST_MERGED_IN_A_FILE = 2_000  # distinct cells; a model still merges those of a larger column


class NumberParser(QuantityParser):
    """Numbers, with a decimal mark and perhaps a unit: `1.234,5`, `$5`, `40 %`."""

    form, dtype_kinds, example = NUMBER, "iuf", "1234.5"

    @staticmethod
    def detect(values: Values) -> bool:
        if values.cells and not values.sample_with_digits:
            return False
        parsed = list(map(parse_number, values.sample))
        if not all(parsed) and (unit := written_unit(values.sample_with_digits)):
            parsed = [parse_number(cell, unit) for cell in values.sample]
        numbers = list(filter(None, parsed))
        are_bands = bool(numbers) and all(found.is_bound for found in numbers)  # <=50 and >50
        return 2 * len(numbers) >= len(parsed) and not are_bands

    def infer(self, values: Values, required: bool) -> Inferred | None:
        are_codes = not required and self._are_codes(values)
        return None if are_codes else super().infer(values, required)

    def parse(self, column: pd.Series, notation: Notation, known: Collection[str]) -> pd.Series:
        stored = stored_form(column)
        if stored == DURATION and notation.unit == "day":  # `3 days` was read as the number 3
            return column / pd.Timedelta(days=1)
        if stored == DURATION and self.context.in_memory and not notation.unit:
            return column
        if stored in (NUMBER, TRUTH) and self.context.in_memory:
            _note_other_scale(column, notation)
        elif stored not in (NUMBER, TRUTH) or notation.unit:
            column = super().parse(column, notation, known)
        return mask_markers(column, self.context.markers(notation), notation.style)

    @staticmethod
    def parse_cell(cell: Any) -> float:
        if type(cell) not in NUMBER_TYPES:
            return Parser.parse_cell(cell)
        if -LARGEST_NUMBER <= (number := float(cell)) <= LARGEST_NUMBER:
            return number
        return np.copysign(LARGEST_NUMBER, number) if isfinite(number) else np.nan

    def _are_codes(self, values: Values) -> bool:
        """Whether digits name things and measure nothing: 007 beside 7, or a list such as 1,3."""
        name, remedy = values.name, f"If they are quantities, pass --numeric {values.name!r}."
        if are_choice_lists(values.cells) and (
            name in self.context.decimals.lists or not all(map(parse_number, values.cells))
        ):
            note(f"Read column {name!r} as text, as it has lists like 1,3. {remedy}")
            return True
        texts = [standardized(text) for text in values.texts]
        long = next((text for text in texts if _is_too_long_for_a_float(text)), None)
        if long and all(map(str.isdigit, texts)) and not _is_in_nanoseconds(name, long):
            note(f"Read column {name!r} as text, as it has the code {long!r}. {remedy}")
            return True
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

    def _infer_cells(self, values: Values) -> tuple[np.ndarray, Notation]:
        point, comma, units = ColumnReadings.of(values.cells)
        failed = np.isnan(point) & np.isnan(comma)
        odd = np.flatnonzero(failed | (units != ""))
        # The sample shows whether most cells have a currency, and the odd cells show a rare unit.
        word = written_unit(values.sample_with_digits) if odd.size else ""
        word = word or written_unit([values.texts[i] for i in odd[:: odd.size // SAMPLE_SIZE + 1]])
        if word and (failed.any() or {*units} - {"", word}):
            point, comma, units = ColumnReadings.of(values.cells, word)
        counts = Counter(units[~(np.isnan(point) & np.isnan(comma))])
        unit = max(counts, key=lambda unit: counts[unit], default="")
        fraction = any(isinstance(cell, Percentage) for cell in values.cells)
        is_money = len(counts.keys() - {""}) == 1 and is_currency(max(counts))
        is_implied = _is_implied(word, units, np.fmin(abs(point), abs(comma)), values.counts)
        unit = "%" if fraction else max(counts) if is_money else word if is_implied else unit
        in_other_unit = units != unit
        # A bare 0 or <5 is in any unit. Beside 1.2 M or 5%, a bare 900 may be anything.
        for i in np.flatnonzero(in_other_unit & (units == "")):
            bare = parse_number(values.cells[i])
            in_other_unit[i] = not (
                is_implied or is_money or fraction or not point[i] or (bare and bare.is_bound)
            )
        if in_other_unit.any():
            point, comma = (np.where(in_other_unit, np.nan, way) for way in (point, comma))
        readings, given = ColumnReadings(point, comma, units), self.context.decimal
        mark = given or self.context.decimals.mark_of(values, point, comma, is_money)
        numbers = readings.ranked(mark)[0] if given else readings.preferring(mark)
        if fraction:
            numbers = np.where(units == "%", numbers / 100, numbers)
        elif unit and (is_implied or not np.isnan(numbers).any()):
            same = " Numbers without it count as being in that unit too." * is_implied
            note(f"Read column {values.name!r} as numbers, leaving off {unit!r}.{same}")
        return numbers, Notation(NUMBER, mark, unit=unit, fraction=fraction)

    def finish(self, column: pd.Series, notation: Notation) -> Inferred:
        context = self.context
        mark = notation.style or context.decimal or context.decimals.mark or "."
        column = mask_markers(column, context.na or (), mark)
        if not context.decimal:
            context.decimals.check(column, mark)
        return column, replace(notation, style=mark)

    def _parse_cells(self, values: Values, notation: Notation) -> np.ndarray:
        readings = ColumnReadings.of(_translated(values.cells, TRUTHS), notation.unit)
        mark = self.context.decimal or notation.style or "."
        divisors = self._divisors(values, notation, readings.units, readings.preferring(mark))
        usual, other = (way / divisors for way in readings.ranked(mark))
        if self.context.decimal:
            return usual
        _, contrary, ambiguous = split_readings(usual, other)
        if notation.high:  # a reading far outside the range of training is ruled out
            fits, other_fits = (
                (notation.low / 10 <= abs(way)) & (abs(way) <= notation.high * 10)
                for way in (usual, other)
            )
            contrary |= ambiguous & other_fits & ~fits & (abs(other) < abs(usual))
            ambiguous &= other_fits & ~contrary
            unsettled = ambiguous & ~fits
        else:
            unsettled = ambiguous & (abs(other) < abs(usual)) & (readings.units == "")
        other_mark = "," if mark == "." else "."
        self._check_styles(values, other_mark, NAME_THE_MARK, contrary, ambiguous, unsettled)
        return np.where(contrary, other, usual)

    def _divisors(self, values: Values, notation: Notation, units: Any, numbers: Any) -> Any:
        """What to divide each number by, so that it is in the unit of training."""
        name, trained = values.name, notation.unit
        for unit in dict.fromkeys(units[~np.isnan(numbers)]):
            if unit == trained:
                continue
            found = values.describe((units == unit) & ~np.isnan(numbers))
            if unit and not trained and is_multiplier(unit):
                raise InputError(f"Column {name!r} has {found}. Write that number out in full.")
            expected = unit and self.context.units.setdefault(name, trained or unit)
            if unit != expected and not are_one_unit(expected, unit):
                raise InputError(
                    f"Column {name!r} is in {expected!r}, but it has {found}. Convert that."
                )
            had = f"Column {name!r} had {repr(trained) if trained else 'no unit'} in training"
            assumed = f"Column {name!r} is in {trained!r}, so {found} is taken to be in it too."
            said = assumed if trained[:1].isalpha() else f"{had}, but has {found}."
            self.context.notes.setdefault((name, "unit"), said)
        size, low, high = abs(numbers), notation.low, notation.high
        fraction: Any = notation.holds_fractions
        if trained == "%":  # a bare 0.85 may be 85%; and among fractions, so may a bare 85
            near = (size % 1 > 0) & (size * 100 <= max(2 * high, 100))
            ambiguous = (units == "") & (size > max(10 * high, 1) if fraction else near)
        else:  # bare numbers of up to 10 may have been either
            fits_both = (size <= 2 * high) & ((50 * low <= size) | (high <= 2))
            ambiguous = (units == "%") & (1 < high < 10) & fits_both
            fraction = fraction or (high < 10) & (size > 2 * high)
        if ambiguous.any():
            remedy = "with a % sign" if trained else "as in training, without the % sign"
            found = f"In column {name!r}, {values.describe(ambiguous)}"
            raise InputError(f"{found} could be a percentage or a fraction. Write it {remedy}.")
        if not (trained or high):  # nothing is known, so each is as its file holds it
            fraction = np.array([isinstance(cell, Percentage) for cell in values.cells], dtype=bool)
        return np.where((units == "%") & fraction, 100, 1)


class TruthParser(NumberParser):
    """True and false, which a later table may also write as answers or as numbers."""

    form, dtype_kinds, example = TRUTH, "b", "true"

    @staticmethod
    def detect(values: Values) -> bool:
        return bool(values.cells) and all(as_text(cell).lower() in TRUTHS for cell in values.sample)

    def parse(self, column: pd.Series, notation: Notation, known: Collection[str]) -> pd.Series:
        return column if stored_form(column) == TRUTH else super().parse(column, notation, known)

    def _infer_cells(self, values: Values) -> tuple[np.ndarray, Notation]:
        return np.array([TRUTHS.get(t.lower(), np.nan) for t in values.texts]), Notation(TRUTH)

    def finish(self, column: pd.Series, notation: Notation) -> Inferred:
        return column.astype("boolean" if column.hasnans else bool), notation

    def _parse_cells(self, values: Values, notation: Notation) -> np.ndarray:
        numbers = replace(values, cells=_translated(values.cells, _ANSWERS))
        return NumberParser(self.context)._parse_cells(numbers, notation)


class DateParser(QuantityParser):
    """Dates and moments, with an order of day and month, a language and a century."""

    form, dtype_kinds, example = DATE, "M", "2024-01-31"

    @staticmethod
    def detect(values: Values) -> bool:
        texts = values.sample_with_digits
        language = times.language_of_dates(texts)
        n_dates = sum(times.looks_like_date(text, [language]) for text in texts)
        are_most = 2 * n_dates > len(values.sample)
        return are_most or times.are_numbered_dates(values.name, texts, n_dates)

    def parse(self, column: pd.Series, notation: Notation, known: Collection[str]) -> pd.Series:
        if stored_form(column) == DATE:
            return times.in_utc(column)
        return super().parse(column, notation, known)

    @staticmethod
    def parse_cell(cell: Any, order: str = "") -> float:
        text = cell.isoformat() if isinstance(cell, date) else cell
        if order in ("dmy", "mdy") and type(text) is str and (parts := _YEAR_LAST.fullmatch(text)):
            month, day = (int(parts[1 + 2 * order.index(part)]) for part in "md")
            text = f"{parts[4]}-{month:02}-{day:02}"
        if type(text) is not str or not _ISO_DATE.fullmatch(text):
            return Parser.parse_cell(cell)
        return (datetime.fromisoformat(text) - _EPOCH).total_seconds() / 86_400

    def _infer_cells(self, values: Values) -> tuple[np.ndarray, Notation]:
        notation = Notation(DATE, language=times.language_of_dates(values.sample_with_digits))
        readings = self._readings(values, notation)
        proven = times.proven_order(*readings)
        order = self.context.date_order or (self.context.shown_order if proven == "" else proven)
        only_dmy, _, ambiguous = split_readings(*readings)
        if not order and (ambiguous | only_dmy).any():
            raise InputError(
                f"Column {values.name!r} has dates such as {values.describe(ambiguous | only_dmy)}"
                f", and does not show whether the day or the month comes first. {_NAME_THE_ORDER}"
            )
        moments = readings[order == "mdy"]
        if not re.search(r"\d{4}", values.texts[0]) and not np.isnat(moments).all():
            low, high = times.likeliest_years(pd.DatetimeIndex(moments).dropna().year.to_numpy())
            moments = self._readings(values, replace(notation, low=low, high=high))[order == "mdy"]
            if low < times.POSIX_YEARS[0] or high >= 2030:  # where programs disagree
                note(
                    f"Read the years in column {values.name!r} as {low} to {high}. If that is "
                    "wrong, write them with four digits, or pass --date-order."
                )
        return moments, replace(notation, style=order or "", zone=times.hours_east(values.texts))

    def finish(self, column: pd.Series, notation: Notation) -> Inferred:
        if isinstance(column.dtype, pd.DatetimeTZDtype):
            some = _thinned(column)
            east = (some.dt.tz_localize(None) - times.in_utc(some)).max() / pd.Timedelta(hours=1)
            notation = replace(notation, zone=None if pd.isna(east) else east)
        column = times.in_utc(column)
        if len(years := pd.DatetimeIndex(_thinned(column)).dropna().year):
            first = int(years.min() + years.max() + 1) // 2 - 50
            notation = replace(notation, low=first, high=first + 99)
        return column, notation

    def _parse_cells(self, values: Values, notation: Notation) -> np.ndarray:
        order = self.context.date_order or notation.style
        # A spreadsheet saves serial dates, but a program's numbers may count from any day.
        readings = self._readings(values, notation, any_serial=not self.context.in_memory)
        usual, other = readings[::-1] if order == "mdy" else readings
        if self.context.date_order:
            return usual
        _, only_other, ambiguous = split_readings(usual, other)
        contrary, unsettled = only_other & bool(order), ambiguous & (not order)
        other_order = "dmy" if order == "mdy" else "mdy"
        self._check_styles(values, other_order, _NAME_THE_ORDER, contrary, ambiguous, unsettled)
        return np.where(only_other, other, usual)

    def _readings(
        self, values: Values, notation: Notation, any_serial: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's moment with the day first, and with the month first.

        Numbers such as 45322 are dates under a date's heading, and with `any_serial` under any.
        """
        return times.date_readings(
            values.texts,
            years=(notation.low, notation.high) if notation.high else times.POSIX_YEARS,
            year_first=(self.context.date_order or notation.style) == "ymd",
            languages=[notation.language, *LANGUAGES],
            numbered=any_serial or bool(times.DATE_HEADING.search(values.name)),
        )


class DurationParser(QuantityParser):
    """Durations and times of day: `14:30:00`, `1h 5m`, `PT5M`."""

    form, dtype_kinds, example = DURATION, "m", "14:30:00"

    @staticmethod
    def detect(values: Values) -> bool:
        timed = [text for text in values.sample_with_digits if times.seconds_of(text) is not None]
        return 2 * len(timed) > len(values.sample) and any(map(times.looks_like_duration, timed))

    def parse(self, column: pd.Series, notation: Notation, known: Collection[str]) -> pd.Series:
        if (stored := stored_form(column)) == DURATION:
            return column
        if stored in (NUMBER, TRUTH) and self.context.in_memory:  # they count as seconds
            return mask_markers(column, self.context.markers(notation), ".")
        return super().parse(column, notation, known)

    def _infer_cells(self, values: Values) -> tuple[np.ndarray, Notation]:
        # Beside 1:02:03, 59:30 is minutes and seconds.
        exceeds_a_day = any(re.fullmatch(r"(2[5-9]|[3-5]\d):\d\d", text) for text in values.texts)
        in_minutes = exceeds_a_day and any(text.count(":") == 2 for text in values.texts)
        notation = Notation(DURATION, "ms" if in_minutes else "")
        return self._parse_cells(values, notation), notation

    def _parse_cells(self, values: Values, notation: Notation) -> np.ndarray:
        return times.durations(values.texts, notation.style == "ms")


class TextParser(Parser):
    """Categories and free text: missing cells are emptied, and each value gets one spelling."""

    form = TEXT

    @staticmethod
    def detect(values: Values) -> bool:
        return True

    def infer(self, values: Values, required: bool) -> Inferred:
        na, similar = self.context.na, self.context.similar_labels
        is_code = na is None and na_is_a_code(values.cells)
        values = values.without(markers_of(na) - {"NA"} if is_code else markers_of(na))
        is_small = len(values.cells) <= _MOST_MERGED_IN_A_FILE
        merged: dict[str, str] = {}
        if similar == "merge":
            merged = usual_spellings(values.rows, LOOSE)[0]
            kept = (text for text, _ in values.rows.most_common() if text not in merged)
            dotted = without_final_points(kept)
            merged = {text: dotted.get(usual, usual) for text, usual in merged.items()} | dotted
        elif similar is None and is_small and (merged := usual_spellings(values.rows)[0]):
            text, usual = next(iter(merged.items()))
            note(
                f"Column {values.name!r} has several spellings of one value, such as "
                f"{listed([usual, text])}. To keep them apart, pass --similar-labels keep."
            )
        style = EXACT if similar == "keep" else ""
        return values.as_categories(merged), Notation(TEXT, style, na=na)

    def parse(self, column: pd.Series, notation: Notation, known: Collection[str]) -> pd.Series:
        markers = markers_of(notation.na).union(self.context.na or ()).difference(known)
        return Values.of(column).without(markers).as_categories()

    @staticmethod
    def parse_cell(cell: Any) -> float:
        return np.nan if type(cell) is str else Parser.parse_cell(cell)  # `Texts` has its length


# A training column has the first form that its cells seem to have.
PARSERS: dict[str, type[Parser]] = {
    TRUTH: TruthParser,
    DATE: DateParser,
    DURATION: DurationParser,
    NUMBER: NumberParser,
    TEXT: TextParser,
}
_FORMS = {kind: form for form, parser in PARSERS.items() for kind in parser.dtype_kinds}


def stored_form(column: pd.Series) -> str | None:
    """The form that a column's dtype settles."""
    return DATE if isinstance(column.dtype, pd.PeriodDtype) else _FORMS.get(column.dtype.kind)


def infer_table(
    frame: pd.DataFrame, context: Context, forms: Mapping[str, str], declared_text: Collection[str]
) -> dict[str, Inferred]:
    """Each column of a training file, parsed, with its notation. Sparse ones need none."""
    top = frame.loc[:, [dtype.kind == "O" for dtype in frame.dtypes]].head(SAMPLE_SIZE)
    texts = [cell.strip() for cell in set(top.to_numpy().flat) if type(cell) is str]
    context.shown_order = times.shown_order(texts)
    sparse = {name for name, dtype in frame.dtypes.items() if isinstance(dtype, pd.SparseDtype)}
    inferred = read_each(
        [name for name in frame if name in forms or name not in sparse],
        lambda name: infer_column(frame[name], context, forms.get(name, ""), name in declared_text),
    )
    context.report()
    return inferred


def infer_column(
    column: pd.Series, context: Context, form: str = "", declared_text: bool = False
) -> Inferred:
    """A training column, parsed in the `form` that the user requires if any, and its notation.

    A column that its file has `declared_text` is not read as numbers.
    """
    name, required, stored = str(column.name), bool(form), stored_form(column)
    if stored == NUMBER and not required and times.are_numbered_dates(name, _thinned(column)):
        note(f"Read column {name!r} as dates. If it holds quantities, pass --numeric {name!r}.")
    elif stored and form != TEXT:
        return PARSERS[stored](context).finish(column, Notation(stored, na=context.na))
    values = Values.of(column)
    filled = values.without(NO_QUANTITY.union(context.na or ()))
    if not required:
        is_all_none = not filled.cells and "None" in values.cells  # then None is an answer
        form = TEXT if is_all_none else _detect(filled)
        form = TEXT if form == NUMBER and declared_text else form
    inferred = PARSERS[form](context).infer(filled, required) if form != TEXT else None
    return inferred or TextParser(context).infer(values, required)


def numbers_in(cells: pd.Series, notation: Notation | None, context: Context) -> Inferred:
    """A column that has to hold numbers and need not be a feature, in its `notation` if known."""
    if notation is not None:
        return NumberParser(context).parse(cells, notation, ()), notation
    try:
        with without_notes():
            numbers, notation = infer_column(cells, context, NUMBER)
        if notation.form == NUMBER:
            return numbers, notation.with_sizes_of(numbers.to_numpy(float, na_value=np.nan))
    except InputError as error:
        if "--decimal" in str(error):  # its other remedies are for features
            raise
    texts = cells.dropna().astype(str)
    odd = next((text for text in texts if text and not parse_number(text)), None)
    found = "" if odd is None else f", such as {odd!r}. If that means missing, name it in --na"
    raise InputError(f"Column {cells.name!r} has to hold numbers, but it has other cells{found}.")


def notation_in_memory(column: pd.Series, noted: Notation | None) -> Notation:
    """The notation of a frame's column. `noted` is how its file wrote it, if that is known.

    The dtypes are the user's choice, so bare digits stay text. Times and `20 anos` have no dtype
    that pandas would have given them, so they are recognised.
    """
    inferred = infer_dtype(column) if column.count() else "empty"
    if inferred == "complex":
        raise InputError(f"Complex data not supported: column {column.name!r} holds some.")
    if inferred == "empty":  # later rows may hold text or dates, which then count as unseen
        found = Notation(TEXT if column.dtype.kind in "OUM" else NUMBER)
    elif inferred in _INFERRED_NUMBERS:
        found = Notation(TRUTH if inferred == "boolean" else NUMBER)
    elif inferred == "categorical" or (noted and noted.form == TEXT and inferred == "string"):
        found = Notation(TEXT)
    else:
        found = _notation_of_quantities(column) or Notation(TEXT)
    # A column whose form differs from the noted one was changed after it was read.
    return noted if noted and noted.form == found.form else found


def read_each(names: Iterable[str], read: Callable[[str], T]) -> dict[str, T]:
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


def _notation_of_quantities(column: pd.Series) -> Notation | None:
    """The notation of a frame's column, if it holds dates, durations or numbers with a unit."""
    if (form := stored_form(column)) is None:
        step = len(column) // (10 * SAMPLE_SIZE) + 1  # a part is enough to rule out most text
        form = _detect(Values.of(column.dropna()[::step]).without(NO_QUANTITY))
    if form in (DATE, DURATION, NUMBER):
        with suppress(InputError), without_notes():
            head = {str(column.name): column.head(SAMPLE_SIZE).tolist()} if form == NUMBER else {}
            notation = infer_column(column, Context(decimals=DecimalEvidence(head)))[1]
            if notation.form in (DATE, DURATION) or notation.unit[:1].isalpha():
                return notation
    return None


def _is_implied(unit: str, units: np.ndarray, sizes: np.ndarray, rows: np.ndarray) -> bool:
    """Whether the bare numbers are in the `unit` that others name, as 21 beside `20 anos` is.

    Their sizes must agree, which those of `6 months` beside ages in years do not.
    """
    has_unit, is_bare = ((units == each) & (sizes > 0) for each in (unit, ""))
    if unit in ("", "%") or not has_unit.any() or not is_bare.any() or is_multiplier(unit):
        return False
    few, many = sorted((sizes[has_unit], sizes[is_bare]), key=len)
    is_within = many.min() <= few.min() and few.max() <= many.max()
    if has_unit.sum() == 1 and rows[has_unit].sum() > 3:  # it may be a code: 99 unknown
        return bool(is_within)
    return bool(1 / 4 <= np.median(few) / np.median(many) <= 4 or (len(few) < 3 and is_within))


def _is_too_long_for_a_float(text: str) -> bool:
    return 15 < len(text) < 30 and text.isdecimal() and float(text) != int(text)


def _is_in_nanoseconds(heading: str, text: str) -> bool:
    return len(text) == 19 and bool(times.DATE_HEADING.search(heading) or "time" in heading.lower())


def _detect(values: Values) -> str:
    return next(form for form, parser in PARSERS.items() if parser.detect(values))


def _thinned(column: pd.Series) -> pd.Series:
    return column.iloc[:: len(column) // 5_000] if len(column) > 10_000 else column


def _translated(cells: list[Any], words: Mapping[str, int]) -> list[Any]:
    return [words.get(cell.lower(), cell) if type(cell) is str else cell for cell in cells]


def _note_other_scale(column: pd.Series, notation: Notation) -> None:
    """Point out a frame's percentages that seem to be in the other scale than training's."""
    if notation.unit != "%" or not notation.high:
        return
    top = np.nanmax(abs(column.to_numpy(dtype=float, na_value=np.nan)), initial=0)
    if top > 10 * notation.high if notation.fraction else 0 < top < min(notation.low / 5, 2):
        note(
            f"In training, column {column.name!r} held 85% as {0.85 if notation.fraction else 85}, "
            "and these numbers seem to be in the other scale. To read a file as training's was "
            "read, use read_table(path, like=model)."
        )
