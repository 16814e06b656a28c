"""What every format yields: named columns of cells whose types are not settled yet."""

import unicodedata
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from ...errors import InputError
from .. import cells

MISSING = frozenset(
    {"?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
)


@dataclass
class RawTable:
    """An opened table.

    `chunks` takes the columns to leave exactly as typed, and yields frames. Their other
    columns hold plain numbers where the format could tell, and otherwise text as typed.
    """

    names: list[str]
    chunks: Callable[[Collection[str]], Iterator[pd.DataFrame]]
    decimal: str | None = None
    not_numbers: Collection[str] = ()  # declared as text by the file itself
    headerless: bool = False


def as_text(value: object) -> str:
    """A stored value as a user would type it."""
    if isinstance(value, str):
        return value
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return cells.spelling(value)


def tidy(text: str) -> str:
    """Text without padding, and without differences that cannot be seen."""
    text = text.replace("\r\n", "\n")
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip().strip("\ufeff\u200b")


def in_arrow(column: pd.Series) -> bool:
    """Whether this is text that pyarrow holds. What is fast on it is slow on Python strings."""
    return isinstance(column.dtype, pd.StringDtype) and column.dtype.storage == "pyarrow"


def distinct(column: pd.Series) -> tuple[np.ndarray, list]:
    """Each row's code, and the values coded. Work on those is done once for all their rows."""
    codes, values = pd.factorize(column)
    if codes.min(initial=0) < 0:
        return np.where(codes < 0, len(values), codes), [*values.tolist(), ""]
    return codes, values.tolist()


def spread(texts: list[str], codes: np.ndarray, like: pd.Series, missing: np.ndarray) -> pd.Series:
    """The text column that `codes` describe. `missing` marks the texts that stand for no value."""
    rows = np.where(missing[codes], -1, codes) if missing.any() else codes
    values = pd.Series(texts, dtype=str).array.take(rows, allow_fill=True)
    return pd.Series(values, index=like.index, name=like.name, copy=False)


def as_typed(column: pd.Series) -> pd.Series:
    codes, values = distinct(column)
    return spread([as_text(value) for value in values], codes, column, np.zeros(len(values), bool))


def check_width(columns: int, limit: int) -> None:
    if columns > limit:
        raise InputError(f"There are {columns:,} columns, and the limit is {limit:,}.")
