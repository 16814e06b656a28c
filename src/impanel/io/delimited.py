"""CSV and its relatives, parsed by pandas.

pandas pads a short row and follows a stray quote without a word, and cannot say on which line a
fault stands. So a block whose lines are not all plain rows is first checked and written anew.
"""

import csv
import io
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import chain, islice, starmap
from pathlib import Path
from typing import IO, Any, TextIO

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ..errors import InputError, note
from ..table.categories import na_is_a_code
from ..table.notation.marks import Marks
from ..table.notation.values import MISSING
from .header import HEAD_ROWS, find_layout
from .raw import RawTable, Request
from .records import Records, detect_dialect
from .rows import counted

_BLOCK_CHARACTERS = 2**20
_BLOCK_CHARACTERS_PER_COLUMN = 2**12  # a block costs time per column, so wide ones are longer
_HEAD_CELLS = 20_000


def open_delimited(sample: str, text: TextIO, file: Path | None, request: Request) -> RawTable:
    """`sample` is the first lines, and `text` the rest. With their `file`, it is one chunk."""
    table = _Delimited(sample, text, file, request)
    layout, headerless = table.layout, request.options.header is False
    marks = Marks(layout.head, table.dialect.delimiter)
    return RawTable(layout.names, table.chunks, marks, layout.text, headerless)


class _Delimited:
    def __init__(self, sample: str, text: TextIO, file: Path | None, request: Request) -> None:
        options, self._text, self._request = request.options, text, request
        self._whole = file is not None
        self.dialect = detect_dialect(sample, request)
        self._records = Records(sample, text, self.dialect, 1 + (options.skip_rows or 0))
        self._head: list[tuple[int, list[str]]] = []
        filled: list[int] = []
        for block in chain([sample], iter(text.readline, "")):
            for line, cells in self._records.of(block):
                filled += [len(self._head)] * bool("".join(cells).strip())
                self._head.append((line, cells))
            width = len(self._head[filled[-1]][1]) if filled else 1
            if len(filled) >= max(20, min(_HEAD_CELLS / width, HEAD_ROWS)):
                break
        self.layout = find_layout([self._head[i][1] for i in filled[:HEAD_ROWS]], request)
        first = self.layout.first_data_row
        del self._head[: filled[first - 1] + 1 if first else 0]
        self._length, self._empty_rows = self.layout.row_length, 0
        # From a path, pandas parses on several threads, and can pass over a header of one line.
        self._header_lines, starts_there = first, self._head and self._head[0][0] == first + 1 <= 2
        self._path = file if starts_there and text.encoding.lower().startswith("utf-8") else None

    def chunks(self, as_typed: Collection[str], decimal: str) -> Iterator[pd.DataFrame]:
        blocks = starmap(self._checked, self._blocks(self._text, str.encode))
        (head, head_rows), (top, top_rows) = self._rewritten(self._head), next(blocks, (b"", 0))
        typed = {i for i, name in enumerate(self.layout.names) if name in as_typed}
        parse = partial(self._parse, typed, self._zero_padded((head + top).decode()), decimal)
        every = chain([(head + top, head_rows + top_rows)], blocks)
        if self._path and len(top) >= _BLOCK_CHARACTERS and (rows := self._plain_file(self._path)):
            yield parse(None, rows)
        else:
            for chunk in [every] if self._whole else ([block] for block in every):
                pieces, counts = zip(*chunk, strict=True)
                if sum(counts):
                    yield parse(b"".join(pieces), sum(counts))
        if self._empty_rows:
            note(f"Skipped {counted(self._empty_rows, 'row')} with no cell filled.")
        if lines := self._records.stray_lines:
            note(
                f"Read a stray quote as part of the text in {counted(len(lines), 'row')}, starting "
                f"at line {lines[0]}. As a quotation mark it would have swallowed the next rows."
            )

    def _blocks(self, stream: IO, as_bytes: Callable[[Any], bytes]) -> Iterator[tuple[bytes, int]]:
        """Blocks of whole lines, each with the number of its rows if they are plain, or with 0."""
        size = max(_BLOCK_CHARACTERS, _BLOCK_CHARACTERS_PER_COLUMN * self._length)
        quote = self.dialect.quotechar.encode()
        while block := as_bytes(stream.read(size) + stream.readline()):
            if not (rows := self._plain_rows(block)) and block.count(quote) % 2:
                for line in map(as_bytes, islice(stream, 100)):  # it may end within a cell
                    block += line
                    if line.count(quote) % 2:
                        break
                rows = self._plain_rows(block)
            yield block, rows

    def _plain_file(self, path: Path) -> int:
        """The number of rows, if pandas can safely read the file as it is, and otherwise 0."""
        with path.open("rb") as stream:
            if self._header_lines:
                stream.readline()
            counts = [rows for _, rows in self._blocks(stream, bytes)]
        return sum(counts) * all(counts)

    def _plain_rows(self, block: bytes) -> int:
        """The number of rows, if the block's separators, quotes and line ends are all in place."""
        sep, quote, escape, _ = (str(mark).encode() for mark in vars(self.dialect).values())
        end = b"\r\n" if b"\r" in block else b"\n"
        if self._length > 1 and (block.endswith(end * 2) or not block.endswith(end)):
            block = block.rstrip(end) + end
        data = np.frombuffer(block, np.uint8)
        kinds = (data == mark for mark in sep + end + quote * (quote in block))
        marks = data.compress(reduce(np.logical_or, kinds)).tobytes()
        pieces = marks.replace(quote * 2, b"").split(quote)  # every second one is within quotes
        bare, row = b"".join(pieces[::2]), sep * (self._length - 1) + end
        rows, spare = len(bare) // len(row), self._length - len(self.layout.names)
        oddities = [b"\0", b"\n" + row, *[escape] * (escape == b"\\")]
        oddities += [b"  ", b" " + end, b"\n "] * (sep == b" ")
        is_plain = (
            bare == row * rows
            and len(pieces) % 2
            and not any(b"\n" in p and p.count(sep) >= row.count(sep) for p in {*pieces[1::2]})
            and block.endswith(end)
            and not block.startswith((row, b" "))
            and not any(oddity in block for oddity in oddities)
            and (not spare or block.count(sep * spare + end) == rows)
        )
        return rows if is_plain else 0

    def _checked(self, block: bytes, plain_rows: int) -> tuple[bytes, int]:
        """The block as pandas can safely read it, and the number of its rows."""
        if not plain_rows:
            return self._rewritten(self._records.of(block.decode()))
        self._records.line += block.count(b"\n")
        return block, plain_rows

    def _rewritten(self, records: Iterable[tuple[int, list[str]]]) -> tuple[bytes, int]:
        """The data rows, quoted. Nobody can tell which cell a ragged one lacks or has spare."""
        width, length, sep = len(self.layout.names), self._length, self.dialect.delimiter
        rows = []
        for line, cells in records:
            if not "".join(cells).strip():
                is_row = width == 1 or len(cells) in (width, length)
                if is_row and self._request.every_row:
                    rows.append([""] * length)
                else:
                    self._empty_rows += is_row and width > 1
                continue
            may_trail = len(cells) == length or (sep == " " and len(cells) > width)
            if len(cells) != width and (not may_trail or "".join(cells[width:]).strip()):
                remedy = f"Put quotes around cells that hold {sep!r}"
                raise InputError(
                    f"Line {line} has {counted(len(cells), 'cell')}, but the table has "
                    f"{counted(width, 'column')}. "
                    f"{remedy if len(cells) > width else 'Complete the line, or mend its quotes'}. "
                    f"If the separator is not {sep!r}, pass --sep; to pass over lines at the top, "
                    "--skip-rows."
                )
            rows.append(cells[:width] + [""] * (length - width))
        text, form = io.StringIO(), vars(self.dialect)
        csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n", **form).writerows(rows)
        return text.getvalue().encode(), len(rows)

    def _zero_padded(self, text: str) -> set[int]:
        """The columns that have a cell like 007, which pandas would read as 7."""
        border = f"[{re.escape(self.dialect.delimiter)}\\n\"' ]"
        if not re.search(rf"0(?<={border}0)\d+{border}", text):
            return set()
        columns = zip(*csv.reader(io.StringIO(text), **vars(self.dialect)), strict=False)
        return {
            i for i, cells in enumerate(columns) if re.search(r"\n *0\d", "\n".join(("", *cells)))
        }

    def _parse(
        self, typed: set[int], padded: set[int], decimal: str, data: bytes | None, rows: int
    ) -> pd.DataFrame:
        """The `rows` rows of `data`, or else of the whole file."""
        names = self.layout.names
        head = [self.layout.head.get(name, ()) for name in names]
        dtypes = {i: "str" for i in typed | padded if not any(map(_is_word, head[i]))}
        if self._whole and pd.StringDtype().storage == "python":  # it saves hashing every string
            dtypes |= {i: "category" for i, cells in enumerate(head) if _are_levels(cells)}
        markers = ["", *(MISSING if self._request.options.na is None else ())]
        as_typed = typed | {i for i, cells in enumerate(head) if na_is_a_code({"NA", *cells})}

        def read() -> pd.DataFrame:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                return pd.read_csv(
                    self._path if data is None else io.BytesIO(data),
                    compression=None,
                    header=None,
                    names=list(range(self._length)),
                    index_col=False,
                    skiprows=self._header_lines if data is None else 0,
                    skip_blank_lines=self._length > 1,
                    dtype=dtypes,
                    na_values={i: markers for i in range(self._length) if i not in as_typed},
                    keep_default_na=False,
                    decimal=decimal,
                    **vars(self.dialect),
                )

        unclear = InputError("Cannot tell where the rows end. Check the quotes, or pass --sep.")
        try:
            frame = read()
        except pd.errors.ParserError:
            raise unclear from None
        if len(frame) != rows:
            raise unclear
        wordy = {
            i for i, dtype in enumerate(frame.dtypes[: len(names)]) if dtype.kind == "O"
        } | typed
        spoiled = [i for i in wordy if dtypes.get(i) != "str" and not _is_text(frame[i])]
        # Among postcodes of five digits, a smaller number may have lost a zero.
        digits = {i: _code_length(cells) for i, cells in enumerate(head) if i not in wordy}
        if spoiled := spoiled + [
            i for i, n in digits.items() if n and frame[i].min() < 10 ** (n - 1)
        ]:
            dtypes |= dict.fromkeys(spoiled, "str")  # which is slow, so not asked for at first
            frame = read()
        return frame.iloc[:, : len(names)].set_axis(names, axis=1)


def _is_text(column: pd.Series) -> bool:
    return infer_dtype(column.cat.categories if column.dtype == "category" else column) == "string"


def _code_length(cells: Sequence[str]) -> int:
    """How many digits the cells have, if all have as many, and three or more."""
    lengths = {len(cell) for cell in cells if cell.isdigit()}
    return min(lengths) if len(lengths) == 1 and 2 < min(lengths) < 19 else 0


def _are_levels(cells: Sequence[str]) -> bool:
    return len(set(cells)) <= len(cells) / 8 and any(map(_is_word, cells))


def _is_word(cell: str) -> bool:
    return cell[:1].isalpha() and cell.lower() not in ("true", "false")
