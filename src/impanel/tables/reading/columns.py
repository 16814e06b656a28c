"""Settling each column's type: number, date, true/false or text."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype

from ...errors import InputError, listed, note
from ..cells import CATEGORY, DATE, NUMBER
from .dates import doubtful_year, iso_dates, looks_like_date, naive_utc, parse_dates, shown_order
from .labels import stray_spellings
from .numbers import parse_numbers, spelling
from .options import ReadOptions
from .raw import MISSING, RawTable, as_text, distinct, in_arrow, spread, tidy

_TRUTH = {"true": 1.0, "false": 0.0}
_NO_QUANTITY = MISSING | {"", "None", "NaT"}  # in a text column, `None` is often a real answer
_GLANCE = 200  # distinct values looked at to see whether a column is worth parsing
_LONG_COLUMN = 20_000
_MOST_SPELLINGS_COMPARED = 2_000
_MANY_VALUES = 8  # with fewer, numbers beside a word are likely codes, as in 0, 1, 2, 3+


class ColumnReader:
    """Types the columns of one file. What one column or chunk shows holds for later ones."""

    def __init__(self, raw: RawTable, options: ReadOptions) -> None:
        self._raw, self._options = raw, options
        self._na = frozenset(tidy(marker) for marker in options.na or ())
        plain = [text.replace(",", ".") if raw.decimal == "," else text for text in self._na]
        numbers = pd.to_numeric(np.array(plain, dtype=object), errors="coerce")
        self._na_numbers = numbers[~np.isnan(numbers)]
        self._date_order: str | None = None
        self._noted: set[str] = set()

    def learn_date_order(self, frame: pd.DataFrame) -> None:
        """Let one column with a 31/01 settle the columns that have only 01/02."""
        if self._date_order is None:
            text = frame.loc[:, [dtype.kind == "O" for dtype in frame.dtypes]].head(_GLANCE)
            self._date_order = shown_order([str(cell).strip() for cell in text.to_numpy().ravel()])

    def read(
        self, column: pd.Series, kind: str | None = None, categories: Collection[str] = ()
    ) -> pd.Series:
        """`column` as `kind`, or as what it looks like. Known `categories` are never missing."""
        if column.dtype.kind in "iuf" and kind in (None, NUMBER):
            return self._without_na_numbers(column)
        if is_datetime64_any_dtype(column) and kind in (None, DATE):
            return naive_utc(column)
        markers = (MISSING if self._options.na is None else self._na).difference(categories) | {""}
        if (quick := self._quickly(column, kind, markers)) is not None:
            return quick
        codes, values = distinct(column)
        texts = [tidy(value if type(value) is str else as_text(value)) for value in values]
        if kind != CATEGORY:
            typed = self._typed(column, codes, values, texts, kind)
            if typed is not None:
                return typed
        missing = _among(texts, markers)
        if len(texts) <= _MOST_SPELLINGS_COMPARED and self._options.similar_labels != "keep":
            filled = ["" if absent else text for text, absent in zip(texts, missing, strict=True)]
            texts = self._respelled(str(column.name), filled, codes, categories)
        unchanged = texts == values and not missing.any() and column.dtype == "str"
        return column if unchanged else spread(texts, codes, column, missing)

    def _respelled(
        self, name: str, texts: list[str], codes: np.ndarray, known: Collection[str]
    ) -> list[str]:
        """Merge categories such as `Red` and `red` if asked to, or else point them out."""
        if self._options.similar_labels == "merge":
            strays = stray_spellings(texts, codes, dict.fromkeys(known))
            return [strays.get(text, text) for text in texts]
        if not known and (strays := stray_spellings(texts, codes, ())):
            stray, usual = next(iter(strays.items()))
            note(
                f"Column {name!r} has {usual!r} and {stray!r}, which count as two categories. "
                "If they are one, pass --similar-labels merge."
            )
        return texts

    def _quickly(
        self, column: pd.Series, kind: str | None, markers: frozenset[str]
    ) -> pd.Series | None:
        """A long column of clean text or ISO dates, read without a Python call for each value."""
        if len(column) < _LONG_COLUMN or not isinstance(column.dtype, pd.StringDtype):
            return None
        sample = column.iloc[:: len(column) // _LONG_COLUMN]
        if sample.nunique() < len(sample) / 2:  # few enough values to read each once
            return None
        glance = list(set(sample.iloc[:: len(sample) // _GLANCE].dropna()) - _NO_QUANTITY)
        kind = kind or self._apparent_kind(str(column.name), [tidy(text) for text in glance])
        if kind == CATEGORY and _is_tidy(column):
            return column.mask(column.isin(markers))
        if kind == DATE and not self._na:
            return iso_dates(column)
        return None

    def _typed(
        self, column: pd.Series, codes: np.ndarray, values: list, texts: list[str], kind: str | None
    ) -> pd.Series | None:
        """The column as numbers, dates or truth values; or None if it is text."""
        name, markers = str(column.name), _NO_QUANTITY | self._na
        glance = [text for text in texts[:: len(texts) // _GLANCE + 1] if text not in markers]
        truthful = kind != DATE and bool(glance) and all(t.lower() in _TRUTH for t in glance)
        apparent = NUMBER if truthful else kind or self._apparent_kind(name, glance)
        if apparent == CATEGORY or (kind is None and not glance and "None" in texts):
            return None
        filled = np.flatnonzero(~_among(texts, markers))
        words = texts if len(filled) == len(texts) else [texts[i] for i in filled]
        unit = ""
        if truthful:
            parsed = np.array([_TRUTH.get(word.lower(), np.nan) for word in words])
        elif apparent == DATE:
            order = self._options.date_order or _order_of(words, glance) or self._date_order
            parsed = parse_dates(name, words, order)
            self._date_order = self._date_order or order
            if name not in self._noted and (late := doubtful_year(words, parsed)) is not None:
                self._noted.add(name)
                note(
                    f"Read {words[late]!r} in column {name!r} as {str(parsed[late])[:10]}. If that "
                    "is wrong, write years with four digits, or pass --date-order."
                )
        else:
            parsed, unit = parse_numbers(
                name,
                [values[i] if type(values[i]) in (int, float) else texts[i] for i in filled],
                given=self._options.decimal,
                shown=self._raw.decimal,
            )
        if (failed := pd.isna(parsed)).any():
            _explain_mixture(column, codes, texts, filled, failed, apparent, required=bool(kind))
            return None
        if unit and name not in self._noted:
            self._noted.add(name)
            caution = " A workbook stores 40% as 0.4, so keep to one form." * (unit == "%")
            note(f"Read column {name!r} as numbers, leaving off {unit!r}.{caution}")
        by_value = pd.Series(parsed, index=filled).reindex(range(len(texts))).to_numpy()
        typed = pd.Series(by_value[codes], index=column.index, name=name, copy=False)
        if truthful and kind is None:
            return typed.astype("boolean" if typed.hasnans else bool)
        return typed if apparent == DATE else self._without_na_numbers(typed)

    def _apparent_kind(self, name: str, glance: list[str]) -> str:
        half = len(glance) / 2
        if sum(map(looks_like_date, glance)) > half:
            return DATE
        numbers = sum(spelling(text) is not None for text in glance)
        return NUMBER if numbers >= half and name not in self._raw.not_numbers else CATEGORY

    def _without_na_numbers(self, column: pd.Series) -> pd.Series:
        if not self._na_numbers.size or isinstance(column.dtype, pd.SparseDtype):
            return column
        return column.mask(column.isin(self._na_numbers))


def _is_tidy(column: pd.Series) -> bool:
    """Whether every cell is printable ASCII without padding."""
    if in_arrow(column):
        return bool(column.str.fullmatch("(?:[!-~](?:[ -~]*[!-~])?)?", na=True).all())
    cells = column.dropna().tolist()
    joined = "".join(cells)
    return joined.isascii() and joined.isprintable() and list(map(str.strip, cells)) == cells


def _among(texts: list[str], markers: frozenset[str]) -> np.ndarray:
    return np.fromiter(map(markers.__contains__, texts), dtype=bool, count=len(texts))


def _order_of(words: list[str], glance: list[str]) -> str | None:
    year_first = all(text[:4].isdigit() for text in glance)
    return None if year_first else shown_order(words)


def _explain_mixture(
    column: pd.Series,
    codes: np.ndarray,
    texts: list[str],
    filled: np.ndarray,
    failed: np.ndarray,
    kind: str,
    *,
    required: bool,
) -> None:
    """Refuse a column of numbers or dates with a few words in it, or say that it is text."""
    strays, name = filled[failed], str(column.name)
    rows_per_value = np.bincount(codes, minlength=len(texts))
    first = np.isin(codes, strays).argmax()
    word = texts[codes[first]]
    found = f"{word!r} in data row {column.index[first] + 1}"
    if others := sorted({texts[i] for i in strays} - {word}):
        found += f" (also {listed(others, most=2)})"
    if required:
        remedy = f"Correct it, or pass --na {word!r} to treat it as missing."
        if len(others) > 2:
            remedy = f"Write them like {'2024-01-31' if kind == DATE else '1234.5'}."
        raise InputError(
            f"The model needs {kind}s in column {name!r}, but it has {found}. {remedy}"
        )
    few_rows = rows_per_value[strays].sum() <= 0.1 * rows_per_value[filled].sum()
    if np.count_nonzero(~failed) >= _MANY_VALUES and (few_rows or len(others) < 3):
        raise InputError(
            f"Column {name!r} holds {kind}s, but also {found}. Correct it, or pass --na {word!r} "
            f"to treat it as missing, --categorical {name!r} to read the column as text, "
            f"or --drop {name!r}."
        )
    note(f"Read column {name!r} as text, as it has {found}. If that means missing, pass --na.")
