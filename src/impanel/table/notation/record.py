"""How a column was written. A model keeps this, and a frame's `attrs` only hand it to a fit."""

import json
from dataclasses import dataclass, fields, replace
from math import ceil, floor, log10
from typing import Any

import numpy as np

from ..._runtime.storable import require, storable
from .locales import LANGUAGES

NUMBER, TRUTH, DATE, DURATION, TEXT = "number", "truth", "date", "duration", "text"
# One string, since pandas copies attrs at every step and writes them to Parquet as JSON.
ATTRIBUTE = "impanel_notations"


@storable("notation")
@dataclass(frozen=True)
class Notation:
    form: str = TEXT
    style: str = ""  # a decimal mark, a date's order, "ms" for 59:30, or "exact" for Red ≠ red
    unit: str = ""
    fraction: bool = False  # 85% is held as 0.85, as a workbook does
    low: float = 0  # the numbers' rough sizes or the years' century, up to `high`; 0 if unknown
    high: float = 0
    na: list[str] | None = None  # in place of the usual markers
    language: str = "en"  # of the names of months

    def __post_init__(self) -> None:
        require(self.form in (NUMBER, TRUTH, DATE, DURATION, TEXT), "unknown form of column")
        require(self.style in ("", ".", ",", "dmy", "mdy", "ymd", "ms", "exact"), "unknown style")
        require(self.language in LANGUAGES, "unknown language of dates")

    @property
    def holds_fractions(self) -> bool:
        return self.fraction or (not self.unit and self.high <= 1)

    def with_sizes_of(self, numbers: np.ndarray) -> "Notation":
        """With their least and greatest size, rounded outwards so that neither is a row's value."""
        sizes = np.abs(numbers)
        if not (sizes := sizes[(sizes > 1e-30) & (sizes < 1e30)]).size:
            return self
        return replace(self, low=_rounded(sizes.min(), floor), high=_rounded(sizes.max(), ceil))


def _rounded(size: float, direction: Any) -> float:
    power = floor(log10(size))
    return float(f"{direction(round(size / 10.0**power, 9))}e{power}")


def attach_notations(frame: Any, notations: dict[str, Notation]) -> None:
    frame.attrs[ATTRIBUTE] = json.dumps({name: vars(each) for name, each in notations.items()})


def attached_notations(table: Any) -> dict[str, Notation]:
    """By column, how the file was written that `read_table` made this table from."""
    recorded = json.loads(getattr(table, "attrs", {}).get(ATTRIBUTE, "{}"))
    known = {each.name for each in fields(Notation)}  # a Parquet file may hold an older record
    return {name: Notation(**{k: how[k] for k in known & {*how}}) for name, how in recorded.items()}
