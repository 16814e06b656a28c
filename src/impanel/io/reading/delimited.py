"""CSV and its relatives: every record is checked for its length, and then parsed by pandas."""

import io
import warnings
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ...errors import InputError, note
from ...tables.notation.inference import Marks
from ...tables.notation.values import MISSING
from .header import HEAD_ROWS, find_layout
from .line_shapes import Records, detect_dialect
from .options import ReadOptions
from .raw import RawTable
from .rows import counted

_BLOCK_BYTES = 2**20
_BLOCK_BYTES_PER_COLUMN = 2**12  # a block costs time per column, so wide tables get longer ones
_LONGEST_RECORD = 2**27
_HEAD_CELLS = 20_000


def open_delimited(
    sample: bytes, stream: BinaryIO, file: Path | None, wanted: Sequence[str], options: ReadOptions
) -> RawTable:
    """`sample` is the first lines, and `stream` the rest. With their `file`, it is one chunk."""
    table = _Delimited(sample, stream, file, wanted, options)
    layout = table.layout
    marks = Marks(layout.head, table.dialect.delimiter)
    return RawTable(layout.names, table.chunks, marks, layout.text, options.header is False)


class _Delimited:
    def __init__(
        self,
        sample: bytes,
        stream: BinaryIO,
        file: Path | None,
        wanted: Sequence[str],
        options: ReadOptions,
    ) -> None:
        self.dialect, self._file = detect_dialect(sample.decode(), options.sep), file
        self._markers = ["", *(MISSING if options.na is None else ())]
        self._block_bytes, self._empty_rows, self._noted_quote = _BLOCK_BYTES, 0, False
        blocks = self._blocks(sample, stream, 1 + (options.skip_rows or 0))
        seen: list[Records] = []
        rows = self._head(blocks, seen)
        self.layout = find_layout([*rows.values()], wanted, options)
        self._first_line = [*rows, np.inf][self.layout.first_data_row]
        self._block_bytes = max(_BLOCK_BYTES, _BLOCK_BYTES_PER_COLUMN * len(self.layout.names))
        self._unread = chain(seen, blocks)

    def _blocks(self, unread: bytes, stream: BinaryIO, line: int) -> Iterator[Records]:
        while True:
            more = stream.read(max(self._block_bytes, len(unread)))
            if not (block := b"".join([unread, more, stream.readline()])):
                return
            records = Records(block if block.endswith(b"\n") else block + b"\n", self.dialect, line)
            if not records.size and (not more or len(block) > _LONGEST_RECORD):
                raise InputError(f"Line {line} opens a quote that is never closed.")
            yield records
            unread, line = block[records.size :], int(records.line_at(records.size))

    def _head(self, blocks: Iterator[Records], seen: list[Records]) -> dict[int, list[str]]:
        """By line, the first records that are not blank."""
        rows = {}
        for records in blocks:
            seen.append(records)
            for record in np.flatnonzero(~records.blank()):
                rows[records.line_at(records.starts[record])] = cells = records.cells_of(record)
                if len(rows) >= max(20, min(_HEAD_CELLS / len(cells), HEAD_ROWS)):
                    return rows
        return rows

    def chunks(self, as_typed: Collection[str], decimal: str) -> Iterator[pd.DataFrame]:
        text = {i for i, name in enumerate(self.layout.names) if name in as_typed}
        # From a path, pandas parses on several threads and copies nothing.
        for blocks in [self._unread] if self._file else ([block] for block in self._unread):
            yield self._parse(blocks, text, decimal)
        if self._empty_rows:
            note(f"Skipped {counted(self._empty_rows, 'row')} with no cell filled.")

    def _checked(self, records: Records) -> np.ndarray:
        """Which records hold data. Nobody can tell which cell a ragged one lacks or has spare."""
        width, length, sep = len(self.layout.names), self.layout.row_length, self.dialect.delimiter
        first = bisect_left(records.starts, self._first_line, key=records.line_at)
        is_data = ~records.blank()
        self._empty_rows += (length > 1) * np.sum(records.cells[first:][~is_data[first:]] == length)
        is_data[:first] = False
        for record in np.flatnonzero(
            is_data & (records.cells != width) & ~records.trailing(width, length)
        ):
            cells = records.cells[record]
            may_trail = cells == length or (sep == " " and cells > width)
            if not may_trail or "".join(records.cells_of(record)[width:]).strip():
                remedy = f"Put quotes around cells that hold {sep!r}"
                raise InputError(
                    f"Line {records.line_at(records.starts[record])} has {counted(cells, 'cell')}, "
                    f"but the table has {counted(width, 'column')}. "
                    f"{remedy if cells > width else 'Complete or delete the line'}. If the "
                    f"separator is not {sep!r}, pass --sep; to pass over lines at the top, "
                    "--skip-rows."
                )
        if not self._noted_quote and (at := records.stray_quote) is not None:
            self._noted_quote, start = True, records.block[at + 1 : at + 31].decode(errors="ignore")
            note(
                f"The quoted cell on line {records.line_at(at)}, which starts {start!r}, runs over "
                "lines that look like rows, and its quote ends in mid-cell. If it is a stray one, "
                "remove it: those rows are lost."
            )
        return is_data

    def _parse(self, blocks: Iterable[Records], as_typed: set[int], decimal: str) -> pd.DataFrame:
        names, kept, empty, length = self.layout.names, [], [], 0
        head = [self.layout.head.get(name, ()) for name in names]
        dtypes = {i: "str" for i in as_typed if not any(map(_is_word, head[i]))}
        if self._file and pd.StringDtype().storage == "python":  # it saves hashing every string
            dtypes |= {i: "category" for i, cells in enumerate(head) if _are_levels(cells)}
        may_be_codes = any(_are_digits(cells) for i, cells in enumerate(head) if i not in dtypes)
        for records in blocks:
            kept.append(is_data := self._checked(records))
            empty.append(records.starts == records.ends)
            if is_data.any():
                length = max(length, records.cells.max(where=is_data, initial=0))
                if may_be_codes or records.line_at(0) <= self._first_line:
                    padded = records.zero_padded(records.starts[is_data.argmax()])
                    dtypes = dict.fromkeys(padded, "str") | dtypes
        if not length:
            return pd.DataFrame()
        is_data, top = np.concatenate(kept), int(np.concatenate(kept).argmax())
        gaps = top + np.flatnonzero((~is_data & ~np.concatenate(empty))[top:])

        def read() -> pd.DataFrame:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                return pd.read_csv(
                    self._file or io.BytesIO(records.block[: records.size]),
                    compression=None,
                    header=None,
                    names=list(range(length)),
                    index_col=False,
                    skiprows=[*range(top), *gaps] if len(gaps) else top,
                    dtype=dtypes,
                    na_values={i: self._markers for i in range(length) if i not in as_typed},
                    keep_default_na=False,
                    decimal=decimal,
                    **vars(self.dialect),
                )

        frame = read()
        wordy = [i for i, dtype in frame.dtypes.items() if i in as_typed or dtype.kind == "O"]
        if spoiled := [i for i in wordy if dtypes.get(i) != "str" and not _is_text(frame[i])]:
            dtypes |= dict.fromkeys(spoiled, "str")  # which is slow, so not asked for at first
            frame = read()
        if len(frame) != is_data.sum():
            raise InputError("Cannot tell where the rows end. Check the quotes, or pass --sep.")
        return frame.iloc[:, : len(names)].set_axis(names, axis=1)


def _is_text(column: pd.Series) -> bool:
    return infer_dtype(column.cat.categories if column.dtype == "category" else column) == "string"


def _are_levels(cells: Sequence[str]) -> bool:
    return len(set(cells)) <= len(cells) / 8 and any(map(_is_word, cells))


def _are_digits(cells: Sequence[str]) -> bool:
    """Whether all have as many digits, and three or more, as postcodes do."""
    lengths = {len(cell) for cell in cells if cell.isdigit()}
    return len(lengths) == 1 and min(lengths) > 2


def _is_word(cell: str) -> bool:
    return cell[:1].isalpha() and cell.lower() not in ("true", "false")
