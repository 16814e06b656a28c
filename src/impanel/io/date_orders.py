"""Parts of one table that differ in whether the day or the month comes first."""

import re
from collections.abc import Collection

import pandas as pd

from ..errors import InputError, note
from ..table.notation.times import looks_like_date

_DAY_AND_MONTH = re.compile(r"^\s*(\d\d?)([-/.] ?)(\d\d?)(?=[-/.] ?(?:\d{4}|\d\d)(?!\d))")
_FIRST = {"dmy": "the day first", "mdy": "the month first"}


class DateOrders:
    """Rewrites each part's dates in one order: the `given` one, or else the first that is shown."""

    def __init__(self, given: str | None, ignored: Collection[str], mixed: set[str]) -> None:
        self._given, self._ignored = given, ignored
        self._mixed = mixed  # gains the columns in which the parts disagree
        # By column:
        self._shown: dict[str, dict[str, str]] = {}  # each order, and the first part that shows it
        self._unclear: dict[str, set[str]] = {}  # the parts with dates that fit both orders
        self._own: dict[tuple[str, str], str] = {}  # and by part, the order that it has shown

    def aligned(self, frame: pd.DataFrame, place: str, as_typed: Collection[str]) -> pd.DataFrame:
        """A chunk of the part at `place`. It is an error if a column `as_typed` would change."""
        if not place or self._given == "ymd":
            return frame
        texts = (n for n, dtype in frame.dtypes.items() if dtype.kind == "O")
        dates = {n: found for n in texts if n not in self._ignored and (found := _dates(frame[n]))}
        orders = {name: _orders(found.values()) for name, found in dates.items()}
        of_part = set().union(*orders.values())
        for name, found in dates.items():
            shown, unclear = self._shown.setdefault(name, {}), self._unclear.setdefault(name, set())
            if len(own := orders[name] or of_part) == 1:
                self._own.setdefault((name, place), *own)
            if order := self._own.get((name, place)):
                shown.setdefault(order, place)
            elif any(a != b for a, b in found.values()):
                unclear.add(place)
            differs = order not in (None, self._given or next(iter(shown), None))
            unclear -= {place} if order and not differs else set()
            ways = " and ".join(f"{_FIRST[way]} in {part}" for way, part in shown.items())
            has = f"Column {name!r} has {ways}"
            if differs and (place in unclear or name in as_typed):
                raise InputError(f"{has}. Write the dates of all parts in one way.")
            if len(shown) > 1 and unclear and not self._given:
                raise InputError(
                    f"{has}, and {min(unclear)} does not show its order. Pass --date-order dmy or "
                    "--date-order mdy for the parts that do not show theirs."
                )
            if differs:
                if name not in self._mixed:
                    note(f"{has}. Each part is read in the order that it shows.")
                self._mixed.add(name)
                swapped = {cell: _DAY_AND_MONTH.sub(r"\3\2\1", cell) for cell in found}
                cells = frame[name].astype(object)
                frame = frame.assign(**{name: cells.map(swapped).fillna(cells)})
        return frame


def _dates(column: pd.Series) -> dict[str, tuple[int, int]]:
    """In a column of dates, the first two numbers of each that starts with a day and a month."""
    top = column.dropna().head(20).tolist()
    if 2 * sum(looks_like_date(str(cell).strip()) for cell in top) <= len(top):
        return {}
    matches = (_DAY_AND_MONTH.match(cell) for cell in column.unique() if type(cell) is str)
    return {match.string: (int(match[1]), int(match[3])) for match in matches if match}


def _orders(numbers: Collection[tuple[int, int]]) -> set[str]:
    return {"dmy" if a > b else "mdy" for a, b in numbers if min(a, b) <= 12 < max(a, b) <= 31}
