"""Numbers as people write them: `1,234.5`, `1.234,5`, `(12)`, `$5`, `40 %`, `3 kg`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...errors import InputError, listed, note
from .raw import MISSING

_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺])"
# A word that touches its number is a unit only if it is a usual one: `2nd` and `4B` are not.
_UNIT = rf" ?(?:{_CURRENCY}|%|°[CF]?|[km]?g|[kcm]m|ml|ms|lbs?)| [^\W\d_]{{1,8}}"
_DECORATED = re.compile(
    rf"(?P<sign>[-+(]?)(?:(?P<currency>{_CURRENCY}) ?)?(?P<inner_sign>[-(]?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]{0,40}[0-9])?\.?)(?P<exponent>[eE][-+]?[0-9]{1,3})?"
    rf"(?P<unit>{_UNIT})?(?P<last_sign>[-)]?)"
)
_WITH_POINT = re.compile(
    r"(\d*|[1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3}|[1-9]\d{0,2}([' ]\d{3})+)(\.\d*)?"
)
_WITH_COMMA = re.compile(r"(\d*|[1-9]\d{0,2}(\.\d{3})+|[1-9]\d{0,2}([' ]\d{3})+)(,\d+)?")
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}


class Spelling(NamedTuple):
    """A cell in plain digits if the decimal mark is a point, and if it is a comma."""

    point: str | None
    comma: str | None
    unit: str = ""

    @property
    def mark(self) -> str | None:
        """The decimal mark, if only one makes this a number."""
        return "," if self.point is None else "." if self.comma is None else None

    @property
    def ambiguous(self) -> bool:
        return self.mark is None and self.point != self.comma


def spelling(text: str) -> Spelling | None:
    """The ways to read `text` as a number, if there are any."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'")
    match = _DECORATED.fullmatch(text)
    if match is None:
        infinite = text.lower().lstrip("+-") in ("inf", "infinity")
        return Spelling(text, text) if infinite else None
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
    return Spelling(point, comma, unit) if point or comma else None


def decimal_mark(columns: Iterable[Sequence[object]], *, in_doubt: bool = False) -> str | None:
    """The decimal mark that a file's first rows show, if they show exactly one.

    Otherwise `1.234` is read with a point, which earns a note if the file is `in_doubt`.
    """
    marks: set[str] = set()
    doubtful = with_comma = None
    for column in columns:
        texts = {cell.strip() for cell in column if isinstance(cell, str)} - MISSING - {""}
        if marks == {"."} and "," not in "".join(texts):  # it could only agree
            continue
        found = {text: spelled for text in texts if (spelled := spelling(text))}
        if len(found) >= 0.9 * len(texts):
            shown = _marks(found.values())
            marks |= shown
            if "," in shown:
                with_comma = with_comma or min(text for text in found if found[text].mark == ",")
            if not shown:
                points = (text for text in found if found[text].ambiguous and "." in text)
                doubtful = doubtful or min(points, default=None)
    if len(marks) == 1:
        return marks.pop()
    if with_comma:
        note(
            f"Read {with_comma} with a decimal comma, though other numbers have a point. If it is "
            "a list, pass its column to --categorical."
        )
    if doubtful and (in_doubt or marks):
        note(
            f"Read {doubtful} with a decimal point. If the point separates thousands, "
            "pass --decimal ','."
        )
    return None


def parse_numbers(
    name: str, values: Sequence[str | float], *, given: str | None, shown: str | None
) -> tuple[np.ndarray, str]:
    """The number that each value stands for, or NaN; and the unit that they carry.

    `given` is the decimal mark that the user named, and `shown` the one that the file suggests.
    """
    if (given or shown) != ",":
        try:
            return pd.to_numeric(np.array(values, dtype=object)), ""
        except (ValueError, OverflowError):
            pass
    spellings = [spelling(value) if isinstance(value, str) else None for value in values]
    unit = _shared_unit([spelled for spelled in spellings if spelled])
    units = {unit, ""} if re.fullmatch(_CURRENCY, unit) else {unit}
    found = {i: spelled for i, spelled in enumerate(spellings) if spelled and spelled.unit in units}
    own = _marks(found.values())
    mark = given or (shown if not own else own.pop() if len(own) == 1 else None)
    doubts = [values[i] for i, spelled in found.items() if spelled.ambiguous]
    if mark is None and doubts and len(found) > len(values) / 2:
        raise InputError(
            f"In column {name!r}, the mark in {listed(doubts, most=1)} could separate thousands "
            "or decimals. Name the decimal mark: --decimal '.' or --decimal ','."
        )
    plain = np.array([None if isinstance(value, str) else value for value in values], dtype=object)
    for i, spelled in found.items():
        plain[i] = spelled.comma if (given or spelled.mark or mark) == "," else spelled.point
    return pd.to_numeric(plain, errors="coerce"), unit


def _marks(spellings: Iterable[Spelling]) -> set[str]:
    return {spelled.mark for spelled in spellings if spelled.mark}


def _shared_unit(spellings: list[Spelling]) -> str:
    units = Counter(spelled.unit for spelled in spellings)
    if len(units) == 2 and "" in units and re.fullmatch(_CURRENCY, max(units)):
        return max(units)
    return units.most_common(1)[0][0] if units else ""
