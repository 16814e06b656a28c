"""What a format's reader is given, and what it yields: columns whose types are not settled yet."""

import bz2
import gzip
import io
import lzma
import re
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, TextIO

import pandas as pd

from ..errors import InputError, note
from ..table.notation.numbers import DecimalEvidence
from .options import ReadOptions

_SAMPLE_CHARACTERS = 20_000
_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
}
FILE_WEIGHT = (
    "impanel_row_weight"  # the column of a file's own row weights, which is not in `names`
)


@dataclass
class Request:
    """What a reader is asked for."""

    wanted: Sequence[str]  # the columns that the table should have
    options: ReadOptions
    for_model: bool = False  # whether those are a model's
    every_row: bool = False  # whether each row needs a prediction, so that none may be skipped
    at_once: float = 0  # text of up to so many bytes may come as one chunk, which is faster


class InputFile:
    """A file or standard input, decompressed, which can be looked at before it is read.

    `head` is its first `head_size` bytes. Nothing is decoded until its text is asked for.
    An archive's `member` is read in place of `path`.
    """

    def __init__(
        self, path: Path, options: ReadOptions, head_size: int, member: IO[bytes] | None = None
    ) -> None:
        self.path, self._options, self._head_size = path, options, head_size
        self.suffix = Path(re.sub(r"\.(gz|bz2|xz)$", "", path.name.lower())).suffix
        self.first_line = 1 + (options.skip_rows or 0)  # the number of the first in `sample`
        with ExitStack() as stack:
            given = member or (sys.stdin.buffer if str(path) == "-" else None)
            raw: Any = given or stack.enter_context(path.open("rb"))
            self._stream: Any = io.BufferedReader(raw, head_size)  # `peek` sees far, even in a pipe
            stack.callback(self._stream.detach)  # which leaves standard input open
            start = self._stream.peek()
            if unpack := next((u for sign, u in _UNPACKERS.items() if re.match(sign, start)), None):
                self._stream = io.BufferedReader(unpack(self._stream), head_size)
            self.head: bytes = self._stream.peek()
            self.on_disk = not unpack and not given and path.is_file()
            self._stack = stack.pop_all()

    def close(self) -> None:
        self._stack.close()

    def in_memory(self) -> io.BytesIO:
        """All its bytes, for a library that needs to seek."""
        return io.BytesIO(self._stream.read())

    @cached_property
    def text(self) -> TextIO:
        """The text after the lines to skip. `sample` takes its first lines away."""
        text = io.TextIOWrapper(self._stream, self._options.encoding or self._detect_encoding())
        self._stack.callback(text.detach)
        for _ in islice(text, self.first_line - 1):
            pass
        return text

    @cached_property
    def sample(self) -> str:
        """The first lines of the text."""
        return (self.text.read(_SAMPLE_CHARACTERS) + self.text.readline()).removeprefix("\ufeff")

    def skip(self, count: int) -> None:
        """Pass over so many more lines, so that `sample` starts after them."""
        sampled = io.StringIO(self.sample)
        for _ in islice(chain(sampled, self.text), count):
            pass
        self.sample = sampled.read() + self.text.read(_SAMPLE_CHARACTERS) + self.text.readline()
        self.first_line += count

    def lines(self) -> Iterator[tuple[int, str]]:
        """Every line of the text, with its number."""
        return enumerate(chain(io.StringIO(self.sample), self.text), self.first_line)

    def _detect_encoding(self) -> str:
        if self.head.isascii():  # which every code page would fit
            return "utf-8"
        import chardet

        era, size = chardet.EncodingEra.MODERN_WEB, self._head_size
        found = chardet.detect(self.head, encoding_era=era, max_bytes=size, prefer_superset=True)
        if (encoding := found["encoding"]) is None:
            raise InputError(
                "This is neither text nor a known format. If it is text, pass --encoding."
            )
        if not encoding.lower().startswith("utf"):
            note(f"Read the text as {encoding}. If letters look wrong, pass --encoding.")
        return encoding


@dataclass
class RawTable:
    """An opened table.

    `chunks` takes the columns to leave exactly as typed and a decimal mark, and yields frames.
    Their other columns hold numbers where the format could tell, and otherwise text.
    """

    names: list[str]
    chunks: Callable[[Collection[str], str], Iterator[pd.DataFrame]]
    decimals: DecimalEvidence = field(default_factory=lambda: DecimalEvidence({}))
    declared_text: Collection[str] = ()  # by the file itself
    headerless: bool = False
    place: str = ""  # the file or sheet, if the table has several
    mixed_dates: set[str] = field(default_factory=set)  # columns whose parts differ in date order
    first_rows: list[int] = field(default_factory=list)  # of each part, once it has been read


def check_width(columns: int, limit: int) -> None:
    if columns > limit:
        raise InputError(f"There are {columns:,} columns, and the limit is {limit:,}.")


def stored_column(cells: Sequence[Any]) -> pd.Series:
    """A workbook's or a database's cells. Numbers stay so, and no decimal mark is guessed."""
    values = [
        int(c) if type(c) is float and c.is_integer() and abs(c) < 2**63 else c for c in cells
    ]
    # Beside a gap, a long identifier would be rounded to a float.
    if all(type(v) is float or (type(v) is int and abs(v) < 2**53) or v == "" for v in values):
        return pd.Series([float("nan") if value == "" else value for value in values])
    return pd.Series([str(v) if type(v) is bool else v for v in values], dtype=object)
