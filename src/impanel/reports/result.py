"""An answer that prints, shows in a notebook, and gives its JSON and its page."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence

from .._runtime.types import Json
from ..io.outputs import FileKind, PathLike, printable, replacing
from .formats import Sheet, as_plain_text
from .sections import Block, Notes, Page

Destination = PathLike | None


class Result(ABC):
    """A subclass gives its JSON and its `Page`. Its text and its HTML both come from that."""

    @abstractmethod
    def to_dict(self) -> Json:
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
        return as_text(self._page(), notes)

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        from .page import as_notebook_html

        return as_notebook_html(self._page())


def as_text(page: Page, notes: bool) -> str:
    parts = [page.verdict, _lines(page.facts)]
    for section in page.sections:
        blocks = [block for block in section.summary if notes or not isinstance(block, Notes)]
        parts += _texts(section.title, blocks)
    return printable("\n\n".join(filter(None, parts)))


def _texts(title: str, blocks: Sequence[Block]) -> Iterator[str]:
    """Yield each block as text. The title leads a first paragraph, or stands over a first table."""
    for place, block in enumerate(blocks):
        if isinstance(block, str):
            yield block if place or not title else f"{title}: {block}"
        elif isinstance(block, Sheet):
            yield f"{title}\n" * bool(title and not place) + as_plain_text(block)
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
