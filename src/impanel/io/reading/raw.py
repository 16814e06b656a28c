"""What every format yields: named columns of cells whose types are not settled yet."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

import pandas as pd

from ...errors import InputError
from ...tables.notation.inference import Marks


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


def check_width(columns: int, limit: int) -> None:
    if columns > limit:
        raise InputError(f"There are {columns:,} columns, and the limit is {limit:,}.")
