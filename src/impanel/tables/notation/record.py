"""What is remembered of a column's notation, by a frame and then by the model."""

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ..._storable import require, storable

NUMBER, TRUTH, DATE, DURATION, TEXT = "number", "truth", "date", "duration", "text"
# One string, since pandas copies attrs at every step and writes them to Parquet as JSON.
ATTRIBUTE = "impanel_notations"


@storable("notation")
@dataclass(frozen=True)
class Notation:
    form: str = TEXT
    style: str = ""  # the decimal mark, the order of a date's fields, or "ms" for 59:30 in minutes
    assumed: bool = False  # nothing proved the decimal mark, and some cell depended on it
    unit: str = ""
    fraction: bool = False  # 85% is held as 0.85, as a workbook does
    low: float = 0  # from here to `high` ran the sizes of the numbers, or the years; 0 if unknown
    high: float = 0
    na: list[str] | None = None  # in place of the usual markers

    def __post_init__(self) -> None:
        require(self.form in (NUMBER, TRUTH, DATE, DURATION, TEXT), "unknown form of column")
        require(self.style in ("", ".", ",", "dmy", "mdy", "ymd", "ms"), "unknown style of column")

    @property
    def holds_fractions(self) -> bool:
        return self.fraction or (not self.unit and self.high <= 1)


def attach_notations(frame: Any, notations: dict[str, Notation]) -> None:
    frame.attrs[ATTRIBUTE] = json.dumps({name: vars(each) for name, each in notations.items()})


def attached_notations(table: Any) -> dict[str, Notation]:
    """By column, how the file was written that `read_table` made this table from."""
    return _parsed(getattr(table, "attrs", {}).get(ATTRIBUTE, "{}"))


@lru_cache(maxsize=4)
def _parsed(recorded: str) -> dict[str, Notation]:
    return {name: Notation(**fields) for name, fields in json.loads(recorded).items()}
