"""The column of `--value`, which says what each row is worth."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.types import Floats
from ..errors import InputError, counted, note, without_notes
from ..io.for_model import Chunk
from ..model.fitted import FittedModel
from ..table.column import as_numbers
from ..table.names import find_column, is_position
from ..table.notation.base import NUMBER, Context
from ..table.notation.parsers import PARSERS, infer_column
from ..table.schema import Schema

VALUE = "\0value"  # a name that no table has


def value_column(given: Any, model: FittedModel | None = None) -> str | None:
    """The column that is named, or else the one that the model's report ranks by."""
    if given is None and model is not None and model.record_.value is not None:
        given = model.record_.value["column"]
        note(f"Rows count by {given!r}, as in the fit. To count them alike, add --value none.")
    elif given is not None and (not isinstance(given, str) or is_position(given)):
        raise InputError("--value takes the name of a column, such as --value balance.")
    return None if given == "none" else given


def is_among(name: str, columns: Sequence[Any]) -> bool:
    return any(name in [one, *map(str.strip, str(one).split(","))] for one in columns)


class Values:
    """Reads the column a chunk at a time: as training wrote it, or else as its first cells show."""

    def __init__(self, name: str, reading: dict[str, Any], schema: Schema | None = None) -> None:
        known = schema.described.get(name) if schema else None
        self._notation = known.notation if known and known.notation.form == NUMBER else None
        decimal = reading.get("decimal")
        if self._notation is None and any(one.notation.style == "," for one in schema or ()):
            decimal = decimal or ","  # so that 1.500 is read as in the model's own columns
        self._name, self._context = name, Context(decimal)
        self._n_rows = self._n_missing = self._n_negative = 0

    def of(self, frame: pd.DataFrame) -> Floats:
        """The values of a whole table."""
        values = self._numbers(frame[find_column(list(frame), self._name)])
        self._report()
        return values

    def beside(self, chunks: Iterable[Chunk], is_kept: bool) -> Iterator[Chunk]:
        """Add the numbers as `VALUE`. They also replace the cells, unless those are kept."""
        for features, kept in chunks:
            values = self._numbers(kept[name := find_column(list(kept), self._name)])
            yield features, kept.assign(**{VALUE: values}, **{} if is_kept else {name: values})
        self._report()

    def _numbers(self, cells: pd.Series) -> Floats:
        numbers, parser = cells, PARSERS[NUMBER](self._context)
        try:
            with without_notes():
                if cells.dtype.kind not in "iuf" and self._notation is not None:
                    numbers = parser.parse(cells, self._notation, ())
                elif cells.dtype.kind not in "iuf":
                    numbers, self._notation = infer_column(cells, self._context, NUMBER)
        except InputError as error:
            if "--decimal" in str(error):  # the other remedies are for features
                raise
        if numbers.dtype.kind not in "iuf":
            odd = cells[pd.to_numeric(cells.astype(str), errors="coerce").isna()].replace("", None)
            odd = odd.dropna().astype(str)
            words = odd[~odd.str.contains(r"\d")]
            found = f", such as {[*words[:1], *odd[:1]][0]!r}" if len(odd) else ""
            raise InputError(f"--value needs numbers, but {self._name!r} has other cells{found}.")
        values = np.where(np.isfinite(values := as_numbers(numbers)), values, np.nan)
        self._n_rows += len(values)
        self._n_missing += int(np.isnan(values).sum())
        self._n_negative += int((values < 0).sum())
        return values

    def _report(self) -> None:
        if self._n_missing == self._n_rows:
            raise InputError(f"--value needs numbers, but {self._name!r} has none.")
        if self._n_missing:
            note(
                f"{self._name!r} is empty or not a number in {counted(self._n_missing, 'row')}. "
                "Such a row adds nothing to a sum, and comes last in a list."
            )
        if self._n_negative:
            note(
                f"{self._name!r} is negative in {counted(self._n_negative, 'row')}. Such a row "
                "counts as a loss, and comes after those that are worth 0 or more."
            )
