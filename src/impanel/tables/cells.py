"""One column's cells as numbers: the conversions behind the schema."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from .._typing import Floats, Ints
from ..errors import InputError

NUMBER, CATEGORY, DATE, TEXT, IGNORED = "number", "category", "date", "text", "ignored"

_NUMERIC = {"floating", "integer", "mixed-integer-float", "decimal", "boolean"}
_TEMPORAL = {"datetime64", "datetime", "date"}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
_TRUTH = {"true": 1.0, "false": 0.0}


def kind_of(cells: pd.Series) -> str:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return CATEGORY
    present = cells.dropna()
    if not len(present):  # later rows may hold text or dates, which then count as unseen
        return CATEGORY if cells.dtype.kind in "OUM" else NUMBER
    inferred = infer_dtype(present)
    if inferred == "complex":
        raise InputError(f"Complex data not supported: column {cells.name!r} holds some.")
    if inferred in _NUMERIC or cells.dtype.kind == "m":
        return NUMBER
    if inferred in _TEMPORAL or (inferred == "string" and _are_iso_dates(present)):
        return DATE
    return CATEGORY


def _are_iso_dates(text: pd.Series) -> bool:
    return all(map(_ISO_DATE.fullmatch, text)) and _timestamps(text).notna().all()


def _timestamps(cells: pd.Series) -> pd.Series:
    return pd.to_datetime(cells, errors="coerce", format="ISO8601", utc=True)


def as_numbers(cells: pd.Series) -> Floats:
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(dtype=float, na_value=np.nan)
    if cells.dtype.kind == "m":
        return cells.dt.total_seconds().to_numpy(dtype=float, na_value=np.nan)
    plain = cells.astype(object).map(lambda cell: _TRUTH.get(str(cell).strip().lower(), cell))
    numbers = pd.to_numeric(plain, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    _refuse_unreadable(cells, numbers, "numbers")
    return numbers


def as_days(cells: pd.Series) -> Floats:
    """Days since 1970, in UTC."""
    since_epoch = _timestamps(cells) - pd.Timestamp(0, tz="UTC", unit="s")
    days = since_epoch.dt.total_seconds().to_numpy(dtype=float, na_value=np.nan) / 86_400
    _refuse_unreadable(cells, days, "dates such as 2024-01-31")
    return days


def _refuse_unreadable(cells: pd.Series, converted: Floats, expected: str) -> None:
    for row in np.flatnonzero(np.isnan(converted) & cells.notna().to_numpy()):
        if str(cells.iloc[row]).strip():
            raise InputError(
                f"Column {cells.name!r} held {expected} in training, but row {row + 1} has "
                f"{cells.iloc[row]!r}. Correct that cell or leave it empty."
            )


def spelling(value: Any) -> str:
    """A category as text. 1 and 1.0 are one category: a missing cell turns one into the other."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def distinct(cells: pd.Series) -> tuple[Ints, list[str]]:
    """Each cell's place (-1 if missing) among the distinct spellings, and those spellings."""
    try:
        places, values = pd.factorize(cells)
    except TypeError:  # cells such as lists cannot be hashed
        places, values = pd.factorize(cells.map(str, na_action="ignore"))
    return places, [spelling(value) for value in np.asarray(values, dtype=object)]


def categories_of(cells: pd.Series) -> list[str]:
    """The categories that occur: in their own order if they have one, else sorted."""
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered:
        return list(dict.fromkeys(distinct(cells.sort_values())[1]))
    return sorted(set(distinct(cells)[1]))


def loose_spelling(text: str) -> str:
    """What is left of a name when letter case, padding and the form of a number are ignored."""
    try:
        return repr(float(text))
    except ValueError:
        return text.strip().casefold()


class Lookup:
    """Finds a text among known ones: exactly, or else loosely where only one of them fits."""

    def __init__(self, known: Sequence[str]) -> None:
        self._exact: Mapping[str, int] = {text: place for place, text in enumerate(known)}
        self._loose: dict[str, int] | None = None

    def find(self, text: str) -> int:
        """The place of `text`, or -1."""
        if text in self._exact:
            return self._exact[text]
        if self._loose is None:
            loose: dict[str, int] = {}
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
