"""Numbers as people write them: `1,234.5`, `1.234,5`, `(12)`, `$5`, `40 %`, `3 kg`, `<5`."""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .locales import CURRENCY_SIGNS, is_currency, standardized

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
_WITH_POINT = re.compile(
    r"(\d*|[1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3}|[1-9]\d{0,2}([' ]\d{3})+)(\.\d*)?"
)
_WITH_COMMA = re.compile(r"(\d*|[1-9]\d{0,2}(\.\d{3})+|[1-9]\d{0,2}([' ]\d{3})+)(,\d+)?")
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]{1,2}|\.[0-9]{4,})?")


class Percentage(str):
    """A workbook's cell as it is shown, such as 85%. Its mark is never in doubt."""


class Readings(NamedTuple):
    """A cell in plain digits if the decimal mark is a point, and if it is a comma."""

    point: Any
    comma: Any
    unit: str = ""
    is_bound: bool = False


def parse_number(cell: Any, currency: str = "") -> Readings | None:
    """The ways to read `cell` as a number, if there are any.

    A `currency` in letters, such as Rp, may stand beside it. A bound counts as its limit, or half
    a last digit beyond if it excludes the limit: `5+` is 5, and `<5` is 4.5.
    """
    if not isinstance(cell, str):
        return Readings(cell, cell)
    if isinstance(cell, Percentage):
        return Readings(cell[:-1], cell[:-1], "%")
    if plain := _PLAIN.fullmatch(cell):
        return Readings(cell, None if plain[1] else cell)
    if "-" in (cell := standardized(cell)):
        cell = _WHOLE_AMOUNT.sub(lambda dash: f"{dash[1]}00" if dash[1] else "", cell)
    match = _DECORATED.fullmatch(cell)
    if match is None and currency:
        match = _DECORATED.fullmatch(re.sub(rf"{re.escape(currency)}\.?", "¤", cell))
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
    unit = ((match["currency"] or "") + (match["unit"] or "")).strip(" .")
    unit = unit.removesuffix("s") if len(unit) > 2 else unit  # 1 year, 2 years
    is_bound = bool(side or match["limit"] or match["plus"] or match["onward"])
    return Readings(point, comma, unit.replace("¤", currency), is_bound) if point or comma else None


def _just_beyond(limit: Any, side: int) -> str:
    return str(limit + Decimal(5 * side).scaleb(limit.as_tuple().exponent - 1))


def written_currency(texts: Sequence[str]) -> str:
    """The currency in letters, such as EUR or kr, that most of `texts` have beside their number."""
    found = filter(None, (_BESIDE_NUMBER.fullmatch(standardized(text)) for text in texts))
    words = Counter((match[1] or match[2]).rstrip(".") for match in found)
    word = max(words, key=lambda word: words[word], default="")
    numbered = len(set(map(len, texts))) == 1 and all(map(str.isalnum, texts))  # as CAD001 is
    return word if words[word] > len(texts) / 2 and not numbered and is_currency(word) else ""


def number_readings(cells: Sequence[Any], currency: str = "") -> tuple[Any, Any, Any]:
    """Each cell's number (or NaN) with a decimal point, that with a comma, and its unit."""
    parsed = [parse_number(cell, currency) or Readings(None, None) for cell in cells]
    point, comma, units, _ = np.array(parsed, dtype=object).reshape(-1, 4).T
    return pd.to_numeric(point, errors="coerce"), pd.to_numeric(comma, errors="coerce"), units


def without_marked(numbers: pd.Series, markers: Sequence[str], decimal: str) -> pd.Series:
    """With missing cells in place of markers such as -999, which are matched by value."""
    if not markers or isinstance(numbers.dtype, pd.SparseDtype):
        return numbers
    point, comma, _ = number_readings(markers)
    usual, other = (comma, point) if decimal == "," else (point, comma)
    return numbers.mask(numbers.isin(np.where(np.isnan(usual), other, usual)))
