"""One column's cells as numbers: the conversions behind the schema."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from .._typing import Floats, Ints
from ..errors import InputError
from .notation.inference import time_notation
from .notation.record import TRUTH, Notation
from .notation.values import code_value, factorized, spelling

NUMBER, CATEGORY, DATE, TEXT, IGNORED = "number", "category", "date", "text", "ignored"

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


def distinct(cells: pd.Series) -> tuple[Ints, list[str]]:
    """Each cell's place (-1 if missing) among the distinct spellings, and those spellings."""
    places, values = factorized(cells)
    return places, [spelling(value) for value in values]


def categories_of(cells: pd.Series) -> list[str]:
    """The categories that occur: in their own order if they have one, else sorted."""
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered:
        return list(dict.fromkeys(distinct(cells.sort_values())[1]))
    return sorted(set(distinct(cells)[1]))


def loose_spelling(text: str) -> object:
    """What is left of a name when letter case, padding and the form of a number are ignored."""
    return text.strip().casefold() if (value := code_value(text)) is None else value


class Lookup:
    """Finds a text among known ones: exactly, or else loosely where only one of them fits."""

    def __init__(self, known: Sequence[str]) -> None:
        self._exact: Mapping[str, int] = {text: place for place, text in enumerate(known)}
        self._loose: dict[object, int] | None = None

    def find(self, text: str) -> int:
        """The place of `text`, or -1."""
        return self._exact[text] if text in self._exact else self.find_loosely(text)

    def find_loosely(self, text: str) -> int:
        if self._loose is None:
            loose: dict[object, int] = {}
            for known, place in self._exact.items():
                key = loose_spelling(known)
                loose[key] = -1 if key in loose else place
            self._loose = loose
        return self._loose.get(loose_spelling(text), -1)


def as_codes(cells: pd.Series, categories: Lookup) -> Floats:
    """Each cell's category code. An unseen category counts as missing."""
    places, spellings = distinct(cells)
    codes = np.array([*map(categories.find, spellings), -1], dtype=float)
    codes[codes < 0] = np.nan
    return codes[places]
