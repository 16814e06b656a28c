"""Sorts rows into the bands of one column: its categories, or ranges between round numbers."""

import calendar
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from .._runtime.types import Bools, Floats, Ints
from ..table.categories import is_hidden
from ..table.column import CATEGORY, Column, are_unseen
from ..table.notation.base import DATE
from ..table.privacy import coarse_quantiles, is_shared, roundest
from ..table.schema import Table

MISSING, UNSEEN, OTHER = "(missing)", "(unseen in training)", "(rarer values)"
_MOST_CATEGORIES, _MOST_NUMBERS_SINGLY = 60, 20
_OF_NUMBERS, _OF_DATES = ("over", "under", "more", "less"), ("after", "before", "later", "earlier")
_STARTS_WITH_NUMBER = re.compile(
    r"(?:(<|≤|under|below|less than|up to)|(>|≥|over|above|more than))?"
    r"[^\w-]*(-?\d[\d,]*\.?\d*)(k\b)?"
)
_SCALES = [
    ["none", "very low", "low", "medium", "high", "very high"],
    *([name.lower() for name in names] for names in (calendar.month_name, calendar.month_abbr)),
    *([name.lower() for name in names] for names in (calendar.day_name, calendar.day_abbr)),
]


@dataclass(frozen=True, eq=False)
class Bands:
    """No band's name shows a value that few people share."""

    column: Column
    of_rows: Ints
    ranges: list[tuple[float, float]] = field(default_factory=list)  # from, and up to but without
    names: list[str] = field(default_factory=list)  # of the bands that follow the ranges
    is_whole: bool = False

    @classmethod
    def of(cls, table: Table, column: int, people: Ints, n_ranges: int) -> "Bands":
        """A column of many different numbers is cut into about `n_ranges` of equal size."""
        own, cells = table.schema[column], table.values(column)
        is_common = is_shared(cells, people) & ~np.isnan(cells)
        if own.kind != CATEGORY:
            cuts = _cuts(cells, is_common, people, n_ranges)
            places = np.where(np.isnan(cells), len(cuts) + 1, cuts.searchsorted(cells, "right"))
            filled, of_rows = np.unique(places, return_inverse=True)
            ends = [-np.inf, *cuts.tolist(), np.inf]
            ranges = [(ends[i], ends[i + 1]) for i in filled if i <= len(cuts)]
            return cls(own, of_rows, ranges, [MISSING], not (cells % 1 > 0).any())
        codes = np.sort(pd.Series(cells[is_common]).value_counts().index[:_MOST_CATEGORIES])
        by_name = {own.text_of(code): code for code in codes}
        by_name = {name: code for name, code in by_name.items() if not is_hidden(name)}
        names = in_own_order(list(by_name)) or list(by_name)
        of_rows = pd.Index([by_name[name] for name in names], dtype=float).get_indexer(cells)
        others = np.where(np.isnan(cells), 1 + are_unseen(cells), 0) + len(names)
        of_rows = np.where(of_rows < 0, others, of_rows)
        return cls(own, of_rows, names=[*names, OTHER, MISSING, UNSEEN])

    def __len__(self) -> int:
        return len(self.ranges) + len(self.names)

    @cached_property
    def runs(self) -> Ints:
        """The first and the last band of every run of ranges, and then of each other band."""
        others = np.arange(len(self.ranges), len(self))
        return np.hstack([np.triu_indices(len(self.ranges)), [others, others]])

    def text(self, first: int, last: int) -> str:
        """Name one band, or a run of ranges, such as "30 to 39"."""
        if first >= len(self.ranges):
            return self.names[first - len(self.ranges)]

        def number(value: float) -> str:
            return self.column.text_of(value) if np.isfinite(value) else ""

        # A cut just above a number, as `_cuts` makes them, stands for "over" that number.
        low, high = self.ranges[first][0], self.ranges[last][1]
        before_low, before_high = np.nextafter([low, high], -np.inf)
        if self.is_whole:
            low, before_high = np.ceil(low), np.ceil(high) - 1
        if low == before_high:
            return number(low)
        is_over = not self.is_whole and before_low in {start for start, _ in self.ranges}
        is_up_to = self.is_whole or self.ranges[last][0] == before_high
        is_date = self.column.kind == DATE
        over, under, later, earlier = _OF_DATES if is_date else _OF_NUMBERS
        start = f"{over} {number(before_low)}" if is_over else number(low)
        end = number(before_high) if is_up_to else f"{under} {number(high)}"
        is_first, is_last = first == 0, last == len(self.ranges) - 1
        if is_first:
            return "filled in" if is_last else f"{end} or {earlier}" if is_up_to else end
        return f"{start} to {end}" if not is_last else start if is_over else f"{start} or {later}"


def _cuts(cells: Floats, is_common: Bools, people: Ints, n_ranges: int) -> Floats:
    """Where each range starts. A number that very many rows have is a range of its own."""
    common, counts = np.unique(cells[is_common], return_counts=True)
    if len(common) <= _MOST_NUMBERS_SINGLY and counts.sum() >= 0.9 * (~np.isnan(cells)).sum():
        return np.union1d(common, np.nextafter(common, np.inf))
    levels = (np.arange(1, n_ranges) + np.array([[-0.4], [0.4]])).reshape(-1, 1) / n_ranges
    edges = roundest(*coarse_quantiles(cells[:, None], people, levels).reshape(2, -1))
    heavy = common[counts >= len(cells) / n_ranges]
    return np.union1d(edges[~np.isnan(edges)], [*heavy, *np.nextafter(heavy, np.inf)])


def in_own_order(names: Sequence[str]) -> list[str] | None:
    """Sort categories such as "[10-20)", "low" or "March". Give None if they have no order.

    A schema sorts its categories unless the user gave them an order, which is then kept.
    """
    if len(names) < 2 or list(names) != sorted(names):
        return list(names)
    lowered = {name: name.lower() for name in names}
    for scale in _SCALES:
        if set(lowered.values()) <= set(scale):
            return sorted(names, key=lambda name: scale.index(lowered[name]))
    starts = {
        name: (
            float(found[3].replace(",", "")) * (1000 if found[4] else 1),
            not found[1],
            bool(found[2]),
        )
        for name in names
        if (found := _STARTS_WITH_NUMBER.match(lowered[name]))
    }
    if len(starts) < max(len(names) - 2, 2):  # the others are such as "unknown"
        return None
    return [*sorted(starts, key=starts.__getitem__), *(n for n in names if n not in starts)]
