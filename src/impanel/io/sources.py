"""`read_table`, and one interface to the tables that a user passes, in files or in memory.

Every frame that a source gives is indexed by position among the table's data rows.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from .._runtime.types import TableLike
from ..errors import InputError, check_choice, listed, note
from ..table.containers import as_table, sparse_columns
from ..table.names import find_column, find_columns, is_position
from ..table.schema import Schema
from ..table.unseen import UnseenCategories
from .for_model import TYPED_LABEL, Chunk, read_chunks, read_like
from .labels import labels_in, weights_in
from .options import ReadOptions
from .parts import Location
from .raw import FILE_WEIGHT
from .training import Ages, read_training_file

_FOR_FRAMES = ("drop", "categorical", "similar_labels")


def read_table(
    path: Location,
    *,
    target: str | int | None = None,
    like: Any = None,
    sep: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    skip_rows: int | None = None,
    header: bool | None = None,
    na: str | Iterable[str] | None = None,
    sheet: str | int | None = None,
    query: str | None = None,
    date_order: str | None = None,
    similar_labels: str | None = None,
    drop: str | Iterable[str | int] = (),
    categorical: str | Iterable[str | int] = (),
    numeric: str | Iterable[str | int] = (),
) -> pd.DataFrame:
    """Read delimited text, a workbook, Parquet, a file of another format, or a query's answer.

    Parameters
    ----------
    path : str, path or list
        A file, which may be compressed, or "-" for standard input. The files of a folder, a pattern
        or a list are read as one table. With `query`, a database's URL or an SQLite file.
    target : str or int, optional
        The label column, by name or position. It stays text, as typed, and rows without a
        label are skipped.
    like : fitted model, optional
        Read the model's columns as its training table was read, and give them the model's names.
        `8.500` is then 8500 if training had decimal commas, whatever else this file holds.
    sep, encoding, decimal : str, optional
        The separator, the encoding and the decimal mark. Each is detected unless given.
    skip_rows : int, optional
        Lines to pass over at the top. Unless given, title rows are found.
    header : bool, optional
        Whether the first row holds names. Unless given, one that looks like data is an error.
    na : str or list of str, optional
        What marks a missing feature, in place of `?`, `NA` and the like.
    sheet : str or int, optional
        A workbook's sheet. Unless given, all that have the header of the first with `target`.
    query : str, optional
        The SQL whose answer is the table.
    date_order : {"dmy", "mdy", "ymd"}, optional
        How to read 01/02/03, where the file does not show it.
    similar_labels : {"merge", "keep"}, optional
        What to do with labels and categories such as `Yes` and `yes`. Unless given, they are one
        value, except in a column that shows that letter case matters, with `aB` beside `Ab`.
    drop, categorical, numeric : str or list, optional
        Columns to leave out, to keep as text though they look like numbers, and to read as
        numbers though they look like codes.

    Returns
    -------
    DataFrame
        Numbers, dates, durations, booleans and text, indexed by position among the file's data
        rows. Sparse files give sparse columns. Its `attrs` tell a model that is fitted on it how
        each column was written.

    Raises
    ------
    InputError
        If the file cannot be read, or can be read in two ways. The message names the remedy.
    """
    given = locals()
    options = ReadOptions(**{option.name: given[option.name] for option in fields(ReadOptions)})
    if like is None:
        table, _ = read_training_file(path, target, options)
        if FILE_WEIGHT in table:
            note("The rows have weights, which are left out. impanel.fit(path) would use them.")
            del table[FILE_WEIGHT]
        return table
    if not hasattr(like, "schema_"):
        raise InputError("like= takes a fitted impanel model, such as the result of load(path).")
    return read_like(path, like.schema_, options, target, list(getattr(like, "classes_", ())))


class LabelledRows(NamedTuple):
    """The rows of a table that have a label."""

    X: pd.DataFrame
    y: pd.Series
    weights: pd.Series | None
    by: pd.DataFrame  # the columns to report by, which need not be features


def is_path(given: Any) -> bool:
    """Whether `given` names files: it is a path, or a list of paths."""
    paths = given if isinstance(given, list | tuple) and given else [given]
    return all(isinstance(path, str | os.PathLike) for path in paths)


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


def open_source(table: Any, options: ReadOptions, names: Sequence[str] = ()) -> "Source":
    """The source of any table. An array's columns get `names`, if there are as many."""
    return FileSource(table, options) if is_path(table) else FrameSource(table, options, names)


def whole_table(table: Any, options: ReadOptions, schema: Schema | None = None) -> pd.DataFrame:
    """Every row and column. Those that a file shares with a `schema` are read as in training."""
    if not is_path(table):
        frame = FrameSource(table, options).frame
        return frame.drop(columns=_columns(frame, options.drop))
    if schema is not None and len(schema):
        return read_like(table, schema, options)
    return read_training_file(table, None, options)[0]


class Source(ABC):
    """A table, and the options that say how to read it."""

    options: ReadOptions
    frame: pd.DataFrame | None = None  # the table with the user's own index, if it is in memory

    @abstractmethod
    def chunks(
        self,
        schema: Schema,
        keep: Sequence[Any] = (),
        label: str | None = None,
        if_present: Sequence[str] = (),
    ) -> Iterator[Chunk]:
        """A model's features and the columns `keep`. A file streams, and is kept as typed.

        If the table has the column `label`, that is kept too, under the name `TYPED_LABEL`.
        """

    @abstractmethod
    def for_scoring(
        self,
        schema: Schema,
        classes: Sequence[str],
        target: Any,
        weight: Any,
        by: Sequence[Any],
        if_present: Sequence[str],
    ) -> LabelledRows:
        """The labelled rows, read as the training table of a model was.

        Their features include those of the columns `if_present` that the table has.
        """

    @abstractmethod
    def _read(
        self, target: Any, by: Sequence[Any], seed: int, ages: Ages | None
    ) -> tuple[pd.DataFrame, pd.Series, list[str]]:
        """The table to train on, its labels, and the names among which a position counts."""

    def for_training(
        self, target: Any, weight: Any, by: Sequence[Any], seed: int, ages: Ages | None
    ) -> LabelledRows:
        """The labelled rows. The columns `by` are read even if the options drop them.

        `seed` draws a sample of a file that is too large, or given `ages` the newest stay.
        """
        frame, y, names = self._read(target, by, seed, ages)
        weight = find_column(names, weight) if isinstance(weight, str | int) else weight
        weights = weights_in(frame, weight, y.index)
        frame = frame if len(frame) == len(y) else frame.loc[y.index]
        others = [y.name, *_columns(frame, self.options.drop, names)]
        others += [] if weights is None else [weights.name, FILE_WEIGHT]
        X = frame.drop(columns=others, errors="ignore")
        return LabelledRows(X, y, weights, frame[_columns(frame, by, names)])

    def features(
        self, schema: Schema, key: str | None = None, clock: Sequence[str] = ()
    ) -> Iterator[pd.DataFrame]:
        """A model's features by chunk, with the columns `key` and `clock` if the table has them."""
        clock = [name for name in clock if schema.named and name not in schema.used_names]
        for features, typed in self.chunks(schema, (), key if schema.named else None, clock):
            extras = typed.rename(columns={TYPED_LABEL: str(key)})
            yield features.assign(**{name: extras[name] for name in extras if name not in features})

    def sample(
        self, schema: Schema, most: int, seed: int = 0, key: str | None = None
    ) -> tuple[pd.DataFrame, int]:
        """A model's features in at most `most` random rows, and the number of all rows."""
        random, kept, keys, n_rows = np.random.default_rng(seed), None, np.empty(0), 0
        for features in self.features(schema, key):
            kept = features if kept is None else pd.concat([kept, features])
            keys, n_rows = np.append(keys, random.random(len(features))), n_rows + len(features)
            if len(keys) > most:
                lowest = np.sort(np.argsort(keys)[:most])
                kept, keys = kept.iloc[lowest], keys[lowest]
        return kept, n_rows

    def _scoring_rows(
        self,
        schema: Schema,
        frame: pd.DataFrame,
        y: pd.Series,
        weight: Any,
        by: pd.DataFrame,
        label: Any = None,
    ) -> LabelledRows:
        """`label` names the labels' column, if `frame` still has it."""
        weights = weights_in(frame, weight, y.index)
        others = [label, FILE_WEIGHT, getattr(weights, "name", None)]
        if len(frame.columns.difference(others, sort=False)) > len(schema.names):
            others += [name for name in by if name not in schema.names]
        X = self._features(schema, frame, others)
        return LabelledRows(X if X.index.equals(y.index) else X.loc[y.index], y, weights, by)

    def _features(self, schema: Schema, frame: pd.DataFrame, others: list[Any]) -> pd.DataFrame:
        """Drop the `others`, if the model has no names and would take them for its own columns."""
        return frame.drop(columns=others, errors="ignore") if _has_spare(frame, schema) else frame


class FileSource(Source):
    """Files, standard input or a database, whose cells are parsed as they are read."""

    def __init__(self, path: Location, options: ReadOptions) -> None:
        self.path, self.options = path, options

    def chunks(
        self,
        schema: Schema,
        keep: Sequence[Any] = (),
        label: str | None = None,
        if_present: Sequence[str] = (),
    ) -> Iterator[Chunk]:
        return read_chunks(self.path, schema, self.options, keep, label, if_present)

    def for_scoring(
        self,
        schema: Schema,
        classes: Sequence[str],
        target: Any,
        weight: Any,
        by: Sequence[Any],
        if_present: Sequence[str],
    ) -> LabelledRows:
        parts = {part for item in by for part in str(item).split(",")}
        if any(map(is_position, parts.difference(schema.names, schema.described))):
            raise InputError("Give --by, --groups and --value the names of columns, not positions.")
        others = [*by] if weight is None else [*by, weight]
        whole = read_like(self.path, schema, self.options, target, classes, others, if_present)
        # By position, since without a header the label may be named as a feature is.
        frame, y = whole.iloc[:, :-1], whole.iloc[:, -1]
        if weight is not None and is_position(weight):  # among the file's columns, and not these
            spare = frame.columns.difference([*schema.used_names, FILE_WEIGHT, *if_present])
            if len(spare) != 1:
                raise InputError("Give --weight the name of its column, and not its position.")
            weight = spare[0]
        return self._scoring_rows(schema, frame, y, weight, whole[_columns(whole, by)])

    def _read(
        self, target: Any, by: Sequence[Any], seed: int, ages: Ages | None
    ) -> tuple[pd.DataFrame, pd.Series, list[str]]:
        frame, names = read_training_file(self.path, target, self.options, seed, ages, by)
        return frame, frame[find_column(names, target)], names


class FrameSource(Source):
    """A frame, an array or records, whose dtypes are taken as they are."""

    frame: pd.DataFrame

    def __init__(self, table: TableLike, options: ReadOptions, names: Sequence[str] = ()) -> None:
        is_lazy = not isinstance(table, pd.DataFrame) and hasattr(table, "collect")
        table = as_table(table.collect() if is_lazy else table)
        if not isinstance(table, pd.DataFrame):
            columns = dict(enumerate(sparse_columns(table))) if sparse.issparse(table) else table
            table = pd.DataFrame(columns).infer_objects()
            table = table.set_axis(names, axis=1) if len(names) == table.shape[1] else table
        self.frame, self.options = table, options

    def chunks(
        self,
        schema: Schema,
        keep: Sequence[Any] = (),
        label: str | None = None,
        if_present: Sequence[str] = (),
    ) -> Iterator[Chunk]:
        frame = self.frame.reset_index(drop=True)
        kept = _columns(frame, [*keep, *(name for name in if_present if name in frame)])
        labels = {TYPED_LABEL: frame[label]} if label is not None and label in frame else {}
        yield self._features(schema, frame, kept), frame[kept].assign(**labels)

    def for_scoring(
        self,
        schema: Schema,
        classes: Sequence[str],
        target: Any,
        weight: Any,
        by: Sequence[Any],
        if_present: Sequence[str],
    ) -> LabelledRows:
        frame = self.frame.reset_index(drop=True)
        y = labels_in(frame, target, self.options.similar_labels, classes)
        grouping = self._with_categories(frame).loc[y.index, _columns(frame, by)]
        return self._scoring_rows(schema, frame, y, weight, grouping, y.name)

    def _read(
        self, target: Any, by: Sequence[Any], seed: int, ages: Ages | None
    ) -> tuple[pd.DataFrame, pd.Series, list[str]]:
        frame = self.frame.reset_index(drop=True)
        y = labels_in(frame, target, self.options.similar_labels)
        return self._with_categories(frame), y, list(map(str, frame.columns))

    def _with_categories(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame.astype(dict.fromkeys(_columns(frame, self.options.categorical), "category"))

    def _features(self, schema: Schema, frame: pd.DataFrame, others: list[Any]) -> pd.DataFrame:
        """A file's reader also leaves out the dropped columns, and notes unseen categories."""
        dropped = _columns(frame, self.options.drop) if _has_spare(frame, schema) else []
        frame = super()._features(schema, frame, [*others, *dropped])
        unseen = UnseenCategories(schema)
        unseen.add(frame)
        unseen.report()
        return frame


def _columns(frame: pd.DataFrame, wanted: Sequence[Any], names: Sequence[str] = ()) -> list[Any]:
    """The frame's keys, which need not be strings, for the `wanted` among `names` or its own."""
    keys = {str(key): key for key in frame.columns}
    return [keys.get(name, name) for name in find_columns(names or list(keys), wanted)]


def _has_spare(frame: pd.DataFrame, schema: Schema) -> bool:
    """Whether a model that has no names cannot take the frame's columns in their order."""
    return not schema.named and frame.shape[1] != len(schema.names)
