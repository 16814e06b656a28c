"""The record of how a column was written, and the base class of the parsers that follow it."""

import json
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, fields, replace
from math import ceil, floor, log10
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ..._runtime.storable import require, storable
from ..._runtime.types import Bools
from ...errors import InputError, note
from ..cells import NO_QUANTITY, Values
from .locales import LANGUAGES
from .numbers import DecimalEvidence

NUMBER, TRUTH, DATE, DURATION, TEXT = "number", "truth", "date", "duration", "text"
# One string, since pandas copies attrs at every step and writes them to Parquet as JSON.
_ATTRIBUTE = "impanel_notations"

_FEW_NUMBERS, _FEW_LEVELS = 8, 30  # up to these, numbers beside words are levels: 0, 1, many
# V57 and 85123A, but not 4O or I2, which are slips for 40 and 12.
_CODE = re.compile(r"(?![OI]\d)[A-Z]{1,4}[-./ ]*\d[\dA-Z.-]*|[\d.]+[A-HJ-NP-Z]{1,2}\d*")
_STYLES = {".": "decimal point", ",": "decimal comma", "dmy": "day first", "mdy": "month first"}


@storable("notation")
@dataclass(frozen=True)
class Notation:
    """How a column was written. A model keeps this, and a frame's `attrs` hand it to a fit."""

    form: str = TEXT
    style: str = ""  # a decimal mark, a date's order, "ms" for 59:30, or "exact" for Red ≠ red
    unit: str = ""
    fraction: bool = False  # 85% is held as 0.85, as a workbook does
    low: float = 0  # the numbers' rough sizes or the years' century, up to `high`; 0 if unknown
    high: float = 0
    na: list[str] | None = None  # in place of the usual markers
    language: str = "en"  # of the names of months
    zone: float | None = None  # the most hours east of UTC that its moments have, if they say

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


Inferred = tuple[pd.Series, Notation]  # a training column, parsed, and its notation


def _rounded(size: float, direction: Any) -> float:
    power = floor(log10(size))
    return float(f"{direction(round(size / 10.0**power, 9))}e{power}")


def attach_notations(frame: Any, notations: dict[str, Notation]) -> None:
    frame.attrs[_ATTRIBUTE] = json.dumps({name: vars(each) for name, each in notations.items()})


def attached_notations(table: Any) -> dict[str, Notation]:
    """By column, how the file was written that `read_table` made this table from."""
    recorded = json.loads(getattr(table, "attrs", {}).get(_ATTRIBUTE, "{}"))
    known = {each.name for each in fields(Notation)}  # another release may have written the attrs
    return {name: Notation(**{k: how[k] for k in known & {*how}}) for name, how in recorded.items()}


@dataclass
class Context:
    """What the parsers of one table share: the user's settings, and what was odd so far.

    The settings are those of `read_table`, and overrule what a column or a model suggests.
    """

    decimal: str | None = None
    date_order: str | None = None
    na: list[str] | None = None
    similar_labels: str | None = None
    decimals: DecimalEvidence = field(default_factory=lambda: DecimalEvidence({}))
    shown_order: str = ""  # of day and month, as the table's first rows show it
    in_memory: bool = False  # a frame's numbers are taken as they are, and no flag mends its text

    # By column, over all chunks so far:
    n_filled: Counter[str] = field(default_factory=Counter)
    n_failed: Counter[str] = field(default_factory=Counter)
    mistyped: dict[str, str] = field(default_factory=dict)  # the first cells that failed
    units: dict[str, str] = field(default_factory=dict)
    # By form, the first cell that is in the other style, and the first that fits both styles:
    contrary: dict[str, str] = field(default_factory=dict)
    ambiguous: dict[str, str] = field(default_factory=dict)
    notes: dict[tuple[str, str], str] = field(default_factory=dict)  # the first on each subject

    def markers(self, notation: Notation) -> list[str]:
        """The spellings of a missing cell that training or the user added to the usual ones."""
        return [*(notation.na or ()), *(self.na or ())]

    def report(self) -> None:
        """Note what was odd, once all the chunks are read."""
        for message in self.notes.values():
            note(message)
        if self.mistyped:
            cells = "; ".join(f"{cell} of column {name!r}" for name, cell in self.mistyped.items())
            note(
                "These cells are not numbers or dates like the rest, and count as missing: "
                f"{cells}."
            )


@dataclass
class Parser(ABC):
    """Reads the columns of one form: it `infer`s a notation in training, and `parse`s by it later.

    In `parse`, a cell's value depends on that cell and the notation alone. Other cells only decide
    whether an ambiguous or mistyped one is an error.
    """

    form: ClassVar[str]
    dtype_kinds: ClassVar[str] = ""  # of the columns that have this form already
    context: Context

    @staticmethod
    @abstractmethod
    def detect(values: Values) -> bool:
        """Whether most of a training column's filled cells seem to have this form."""

    @abstractmethod
    def infer(self, values: Values, required: bool) -> Inferred | None:
        """Parse a training column, and find its notation. None means that it is text after all.

        If the user `required` this form, a column that lacks it is an error.
        """

    def finish(self, column: pd.Series, notation: Notation) -> Inferred:
        """The last step for a training column, whether it came as text or with its dtype."""
        return column, notation

    @abstractmethod
    def parse(self, column: pd.Series, notation: Notation, known: Collection[str]) -> pd.Series:
        """A later column, read as `notation` says. `known` are the categories of training."""

    @staticmethod
    def parse_cell(cell: Any) -> float:
        """A record's cell as the matrix holds it: the fast path for cells with one reading.

        Any other cell raises `ValueError`, and is left to `parse`.
        """
        if cell is None or (type(cell) is float and cell != cell):
            return np.nan
        raise ValueError("the cell needs parsing")


class QuantityParser(Parser):
    """A parser that can fail on a cell. A few such cells count as missing, and many do not."""

    example: ClassVar[str]  # a cell, for messages

    @abstractmethod
    def _infer_cells(self, values: Values) -> tuple[np.ndarray, Notation]:
        """The value of each distinct cell, NaN or NaT where it has none, and their notation."""

    @abstractmethod
    def _parse_cells(self, values: Values, notation: Notation) -> np.ndarray:
        """The value of each distinct cell in this notation, NaN or NaT where it has none."""

    def infer(self, values: Values, required: bool) -> Inferred | None:
        parsed, notation = self._infer_cells(values)
        if (markers := self._new_markers(values, pd.isna(parsed), required)) is None:
            return None
        na = [*(self.context.na or ()), *markers] if markers else self.context.na
        return self.finish(values.expand(parsed), replace(notation, na=na))

    def parse(self, column: pd.Series, notation: Notation, known: Collection[str]) -> pd.Series:
        values = Values.of(column).without(NO_QUANTITY.union(self.context.markers(notation)))
        parsed = self._parse_cells(values, notation)
        self._count_failures(values, pd.isna(parsed))
        return values.expand(parsed)

    def _new_markers(self, values: Values, failed: Bools, required: bool) -> list[str] | None:
        """Judge the training cells that `failed` to parse: None if they make the column text.

        Otherwise they are missing. The result lists those that a model must remember because they
        are no typing slip but a habit, such as `unknown`.
        """
        if not failed.any():
            return []
        name, found, is_number = values.name, values.describe(failed, more=4), self.form == NUMBER
        odd = [values.texts[i] for i in np.flatnonzero(failed)]
        rows, odd_rows = values.counts.sum(), values.counts[failed].sum()
        if required or not (is_number and _are_codes_among_numbers(values, failed)):
            has_levels = is_number and len(failed) <= _FEW_LEVELS
            is_measured = required or (not has_levels and np.sum(~failed) >= _FEW_NUMBERS)
            are_slips = odd_rows <= max(3, 0.02 * rows) and odd_rows < 0.1 * rows
            are_words = len(odd) <= 3 and not (is_number and re.search(r"\d", "".join(odd)))
            if are_slips or (is_measured and are_words and not failed.all()):
                self.context.mistyped[name] = found
                return [] if are_slips else odd
            if required or (is_measured and (odd_rows <= 0.1 * rows or len(odd) <= 3)):
                raise InputError(
                    f"Column {name!r} holds {self.form}s, but also {found}. Correct them, or pass "
                    f"--categorical {name!r} to read the column as text, --drop {name!r}, or --na "
                    "with a text that means missing."
                )
        if 2 * len(odd) <= len(failed):
            note(f"Read column {name!r} as text, not as {self.form}s, as it has {found}.")
        return None

    def _count_failures(self, values: Values, failed: Bools) -> None:
        """Let a few later cells be missing. Many show that the column is not what it was."""
        name, context = values.name, self.context
        context.n_filled[name] += values.counts.sum()
        context.n_failed[name] += values.counts[failed].sum()
        if not failed.any():
            return
        found, rows = values.describe(failed, more=4), context.n_filled[name]
        context.mistyped.setdefault(name, found)
        allowed = max(0.1 * rows, 0 if context.in_memory else min(3, (rows - 1) // 2))
        if context.n_failed[name] > allowed:
            needs = f"The model needs {self.form}s in column {name!r}, but it has {found}."
            remedy = f"Write such cells like {self.example}, or name them in --na."
            raise self._error(values, failed, f"{needs} {remedy}")

    def _check_styles(
        self,
        values: Values,
        other_style: str,
        remedy: str,
        contrary: Bools,
        ambiguous: Bools,
        unsettled: Bools,
    ) -> None:
        """Note the `contrary` cells, which fit only the other style than training's.

        `ambiguous` cells fit both styles. They are an error in a table that has contrary cells
        too, and where they are `unsettled` by training.
        """
        form, context, place = self.form, self.context, f"of column {values.name!r}"
        if unsettled.any():
            found = f"{values.describe(unsettled)} {place} can be read in two ways"
            message = f"{found}, and training does not settle which. {remedy}"
            raise self._error(values, unsettled, message)
        if contrary.any():
            style = _STYLES[other_style]
            found = f"{values.describe(contrary)} {place} has the {style}, unlike training"
            context.contrary.setdefault(form, found)
            context.notes.setdefault(("", form), f"{found}. Such cells are read as they stand.")
        if ambiguous.any():
            context.ambiguous.setdefault(form, f"{values.describe(ambiguous)} {place}")
        if (contrary | ambiguous).any() and form in context.contrary and form in context.ambiguous:
            found = f"{context.contrary[form]}, so {context.ambiguous[form]}"
            message = f"{found} can be read in two ways. {remedy}"
            raise self._error(values, contrary | ambiguous, message)

    def _error(self, values: Values, cells: Bools, message: str) -> InputError:
        """The error with this `message`, or for a frame with one that names no flag."""
        if self.context.in_memory:
            text, position = values.locate(cells)
            message = (
                f"Column {values.name!r} held {self.form}s in training, but row {position + 1} "
                f"has {text!r}. Write it like {self.example}, or leave it empty."
            )
        return InputError(message)


def _are_codes_among_numbers(values: Values, failed: Bools) -> bool:
    """Whether the cells that `failed` show a column of categories: V57, or 3-5 beside 0, 1, 2."""
    odd = {values.texts[i]: values.counts[i] for i in np.flatnonzero(failed)}
    coded_rows = sum(rows for text, rows in odd.items() if _CODE.fullmatch(text))
    has_levels = len(failed) <= _FEW_LEVELS
    if has_levels and any(rows > 3 and re.search(r"\d", text) for text, rows in odd.items()):
        return True
    return coded_rows >= max(0.005 * values.counts.sum(), 1 if has_levels else 2)
