"""CSV and its relatives. A block is parsed whole, and mended by record if it is irregular."""

import codecs
import csv
import io
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import TextIO

import pandas as pd

from ...errors import note
from .blocks import BlockParser
from .header import HEAD_ROWS, find_layout
from .numbers import decimal_mark
from .options import ReadOptions
from .raw import RawTable
from .records import Record, checked_cells, detect_dialect, records
from .rows import counted
from .source import Source

_BLOCK_CHARS = 2**20
_BLOCK_CHARS_PER_COLUMN = 2**12  # a block costs time per column, so wide tables get longer ones
_HEAD_CELLS = 20_000


def open_delimited(
    source: Source, sample: str, stream: TextIO, wanted: Sequence[str], options: ReadOptions
) -> RawTable:
    """`sample` is the file's first lines, and `stream` the rest."""
    table = _Delimited(sample, stream, wanted, options)
    return RawTable(
        table.layout.names,
        partial(table.chunks, source),
        table.decimal,
        headerless=options.header is False,
    )


class _Delimited:
    def __init__(
        self, sample: str, stream: TextIO, wanted: Sequence[str], options: ReadOptions
    ) -> None:
        self._stream = stream
        self._empty_rows = 0
        self._line = 1 + (options.skip_rows or 0)
        self.dialect = detect_dialect(sample, options.sep)
        head, lines = self._head(sample)
        self.layout = find_layout([record.cells for record in head], wanted, options)
        body = head[self.layout.first_data_row :]
        first_data_line = body[0].line if body else self._line + len(lines)
        self._unread = "".join(lines[first_data_line - self._line :])
        self._line = first_data_line
        columns = zip(*(checked_cells(r, self.layout, self.dialect) for r in body), strict=True)
        self.decimal = options.decimal or decimal_mark(
            columns, in_doubt=self.dialect.delimiter == ";"
        )

    def _head(self, sample: str) -> tuple[list[Record], list[str]]:
        """The first records that are not blank, and all the lines taken from the file so far."""
        lines = io.StringIO(sample).readlines()

        def remembered() -> Iterator[str]:
            yield from lines.copy()
            while line := self._stream.readline():
                lines.append(line)
                yield line

        head: list[Record] = []
        filled = (r for r in records(remembered(), self.dialect, self._line) if not r.blank)
        for record in islice(filled, HEAD_ROWS):
            head.append(record)
            if len(head) >= 20 and len(head) * len(record.cells) > _HEAD_CELLS:
                break
        return head, lines

    def chunks(self, source: Source, as_typed: Collection[str]) -> Iterator[pd.DataFrame]:
        names = self.layout.names
        text = {position for position, name in enumerate(names) if name in as_typed}
        parser = BlockParser(self.dialect, self.layout, self.decimal, text)
        is_utf8 = codecs.lookup(self._stream.encoding).name == "utf-8"
        if source.file and is_utf8 and not source.chunked:
            # Given a path, pandas can parse on several threads.
            frame = parser.regular(source.file, skip_lines=self._line - 1)
            if frame is not None:
                yield frame
                return
        size = max(_BLOCK_CHARS, _BLOCK_CHARS_PER_COLUMN * len(names)) if source.chunked else -1
        while block := (self._unread + self._stream.read(size) + self._stream.readline()).encode():
            self._unread = ""
            frame = parser.regular(block)
            if frame is None:
                frame = parser.mended(self._mended(block))
            else:
                self._line += block.count(b"\n")
            yield frame
        if self._empty_rows:
            note(f"Skipped {counted(self._empty_rows, 'row')} with no cell filled.")

    def _mended(self, data: bytes) -> bytes:
        """The block without empty rows, and with its last record completed from the stream."""
        last_line = self._line + data.count(b"\n") - data.endswith(b"\n")
        lines = chain(map(bytes.decode, io.BytesIO(data)), iter(self._stream.readline, ""))
        mended = io.StringIO()
        writer = csv.writer(mended, quoting=csv.QUOTE_ALL, **self.dialect.arguments)
        for record in records(lines, self.dialect, self._line):
            if not record.blank:
                writer.writerow(checked_cells(record, self.layout, self.dialect))
            elif len(record.cells) == self.layout.row_length:
                self._empty_rows += 1
            self._line = record.last_line + 1
            if record.last_line >= last_line:
                break
        return mended.getvalue().encode()
