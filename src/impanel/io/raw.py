"""What every format is asked for, and what it yields: columns whose types are not settled yet."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ..errors import InputError
from ..table.notation.marks import Marks
from .options import ReadOptions

FILE_WEIGHT = "impanel_row_weight"  # a column that has no place in `names`: the file's own weights


@dataclass
class Request:
    """What a reader is asked for."""

    wanted: Sequence[str]  # the columns that the table should have
    options: ReadOptions
    for_model: bool = False  # whether those are a model's
    every_row: bool = False  # whether each row needs an answer, so that none may be guessed away
    at_once: float = 0  # text of up to so many bytes may come as one chunk, which is faster


@dataclass
class RawTable:
    """An opened table.

    `chunks` takes the columns to leave exactly as typed and a decimal mark, and yields frames.
    Their other columns hold plain numbers where the format could tell, and otherwise text.
    """

    names: list[str]
    chunks: Callable[[Collection[str], str], Iterator[pd.DataFrame]]
    marks: Marks = field(default_factory=lambda: Marks({}))
    declared_text: Collection[str] = ()  # by the file itself
    headerless: bool = False
    place: str = ""  # the file, if the table has several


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
