"""Turns what a user passes, a path or an object in memory, into models and frames."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._typing import Floats, TableLike
from ..ensembles.base import TableClassifier
from ..errors import InputError, check_choice, listed
from ..io.reading.for_model import read_chunks, read_test_table
from ..io.reading.labels import labelled_rows
from ..io.reading.options import ReadOptions
from ..io.reading.raw import FILE_WEIGHT
from ..io.reading.source import url_scheme
from ..io.reading.sparse import sparse_columns
from ..storage import load
from ..tables.names import find_column, find_columns, is_position
from ..tables.schema import as_table

Chunk = tuple[pd.DataFrame, pd.DataFrame]  # some rows' features, and their columns to copy

_MOST_BACKGROUND_ROWS = 50_000


def is_path(given: Any) -> bool:
    """Whether `given` names files: it is a path, or a list of paths."""
    paths = given if isinstance(given, list | tuple) and given else [given]
    return all(isinstance(path, str | os.PathLike) for path in paths)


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
    if not hasattr(model, "schema_"):
        raise InputError(f"This {type(model).__name__} is not fitted yet. Call its fit first.")
    return model


def read_options(reading: dict[str, Any]) -> ReadOptions:
    for keyword in reading:
        check_choice("An option for reading", keyword, ReadOptions.__dataclass_fields__)
    return ReadOptions(**reading)


def as_frame(table: TableLike, names: Sequence[str] = ()) -> pd.DataFrame:
    """Return any table in memory as a pandas frame. An array's columns get `names`, if they fit."""
    is_lazy = not isinstance(table, pd.DataFrame) and hasattr(table, "collect")
    table = as_table(table.collect() if is_lazy else table)
    if isinstance(table, pd.DataFrame):
        return table
    columns = dict(enumerate(sparse_columns(table))) if sparse.issparse(table) else table
    frame = pd.DataFrame(columns).infer_objects()
    return frame.set_axis(names, axis=1) if len(names) == frame.shape[1] else frame


def column_or_values(frame: pd.DataFrame, given: Any, name: str) -> pd.Series:
    """Return the column that `given` names, or else `given` itself as a column called `name`."""
    if isinstance(given, str | int):
        names = [str(column) for column in frame.columns]
        return frame.iloc[:, names.index(find_column(names, given))]
    if np.ndim(given) != 1 or len(given) != len(frame):
        raise InputError(
            f"{name}= takes the name of a column, or one value for each of the {len(frame):,} rows."
        )
    return pd.Series(given).set_axis(frame.index).rename(getattr(given, "name", None) or name)


def as_weights(column: pd.Series) -> Floats:
    """Check that a column holds row weights. Its index is each row's position in the table."""
    weights = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    if column.dtype.kind in "mM":
        weights = np.full(len(column), np.nan)
    if (is_bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        row, cell = next(column[is_bad].items())
        raise InputError(
            f"Every weight in {column.name!r} must be a number, zero or more, but that of data row "
            f"{row + 1} is {'empty' if pd.isna(cell) else listed([cell])}."
        )
    if not weights.any():
        raise InputError(f"Every weight in {column.name!r} is zero, so no row would count.")
    return weights


class NewTable:
    """The rows that a fitted model is asked about, in a file or in memory.

    Every frame that it gives is indexed by position among the table's data rows.
    """

    def __init__(self, model: Any, source: Any, reading: dict[str, Any]) -> None:
        self.model, self.source, self.options = open_model(model), source, read_options(reading)
        self.name = name_of(source, "the table")
        self.title = f"{name_of(model, 'the model')} on {self.name}"
        self.frame = None if is_path(source) else as_frame(source, self.model.schema_.names)

    def chunks(self, keep: Sequence[str | int] = ()) -> Iterator[Chunk]:
        """Yield the features, and the columns `keep`. A file streams, and is kept as typed."""
        if self.frame is None:
            yield from read_chunks(self.source, self.model.schema_, self.options, keep)
            return
        frame = self.frame.reset_index(drop=True)
        names = [str(column) for column in frame.columns]
        kept = frame.iloc[:, [names.index(name) for name in find_columns(names, keep)]]
        yield self._without(frame, list(kept)), kept

    def features(self) -> Iterator[pd.DataFrame]:
        return (features for features, _ in self.chunks())

    def sample(self, most: int, seed: int = 0) -> tuple[pd.DataFrame, int]:
        """Draw at most `most` rows evenly as the table streams by, and count all its rows."""
        random, kept, lots, n_rows = np.random.default_rng(seed), None, np.empty(0), 0
        for features in self.features():
            kept = features if kept is None else pd.concat([kept, features])
            lots, n_rows = np.append(lots, random.random(len(features))), n_rows + len(features)
            if len(lots) > most:
                drawn = np.sort(np.argsort(lots)[:most])
                kept, lots = kept.iloc[drawn], lots[drawn]
        return kept, n_rows

    def labelled(self, target: Any, weight: Any) -> tuple[pd.DataFrame, pd.Series, Floats | None]:
        """Return the features, labels and weights of the rows that have a label."""
        model, options = self.model, self.options
        if self.frame is None:
            others = [] if weight is None else [weight]
            X, y = read_test_table(
                self.source, model.schema_, options, target, model.classes_, others
            )
            if weight is not None and is_position(weight):  # in the file, and not among these
                weight = next(iter(X.columns.difference(model.schema_.used_names)), str(weight))
            weights = (
                X.get(FILE_WEIGHT) if weight is None else column_or_values(X, weight, "weight")
            )
            X = self._without(X, [FILE_WEIGHT, getattr(weights, "name", None)])
            return X, y, None if weights is None else as_weights(weights)
        frame = self.frame.reset_index(drop=True)
        labels = column_or_values(frame, target, "target")
        weights = None if weight is None else column_or_values(frame, weight, "weight")
        X = self._without(frame, [labels.name, getattr(weights, "name", None)])
        y = labelled_rows(
            labels.to_frame(), labels.name, options.similar_labels, model.class_names_
        )
        y = y.squeeze(axis=1)
        return X.loc[y.index], y, None if weights is None else as_weights(weights.loc[y.index])

    def background(self, source: Any) -> pd.DataFrame | None:
        """Read rows to compare with, if any are given, in the same way as this table."""
        if source is None:
            return None
        is_database = isinstance(source, str) and url_scheme(source)
        reading = vars(self.options) | ({} if is_database else {"query": None})
        return NewTable(self.model, source, reading).sample(_MOST_BACKGROUND_ROWS)[0]

    def _without(self, frame: pd.DataFrame, others: list[Any]) -> pd.DataFrame:
        """Drop columns with another role, which a model without names would take for its own."""
        schema = self.model.schema_
        if schema.named or frame.shape[1] == len(schema.names):
            return frame
        return frame.drop(columns=others, errors="ignore")
