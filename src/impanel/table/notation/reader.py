"""Reading new cells as their column was written in training.

A cell's value rests on that cell and on the model alone. Other cells only decide whether a
doubtful or mistyped one stops the reading.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, note
from ..categories import markers_of
from . import times
from .inference import NAME_THE_ORDER, note_mistyped, stored_form
from .locales import LANGUAGES
from .marks import NAME_THE_MARK
from .numbers import Percentage, number_readings, without_marked
from .record import DATE, DURATION, NUMBER, TEXT, TRUTH, Notation
from .values import NO_QUANTITY, TRUTHS, Values, split_readings

_ANSWERS = TRUTHS | {"t": 1, "f": 0, "yes": 1, "no": 0, "y": 1, "n": 0}
_EXAMPLES = {NUMBER: "1234.5", TRUTH: "true", DATE: "2024-01-31", DURATION: "14:30:00"}
_REMEDIES = {NUMBER: NAME_THE_MARK, DATE: NAME_THE_ORDER}
_STYLES = {".": "decimal point", ",": "decimal comma", "dmy": "day first", "mdy": "month first"}


@dataclass
class NotationReader:
    """Reads a new table's columns, perhaps in chunks. The settings overrule the model's."""

    decimal: str | None = None
    date_order: str | None = None
    na: Sequence[str] = ()
    of_frame: bool = False  # its numbers are taken as they are, and no flag can mend its text
    _contrary: dict[str, str] = field(default_factory=dict)  # by form, a cell in the other style
    _doubtful: dict[str, str] = field(default_factory=dict)  # and one that has both readings
    _units: dict[str, str] = field(default_factory=dict)
    _mistyped: dict[str, str] = field(default_factory=dict)
    _filled: Counter[str] = field(default_factory=Counter)  # by column, rows in all chunks so far
    _failed: Counter[str] = field(default_factory=Counter)
    _notes: dict[tuple[str, str], str] = field(default_factory=dict)  # the first on each subject

    def read(self, column: pd.Series, notation: Notation, known: Collection[str] = ()) -> pd.Series:
        """`column` in the form of `notation`. Categories that are `known` are never missing."""
        form, stored, na = notation.form, stored_form(column), [*(notation.na or ()), *self.na]
        if form == TEXT:
            markers = markers_of(notation.na).union(self.na).difference(known)
            return Values.of(column).without(markers).as_categories()
        if stored == form and form != NUMBER:
            return times.as_stored_times(column)
        if self.of_frame and stored in (NUMBER, TRUTH) and form != DATE:
            _note_other_scale(column, notation)
            return without_marked(column, na, notation.style)
        if stored == DURATION and notation.unit == "day":  # `3 days` was read as the number 3
            return column / pd.Timedelta(days=1)
        if self.of_frame and stored == DURATION and form != DATE and not notation.unit:
            return column
        numeric = form in (NUMBER, TRUTH)
        if not (numeric and stored in (NUMBER, TRUTH) and not notation.unit):
            values = Values.of(column).without(NO_QUANTITY.union(na))
            if numeric:
                parsed = self._numbers(values, notation)
            elif form == DATE:
                parsed = self._dates(values, notation)
            else:
                parsed = times.durations(values.texts, notation.style == "ms")
            self._tolerate(values, pd.isna(parsed), form)
            column = values.spread(parsed)
        return without_marked(column, na, notation.style) if numeric else column

    def report(self) -> None:
        """Say what was odd, once all the chunks are read."""
        for message in self._notes.values():
            note(message)
        note_mistyped(self._mistyped)

    def _tolerate(self, values: Values, failed: Any, form: str) -> None:
        """Let a few mistyped cells be missing. Many show that the column is not what it was."""
        name = values.name
        self._filled[name] += values.counts.sum()
        self._failed[name] += values.counts[failed].sum()
        if failed.any():
            found, rows = values.first(failed, more=4), self._filled[name]
            self._mistyped.setdefault(name, found)
            allowed = max(0.1 * rows, 0 if self.of_frame else min(3, (rows - 1) // 2))
            if self._failed[name] > allowed:
                needs = f"The model needs {form}s in column {name!r}, but it has {found}."
                remedy = f"Write such cells like {_EXAMPLES[form]}, or name them in --na."
                self._refuse(values, failed, form, f"{needs} {remedy}")

    def _numbers(self, values: Values, notation: Notation) -> np.ndarray:
        words = _ANSWERS if notation.form == TRUTH else TRUTHS
        cells = [words.get(c.lower(), c) if type(c) is str else c for c in values.cells]
        point, comma, units = number_readings(cells, notation.unit)
        mark = self.decimal or notation.style or "."
        usual, other = (comma, point) if mark == "," else (point, comma)
        scale = self._scale(values, notation, units, np.where(np.isnan(usual), other, usual))
        usual, other = usual / scale, other / scale
        if self.decimal:
            return usual
        _, contrary, doubts = split_readings(usual, other)
        if notation.high:  # a reading far from all of training's numbers is no rival
            fits, other_fits = (
                (notation.low / 10 <= abs(way)) & (abs(way) <= notation.high * 10)
                for way in (usual, other)
            )
            contrary |= doubts & other_fits & ~fits & (abs(other) < abs(usual))
            doubts &= other_fits & ~contrary
            unsettled = doubts & ~fits
        else:
            unsettled = doubts & (abs(other) < abs(usual)) & (units == "")
        self._weigh(values, NUMBER, "," if mark == "." else ".", contrary, doubts, unsettled)
        return np.where(contrary, other, usual)

    def _scale(self, values: Values, notation: Notation, units: Any, numbers: Any) -> Any:
        """What to divide each number by, so that it is in the unit of training."""
        name, trained = values.name, notation.unit
        for unit in dict.fromkeys(units[~np.isnan(numbers)]):
            if unit == trained:
                continue
            found = values.first((units == unit) & ~np.isnan(numbers))
            if unit and unit != (expected := self._units.setdefault(name, trained or unit)):
                raise InputError(
                    f"Column {name!r} is in {expected!r}, but it has {found}. Convert that."
                )
            had = f"Column {name!r} had {repr(trained) if trained else 'no unit'} in training"
            self._notes.setdefault((name, "unit"), f"{had}, but has {found}.")
        size, low, high = abs(numbers), notation.low, notation.high
        fraction: Any = notation.holds_fractions
        if trained == "%":  # a bare 0.85 may be 85%; and among fractions, so may a bare 85
            near = (size % 1 > 0) & (size * 100 <= max(2 * high, 100))
            doubts = (units == "") & (size > max(10 * high, 1) if fraction else near)
        else:  # bare numbers of up to 10 may have been either
            fits_both = (size <= 2 * high) & ((50 * low <= size) | (high <= 2))
            doubts = (units == "%") & (1 < high < 10) & fits_both
            fraction = fraction or (high < 10) & (size > 2 * high)
        if doubts.any():
            remedy = "with a % sign" if trained else "as in training, without the % sign"
            found = f"In column {name!r}, {values.first(doubts)}"
            raise InputError(f"{found} could be a percentage or a fraction. Write it {remedy}.")
        if not (trained or high):  # nothing is known, so each is as its file holds it
            fraction = np.array([isinstance(cell, Percentage) for cell in values.cells], dtype=bool)
        return np.where((units == "%") & fraction, 100, 1)

    def _dates(self, values: Values, notation: Notation) -> np.ndarray:
        order = self.date_order or notation.style
        years = (notation.low, notation.high) if notation.high else times.POSIX_YEARS
        languages = [notation.language, *LANGUAGES]
        # A spreadsheet saves serial dates, but a program's numbers may count from any day.
        numbered = not self.of_frame or bool(times.DATE_HEADING.search(values.name))
        readings = times.date_readings(values.texts, years, order == "ymd", languages, numbered)
        usual, other = readings[::-1] if order == "mdy" else readings
        if self.date_order:
            return usual
        _, contrary, doubts = split_readings(usual, other)
        rival, known = "dmy" if order == "mdy" else "mdy", bool(order)
        self._weigh(values, DATE, rival, contrary & known, doubts, doubts & (not known))
        return np.where(contrary, other, usual)

    def _weigh(
        self, values: Values, form: str, rival: str, contrary: Any, doubts: Any, unsettled: Any
    ) -> None:
        """Cells in the `rival` style earn a note, unless they put others in doubt."""
        place = f"of column {values.name!r}"
        if unsettled.any():
            found = f"{values.first(unsettled)} {place} can be read in two ways"
            message = f"{found}, and training does not settle which. {_REMEDIES[form]}"
            self._refuse(values, unsettled, form, message)
        if contrary.any():
            found = f"{values.first(contrary)} {place} has the {_STYLES[rival]}, unlike training"
            self._contrary.setdefault(form, found)
            self._notes.setdefault(("", form), f"{found}. Such cells are read as they stand.")
        if doubts.any():
            self._doubtful.setdefault(form, f"{values.first(doubts)} {place}")
        if (contrary | doubts).any() and form in self._contrary and form in self._doubtful:
            found = f"{self._contrary[form]}, so {self._doubtful[form]} can be read in two ways"
            self._refuse(values, contrary | doubts, form, f"{found}. {_REMEDIES[form]}")

    def _refuse(self, values: Values, cells: Any, form: str, message: str) -> None:
        if self.of_frame:
            text, position = values.locate(cells)
            message = (
                f"Column {values.name!r} held {form}s in training, but row {position + 1} has "
                f"{text!r}. Write it like {_EXAMPLES[form]}, or leave it empty."
            )
        raise InputError(message)


def _note_other_scale(column: pd.Series, notation: Notation) -> None:
    """Point out a frame's percentages that seem to be in the other scale than training's."""
    if notation.unit != "%" or not notation.high:
        return
    top = np.nanmax(abs(column.to_numpy(dtype=float, na_value=np.nan)), initial=0)
    if top > 10 * notation.high if notation.fraction else 0 < top < min(notation.low / 5, 2):
        note(
            f"In training, column {column.name!r} held 85% as {0.85 if notation.fraction else 85}, "
            "and these numbers seem to be in the other scale. To read a file as training's was "
            "read, use read_table(path, like=model)."
        )
