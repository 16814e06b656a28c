"""The column of `--value`, which says what each row is worth."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._runtime.types import Floats
from ..errors import InputError, counted, note
from ..io.for_model import NUMBERS_OF, Chunk
from ..model.fitted import FittedModel
from ..table.column import IGNORED, Column, as_numbers
from ..table.containers import as_frame
from ..table.names import find_column, is_position, match_names, name_key
from ..table.notation.base import Context, Notation
from ..table.notation.parsers import numbers_in
from ..table.schema import Schema

VALUE = "\0value"  # a name that no table has
_BY_NAME = "--value takes the name of a column, such as --value balance."


def value_column(given: Any, model: FittedModel | None = None) -> str | None:
    """The column that is named, or else the one that the model's report ranks by."""
    if given is None and model is not None and model.record_.value is not None:
        given = model.record_.value["column"]
        note(f"Rows count by {given!r}, as in the fit. To count them alike, add --value none.")
    elif given is not None and not isinstance(given, str):
        raise InputError(_BY_NAME)
    return None if given == "none" else given


def _find_value(frame: pd.DataFrame, name: str) -> str:
    """By its name alone, since a position would be another column in a table without the label."""
    if is_position(name) and name not in frame:
        raise InputError(_BY_NAME)
    return find_column(list(frame), name)


def is_among(name: str, columns: Sequence[Any], by_position: bool = False) -> bool:
    """Whether an option lists this column. With `by_position`, any position may stand for it."""
    listed = [part.strip() for one in columns for part in (str(one), *str(one).split(","))]
    return any(
        name_key(one) == name_key(name) or (by_position and is_position(one)) for one in listed
    )


def schema_with_value(model: FittedModel) -> Schema:
    """The model's schema, which also knows how the fit's value was written, though dropped."""
    schema, gains, notation = model.schema_, model.record_.value, model.record_.value_notation
    if gains is None or gains["column"] in schema.described or notation is None:
        return schema
    return schema.with_columns([Column(gains["column"], IGNORED, notation)])


class TrainingValues(NamedTuple):
    name: str  # as the table spells it
    values: Floats
    notation: Notation | None


def training_values(name: str, frame: pd.DataFrame, target: Any) -> TrainingValues:
    if is_among(name, [target]):
        raise InputError(f"{name!r} is the target, so it cannot be the --value too.")
    own = frame[[name := _find_value(frame, name)]]
    reader = Values(name, Schema.infer(own))
    return TrainingValues(name, reader.of(own), reader.notation)


class Values:
    """Takes the numbers a chunk at a time. A file's reader has parsed them, and a frame's not."""

    def __init__(self, name: str, schema: Schema) -> None:
        self._name, self._context = name, Context(in_memory=True)
        self._schema, self.feature = schema, match_names(schema.used_names, [name]).get(name)
        self.notation: Notation | None = schema.number_notation(name)
        self._n_rows = self._n_missing = self._n_negative = 0

    def of(self, frame: pd.DataFrame) -> Floats:
        """The values of a whole table."""
        values = self._numbers(frame[_find_value(frame, self._name)])
        self._report()
        return values

    def beside(self, chunks: Iterable[Chunk], is_kept: bool) -> Iterator[Chunk]:
        """Add the numbers as `VALUE`. They also replace the cells, unless those are kept."""
        for features, kept in chunks:
            if self.feature is not None and not is_kept:  # it is wherever the model finds it
                name, own = self.feature, as_frame(self._schema.align(features))
                values = self._numbers(own.iloc[:, self._schema.index(name)])
            else:
                parsed = NUMBERS_OF.format(name := _find_value(kept, self._name))
                values = self._numbers(kept.pop(parsed) if parsed in kept else kept[name])
            yield features, kept.assign(**{VALUE: values}, **{} if is_kept else {name: values})
        self._report()

    def _numbers(self, cells: pd.Series) -> Floats:
        numbers, self.notation = numbers_in(cells, self.notation, self._context)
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
