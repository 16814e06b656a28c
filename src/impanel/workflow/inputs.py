"""Turns what a user passes, a path or an object in memory, into models and frames."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.types import Bools, Ints
from ..classifiers.base import TableClassifier
from ..errors import InputError, counted, note, without_notes
from ..io.database import is_address
from ..io.for_model import Chunk
from ..io.options import ReadOptions, several
from ..io.sources import LabelledRows, Source, is_path, open_source, read_options, whole_table
from ..related.sources import paths_of
from ..storage import load
from .related import HistoryRequest
from .values import Values, schema_with_value, value_column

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
        self,
        model: Any,
        source: Any,
        reading: dict[str, Any],
        background: Any = None,
        *,
        related: Any = None,
        as_of: Any = None,
        with_labels: bool = False,
        value: str | None = "none",
    ) -> None:
        self.model, self.source, self._background = open_model(model), source, background
        self._schema, target = schema_with_value(self.model), self.model.target_name_
        options = read_options(reading, source, background, *paths_of(related))
        with without_notes():
            self._options = options = replace(options, numeric=value_column(value, self.model))
        self._related = HistoryRequest(related, None if related is None else as_of)
        self._existing: Ints | None = None
        self._have_ended: Bools | None = None
        self._rows = self._opened(source, options, with_labels)
        self._key = key.column if (key := self.model.record_.key) else None
        self.frame = self._rows.frame  # None for a file
        self.name = name_of(source, "the table")
        self.title = f"the model{'' if target is None else f' of {target}'} on {self.name}"

    def _opened(self, table: Any, options: ReadOptions, with_labels: bool = False) -> Source:
        """Rows that `impanel.history` has made need no related tables."""
        schema, recipe, is_given = self._schema, self.model.record_.recipe, self._related.related
        if recipe is None:
            if is_given:
                note("--related has no effect on a model that was fitted without related tables.")
            return open_source(table, options, schema.names)
        is_own = np.isin(schema.used_names, [*recipe.built, *recipe.clock.columns], invert=True)
        own = schema.of_columns(np.flatnonzero(is_own))
        rows = whole_table(table, self._related.of_rows(options), own)
        if is_given or not any(name in rows for name in recipe.built):
            rows, _, labels, existing, ended = self._related.apply(
                recipe, rows, options, with_labels
            )
            if table is self.source:
                self._existing, self._have_ended = existing, ended
            rows = rows if labels is None else rows.assign(**{str(labels.name): labels})
        return open_source(rows, ReadOptions(similar_labels=options.similar_labels))

    def chunks(self, keep: Sequence[Any] = (), label: str | None = None) -> Iterator[Chunk]:
        chunks = self._rows.chunks(self._schema, keep, label)
        if (ended := self._have_ended) is None or not ended.any():
            return chunks
        if ended.all():
            raise InputError(
                "Every row has had the outcome before its date, and it comes only once."
            )
        note(f"Left out {counted(int(ended.sum()), 'row')} whose outcome has come already.")
        return ((features[~ended], kept[~ended]) for features, kept in chunks)

    def features(self) -> Iterator[pd.DataFrame]:
        clock = (profile := self.model.record_.profile) and profile.clock
        chunks = self._rows.features(self._schema, self._key, clock.columns if clock else ())
        return map(self.like_training, chunks)

    def like_training(self, features: pd.DataFrame) -> pd.DataFrame:
        """Without the entities that do not exist at the date, of which a fit has no snapshots."""
        if self._existing is None or not len(self._existing):
            return features
        return features.loc[self._existing]

    def sample(self, most: int, seed: int = 0) -> tuple[pd.DataFrame, int]:
        return self._rows.sample(self._schema, most, seed, self._key)

    def labelled(self, target: Any, weight: Any, by: Sequence[Any] = ()) -> LabelledRows:
        classes, record = self.model.class_names_, self.model.record_
        clock = record.clock.columns if record.clock and record.labels_until else []
        if_present = [*filter(None, [self._key]), *clock * self._schema.named]
        return self._rows.for_scoring(self._schema, classes, target, weight, by, if_present)

    def values(self, name: str) -> Values:
        return Values(name, self._schema)

    def background(self) -> pd.DataFrame | None:
        """Read the rows to compare with, if any were given, in the same way as this table."""
        if (table := self._background) is None:
            return None
        options = self._options if is_path(table) else ReadOptions()
        if not (isinstance(table, str) and is_address(table)):
            options = replace(options, query=None)
        return self._opened(table, options).sample(self._schema, _MOST_BACKGROUND_ROWS)[0]
