"""Rows that are no data: repeated headers and a closing row of totals."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import numpy as np
import pandas as pd

from ...errors import InputError, note
from ...tables.names import default_name
from ...tables.notation.numbers import parse_number
from ...tables.notation.values import Values, as_text, tidy

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|totale|合计|总计):?", re.IGNORECASE)


def data_rows(chunks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """The chunks' data rows, indexed by their position among all of the file's."""
    count = repeats = 0
    for frame, following in pairwise(chain((chunk for chunk in chunks if len(chunk)), [None])):
        assert frame is not None
        if (repeated := _repeated_headers(frame)).any():
            frame, repeats = frame[~repeated], repeats + repeated.sum()
        if following is None and len(frame) and count + len(frame) > 2 and _ends_in_totals(frame):
            note("Skipped the last row, which holds totals.")
            frame = frame.iloc[:-1]
        if len(frame):
            yield frame.set_axis(pd.RangeIndex(count, count + len(frame)))
        count += len(frame)
    if repeats:
        note(f"Skipped {counted(repeats, 'row')} where the header is repeated.")
    if not count:
        raise InputError("There are no data rows.")


def joined(chunks: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """One frame, in which a column that is numbers in one chunk and text in another has both."""
    first, *rest = chunks
    return pd.concat([first, *rest]) if rest else first


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * int(number != 1)}"


def _repeated_headers(frame: pd.DataFrame) -> np.ndarray:
    named = {
        name: kind for i, (name, kind) in enumerate(frame.dtypes.items()) if name != default_name(i)
    }
    repeated = np.zeros(len(frame), dtype=bool)
    if len(named) > 1 and all(dtype.kind == "O" for dtype in named.values()):
        repeated = ~repeated
        for name in named:
            values = Values.of(frame[name][repeated])
            repeated[repeated] = np.array([*(t == name for t in values.texts), False])[
                values.places
            ]
    return repeated


def _ends_in_totals(frame: pd.DataFrame) -> bool:
    """Whether the last row has a word like `Total`, found nowhere above, and then only numbers."""
    if any(isinstance(dtype, pd.SparseDtype) for dtype in frame.dtypes):
        return False
    cells = {name: tidy(as_text(cell)) for name, cell in frame.iloc[-1].dropna().items()}
    filled = [name for name, text in cells.items() if text]
    return (
        len(filled) > 1
        and _TOTAL.fullmatch(cells[filled[0]]) is not None
        and all(parse_number(cells[name]) for name in filled[1:])
        and (frame[filled[0]] == frame[filled[0]].iloc[-1]).sum() == 1
    )
