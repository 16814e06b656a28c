"""Rows that are no data: repeated headers and a closing row of totals."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import numpy as np
import pandas as pd

from ...errors import note
from ...tables.names import default_name
from ...tables.notation.numbers import number_readings
from ...tables.notation.values import as_text, tidy

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|totale|合计|总计):?", re.IGNORECASE)
_SUMMED_ROWS = 1_000


def data_rows(chunks: Iterable[pd.DataFrame], every_row: bool) -> Iterator[pd.DataFrame]:
    """The data rows of one file or sheet. With `every_row`, totals count among them."""
    repeats, earlier = 0, None
    for frame, following in pairwise(chain((chunk for chunk in chunks if len(chunk)), [None])):
        assert frame is not None
        if len(repeated := _repeated_headers(frame)):
            frame, repeats = frame.drop(index=repeated), repeats + len(repeated)
        if following is None and len(frame) and _ends_in_totals(frame, earlier):
            done = "It is predicted all the same." if every_row else "It is skipped."
            note(f"The last row holds totals. {done}")
            frame = frame if every_row else frame.iloc[:-1]
        if len(frame):
            yield (earlier := frame)
    if repeats:
        note(f"Skipped {counted(repeats, 'row')} where the header is repeated.")


def joined(chunks: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """One frame, in which a column that is numbers in one chunk and text in another has both."""
    first, *rest = chunks
    return pd.concat([first, *rest]) if rest else first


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


def _ends_in_totals(frame: pd.DataFrame, earlier: pd.DataFrame | None) -> bool:
    """Whether the last row starts with a word like `Total`, and holds the sum of some column."""
    cells = {name: tidy(as_text(cell)) for name, cell in frame.iloc[-1].dropna().items()}
    filled = [name for name, text in cells.items() if text]
    if not filled or not _TOTAL.fullmatch(cells[filled[0]]):
        return False
    end = pd.concat([earlier, frame]).tail(_SUMMED_ROWS)
    for name in filled[1:] if len(end) > 2 else ():
        for numbers in number_readings([*map(tidy, map(as_text, end[name]))])[:2]:
            least = np.nansum(numbers[:-1])
            # Of a long table only the end is summed, so its total may be far more.
            most = least if len(end) < _SUMMED_ROWS else np.inf
            if 0 < 0.999 * least <= numbers[-1] <= 1.001 * most and numbers[-1] not in numbers[:-1]:
                return True
    return False
