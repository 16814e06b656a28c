"""Turns what a user passes, a path or an object in memory, into models and frames."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..classifiers.base import TableClassifier
from ..errors import InputError
from ..io.database import is_address
from ..io.for_model import Chunk
from ..io.options import ReadOptions, several
from ..io.sources import LabelledRows, is_path, open_source, read_options
from ..storage import load

_MOST_BACKGROUND_ROWS = 50_000


def name_of(given: Any, otherwise: str) -> str:
    """The file's name, for a title. What is not one file is called `otherwise`."""
    is_file = isinstance(given, str | os.PathLike) and Path(given).exists()
    return Path(given).name if is_file else otherwise


def open_model(model: Any) -> TableClassifier:
    """Return the fitted classifier that `model` is, or that its file holds."""
    if isinstance(model, str | os.PathLike):
        path, model = model, load(model)
        if not isinstance(model, TableClassifier):
            raise InputError(
                f"{path} holds a transformer ({type(model).__name__}), which predicts nothing. "
                "Open it in Python with impanel.load."
            )
    if not isinstance(model, TableClassifier):
        raise InputError(
            "The model must be one of impanel's classifiers or the path of a model file, not "
            f"a {type(model).__name__}."
        )
    if not model.__sklearn_is_fitted__():
        raise InputError(f"This {type(model).__name__} is not fitted yet. Call its fit first.")
    return model


def columns_by(by: Any) -> tuple[Any, ...]:
    """Return the columns that `by=` names. A column's own numbers would pass for positions."""
    if isinstance(by, pd.Series | pd.DataFrame | np.ndarray):
        raise InputError("by= takes the names of columns. Add these values to the table as one.")
    return several(by)


class NewTable:
    """The rows that a fitted model is asked about. The methods are those of its `Source`."""

    def __init__(
        self, model: Any, source: Any, reading: dict[str, Any], background: Any = None
    ) -> None:
        self.model, self.source, self._background = open_model(model), source, background
        self._schema, target = self.model.schema_, self.model.target_name_
        options = read_options(reading, source, background)
        self._rows = open_source(source, options, self._schema.names)
        self._key = key.column if (key := self.model.record_.key) else None
        self.frame = self._rows.frame  # None for a file
        self.name = name_of(source, "the table")
        self.title = f"the model{'' if target is None else f' of {target}'} on {self.name}"

    def chunks(self, keep: Sequence[Any] = (), label: str | None = None) -> Iterator[Chunk]:
        return self._rows.chunks(self._schema, keep, label)

    def features(self) -> Iterator[pd.DataFrame]:
        clock = (profile := self.model.record_.profile) and profile.clock
        return self._rows.features(self._schema, self._key, clock.columns if clock else ())

    def sample(self, most: int, seed: int = 0) -> tuple[pd.DataFrame, int]:
        return self._rows.sample(self._schema, most, seed, self._key)

    def labelled(self, target: Any, weight: Any, by: Sequence[Any] = ()) -> LabelledRows:
        classes = self.model.class_names_
        return self._rows.for_scoring(self._schema, classes, target, weight, by, self._key)

    def background(self) -> pd.DataFrame | None:
        """Read the rows to compare with, if any were given, in the same way as this table."""
        if (table := self._background) is None:
            return None
        options = self._rows.options if is_path(table) else ReadOptions()
        if not (isinstance(table, str) and is_address(table)):
            options = replace(options, query=None)
        source = open_source(table, options, self._schema.names)
        return source.sample(self._schema, _MOST_BACKGROUND_ROWS)[0]
