"""One column of the training table: its kind, values and notation, and what may be shown."""

from collections.abc import Callable
from dataclasses import field
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._runtime.storable import require, storable_dataclass, within
from .._runtime.types import Bools, Floats, Ints
from .categories import RARE, UNSEEN, Lookup, markers_of, usual_spellings
from .cells import distinct, factorized, rows_by_spelling, spelling, tidy
from .notation.base import DATE, DURATION, NUMBER, TEXT, TRUTH, Context, Notation, Parser
from .notation.parsers import NUMBER_TYPES, PARSERS, DateParser, notation_in_memory
from .spellings import EXACT, LOOSE, MATCHING, plain
from .texts import ANALYZERS, WORDS

CATEGORY, IGNORED = "category", "ignored"  # a kind may also be NUMBER, DATE or TEXT

# A NaN with its sign set. Any code that does not ask `are_unseen` takes it for a missing cell.
UNSEEN_CELL = float(np.copysign(np.nan, -1))

N_STAND_INS = 12  # which two, three, four or six categories share evenly
_MOST_MERGED = 200_000  # distinct cells; a column with more holds identifiers


@storable_dataclass("column")
class Column:
    """A column as training saw it, which every later table must follow.

    In a table's matrix, a number is itself, a date is its days since 1970, a category is its code,
    and free text is its length. A missing, infinite or unseen value is NaN.
    """

    name: str
    kind: str = NUMBER
    notation: Notation = field(default_factory=lambda: Notation(NUMBER))
    categories: list[str] = field(default_factory=list)
    matching: str = LOOSE  # the rule in `MATCHING` that tells its categories apart
    is_text: bool = False  # whether its words are read: those of free text, or of categories too
    analyzer: str = WORDS  # the entry of `ANALYZERS` that finds those words
    stand_ins: Ints | None = None  # the codes whose predictions are averaged for an unseen one
    salt: int = 0  # of the hashes that hide rare categories in files of format 3

    def __post_init__(self) -> None:
        require(self.kind in (NUMBER, CATEGORY, DATE, TEXT, IGNORED), "unknown kind of column")
        require(self.matching in MATCHING and self.analyzer in ANALYZERS, "unknown rule for text")
        if (codes := self.stand_ins) is not None:
            fits = codes.shape == (N_STAND_INS,) and within(codes, len(self.categories))
            require(fits, "bad stand-ins")

    @classmethod
    def infer(cls, name: str, cells: pd.Series, noted: Notation | None = None) -> "Column":
        """`noted` is how the column's file wrote it, if that is known."""
        notation = notation_in_memory(cells, noted)
        if notation.form == TEXT:
            return cls(name, CATEGORY, notation, *_categories_of(cells, notation))
        return cls(name, DATE if notation.form == DATE else NUMBER, notation)

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.categories, self.matching, markers_of(self.notation.na), self.salt)

    @cached_property
    def blanks(self) -> frozenset[str] | None:
        """The plain forms of the cells that hold no text, or None if texts are read as typed."""
        if not ANALYZERS[self.analyzer].tidies:
            return None
        return frozenset(map(plain, markers_of(self.notation.na).difference(self.categories)))

    def parse(self, cells: pd.Series, context: Context) -> pd.Series:
        """A later table's cells, read in the notation of training."""
        return PARSERS[self.notation.form](context).parse(cells, self.notation, self.categories)

    @property
    def cell_parser(self) -> Callable[[Any], float]:
        """The function that gives one cell's value in the matrix. See `Parser.parse_cell`."""
        if self.kind == CATEGORY:
            return self._code_of_cell
        if self.kind == DATE:
            return partial(DateParser.parse_cell, order=self.notation.style)
        return PARSERS[TEXT if self.kind == TEXT else self.notation.form].parse_cell

    def _code_of_cell(self, cell: Any) -> float:
        if type(cell) is not str:
            if type(cell) not in NUMBER_TYPES or cell != cell:
                return Parser.parse_cell(cell)
            cell = spelling(cell)
        return self.code(cell)

    def code(self, text: str) -> float:
        """A category's code. A missing cell is NaN, and an unseen one is `UNSEEN_CELL`."""
        code = self.lookup.find(text)
        return float(code) if code >= 0 else UNSEEN_CELL if code == UNSEEN else np.nan

    def codes(self, cells: pd.Series) -> Floats:
        places, values = factorized(cells)
        known = self.lookup.exact  # a saved model may know bytes as Python prints them
        spellings = (
            str(v) if type(v) is bytes and str(v) in known else spelling(v) for v in values
        )
        return np.array([*map(self.code, spellings), np.nan])[places]

    def unseen_in(self, cells: pd.Series) -> dict[str, int]:
        """The categories that training never saw, each with its number of rows."""
        return {text: n for text, n in rows_of(cells).items() if self.lookup.find(text) == UNSEEN}

    def text_of(self, value: float) -> str:
        """A value of the matrix as the user would write it."""
        if np.isnan(value):
            return "missing"
        if self.kind == CATEGORY:
            return self.categories[int(value)]
        if self.kind == DATE:
            moment = as_dates(np.array(value))
            return str(moment).replace("T", " ").removesuffix(":00").removesuffix(" 00:00")
        if self.notation.form == TRUTH and value in (0, 1):
            return "true" if value else "false"
        number = f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value + 0.0:.6g}"
        return f"{number} s" if self.notation.form == DURATION else number

    @property
    def rare_code(self) -> int | None:
        """The code that its rare and unseen categories share, if they have one."""
        return len(self.categories) - 1 if self.categories[-1:] == [RARE] else None

    def ignored(self) -> "Column":
        """Only its notation is kept, by which a later file's cells are copied."""
        return Column(self.name, IGNORED, self.notation)


def _categories_of(cells: pd.Series, notation: Notation) -> tuple[list[str], str]:
    """The categories that occur, each in its commonest spelling, and the rule that matches them.

    They are in their own order if they have one, and else sorted.
    """
    is_ordered = isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered
    rows = rows_of(cells.sort_values() if is_ordered else cells)
    matching = EXACT if notation.style == EXACT else ""
    rarer, matching = usual_spellings(rows if len(rows) <= _MOST_MERGED else {}, matching)
    kept = [text for text in rows if text not in rarer]
    return kept if is_ordered else sorted(kept), matching


def as_numbers(cells: pd.Series) -> Floats:
    """Numbers as they are, durations as seconds, and dates as days since 1970 in UTC."""
    if cells.dtype.kind == "M":
        since_epoch = pd.to_datetime(cells, utc=True) - pd.Timestamp(0, tz="UTC", unit="s")
        return as_numbers(since_epoch) / 86_400
    if cells.dtype.kind == "m":
        cells = cells.dt.total_seconds()
    return cells.to_numpy(dtype=float, na_value=np.nan)


def as_dates(days: Floats) -> NDArray[np.datetime64]:
    """Days since 1970 as dates, to the second. NaN is a missing date."""
    # Not `pd.to_datetime(unit=...)`: before pandas 3 it reads unset memory for NaN, and may raise.
    return (86_400 * days).round().astype("datetime64[s]")


def rows_of(cells: pd.Series) -> dict[str, int]:
    """How many rows have each tidy spelling, in the order in which those first occur."""
    places, spellings = distinct(cells)
    rows = rows_by_spelling(map(tidy, spellings), np.bincount(places + 1)[1:].tolist())
    del rows[""]
    return rows


def are_unseen(codes: Floats) -> Bools:
    return np.isnan(codes) & np.signbit(codes)
