"""Delimited text, a block at a time through pandas: fast, but it must be shown to be right."""

import io
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .header import Layout
from .raw import MISSING, distinct
from .records import Dialect

_GLANCE_ROWS = 1000
_SPELLED_NUMBERS = {"true", "false", "nan", "inf", "infinity"}


@dataclass
class BlockParser:
    """Parses UTF-8 rows. Columns of plain numbers become numbers, unless they are among `text`."""

    dialect: Dialect
    layout: Layout
    decimal: str | None
    text: set[int]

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
            frame = self.parse(block, length, skip_lines)
        except (ValueError, pd.errors.ParserWarning):
            return None
        # pandas pads short rows without a word, so account for every separator.
        spare = separators - len(frame) * (length - 1)
        if quoted:
            spare -= sum(_occurrences(frame[i], delimiter) for i in _not_numbers(frame))
        if spare or _has_empty_row(frame) or frame.iloc[:, width:].notna().any(axis=None):
            return None
        return frame.iloc[:, :width].set_axis(self.layout.names, axis=1)

    def parse(self, block: bytes | Path, length: int, skip_lines: int = 0) -> pd.DataFrame:
        markers = ["", *MISSING]

        def read(types: dict[int, Any], **more: Any) -> pd.DataFrame:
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
                    dtype=types,
                    na_values={i: markers for i in range(length) if i not in types},
                    keep_default_na=False,
                    decimal=self.decimal or ".",
                    **self.dialect.arguments,
                    **more,
                )

        glance = read(dict.fromkeys(self.text, str), nrows=_GLANCE_ROWS)
        types = {position: _text_type(glance[position]) for position in _not_numbers(glance)}
        frame = read(types)
        if late := [position for position in _not_numbers(frame) if position not in types]:
            frame[late] = read(dict.fromkeys(late, str), usecols=late)
        return frame


def _pieces(block: bytes | Path, skip_lines: int) -> Iterator[bytes]:
    with block.open("rb") if isinstance(block, Path) else io.BytesIO(block) as stream:
        for _ in islice(stream, skip_lines):
            pass
        yield from iter(lambda: stream.read(2**18), b"")


def _not_numbers(frame: pd.DataFrame) -> list[int]:
    return [position for position, dtype in frame.dtypes.items() if dtype.kind not in "iuf"]


def _text_type(glance: pd.Series) -> Any:
    """Categories are faster, but pandas makes numbers of them unless one is plainly a word."""
    values = {str(value).strip().lower() for value in glance.dropna().unique()}
    has_word = any(text[:1].isalpha() for text in values - _SPELLED_NUMBERS)
    return "category" if has_word and len(values) < len(glance) / 4 else str


def _occurrences(column: pd.Series, character: str) -> int:
    if not column.str.contains(character, regex=False).any():
        return 0
    return int((column.str.len() - column.str.replace(character, "").str.len()).sum())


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
