"""A fitted scorecard as plain data: each column's lines and points, and the scale of the total."""

from itertools import pairwise

import numpy as np
from scipy.special import expit

from .._runtime.storable import require, storable_dataclass, within
from .._runtime.types import Floats, Ints
from ..table.cells import spelling
from ..table.column import Column, are_unseen
from ..table.notation.base import DATE, DURATION, TRUTH
from ..table.schema import Table

POINTS_TO_DOUBLE = 20  # the odds, as is usual in lending
LOG_ODDS_OF_A_POINT = np.log(2) / POINTS_TO_DOUBLE


def edge_above(number: float) -> float:
    """The largest double that is `number` in single precision.

    A cut there lies on no value, and each value is on one side of it as a double and as a float32.
    """
    single = np.float32(number)
    middle = (float(single) + float(np.nextafter(single, np.float32(np.inf)))) / 2
    return float(np.nextafter(middle, -np.inf))


def named_by(cut: float) -> float:
    """The short number whose edge is `cut`, or else the cut itself."""
    return float(str(np.float32(cut))) if edge_above(cut) == cut else cut


@storable_dataclass("card_ranges")
class Ranges:
    """A column of numbers or dates. A range includes its upper cut, and the last line is blanks."""

    name: str
    points: Ints
    cuts: Floats

    def __post_init__(self) -> None:
        require(self.points.shape == (len(self.cuts) + 2,), "ranges and points disagree")
        require(np.diff(self.cuts) > 0, "cuts out of order")

    def lines_of(self, values: Floats) -> Ints:
        return np.where(np.isnan(values), len(self.points) - 1, np.searchsorted(self.cuts, values))

    def cut_texts(self, column: Column) -> list[str]:
        """Return the numbers that the cuts are just above, or the days they are just before."""
        if column.kind == DATE:
            return [str(np.datetime64(round(cut), "D")) for cut in self.cuts.tolist()]
        numbers = map(named_by, self.cuts.tolist())
        return [spelling(number) if abs(number) < 1e15 else repr(number) for number in numbers]

    def texts(self, column: Column) -> list[str]:
        cuts, form = self.cut_texts(column), column.notation.form
        if not cuts:
            return ["any value"]
        if form == TRUTH and cuts == ["0"]:
            return ["false", "true"]
        cuts = [f"{cut} s" if form == DURATION else cut for cut in cuts]
        is_date = column.kind == DATE
        above, below = ("from", "before") if is_date else ("over", "up to")
        middle = [f"{above} {low}, {below} {high}" for low, high in pairwise(cuts)]
        return [f"{below} {cuts[0]}", *middle, f"{above} {cuts[-1]}"]


@storable_dataclass("card_groups")
class Groups:
    """A column of categories. The last line is blanks."""

    name: str
    points: Ints
    codes: Ints  # of the categories that the card names
    lines: Ints  # the line of each
    other: int  # the line of every other category, whether rare or unseen

    def __post_init__(self) -> None:
        require(self.codes.shape == self.lines.shape, "categories and lines disagree")
        require(within(np.append(self.lines, self.other), len(self.points) - 1), "no such line")

    def lines_of(self, values: Floats) -> Ints:
        by_code = np.full(self.codes.max(initial=0) + 2, self.other)
        by_code[self.codes] = self.lines
        lines = by_code[np.fmin(values, len(by_code) - 1).astype(np.intp)]
        return np.where(np.isnan(values) & ~are_unseen(values), len(self.points) - 1, lines)

    def categories(self, column: Column) -> list[list[str]]:
        """Return the names on each line but the last."""
        known = column.categories
        lines = range(len(self.points) - 1)
        return [[known[code] for code in self.codes[self.lines == line]] for line in lines]

    def texts(self, column: Column) -> list[str]:
        # Without quotes, a category could pass for two, or for the line "missing".
        lines = [['"' + name + '"' for name in names] for names in self.categories(column)]
        lines[self.other].append("any other")
        return [", ".join(names) for names in lines]


@storable_dataclass("card")
class Card:
    """The odds of passing from a level to the next double with every `POINTS_TO_DOUBLE` points."""

    columns: list[Ranges | Groups]
    order: Ints  # the classes from the lowest level to the highest; points count towards the last
    even_totals: Ints  # for each level but the first, where it or a higher one has even odds

    def __post_init__(self) -> None:
        require(np.diff(self.even_totals) >= 0, "levels out of order")
        require(sorted(self.order) == [*range(len(self.even_totals) + 1)], "unknown class")

    def points_of(self, table: Table) -> Ints:
        """Return each row's points for each of the card's columns."""
        cells = table.dense([table.schema.index(one.name) for one in self.columns])
        pairs = zip(self.columns, cells.T, strict=True)
        return np.column_stack([one.points[one.lines_of(values)] for one, values in pairs])

    def proba(self, totals: Ints) -> Floats:
        """Return the probability of each class at each total."""
        at_least = expit((totals[:, None] - self.even_totals) * LOG_ODDS_OF_A_POINT)
        return -np.diff(at_least, axis=1, prepend=1, append=0)[:, np.argsort(self.order)] + 0.0
