"""Keys and categories as whole numbers, which are equal wherever people would mean the same."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from .._runtime.types import Ints
from ..errors import InputError
from ..table.cells import MISSING, distinct, lacks_digits, tidy

NO_CODE = np.iinfo(np.int64).min
_LOOSE_NUMBER, _EXACT_NUMBER = (
    re.compile(r"(-?\d{1,30})(\.0*)?"),
    re.compile(r"(0|-?[1-9]\d{0,18})"),
)


def codes_of(cells: pd.Series, is_exact: bool = False) -> Ints:
    """`17`, `17.0` and `0017` share a code, and so do `ab` and ` AB`, unless `is_exact`."""
    if cells.dtype.kind == "i":
        return cells.to_numpy(np.int64, na_value=NO_CODE)
    if cells.dtype.kind == "f" and not (cells % 1 > 0).any() and not cells.abs().max() > 2**53:
        return np.nan_to_num(cells.to_numpy(float, na_value=np.nan), nan=NO_CODE).astype(np.int64)
    places, texts = distinct(cells)
    return np.append(codes_of_texts(texts, is_exact), NO_CODE)[places]


def codes_of_texts(texts: Iterable[str], is_exact: bool = False) -> Ints:
    texts, number = [*map(tidy, texts)], (_EXACT_NUMBER if is_exact else _LOOSE_NUMBER).fullmatch
    folded = np.array(texts if is_exact else [*map(str.casefold, texts)], dtype=object)
    codes = pd.util.hash_array(folded, categorize=False).view(np.int64)
    for i, text in enumerate(texts):
        if (whole := number(text)) and abs(int(whole[1])) < 2**63:
            codes[i] = int(whole[1])
        elif not text or text in MISSING:
            codes[i] = NO_CODE
    return codes


def first_spellings(cells: pd.Series, is_exact: bool) -> dict[int, str]:
    """For each code among the cells, how it is first written."""
    texts = [*map(tidy, distinct(cells)[1])][::-1]
    spellings = dict(zip(codes_of_texts(texts, is_exact).tolist(), texts, strict=True))
    return {code: text for code, text in spellings.items() if code != NO_CODE}


def refuse_rounded(keys: pd.Series, table: str) -> None:
    """Neighbouring keys would be one, and get each other's events."""
    if lacks_digits(keys):
        raise InputError(
            f"The key {keys.name!r} of {table} is held as decimal numbers, which have lost its "
            "last digits. Read or export that column as text."
        )
