"""Telling a decimal mark from a mark between thousands, in a file and in each of its columns."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, note
from .numbers import parse_number
from .values import NO_QUANTITY, Values, as_text, split_readings

NAME_THE_MARK = "Name the decimal mark: --decimal '.' or --decimal ','."
_IN_DOUBT = "In column {!r}, the mark in {!r} could separate thousands or decimals. "
_MANY_DOUBTS = 10  # cells like 3.782, which beside whole numbers then show thousands
_TICKS = re.compile(r"[12]?\d(, ?[12]?\d)*")


class Marks:
    """What the first rows of a file show of its decimal mark, by the columns that show it."""

    def __init__(self, head: Mapping[str, Sequence[Any]], separator: str = "") -> None:
        self.separator = separator
        self.points: list[str] = []
        self.commas: list[str] = []
        self.ticks: list[str] = []  # decimals, or lists such as 1,3
        self.doubtful: dict[str, str] = {}  # a cell such as 1.234, where no other settles it
        self._uneven: set[str] = set()  # columns with whole numbers such as 465, and no proof
        for name, column in head.items():
            self._add(name, {cell.strip() for cell in column if type(cell) is str} - NO_QUANTITY)
        stored = any(type(c) is float and c % 1 > 0 for column in head.values() for c in column)
        rivalled = stored or self.points or (self.doubtful and separator != ";")
        self.lists = self.ticks if rivalled and not self.commas else []
        self.commas += [] if self.lists else self.ticks
        self.decimal = "" if bool(self.points) == bool(self.commas) else "." if self.points else ","

    def _add(self, name: str, texts: set[str]) -> None:
        joined = " ".join(texts)
        if re.fullmatch(r"[\d -]*", joined):  # whole numbers, which are quickly told
            self._uneven |= {name} if re.search(r"\b\d{2,3}\b", joined) else set()
            return
        if self.points and "," not in joined and not _has_only_threes(joined):
            return  # it could only agree
        found = {text: ways for text in texts if (ways := parse_number(text))}
        if len(found) < 0.9 * len(texts):
            return
        if any(ways.comma is None for ways in found.values()):
            self.points.append(name)
        elif any(ways.point is None for ways in found.values()):
            (self.ticks if are_ticks(texts) else self.commas).append(name)
        else:
            doubts = [text for text, ways in found.items() if ways.point != ways.comma]
            wholes = [
                w
                for w in found.values()
                if w.point == w.comma and 10 <= abs(float(w.point)) < 1_000
            ]
            self._uneven |= {name} if wholes else set()
            self.doubtful |= {name: min(doubts)} if doubts and "." in doubts[0] else {}
            # A program that writes 3.782 and 465 as decimals would also have written 3.78 or 0.5.
            if len(doubts) >= _MANY_DOUBTS and len(wholes) > 1:  # a lone 999 may mark a gap
                (self.commas if name in self.doubtful else self.points).append(name)

    def of_column(self, values: Values, point: Any, comma: Any, is_money: bool) -> str:
        """The decimal mark that the column proves; or else that its sums or the file suggest."""
        points, commas, doubts = split_readings(point, comma)
        if commas.any() and self.separator and self.decimal != ",":
            # Far above, cells such as 1.234 were taken for plain numbers.
            parsed = np.array([type(cell) is float and cell % 1 > 0 for cell in values.cells])
            points, doubts = points | parsed, doubts | parsed
        if points.any() != commas.any():
            return "." if points.any() else ","
        if not doubts.any() or np.isnan(point).mean() > 0.5:
            return self.decimal or "."
        mark, with_point = self.decimal, (abs(point) < abs(comma))[doubts].all()
        large = ~doubts | (np.fmin(abs(point), abs(comma)) >= 10)
        if is_money and not points.any() and large.any():
            mark = "," if with_point else "."  # only a price of a few coins has three decimals
        if points.any() or not (mark or with_point):
            cell = values.locate(doubts)[0]
            raise InputError(_IN_DOUBT.format(values.name, cell) + NAME_THE_MARK)
        if mark == "," and with_point:
            note(
                f"In column {values.name!r}, read the point in {values.first(doubts)} as "
                "separating thousands. If it is a decimal point, pass --decimal '.'."
            )
        return mark or "."

    def check(self, column: pd.Series, mark: str) -> None:
        """Refuse or point out the `mark` that `column` was read with, if it was only assumed."""
        name = str(column.name)
        if mark == "." and not self.decimal:
            cell = self.doubtful.get(name) or (name in self._uneven and _late_doubt(column))
            # A workbook has no separator, and its text cells may come from any country.
            if cell and (self.commas or self.separator in (";", "") or name in self._uneven):
                raise InputError(_IN_DOUBT.format(name, cell) + NAME_THE_MARK)
        if self.commas == self.ticks == [name] and self.separator != ";":
            note(
                f"Read column {name!r} with a decimal comma. If it has lists like 1,3, pass "
                f"--categorical {name!r}."
            )


def _late_doubt(numbers: pd.Series) -> str:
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


def are_ticks(texts: Collection[Any]) -> bool:
    """Whether these may be a survey's ticked boxes, such as `2` and `1,3`."""
    if not all(_TICKS.fullmatch(as_text(text)) for text in texts):
        return False
    lists = [[int(box) for box in as_text(text).split(",")] for text in texts]
    return any(len(b) > 1 for b in lists) and all(b == sorted(set(b) - {0}) for b in lists)
