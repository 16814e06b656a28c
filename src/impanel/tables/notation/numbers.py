"""Numbers as people write them: `1,234.5`, `1.234,5`, `(12)`, `$5`, `40 %`, `3 kg`."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺])"
# A word that touches its number is a unit only if it is a usual one: `2nd` and `4B` are not.
_UNIT = rf" ?(?:{CURRENCY}|%|°[CF]?|[km]?g|[kcm]m|ml|ms|lbs?)| [^\W\d_]{{1,8}}"
_DECORATED = re.compile(
    rf"(?P<sign>[-+(]?)(?:(?P<currency>{CURRENCY}) ?)?(?P<inner_sign>[-(]?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]{0,40}[0-9])?\.?)(?P<exponent>[eE][-+]?[0-9]{1,3})?"
    rf"(?P<unit>{_UNIT})?(?P<last_sign>[-)]?)"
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


def parse_number(cell: Any) -> Readings | None:
    """The ways to read `cell` as a number, if there are any."""
    if not isinstance(cell, str):
        return Readings(cell, cell)
    if isinstance(cell, Percentage):
        return Readings(cell[:-1], cell[:-1], "%")
    if plain := _PLAIN.fullmatch(cell):
        return Readings(cell, None if plain[1] else cell)
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("’", "'")
    match = _DECORATED.fullmatch(cell)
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
    unit = (match["currency"] or "") + (match["unit"] or "").strip()
    singular = unit.removesuffix("s") if len(unit) > 2 else unit  # 1 year, 2 years
    return Readings(point, comma, singular) if point or comma else None


def number_readings(cells: Sequence[Any]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cell's number (or NaN) with a decimal point, that with a comma, and its unit."""
    parsed = [parse_number(cell) or Readings(None, None) for cell in cells]
    point, comma, units = np.array(parsed, dtype=object).reshape(-1, 3).T
    return pd.to_numeric(point, errors="coerce"), pd.to_numeric(comma, errors="coerce"), units


def without_marked(numbers: pd.Series, markers: Sequence[str], decimal: str) -> pd.Series:
    """With missing cells in place of markers such as -999, which are matched by value."""
    if not markers or isinstance(numbers.dtype, pd.SparseDtype):
        return numbers
    point, comma, _ = number_readings(markers)
    usual, other = (comma, point) if decimal == "," else (point, comma)
    return numbers.mask(numbers.isin(np.where(np.isnan(usual), other, usual)))
