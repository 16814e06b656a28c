"""One column's cells as numbers: the conversions behind the schema."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from .._runtime.types import Bools, Floats, Ints
from ..errors import InputError
from .categories import UNSEEN, Lookup, rows_by_spelling, usual_spellings
from .notation.inference import time_notation
from .notation.record import TRUTH, Notation
from .notation.values import factorized, spelling, tidy
from .spellings import EXACT

NUMBER, CATEGORY, DATE, TEXT, IGNORED = "number", "category", "date", "text", "ignored"

# A NaN with its sign set. Any code that does not ask `are_unseen` takes it for a missing cell.
UNSEEN_CELL = float(np.copysign(np.nan, -1))

_MOST_MERGED = 200_000  # distinct cells; a column with more holds identifiers
_NUMERIC = {"floating", "integer", "mixed-integer-float", "decimal", "boolean"}


def kind_of(cells: pd.Series, noted: Notation | None) -> tuple[str, Notation | None]:
    """A training column's kind and notation. `noted` is how its file wrote it, if that is known."""
    inferred = infer_dtype(cells) if cells.count() else "empty"
    if inferred == "complex":
        raise InputError(f"Complex data not supported: column {cells.name!r} holds some.")
    if inferred == "empty":  # later rows may hold text or dates, which then count as unseen
        form = TEXT if cells.dtype.kind in "OUM" else NUMBER
    elif inferred in _NUMERIC:
        form = TRUTH if inferred == "boolean" else NUMBER
    elif inferred == "categorical" or (noted and noted.form == TEXT and inferred == "string"):
        form = TEXT
    else:
        timed = time_notation(cells)
        form = timed.form if timed else TEXT
        noted = noted if noted and noted.form == form else timed
    if not noted or noted.form != form:  # the column was not read from a file, or changed since
        noted = Notation(form) if form == TRUTH else None
    return {TEXT: CATEGORY, DATE: DATE}.get(form, NUMBER), noted


def as_numbers(cells: pd.Series) -> Floats:
    """Numbers as they are, durations as seconds, and dates as days since 1970 in UTC."""
    if cells.dtype.kind == "M":
        since_epoch = pd.to_datetime(cells, utc=True) - pd.Timestamp(0, tz="UTC", unit="s")
        return as_numbers(since_epoch) / 86_400
    if cells.dtype.kind == "m":
        cells = cells.dt.total_seconds()
    return cells.to_numpy(dtype=float, na_value=np.nan)


def as_dates(days: Floats) -> NDArray[np.datetime64]:
    """Days since 1970 as dates, to the second. NaN is a missing date."""
    # Not `pd.to_datetime(unit=...)`: before pandas 3 it reads unset memory for NaN, and may raise.
    return (86_400 * days).round().astype("datetime64[s]")


def distinct(cells: pd.Series) -> tuple[Ints, list[str]]:
    """Each cell's place (-1 if missing) among the distinct spellings, and those spellings."""
    places, values = factorized(cells)
    return places, [spelling(value) for value in values]


def rows_of(cells: pd.Series) -> dict[str, int]:
    """How many rows have each tidy spelling, in the order in which those first occur."""
    places, spellings = distinct(cells)
    rows = rows_by_spelling(map(tidy, spellings), np.bincount(places + 1)[1:].tolist())
    del rows[""]
    return rows


def categories_of(cells: pd.Series, noted: Notation | None) -> tuple[list[str], str]:
    """The categories that occur, each in its commonest spelling, and the rule that matches them.

    They are in their own order if they have one, and else sorted.
    """
    is_ordered = isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered
    rows = rows_of(cells.sort_values() if is_ordered else cells)
    matching = EXACT if noted and noted.style == EXACT else ""
    rarer, matching = usual_spellings(rows if len(rows) <= _MOST_MERGED else {}, matching)
    kept = [text for text in rows if text not in rarer]
    return kept if is_ordered else sorted(kept), matching


def as_codes(cells: pd.Series, categories: Lookup) -> Floats:
    """Each cell's category code. A missing cell is NaN, and an unseen one is `UNSEEN_CELL`."""
    places, spellings = distinct(cells)
    return np.array([*(as_code(text, categories) for text in spellings), np.nan])[places]


def as_code(text: str, categories: Lookup) -> float:
    code = categories.find(text)
    return float(code) if code >= 0 else UNSEEN_CELL if code == UNSEEN else np.nan


def are_unseen(codes: Floats) -> Bools:
    return np.isnan(codes) & np.signbit(codes)
