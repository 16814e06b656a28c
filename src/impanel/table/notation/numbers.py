"""Numbers as people write them: `1,234.5`, `1.234,5`, `(12)`, `$5`, `40 %`, `3 kg`, `<5`."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._runtime.types import Bools
from ...errors import InputError, note
from ..cells import NO_QUANTITY, Values, as_text
from .locales import CURRENCY_SIGNS, is_currency, standardized
from .units import are_one_unit

_CURRENCY = rf"(?:[A-Z]{{0,3}}[{CURRENCY_SIGNS}])"
_LETTER = r"(?:[^\W\d_]|[\u0900-\u0e3a\u0e47-\u0e4e])"  # Indian and Thai vowels are marks
# An ASCII word that touches its number is a unit only if it is a usual one: `4B` has none.
_UNIT = rf" ?(?:{_CURRENCY}|%|°[CF]?|[km]?g|[kcm]m|ml|ms|lbs?)|(?: |(?![a-zA-Z])){_LETTER}{{1,8}}?"
_DECORATED = re.compile(
    r"(?i:(?P<below>< ?|under |below |(?:less|fewer) than |unter |moins de |menos de )"
    r"|(?P<above>> ?|over |above |(?:more|greater) than |über |plus de |más de |mais de )"
    r"|(?P<limit>(?:[<>]=|[≤≥~≈]) ?|up to |at least |at most |bis |ab ))?"
    rf"(?P<sign>[-+(]?)(?:(?P<currency>{_CURRENCY}|%) ?)?(?P<inner_sign>[-(]?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]{0,40}[0-9])?\.?)(?P<exponent>[eE][-+]?[0-9]{1,3})?"
    rf"(?P<plus>\+?)(?P<unit>(?:{_UNIT})(?:/{_LETTER}{{1,3}}|[23.])?)??(?P<last_sign>[-)]?)"
    rf"(?P<onward>\+|以[上下]|(?i: (?:or|and|&|oder|und|ou|et|o|y|e|of|lub|i|и|или) {_LETTER}+))?"
)
_WHOLE_AMOUNT = re.compile(r"(?<=\d)(?:([.,])--?|/-)(?= |$)")  # 12,- is not negative
_BESIDE_NUMBER = re.compile(
    r"-?(?:([^\d\s-]{2,4}|[A-Z](?= )) ?-?\d[\d.,' /-]*|[\d.,' ]+([^\d\s]{2,4}))"
)
_BEFORE_WORDS = re.compile(  # not 4B or 12AB, which are codes
    rf"(.*?\d\+?)(?: |(?![A-Z]+$|[a-z]$))({_LETTER}(?:{_LETTER}|[ ./-]){{0,30}}(?:(?<=m)[23])?)"
)
_WITH_POINT = re.compile(
    r"(\d*|[1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3}|[1-9]\d{0,2}([' ]\d{3})+)(\.\d*)?"
)
_WITH_COMMA = re.compile(r"(\d*|[1-9]\d{0,2}(\.\d{3})+|[1-9]\d{0,2}([' ]\d{3})+)(,\d+)?")
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
_UNDECORATED = re.compile(r"-?[0-9]+(\.[0-9]{1,2}|\.[0-9]{4,})?")

LARGEST_NUMBER = 1e30  # stays finite in float32, which trees train in
NAME_THE_MARK = "Name the decimal mark: --decimal '.' or --decimal ','."
_AMBIGUOUS_MARK = "In column {!r}, the mark in {!r} could separate thousands or decimals. "
_MANY_AMBIGUOUS = 10  # so many cells like 3.782, beside whole numbers, prove thousands
_MOST_INFLECTIONS = 12
_CHOICE_LIST = re.compile(r"[12]?\d(, ?[12]?\d)*")


class Percentage(str):
    """A workbook's cell as it is shown, such as 85%. Its mark is never in doubt."""


class Readings(NamedTuple):
    """A cell as `float` takes it if the decimal mark is a point, and if it is a comma."""

    point: Any
    comma: Any
    unit: str = ""
    is_bound: bool = False


def parse_number(cell: Any, known: str = "") -> Readings | None:
    """The ways to read `cell` as a number, if there are any.

    The column's `known` unit or currency may stand beside it, however long and in any inflection.
    A bound counts as its limit, or half a last digit beyond if it excludes the limit: `5+` is 5,
    and `<5` is 4.5.
    """
    if not isinstance(cell, str):
        return Readings(cell, cell)
    if isinstance(cell, Percentage):
        return Readings(cell[:-1], cell[:-1], "%")
    if bare := _UNDECORATED.fullmatch(cell):
        return Readings(cell, None if bare[1] else cell)
    if "-" in (cell := standardized(cell)):
        cell = _WHOLE_AMOUNT.sub(lambda dash: f"{dash[1]}00" if dash[1] else "", cell)
    match = _DECORATED.fullmatch(cell)
    if match is None and known:
        match = _DECORATED.fullmatch(re.sub(rf"{re.escape(known)}\.?", "¤", cell))
        if (worded := _BEFORE_WORDS.fullmatch(cell)) and are_one_unit(known, _unit(worded[2])):
            match = _DECORATED.fullmatch(f"{worded[1]}¤")
    if match is None:
        return Readings(cell, cell) if cell.lower().lstrip("+-") in ("inf", "infinity") else None
    sign = _SIGNS.get(match["sign"] + match["inner_sign"] + match["last_sign"])
    digits, exponent = match["digits"], match["exponent"] or ""
    point = comma = None
    if sign is not None and _WITH_POINT.fullmatch(digits):
        point = sign + re.sub("[,' ]", "", digits) + exponent
    if sign is not None and _WITH_COMMA.fullmatch(digits) and not (exponent and "." in digits):
        comma = sign + re.sub("[.' ]", "", digits).replace(",", ".") + exponent
    if exponent and "," in digits and comma:  # a mantissa has no thousands
        point = None
    if side := bool(match["above"]) - bool(match["below"]):
        point, comma = (limit and _just_beyond(Decimal(limit), side) for limit in (point, comma))
    unit = _unit((match["currency"] or "") + (match["unit"] or "")).replace("¤", known)
    unit = known if known and unit and are_one_unit(known, unit) else unit
    is_bound = bool(side or match["limit"] or match["plus"] or match["onward"])
    return Readings(point, comma, unit, is_bound) if point or comma else None


def _unit(written: str) -> str:
    unit = written.strip(" .")
    return unit.removesuffix("s") if len(unit) > 2 else unit  # 1 year, 2 years


def _just_beyond(limit: Any, side: int) -> str:
    return str(limit + Decimal(5 * side).scaleb(limit.as_tuple().exponent - 1))


def written_unit(texts: Sequence[str]) -> str:
    """The column's currency in letters, or the unit of nearly all the `texts` that have one."""
    if currency := _written_currency(texts):
        return currency
    units = Counter[str]()
    for text in texts:
        if found := parse_number(text):
            units[found.unit] += 1
        elif (worded := _BEFORE_WORDS.fullmatch(standardized(text))) and parse_number(worded[1]):
            units[_unit(worded[2])] += 1
    del units[""]
    if not 0 < len(units) <= _MOST_INFLECTIONS:
        return ""
    usual = units.most_common(1)[0][0]
    agreeing = sum(count for unit, count in units.items() if are_one_unit(usual, unit))
    return usual if agreeing >= 0.9 * units.total() else ""


def _written_currency(texts: Sequence[str]) -> str:
    """The currency in letters, such as EUR or kr, that most of `texts` have beside their number."""
    found = filter(None, (_BESIDE_NUMBER.fullmatch(standardized(text)) for text in texts))
    words = Counter((match[1] or match[2]).rstrip(".") for match in found)
    word = max(words, key=lambda word: words[word], default="")
    numbered = len(set(map(len, texts))) == 1 and all(map(str.isalnum, texts))  # as CAD001 is
    return word if words[word] > len(texts) / 2 and not numbered and is_currency(word) else ""


class ColumnReadings(NamedTuple):
    """Each cell's number (or NaN) with a decimal point, that with a comma, and its unit."""

    point: np.ndarray
    comma: np.ndarray
    units: np.ndarray

    @classmethod
    def of(cls, cells: Sequence[Any], known: str = "") -> "ColumnReadings":
        parsed = [parse_number(cell, known) or Readings(None, None) for cell in cells]
        point, comma, units, _ = np.array(parsed, dtype=object).reshape(-1, 4).T
        point, comma = (pd.to_numeric(way, errors="coerce") for way in (point, comma))
        return cls(point, comma, units)

    def ranked(self, mark: str) -> tuple[np.ndarray, np.ndarray]:
        """The numbers with this decimal mark, and those with the other."""
        return (self.comma, self.point) if mark == "," else (self.point, self.comma)

    def preferring(self, mark: str) -> np.ndarray:
        """The numbers with this decimal mark, or with the other where only that makes one."""
        usual, other = self.ranked(mark)
        return np.where(np.isnan(usual), other, usual) if np.isnan(usual).any() else usual


def split_readings(first: np.ndarray, second: np.ndarray) -> tuple[Bools, Bools, Bools]:
    """The cells that have only the first reading, only the second, and two that differ."""
    has_first, has_second = pd.notna(first), pd.notna(second)
    both = has_first & has_second
    return has_first & ~both, has_second & ~both, both & (first != second)


def mask_markers(numbers: pd.Series, markers: Sequence[str], decimal: str) -> pd.Series:
    """With missing cells in place of markers such as -999, which are matched by value."""
    if not markers or isinstance(numbers.dtype, pd.SparseDtype):
        return numbers
    return numbers.mask(numbers.isin(ColumnReadings.of(markers).preferring(decimal)))


class DecimalEvidence:
    """What the first rows of a file show of its decimal mark, by the columns that show it."""

    def __init__(self, head: Mapping[str, Sequence[Any]], separator: str = "") -> None:
        self.separator = separator  # of the file's cells; a workbook has none
        self.points: list[str] = []  # the columns that prove a decimal point
        self.commas: list[str] = []  # and those that prove a decimal comma
        self.ambiguous: dict[str, str] = {}  # by column, a cell such as 1.234 that none settles
        self._maybe_lists: list[str] = []  # columns whose cells such as 1,3 may list choices
        self._with_integers: set[str] = set()  # columns with numbers such as 465, and no proof
        for name, column in head.items():
            self._add(name, {cell.strip() for cell in column if type(cell) is str} - NO_QUANTITY)
        has_floats = any(type(c) is float and c % 1 > 0 for cells in head.values() for c in cells)
        suggests_point = has_floats or self.points or (self.ambiguous and separator != ";")
        self.lists = self._maybe_lists if suggests_point and not self.commas else []
        self.commas += [] if self.lists else self._maybe_lists
        self.mark = "" if bool(self.points) == bool(self.commas) else "." if self.points else ","

    def _add(self, name: str, texts: set[str]) -> None:
        joined = " ".join(texts)
        if re.fullmatch(r"[\d -]*", joined):  # a fast path for whole numbers
            self._with_integers |= {name} if re.search(r"\b\d{2,3}\b", joined) else set()
            return
        if self.points and "," not in joined and not _has_only_threes(joined):
            return  # the column can prove nothing but the point, which is proved already
        found = {text: ways for text in texts if (ways := parse_number(text))}
        if len(found) < len(texts) and (unit := written_unit([t for t in texts if t[0].isdigit()])):
            unit = "" if is_currency(unit) else unit  # amounts have rules of their own
            found = {text: ways for text in texts if (ways := parse_number(text, unit))}
        if len(found) < 0.9 * len(texts):
            return
        if any(ways.comma is None for ways in found.values()):
            self.points.append(name)
        elif any(ways.point is None for ways in found.values()):
            (self._maybe_lists if are_choice_lists(texts) else self.commas).append(name)
        else:
            ambiguous = [text for text, ways in found.items() if ways.point != ways.comma]
            settled = (float(ways.point) for ways in found.values() if ways.point == ways.comma)
            integers = [number for number in settled if 10 <= abs(number) < 1_000]
            self._with_integers |= {name} if integers else set()
            self.ambiguous |= {name: min(ambiguous)} if ambiguous and "." in ambiguous[0] else {}
            # A program that writes 3.782 and 465 as decimals would also have written 3.78 or 0.5.
            if len(ambiguous) >= _MANY_AMBIGUOUS and len(integers) > 1:  # one 999 may be a marker
                (self.commas if name in self.ambiguous else self.points).append(name)

    def mark_of(self, values: Values, point: Any, comma: Any, is_money: bool) -> str:
        """The decimal mark that the column proves, or else that its amounts or the file suggest."""
        points, commas, ambiguous = split_readings(point, comma)
        if commas.any() and self.separator and self.mark != ",":
            # In an earlier chunk, pandas has read cells such as 1.234 with a decimal point.
            parsed = np.array([type(cell) is float and cell % 1 > 0 for cell in values.cells])
            points, ambiguous = points | parsed, ambiguous | parsed
        if points.any() != commas.any():
            return "." if points.any() else ","
        if not ambiguous.any() or np.isnan(point).mean() > 0.5:
            return self.mark or "."
        mark, with_point = self.mark, (abs(point) < abs(comma))[ambiguous].all()
        large = ~ambiguous | (np.fmin(abs(point), abs(comma)) >= 10)
        if is_money and not points.any() and large.any():
            mark = "," if with_point else "."  # only a price of a few coins has three decimals
        if points.any() or not (mark or with_point):
            cell = values.locate(ambiguous)[0]
            raise InputError(_AMBIGUOUS_MARK.format(values.name, cell) + NAME_THE_MARK)
        if mark == "," and with_point:
            note(
                f"In column {values.name!r}, read the point in {values.describe(ambiguous)} as "
                "separating thousands. If it is a decimal point, pass --decimal '.'."
            )
        return mark or "."

    def check(self, column: pd.Series, mark: str) -> None:
        """Refuse or point out the `mark` that `column` was read with, if it was only assumed."""
        name = str(column.name)
        if mark == "." and not self.mark:
            cell = self.ambiguous.get(name) or (
                name in self._with_integers and _late_ambiguous_cell(column)
            )
            # A workbook has no separator, and its text cells may come from any country.
            if cell and (self.commas or self.separator in (";", "") or name in self._with_integers):
                raise InputError(_AMBIGUOUS_MARK.format(name, cell) + NAME_THE_MARK)
        if self.commas == self._maybe_lists == [name] and self.separator != ";":
            note(
                f"Read column {name!r} with a decimal comma. If it has lists like 1,3, pass "
                f"--categorical {name!r}."
            )


def _late_ambiguous_cell(numbers: pd.Series) -> str:
    """A number like 1.166 below the first rows, as in a sorted file, if none disproves it."""
    sizes = abs(numbers.to_numpy(dtype=float, na_value=0))
    if sizes.max() >= 1_000 or not (parts := sizes[sizes != sizes.round()]).size:
        return ""
    threes = parts[parts != parts.round(2)]
    could_be = parts.min() > 1 and (parts == parts.round(3)).all() and threes.size > parts.size / 2
    return f"{threes[0]:.3f}" if could_be else ""


def _has_only_threes(numbers: str) -> bool:
    """Whether points occur in `numbers`, and each has exactly three digits after it."""
    return "." in numbers and not re.search(r"\.(?!\d{3}(?!\d))", numbers)


def are_choice_lists(texts: Collection[Any]) -> bool:
    """Whether these may be a survey's ticked boxes, such as `2` and `1,3`."""
    if not all(_CHOICE_LIST.fullmatch(as_text(text)) for text in texts):
        return False
    lists = [[int(box) for box in as_text(text).split(",")] for text in texts]
    return any(len(b) > 1 for b in lists) and all(b == sorted(set(b) - {0}) for b in lists)
