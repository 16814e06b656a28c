"""What a result has to say, as one list of sections that both its text and its page are made of."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from .._runtime.types import Row
from .formats import Sheet

MOST_ROWS_LISTED = 300


@dataclass(frozen=True)
class Picture:
    """A figure, which `draw(ax=...)` draws only when a page is written."""

    title: str
    caption: str
    draw: Callable[..., Any]
    height: float = 3.5


@dataclass(frozen=True)
class Notes:
    texts: Sequence[str]


Block = str | Mapping[str, str] | Notes | Sheet | Picture  # a string is a paragraph


@dataclass(frozen=True)
class Section:
    """The text shows the `summary`. The page shows the `summary`, and then the `details`.

    Give details as a generator wherever they draw or take long. Printing a result then costs
    nothing of that, and does not even import Matplotlib.
    """

    title: str
    summary: Sequence[Block] = ()
    details: Iterable[Block] = ()
    folded: bool = False
    side_by_side: bool = False  # its table and its picture, where there is room
    is_plain: bool = False  # for the person who decides, so on the page it precedes the others
    is_on_page: bool = True
    is_compact: bool = False  # many small tables, which are set in columns to fit one printed page

    def only_on_the_page(self) -> "Section":
        return replace(self, summary=(), details=chain(self.summary, self.details))


@dataclass(frozen=True)
class Page:
    title: str
    verdict: str
    sections: Sequence[Section]
    facts: Mapping[str, str] = field(default_factory=dict)  # shown under the verdict
    alarming: bool = False
    opening: Sequence[str] = ()  # if given, the page has the verdict only after the plain sections


def height_for(n_bars: int) -> float:
    return max(3.5, 0.8 + 0.22 * n_bars)


def sheet_of(rows: list[Row], most: int = MOST_ROWS_LISTED) -> Sheet:
    """Make a table of these rows, and cut it short after `most` of them."""
    if (more := len(rows) - most) > 0:
        last = dict.fromkeys(rows[0], "") | {next(iter(rows[0])): f"and {more:,} more"}
        rows = [*rows[:most], last]
    return Sheet.of_records(rows)


def kinds_text(columns: Mapping[str, str]) -> str:
    return ", ".join(f"{n:,} {kind}" for kind, n in Counter(columns.values()).items())


def columns_section(columns: Mapping[str, str]) -> Section:
    rows = [{"column": name, "read as": kind} for name, kind in columns.items()]
    return Section("Columns", (), [f"{kinds_text(columns)}.", sheet_of(rows)], len(rows) > 20)
