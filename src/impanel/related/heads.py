"""What a table's first rows show: its types, the columns that could be keys, and its clock."""

from collections.abc import Collection
from functools import cached_property
from itertools import permutations

import numpy as np
import pandas as pd

from .._runtime.types import Floats, Ints
from ..errors import InputError, listed, percent
from ..screening.clocks import describes_someone, is_headed_as_time
from ..screening.identifiers import is_headed_as_key
from ..table.clock import NEARLY_ALL, Clock
from ..table.column import CATEGORY, Column
from ..table.notation.base import DATE, NUMBER, attached_notations
from ..table.schema import Schema
from .codes import NO_CODE, codes_of

_CELLS_TYPED, _NEVER_LATER, _IN_STEP = 5_000, 0.99, 0.9
_OFTEN = 2 / 3  # a date that fewer rows have is taken for that of a later step


class Head:
    def __init__(self, name: str, frame: pd.DataFrame, counts_steps: bool = False) -> None:
        """If it `counts_steps`, a time may be any number."""
        self.name, self.frame, self._counts_steps = name, frame, counts_steps
        noted = attached_notations(frame)
        self.columns = {
            name: Column.infer(name, _some(cells), noted.get(name)) for name, cells in frame.items()
        }
        self._codes: dict[tuple[str, bool], Ints] = {}

    def schema(self, names: list[str]) -> Schema:
        described = {name: self.columns[name] for name in names}
        return Schema(names, np.arange(len(names)), described, named=True, sparse=False)

    def clock_of(self, name: str) -> Clock:
        return Clock.of(self.schema([name]).encode(_some(self.frame[name]).to_frame()), [name])

    @cached_property
    def dates(self) -> dict[str, Clock]:
        """The columns that hold times, with how they are written."""
        found = {}
        for name, column in self.columns.items():
            if column.kind == CATEGORY or not self.frame[name].count():
                continue
            clock, is_headed = self.clock_of(name), is_headed_as_time(name)
            looks_dated = clock.is_dated and not (clock.is_a_year or is_headed_as_key(name))
            if column.kind == DATE or (is_headed if self._counts_steps else looks_dated):
                found[name] = clock
        return found

    def times(self, name: str) -> Floats:
        times = self.clock_of(name).read(self.frame[[name]], self.schema([name]))
        return np.where(np.isfinite(times), times, np.nan)

    @cached_property
    def possible_keys(self) -> list[str]:
        return [
            name
            for name, column in self.columns.items()
            if name not in self.dates
            and (column.kind == CATEGORY or column.notation.form == NUMBER)
            and not (self.frame[name].dtype.kind == "f" and (self.frame[name] % 1 > 0).any())
        ]

    def is_text(self, name: str) -> bool:
        return self.columns[name].kind == CATEGORY

    def codes(self, name: str, is_exact: bool = False) -> Ints:
        if (name, is_exact) not in self._codes:
            self._codes[name, is_exact] = codes_of(self.frame[name], is_exact)
        return self._codes[name, is_exact]

    def values(self, name: str) -> pd.Index:
        return pd.Index(pd.unique(self.codes(name))).drop(NO_CODE, errors="ignore")

    def is_unique(self, name: str, is_exact: bool = True) -> bool:
        is_filled = self.codes(name) != NO_CODE
        if (is_unique := pd.Index(self.codes(name)[is_filled]).is_unique) or not is_exact:
            return is_unique
        # Exact codes take long to make, and cannot tell equal cells apart either.
        if not self.frame[name][is_filled].is_unique:
            return False
        return pd.Index(self.codes(name, is_exact)[is_filled]).is_unique

    def identifies(self, name: str, is_exact: bool = True) -> bool:
        """Whether a value has only one row, or one at each date."""
        if self.is_unique(name, is_exact):
            return True
        pairs = (
            self.frame[[date]].assign(**{"\0": self.codes(name, is_exact)}) for date in self.dates
        )
        return any(not one.duplicated().any() for one in pairs)

    def clock(self, key: str, is_needed: bool, later: Collection[str] = ()) -> str | None:
        """The date of an event: it is always there, and the event's other dates follow it.

        A table with one row for each `key` may have none, and then describes what the key names.
        The dates that come `later` than their rows are passed over.
        """
        is_single, keys = self.is_unique(key), self.codes(key)
        times = {name: self.times(name) for name in self.dates if name not in later}
        filled = {name: np.mean(~np.isnan(own)) for name, own in times.items()}
        possible = [
            name
            for name, own in times.items()
            if filled[name] > _OFTEN
            and not (is_single and describes_someone(name, own))
            and (
                is_single
                or (len(times) == 1 and is_needed)
                or pd.Series(own).groupby(keys).nunique().max() > 1
            )
        ]
        usable = [name for name in possible if filled[name] > NEARLY_ALL]
        if possible and not usable:
            name = f"{self.name}.{possible[0]}"
            raise InputError(
                f"{name} is empty in {percent(1 - filled[possible[0]])} of the rows. If a row is "
                f"known only from that date on, add --link {name}=as_of, which leaves the empty "
                "ones out. If it was known before, as an order is before its return, add --link "
                f"{name}=later."
            )
        pairs = [*permutations(usable, 2)]
        coarse = {one for one, other in pairs if _is_a_period_of(times[one], times[other])}
        usable = [name for name in usable if name not in coarse]
        for name in usable:
            if all(_leads(times[name], times[other], keys) for other in usable if other != name):
                return name
        doubtful = usable or [
            name
            for name in self.columns
            if name in times or (is_headed_as_time(name) and name not in later)
        ]
        if usable or (doubtful and is_needed and not is_single):
            raise InputError(
                f"It is unclear when the rows of {self.name!r} became known: by "
                f"{listed(doubtful)}? Name a column of dates, as in --link "
                f"{self.name}.{doubtful[0]}=as_of, or leave out one that is none, as in --drop "
                f"{self.name}.{doubtful[-1]}."
            )
        return None


def _is_a_period_of(coarse: Floats, fine: Floats) -> bool:
    """Whether one only gives the other's day, week or month: it rises with it, in fewer steps."""
    both = pd.DataFrame({"fine": fine, "coarse": -coarse}).dropna().sort_values(["fine", "coarse"])
    steps = np.diff(both["coarse"])
    is_coarser = 2 * both["coarse"].nunique() <= both["fine"].nunique()
    return bool(is_coarser and np.sum(steps > 0) <= (1 - _NEVER_LATER) * np.sum(steps < 0))


def _leads(first: Floats, second: Floats, keys: Ints) -> bool:
    """Whether the second is a later step of the same event, as its shipping is of an order.

    An earlier date may also be a product's launch, which does not move with the event, or that of
    the key's previous event. To date by either would show the future.
    """
    if np.mean(first > second) > 1 - _NEVER_LATER:
        return False
    both = pd.DataFrame({"key": keys, "first": first, "second": second}).dropna()
    own, other = (pd.MultiIndex.from_frame(both[["key", name]]) for name in ("first", "second"))
    is_chained = np.mean(own.isin(other) & (both["first"] < both["second"])) > 0.5
    ranks = both.drop_duplicates("second").rank()  # so that 9999-12-31 for "not yet" counts once
    return not is_chained and not ranks["first"].corr(ranks["second"]) < _IN_STEP


def _some(cells: pd.Series) -> pd.Series:
    cells = cells.dropna() if cells.count() else cells
    return cells.iloc[:: 1 + len(cells) // _CELLS_TYPED]
