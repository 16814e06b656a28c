"""Rows that are no data: repeated headers and a closing row of totals."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import numpy as np
import pandas as pd

from ..errors import note
from ..table.names import default_name
from ..table.notation.numbers import number_readings, parse_number
from ..table.notation.values import as_text, tidy
from .raw import FILE_WEIGHT

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|totale|合计|总计):?", re.IGNORECASE)
_COMPARED_ROWS = 1_000


def data_rows(chunks: Iterable[pd.DataFrame], every_row: bool) -> Iterator[pd.DataFrame]:
    """The data rows of one file or sheet. With `every_row`, totals count among them."""
    repeats = 0
    for frame, following in pairwise(chain((chunk for chunk in chunks if len(chunk)), [None])):
        assert frame is not None
        if len(repeated := _repeated_headers(frame)):
            frame, repeats = frame.drop(index=repeated), repeats + len(repeated)
        if following is None and _ends_in_totals(frame):
            done = "It is predicted all the same." if every_row else "It is skipped."
            note(f"The last row holds totals. {done}")
            frame = frame if every_row else frame.iloc[:-1]
        if len(frame):
            yield frame
    if repeats:
        note(f"Skipped {counted(repeats, 'row')} where the header is repeated.")


def joined(chunks: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """One frame, in which a column that is numbers in one chunk and text in another has both."""
    first, *rest = chunks
    return pd.concat([first, *rest]).fillna({FILE_WEIGHT: 1}) if rest else first


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * int(number != 1)}"


def _repeated_headers(frame: pd.DataFrame) -> pd.Index:
    named = [name for i, name in enumerate(frame) if name != default_name(i)]
    if len(named) < 2 or any(dtype.kind != "O" for dtype in frame.dtypes[named]):
        return frame.index[:0]
    for name in named:
        spellings = [cell for cell in frame[name].unique() if tidy(as_text(cell)) == name]
        if (frame := frame[frame[name].isin(spellings)]).empty:
            break
    return frame.index


def _ends_in_totals(frame: pd.DataFrame) -> bool:
    """Whether the last row has a word like `Total`, and then numbers too large for a plain row."""
    if len(frame) < 2 or isinstance(frame.iloc[:, 0].dtype, pd.SparseDtype):
        return False
    cells = {name: tidy(as_text(cell)) for name, cell in frame.iloc[-1].dropna().items()}
    word, *filled = [name for name, text in cells.items() if text] or [""]
    if not _TOTAL.fullmatch(cells.get(word, "")) or not all(parse_number(cells[n]) for n in filled):
        return False
    ends = ([*map(tidy, map(as_text, frame[name].tail(_COMPARED_ROWS)))] for name in filled)
    sizes = (np.nan_to_num(abs(np.fmin(*number_readings(end)[:2]))) for end in ends)
    return any(size[-1] > 1.5 * size[:-1].max() for size in sizes)
