"""Delimited text, a block at a time through pandas: fast, but it must be shown to be right."""

import io
import re
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ...errors import note
from .header import Layout
from .raw import MISSING, distinct, in_arrow
from .records import Dialect

_GLANCE_ROWS = 1000
_FEW_VALUES = 30  # in the glance; with many more, pandas is slow to parse categories
_QUOTED = re.compile(rb'"[^"]*"')


@dataclass
class BlockParser:
    """Parses UTF-8 rows. Columns of plain numbers become numbers, unless they are among `text`."""

    dialect: Dialect
    layout: Layout
    decimal: str | None
    text: set[int]
    _noted_stray_quote: bool = False

    def regular(self, block: bytes | Path, skip_lines: int = 0) -> pd.DataFrame | None:
        """The block's rows, or None if one of them may be ragged or empty."""
        length, width = self.layout.row_length, len(self.layout.names)
        delimiter = self.dialect.delimiter
        if delimiter == self.decimal:  # a separator within a number could not be counted
            return None
        separators, quoted = 0, False
        quotes = (self.dialect.quotechar + (self.dialect.escapechar or "")).encode()
        for piece in _pieces(block, skip_lines):
            if b"\0" in piece:
                return None
            separators += int(np.count_nonzero(np.frombuffer(piece, np.uint8) == ord(delimiter)))
            quoted = quoted or any(quote in piece for quote in quotes)
        try:
            frame = self._parse(block, length, skip_lines)
        except (ValueError, pd.errors.ParserWarning):
            return None
        # pandas pads short rows without a word, so account for every separator.
        spare = separators - len(frame) * (length - 1)
        may_be_short = quoted and _has_empty_cell(frame[length - 1])
        for position in _not_numbers(frame):
            if quoted and (spare > 0 or may_be_short):
                spare -= self._separators_within(frame[position])
        if spare or _has_empty_row(frame) or frame.iloc[:, width:].notna().any(axis=None):
            return None
        return frame.iloc[:, :width].set_axis(self.layout.names, axis=1)

    def mended(self, block: bytes) -> pd.DataFrame:
        """The rows of a block that has one cell for each column in every record."""
        frame = self._parse(block, len(self.layout.names))
        for position in _not_numbers(frame):
            self._separators_within(frame[position])
        return frame.set_axis(self.layout.names, axis=1)

    def _separators_within(self, column: pd.Series) -> int:
        """How many separators the cells hold, with a note if a cell seems to hold whole rows."""
        delimiter, per_row = self.dialect.delimiter, self.layout.row_length - 1
        parts = column.head(_GLANCE_ROWS), column
        if not any(part.str.contains(delimiter, regex=False).any() for part in parts):
            return 0
        rows = column.value_counts(sort=False)
        values = rows.index.tolist()
        counts = [value.count(delimiter) for value in values]
        if not self._noted_stray_quote and (per_row > 1 or delimiter == "\t"):  # or it is prose
            for value, count in zip(values, counts, strict=True):
                if count and count == per_row * value.count("\n"):
                    self._noted_stray_quote = True
                    note(
                        f"The quoted cell that starts {value[:30]!r} runs over lines that look "
                        "like rows. If its quote is a stray one, remove it: those rows are lost."
                    )
                    break
        return int(rows.to_numpy() @ counts)

    def _parse(self, block: bytes | Path, length: int, skip_lines: int = 0) -> pd.DataFrame:
        markers, arguments = ["", *MISSING], self._arguments(next(_pieces(block, skip_lines), b""))

        def read(text: Collection[int], forced: dict[int, str], **more: Any) -> pd.DataFrame:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", pd.errors.DtypeWarning)
                warnings.simplefilter("error", pd.errors.ParserWarning)
                return pd.read_csv(
                    block if isinstance(block, Path) else io.BytesIO(block),
                    compression=None,
                    skiprows=skip_lines,
                    header=None,
                    names=list(range(length)),
                    index_col=False,
                    dtype=forced,
                    na_values={i: markers for i in range(length) if i not in text},
                    keep_default_na=False,
                    decimal=self.decimal or ".",
                    **arguments,
                    **more,
                )

        glance = read(self.text, {}, nrows=_GLANCE_ROWS)
        text = self.text.union(_not_numbers(glance))
        forced = {position: dtype for position in text if (dtype := _text_type(glance[position]))}
        frame = read(text, forced)
        unforced = text.union(_not_numbers(frame)) - forced.keys()
        if late := sorted(i for i in unforced if i not in text or not _is_text(frame[i])):
            frame[late] = read(late, dict.fromkeys(late, "str"), usecols=late)
        return frame

    def _arguments(self, top: bytes) -> dict[str, Any]:
        """Skipping spaces slows pandas by a third, so it is left off where no cell has any."""
        delimiter = self.dialect.delimiter
        padded = delimiter == " " or f"{delimiter} ".encode() in _QUOTED.sub(b"", top)
        return self.dialect.arguments | {"skipinitialspace": padded}


def _pieces(block: bytes | Path, skip_lines: int) -> Iterator[bytes]:
    with block.open("rb") if isinstance(block, Path) else io.BytesIO(block) as stream:
        for _ in islice(stream, skip_lines):
            pass
        yield from iter(lambda: stream.read(2**18), b"")


def _not_numbers(frame: pd.DataFrame) -> list[int]:
    return [position for position, dtype in frame.dtypes.items() if dtype.kind not in "iuf"]


def _text_type(glance: pd.Series) -> str | None:
    """The dtype to ask for, if any: `str` is slow, and categories save hashing Python strings."""
    if not _is_text(glance):  # as a category, pandas would still turn 007 into 7
        return "str"
    few = len(glance) == _GLANCE_ROWS and glance.nunique() <= _FEW_VALUES
    return "category" if few and not in_arrow(glance) else None


def _is_text(column: pd.Series) -> bool:
    return infer_dtype(column) == "string"


def _has_empty_cell(column: pd.Series) -> bool:
    return bool(column.hasnans or (column.dtype.kind == "O" and (column == "").any()))


def _has_empty_row(frame: pd.DataFrame) -> bool:
    rows = np.arange(len(frame))
    text = _not_numbers(frame)
    for position in frame.columns.difference(text):
        rows = rows[np.isnan(frame[position].to_numpy())[rows]]
        if not rows.size:
            return False
    for position in text:
        codes, values = distinct(frame[position].take(rows))
        rows = rows[np.array([not value.strip() for value in values], dtype=bool)[codes]]
    return bool(rows.size)
