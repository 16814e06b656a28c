"""Cells as text, and a column's distinct cells, each of which is parsed once for all its rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from numbers import Integral, Number
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.types import Bools, Ints
from ..errors import listed
from .spellings import PADDING

SAMPLE_SIZE = 200
MISSING = frozenset(
    {"?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
)
NO_QUANTITY = MISSING | {"", "None", "NaT"}  # in a text column, `None` is often a real answer
TRUTHS = dict.fromkeys(["true", "wahr", "vrai", "verdadero"], 1)  # as spreadsheets write them
TRUTHS |= dict.fromkeys(["false", "falsch", "faux", "falso"], 0)
BINARY = (bytes, bytearray, memoryview)
_NOT_TEXT = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffd]|\A(\\x|\s+\Z)")


def spelling(value: Any) -> str:
    """A value as text. 1 and 1.0 are one category: a missing cell turns one into the other."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return _binary_text(bytes(value)) if isinstance(value, BINARY) else str(value)


def hexadecimal(cell: bytes) -> str:
    """Bytes as PostgreSQL writes and reads them."""
    return "\\x" + cell.hex()


def _binary_text(cell: bytes) -> str:
    """Some programs store text as bytes. Any other bytes are spelled so that they stay apart."""
    text = cell.decode(errors="replace")
    return hexadecimal(cell) if _NOT_TEXT.search(text) else text


def as_text(value: Any) -> str:
    """A stored value as a user would type it."""
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return spelling(value)


def tidy(text: str) -> str:
    """Text without padding, and without differences that cannot be seen."""
    text = text.replace("\r\n", "\n")
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip(PADDING)


def factorized(column: pd.Series) -> tuple[Ints, list[Any]]:
    """Each cell's place (-1 if missing) among the distinct values, and those values."""
    try:
        places, values = pd.factorize(column)
    except (TypeError, ValueError):  # cells such as lists and buffers cannot be hashed
        places, values = pd.factorize(column.map(spelling, na_action="ignore"))
    if values.dtype == np.float32:  # or 0.1 becomes 0.10000000149
        return places, [float(str(value)) for value in values.to_numpy()]
    return places, np.asarray(values, dtype=object).tolist()


@dataclass(frozen=True)
class Values:
    """A column's distinct cells."""

    column: pd.Series
    places: Ints  # each row's position in `cells`, or -1 if it is missing
    cells: list[Any]  # tidy text, or numbers where the format stores them
    as_given: bool = False  # whether tidying changed nothing

    @classmethod
    def of(cls, column: pd.Series) -> "Values":
        places, cells = factorized(column)
        joined = "".join(cells) if isinstance(column.dtype, pd.StringDtype) else "\r"
        if joined.isascii() and "\r" not in joined:  # as nearly always, and then this is quicker
            read = list(map(str.strip, cells))
        else:
            read = [tidy(cell) if type(cell) is str else _stored(cell) for cell in cells]
        return cls(column, places, read, read == cells)

    @property
    def name(self) -> str:
        return str(self.column.name)

    @cached_property
    def texts(self) -> list[str]:
        if isinstance(self.column.dtype, pd.StringDtype):
            return self.cells
        return [cell if type(cell) is str else as_text(cell) for cell in self.cells]

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.places + 1, minlength=len(self.cells) + 1)[1:]

    @cached_property
    def sample(self) -> list[Any]:
        """Enough cells, evenly spaced, to show what the column holds."""
        return self.cells[:: len(self.cells) // SAMPLE_SIZE + 1]

    @cached_property
    def sample_with_digits(self) -> list[str]:
        """The sample's short texts that have a digit, or none if they are a minority."""
        texts = [t for t in map(as_text, self.sample) if len(t) < 80 and re.search(r"\d", t)]
        return texts if 2 * len(texts) >= len(self.sample) else []

    @cached_property
    def rows(self) -> Counter[str]:
        return rows_by_spelling(self.texts, self.counts)

    def without(self, markers: frozenset[str]) -> "Values":
        """With the cells that are `markers` counted as missing."""
        if markers.isdisjoint(self.cells):
            return self
        kept = np.array([cell not in markers for cell in self.cells])
        places = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)[self.places]
        return Values(self.column, places, [cell for cell in self.cells if cell not in markers])

    def expand(self, values: Any) -> pd.Series:
        """The column in which each cell is replaced by its one of `values`."""
        rows = pd.api.extensions.take(values, self.places, allow_fill=True)
        return pd.Series(rows, index=self.column.index, name=self.column.name, copy=False)

    def as_categories(self, respelled: dict[str, str] | None = None) -> pd.Series:
        texts = [respelled.get(text, text) for text in self.texts] if respelled else self.texts
        if self.as_given and not respelled and self.column.dtype == "str":
            return self.column
        return self.expand(pd.Series(texts, dtype=str).values)  # pandas 2 warns of `.array` here

    def locate(self, among: Bools) -> tuple[str, int]:
        """The first of these cells, and its position."""
        position = int(np.append(among, False)[self.places].argmax())
        return self.texts[self.places[position]], position

    def describe(self, among: Bools, more: int = 0) -> str:
        """For a message: the first of these cells with its row in the file, and `more` others."""
        text, position = self.locate(among)
        label = self.column.index[position]
        row = (label if isinstance(label, Integral) else position) + 1
        others = [self.texts[i] for i in np.flatnonzero(among)[1:]] if more else []
        return f"{text!r} in data row {row}" + (f" (also {listed(others, more)})" if others else "")


def _stored(cell: Any) -> Any:
    return cell if isinstance(cell, str | Number) and not isinstance(cell, bool) else as_text(cell)


def distinct(cells: pd.Series) -> tuple[Ints, list[str]]:
    """Each cell's place (-1 if missing) among the distinct spellings, and those spellings."""
    places, values = factorized(cells)
    return places, [spelling(value) for value in values]


def rows_by_spelling(texts: Iterable[str], counts: Iterable[int]) -> Counter[str]:
    rows: Counter[str] = Counter()
    for text, count in zip(texts, counts, strict=True):
        rows[text] += int(count)
    return rows


def lacks_digits(column: pd.Series) -> bool:
    """Whether it holds floats so large that they have rounded any long identifier."""
    if column.dtype != np.float64 or not len(numbers := column.to_numpy()):
        return False
    return bool(2**53 <= np.fmax.reduce(np.abs(numbers)) < 2**64)
