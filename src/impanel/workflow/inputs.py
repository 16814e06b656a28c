"""Turns what a user passes, a path or an object in memory, into models and frames."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._runtime.types import TableLike
from ..classifiers.base import TableClassifier
from ..errors import InputError, check_choice, listed
from ..io.for_model import TYPED_LABEL, read_chunks, read_like
from ..io.labels import labelled_rows
from ..io.options import ReadOptions, several
from ..io.raw import FILE_WEIGHT
from ..io.source import is_address
from ..io.sparse import sparse_columns
from ..storage import load
from ..table.containers import as_table
from ..table.names import find_column, find_columns, is_position
from ..table.unseen import UnseenCategories

Chunk = tuple[pd.DataFrame, pd.DataFrame]  # some rows' features, and their columns to copy

_MOST_BACKGROUND_ROWS = 50_000
_FOR_FRAMES = ("drop", "categorical", "similar_labels")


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


def read_options(reading: dict[str, Any], *tables: Any) -> ReadOptions:
    """Check the keywords that say how to read these tables. Most are only for files."""
    for keyword in reading:
        check_choice("An option for reading", keyword, ReadOptions.__dataclass_fields__)
    of_files = [name for name in reading if reading[name] is not None and name not in _FOR_FRAMES]
    if of_files and not any(map(is_path, tables)):
        raise InputError(
            f"{listed(of_files)} can only say how to read a file, and this is a frame."
        )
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


def columns_named(frame: pd.DataFrame, named: Sequence[str | int]) -> list[Any]:
    """Return the frame's own names for these columns, which need not be strings."""
    by_text = {str(column): column for column in frame.columns}
    return [by_text[name] for name in find_columns(list(by_text), named)]


def columns_by(by: Any) -> tuple[Any, ...]:
    """Return the columns that `by=` names. A column's own numbers would pass for positions."""
    if isinstance(by, pd.Series | pd.DataFrame | np.ndarray):
        raise InputError("by= takes the names of columns. Add these values to the table as one.")
    return several(by)


def with_categories(frame: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    return frame.astype(dict.fromkeys(columns_named(frame, options.categorical), "category"))


def labels_in(
    frame: pd.DataFrame, target: Any, options: ReadOptions, classes: Sequence[str] = ()
) -> pd.Series:
    """Return the labels of the rows that have one. Texts are tidied as those of a file are."""
    labels = _column_or_values(frame, target, "target")
    name = str(labels.name)
    texts = labelled_rows(labels.to_frame(name), name, options.similar_labels, classes)[name]
    is_text = pd.api.types.infer_dtype(labels) == "string"
    return texts.rename(labels.name) if is_text else labels.loc[texts.index]


def weights_in(frame: pd.DataFrame, weight: Any, rows: pd.Index) -> pd.Series | None:
    """Return the checked weights of these `rows`: those given, times any that the file has."""
    if weight is None and FILE_WEIGHT not in frame:
        return None
    column = frame[FILE_WEIGHT] if weight is None else _column_or_values(frame, weight, "weight")
    column = column.loc[rows]
    is_time = column.dtype.kind in "mM"
    weights = pd.to_numeric(column.astype(str) if is_time else column, errors="coerce").astype(
        float
    )
    if (is_bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        row, cell = next(column[is_bad].items())
        raise InputError(
            f"Every weight in {column.name!r} must be a number, zero or more, but that of data row "
            f"{row + 1} is {'empty' if pd.isna(cell) else listed([cell])}."
        )
    if not weights.any():
        raise InputError(f"Every weight in {column.name!r} is zero, so no row would count.")
    if weight is not None and FILE_WEIGHT in frame:
        return weights * frame[FILE_WEIGHT].loc[rows].to_numpy()
    return weights


def _column_or_values(frame: pd.DataFrame, given: Any, name: str) -> pd.Series:
    """Return the column that `given` names, or else `given` itself as a column called `name`."""
    if isinstance(given, str | int):
        names = [str(column) for column in frame.columns]
        return frame.iloc[:, names.index(find_column(names, given))]
    if np.ndim(given) != 1 or len(given) != len(frame):
        raise InputError(
            f"{name}= takes the name of a column, or one value for each of the {len(frame):,} rows."
        )
    return pd.Series(given).set_axis(frame.index).rename(getattr(given, "name", None) or name)


class NewTable:
    """The rows that a fitted model is asked about, in a file or in memory.

    Every frame that it gives is indexed by position among the table's data rows.
    """

    def __init__(
        self, model: Any, source: Any, reading: dict[str, Any], background: Any = None
    ) -> None:
        self.model, self.source, self._background = open_model(model), source, background
        self.options = read_options(reading, source, background)
        self.name, target = name_of(source, "the table"), self.model.target_name_
        self.title = f"the model{'' if target is None else f' of {target}'} on {self.name}"
        self.frame = None if is_path(source) else as_frame(source, self.model.schema_.names)

    def chunks(self, keep: Sequence[Any] = (), label: str | None = None) -> Iterator[Chunk]:
        """Yield the features, and the columns `keep`. A file streams, and is kept as typed.

        If the table has the column `label`, that is kept too, under the name `TYPED_LABEL`.
        """
        if self.frame is None:
            yield from read_chunks(self.source, self.model.schema_, self.options, keep, label)
        else:
            frame = self.frame.reset_index(drop=True)
            kept = columns_named(frame, keep)
            labels = {TYPED_LABEL: frame[label]} if label is not None and label in frame else {}
            yield self._features_of(frame, kept), frame[kept].assign(**labels)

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

    def labelled(
        self, target: Any, weight: Any, by: Sequence[Any] = ()
    ) -> tuple[pd.DataFrame, pd.Series, pd.Series | None, pd.DataFrame]:
        """Return the features, labels, weights and columns `by` of the rows that have a label."""
        schema, classes = self.model.schema_, self.model.class_names_
        if self.frame is None:
            parts = {part for item in by for part in str(item).split(",")}.difference(schema.names)
            if any(map(is_position, parts)):
                raise InputError("Give --by the names of its columns, and not their positions.")
            others = [*by] if weight is None else [*by, weight]
            frame = read_like(self.source, schema, self.options, target, classes, others)
            # By position, since without a header the label may be named as a feature is.
            grouping, y, frame = (
                frame[columns_named(frame, by)],
                frame.iloc[:, -1],
                frame.iloc[:, :-1],
            )
            # A position counts the file's columns, and not these.
            if weight is not None and is_position(weight):
                weight = self._only_other_column(frame)
        else:
            frame = self.frame.reset_index(drop=True)
            y = labels_in(frame, target, self.options, classes)
            grouping = with_categories(frame, self.options).loc[y.index, columns_named(frame, by)]
        weights = weights_in(frame, weight, y.index)
        label = None if self.frame is None else y.name
        others = [label, FILE_WEIGHT, getattr(weights, "name", None)]
        if len(frame.columns.difference(others, sort=False)) > len(schema.names):
            others += [name for name in grouping if name not in schema.names]
        return self._features_of(frame, others).loc[y.index], y, weights, grouping

    def background(self) -> pd.DataFrame | None:
        """Read the rows to compare with, if any were given, in the same way as this table."""
        if (source := self._background) is None:
            return None
        reading = dict(vars(self.options)) if is_path(source) else {}
        if not (isinstance(source, str) and is_address(source)):
            reading["query"] = None
        return NewTable(self.model, source, reading).sample(_MOST_BACKGROUND_ROWS)[0]

    def _only_other_column(self, frame: pd.DataFrame) -> str:
        if (
            len(others := frame.columns.difference([*self.model.schema_.used_names, FILE_WEIGHT]))
            != 1
        ):
            raise InputError("Give --weight the name of its column, and not its position.")
        return others[0]

    def _features_of(self, frame: pd.DataFrame, others: list[Any]) -> pd.DataFrame:
        """Drop the `others`, if the model has no names and would take them for its own columns."""
        schema, in_memory = self.model.schema_, self.frame is not None
        if not schema.named and frame.shape[1] != len(schema.names):
            dropped = columns_named(frame, self.options.drop) if in_memory else []
            frame = frame.drop(columns=[*others, *dropped], errors="ignore")
        if in_memory:  # a file's are noted as it is read
            (unseen := UnseenCategories(schema)).add(frame)
            unseen.report()
        return frame
