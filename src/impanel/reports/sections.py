"""What a result has to say, as one list of sections that both its text and its page are made of."""

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from ..io.outputs import FileKind, PathLike, printable, replacing
from .formats import Sheet, as_plain_text

MOST_ROWS_LISTED = 300
Destination = PathLike | None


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


class Result(ABC):
    """An answer that prints, shows in a notebook, and gives its JSON and its page."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain data: what its command prints with `--json`."""

    @abstractmethod
    def _page(self) -> Page: ...

    def to_json(self, path: Destination = None) -> str:
        """Return `to_dict` as JSON, and write it if given a path."""
        text = json.dumps(self.to_dict(), indent=2, ensure_ascii=False, allow_nan=False)
        return written(f"{text}\n", path)

    def to_html(self, path: Destination = None) -> str:
        """Return the report, one page that needs no other file, and write it if given a path."""
        from .page import as_html

        return written(as_html(self._page()), path, "report")

    def to_text(self, *, notes: bool = True) -> str:
        """Return what its command prints. Leave out the `notes` if they were just warned of."""
        page = self._page()
        parts = [page.verdict, _lines(page.facts)]
        for section in page.sections:
            blocks = [block for block in section.summary if notes or not isinstance(block, Notes)]
            parts += _texts(section.title, blocks)
        return printable("\n\n".join(filter(None, parts)))

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        from .page import as_notebook_html

        return as_notebook_html(self._page())


def _texts(title: str, blocks: Sequence[Block]) -> Iterator[str]:
    """Yield each block as text. The title leads a first paragraph, or stands over a first table."""
    for place, block in enumerate(blocks):
        if isinstance(block, str):
            yield block if place else f"{title}: {block}"
        elif isinstance(block, Sheet):
            yield as_plain_text(block) if place else f"{title}\n{as_plain_text(block)}"
        elif isinstance(block, Notes):
            yield "\n".join(f"Note: {text}" for text in block.texts)
        elif isinstance(block, Mapping):
            yield _lines(block)


def _lines(facts: Mapping[str, str]) -> str:
    return "\n".join(f"{name}: {fact}" for name, fact in facts.items())


def written(text: str, path: Destination, kind: FileKind = "table") -> str:
    """Return `text`, after writing it to `path` if there is one."""
    if path is not None:
        with replacing(path, kind) as draft:
            draft.write_text(text, encoding="utf-8", newline="")
    return text


def height_for(n_bars: int) -> float:
    return max(3.5, 0.8 + 0.22 * n_bars)


def sheet_of(rows: list[dict[str, Any]], most: int = MOST_ROWS_LISTED) -> Sheet:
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


def classes_text(classes: Sequence[Any], most: int = 12) -> str:
    more = f" and {len(classes) - most:,} more" if len(classes) > most else ""
    return ", ".join(map(str, classes[:most])) + more
