"""The columns of the training table, frozen so that every later table is read the same way."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._runtime.limits import MAX_COLUMNS, MAX_SPARSE_COLUMNS
from .._runtime.storable import require, storable_dataclass, within
from .._runtime.types import Bools, Floats, Ints, Matrix, TableLike
from ..errors import InputError, listed
from .categories import RARE, is_hidden
from .cells import spelling, tidy
from .column import CATEGORY, IGNORED, Column, are_unseen, as_numbers
from .containers import (
    are_records,
    as_csr,
    as_frame,
    as_table,
    dense,
    is_dense_numbers,
    is_sparse,
    take,
    take_columns,
)
from .names import match_names, missing_columns
from .notation.base import DATE, NUMBER, TEXT, Context, Notation, attached_notations
from .notation.numbers import LARGEST_NUMBER
from .texts import Texts

_SALTS = 2**30
_LONGEST_SHOWN = 60  # characters of a text
_MOST_SIZED = 2_000  # columns whose sizes are kept; a wider table comes from a program
_MOST_RECORDS = 200  # a frame reads more than these faster


@storable_dataclass("schema")
class Schema:
    """The training table's columns. `schema[j]` is the one behind column `j` of the matrix.

    The matrix has only the columns that are used, and so has a loop over the schema.
    """

    names: list[str]  # of all the training table's columns
    used: Ints  # the position in `names` of each column of the matrix
    # By name. One that is absent holds plain numbers: a sparse table may have millions of those.
    described: dict[str, Column]
    named: bool  # false where the names were made up for an array
    sparse: bool
    salt: int = 0  # of every hash in a model of format 3

    def __post_init__(self) -> None:
        require(within(self.used, len(self.names)), "unknown column")
        require(0 <= self.salt < _SALTS, "salt out of range")

    @classmethod
    def infer(cls, X: TableLike) -> "Schema":
        X = as_table(X)
        width, is_frame, all_sparse = X.shape[1], isinstance(X, pd.DataFrame), is_sparse(X)
        limit = MAX_SPARSE_COLUMNS if all_sparse else MAX_COLUMNS
        if width > limit:
            raise InputError(f"The table has {width:,} columns; the limit is {limit:,}.")
        names = list(map(str, X.columns.tolist())) if is_frame else [f"x{i}" for i in range(width)]
        refuse_repeated(names)
        has_sizes, columns = is_frame and width <= _MOST_SIZED, []
        if not all_sparse and (has_sizes or not _are_bare_numbers(X)):
            noted = attached_notations(X)
            for name, (label, cells) in zip(names, as_frame(X).items(), strict=True):
                column = Column.infer(name, cells, noted.get(label))
                # The range of sizes settles whether a later file's 8.500 is 8500 or 8.5.
                if has_sizes and cells.dtype.kind in "iuf":
                    sized = column.notation.with_sizes_of(as_numbers(cells))
                    column = replace(column, notation=sized)

                columns.append(column)
        described = {column.name: column for column in columns}
        return cls(names, np.arange(width), described, is_frame, all_sparse)

    def __len__(self) -> int:
        return len(self.used)

    def __getitem__(self, column: int | str) -> Column:
        """A used column, by its place in the matrix or by its name."""
        name = column if isinstance(column, str) else self.used_names[column]
        return self.described.get(name) or Column(name)

    def __iter__(self) -> Iterator[Column]:
        return map(self.__getitem__, self.used_names)

    def index(self, name: str) -> int:
        return self.used_names.index(name)

    @cached_property
    def used_names(self) -> list[str]:
        return [self.names[i] for i in self.used.tolist()]

    @property
    def ignored_names(self) -> list[str]:
        return [self.names[i] for i in np.delete(np.arange(len(self.names)), self.used).tolist()]

    @property
    def kinds(self) -> dict[str, str]:
        """How each of the training table's columns is read."""
        used = dict(zip(self.used_names, self._kinds.tolist(), strict=True))
        return dict.fromkeys(self.names, IGNORED) | used

    @cached_property
    def _kinds(self) -> Any:
        return np.array([one.kind for one in self] if self.described else [NUMBER] * len(self))

    @cached_property
    def categorical(self) -> Bools:
        """Which columns of the matrix hold category codes."""
        return self._kinds == CATEGORY

    @cached_property
    def dates(self) -> Bools:
        """Which columns of the matrix hold days since 1970."""
        return self._kinds == DATE

    @cached_property
    def free_text(self) -> Bools:
        """Which columns of the matrix hold only the length of a text."""
        return self._kinds == TEXT

    @cached_property
    def category_columns(self) -> dict[int, Column]:
        return {j: self[j] for j in np.flatnonzero(self.categorical).tolist()}

    @cached_property
    def text_columns(self) -> dict[int, Column]:
        """The columns of the matrix whose strings a table keeps."""
        return {j: one for j, one in enumerate(self) if one.is_text} if self.described else {}

    @cached_property
    def has_markers(self) -> bool:
        return any(column.notation.na for column in self.described.values())

    @cached_property
    def cell_parsers(self) -> list[tuple[str, Callable[[Any], float]]]:
        """Each used column's name and `cell_parser`, looked up once for all records."""
        return [(column.name, column.cell_parser) for column in self]

    def with_columns(self, columns: Iterable[Column]) -> "Schema":
        """With these in place of the columns of the same names."""
        return replace(self, described=self.described | {one.name: one for one in columns})

    def with_texts(self, free: Iterable[str], also: Iterable[str]) -> "Schema":
        """The schema that reads the columns `free` as text alone, and `also` as text too."""
        texts = [replace(self[name], is_text=True) for name in also]
        texts += [replace(self[name], is_text=True, kind=TEXT, categories=[]) for name in free]
        return self.with_columns(texts)

    def of_columns(self, columns: Ints) -> "Schema":
        """The schema with every other column of the matrix ignored, and with no stand-ins."""
        kept = {self.used_names[j] for j in columns.tolist()} if self.described else ()
        described = {
            name: replace(column, stand_ins=None) if name in kept else column.ignored()
            for name, column in self.described.items()
        }
        return replace(self, used=np.unique(self.used[columns]), described=described)

    def find_in(self, names: Iterable[str]) -> dict[str, str]:
        """For each of the matrix's columns, the one among `names` that stands for it, if any.

        A column that training knew under its exact name cannot stand in for another.
        """
        ignored = set(self.ignored_names)
        return match_names([name for name in names if name not in ignored], self.used_names)

    def encode(self, X: TableLike, owner: str = "the model") -> "Table":
        """Read a table as the training table was read, finding a frame's columns by name."""
        source = self.align(X, owner)
        texts = {
            j: Texts.of(as_frame(source).iloc[:, j], column.blanks)
            for j, column in self.text_columns.items()
        }
        return Table(self, source, self._matrix(source, texts), texts=texts)

    def unseen(self, X: TableLike) -> dict[str, dict[str, int]]:
        """By column, the categories that training never saw, each with its number of rows."""
        if not self.category_columns:
            return {}
        frame = as_frame(self.align(X))
        return {
            column.name: found
            for j, column in self.category_columns.items()
            if (found := column.unseen_in(frame.iloc[:, j]))
        }

    def number_notation(self, name: str) -> Notation | None:
        """How training wrote this column, used or not, if it held numbers."""
        found = match_names([*self.described], [name])
        notation = self.described[found[name]].notation if found else None
        return notation if notation and notation.form == NUMBER else None

    def example(self) -> TableLike:
        """One row that the schema accepts."""
        if self.sparse:
            return sparse.csr_array((1, len(self.names)))
        filler = {NUMBER: 0.0, DATE: "2000-01-01", CATEGORY: None, TEXT: None}
        cells = {one.name: next(iter(one.categories), filler[one.kind]) for one in self}
        return pd.DataFrame([dict.fromkeys(self.names, 0.0) | cells])

    def align(self, X: TableLike, owner: str = "the model") -> TableLike:
        """The used columns of a table, as they were given, in the order of the matrix."""
        X = as_table(self._renamed(X) if are_records(X) else X)
        is_frame = isinstance(X, pd.DataFrame)
        if is_frame and (self.named or set(self.names) <= set(X.columns)):
            return self._by_name(X)
        if X.shape[1] != len(self.names):
            raise InputError(
                f"X has {X.shape[1]} features, but {owner} is expecting {len(self.names)} "
                "features as input."
            )
        if len(self.used) < len(self.names):
            X = X.iloc[:, self.used] if is_frame else X[:, self.used]
        if self.named and not sparse.issparse(X):
            return as_frame(X).set_axis(self.used_names, axis=1)
        return X

    def _renamed(self, records: Iterable[Mapping]) -> list[dict]:
        """Each record under the model's names, so that its neighbours' keys do not matter."""

        @cache
        def renamed(keys: tuple) -> list[str]:
            found = {given: name for name, given in self.find_in(map(str, keys)).items()}
            return [found.get(str(key), str(key)) for key in keys]

        return [dict(zip(renamed(tuple(row)), row.values(), strict=True)) for row in records]

    def _by_name(self, frame: pd.DataFrame) -> pd.DataFrame:
        given = [str(name) for name in frame.columns.tolist()]
        if given == self.used_names:
            return frame
        sources = self.find_in(dict.fromkeys(given))
        if absent := [name for name in self.used_names if name not in sources]:
            raise missing_columns(absent, sorted(set(given).difference(self.names)))
        taken, positions = set(sources.values()), {name: i for i, name in enumerate(given)}
        refuse_repeated([name for name in given if name in taken])
        aligned = frame.iloc[:, [positions[source] for source in sources.values()]]
        return aligned if taken == set(sources) else aligned.set_axis(self.used_names, axis=1)

    def _matrix(self, source: TableLike, texts: dict[int, Texts]) -> Matrix:
        has_strings = bool(self.category_columns or texts)
        as_is = not (has_strings or self.dates.any() or self.has_markers)
        as_is = as_is and all(one.notation.unit != "%" for one in self.described.values())
        if as_is and is_dense_numbers(source):
            matrix = _bounded(np.array(source, dtype=float, order="C"))
        elif not has_strings and is_sparse(source):
            matrix = as_csr(source)
            _bounded(matrix.data)
            return matrix if self.sparse else matrix.toarray()
        else:
            matrix = _bounded(self._column_by_column(source, texts))
        return sparse.csr_array(matrix) if self.sparse else matrix

    def _column_by_column(self, source: TableLike, texts: dict[int, Texts]) -> Matrix:
        matrix, context = np.empty(source.shape), Context(in_memory=True)
        for j, (_, cells) in enumerate(as_frame(source).items()):
            if (column := self[j]).kind == CATEGORY:
                matrix[:, j] = column.codes(cells)
            elif j in texts:
                matrix[:, j] = texts[j].lengths
            else:
                matrix[:, j] = as_numbers(column.parse(cells, context))
        context.report()
        return matrix


@dataclass(frozen=True, eq=False)
class Table:
    """Rows in two forms: as the user gave them, in training's column order, and as a matrix."""

    schema: Schema
    _whole_source: TableLike  # or a function that makes it; None if it was not kept
    matrix: Matrix
    _rows: Ints | None = None  # slicing a frame is slow, and few members need it
    texts: dict[int, Texts] = field(default_factory=dict)  # by column of the matrix

    def __len__(self) -> int:
        return self.matrix.shape[0]

    @property
    def n_missing(self) -> int:
        return int(np.isnan(self.matrix.data if self.schema.sparse else self.matrix).sum())

    @cached_property
    def source(self) -> TableLike:
        whole = self._whole_source() if callable(self._whole_source) else self._whole_source
        return whole if self._rows is None or whole is None else take(whole, self._rows)

    def dense(self, columns: Any = slice(None)) -> Floats:
        """These columns of the matrix as an array, even if the table is sparse."""
        return dense(self.matrix[:, columns])

    def values(self, column: int) -> Floats:
        return self.dense([column]).ravel() if self.schema.sparse else self.matrix[:, column]

    def slots(self, column: int) -> Ints:
        """Each row's category code, and -1 where it is missing. Many steps ask for the same."""
        if column not in (found := vars(self).setdefault("_slots", {})):
            found[column] = np.fmax(self.matrix[:, column], -1).astype(np.intp)
        return found[column]

    def cells(self, column: int) -> pd.Series:
        """One column as the user gave it."""
        source = self.source
        is_frame = isinstance(source, pd.DataFrame)
        return source.iloc[:, column] if is_frame else pd.Series(source[:, column])

    def fullest_columns(self, most: int) -> Ints:
        """Every column, but of a sparse table only the `most` with the most cells, in order."""
        if not self.schema.sparse:
            return np.arange(len(self.schema))
        filled = np.bincount(self.matrix.indices, minlength=len(self.schema))
        return np.sort(np.argsort(-filled, kind="stable")[:most])

    def describe_cell(self, row: int, column: int) -> str:
        """One cell as the user would write it. A long text is cut short."""
        if column in self.texts and (text := " ".join(self.texts[column][row].split())):
            return text if len(text) <= _LONGEST_SHOWN else f"{text[: _LONGEST_SHOWN - 1]}…"
        value = self.matrix[row, column]
        text = self.schema[column].text_of(float(value))
        is_unseen = self.schema.categorical[column] and are_unseen(value)
        if is_unseen or is_hidden(text):  # the model has no name for it, but the row has
            text = tidy(spelling(self.cells(column).iloc[row]))
        is_unseen = is_unseen and text != RARE
        return f"{text}, rare or unseen in training" if is_unseen else text

    def take(self, rows: Ints | slice) -> "Table":
        if isinstance(rows, slice) and rows == slice(0, len(self)):
            return self
        if isinstance(rows, slice) and self._rows is None:
            positions: Ints = np.arange(*rows.indices(len(self)))
        else:
            positions = (np.arange(len(self)) if self._rows is None else self._rows)[rows]
        texts = {j: of_column.take(rows) for j, of_column in self.texts.items()}
        return replace(self, matrix=self.matrix[rows], _rows=positions, texts=texts)

    def of_columns(self, columns: Ints) -> "Table":
        if len(columns) == self.matrix.shape[1]:
            return self
        schema = self.schema.of_columns(columns)
        texts = {i: self.texts[j] for i, j in enumerate(columns.tolist()) if j in self.texts}
        return Table(
            schema, take_columns(self.source, columns), self.matrix[:, columns], None, texts
        )


def _are_bare_numbers(X: TableLike) -> bool:
    """With no notation to remember, so that a wide frame need not be read column by column."""
    if not isinstance(X, pd.DataFrame):
        return X.dtype.kind in "biuf"
    has_truths = any(dtype.kind == "b" for dtype in set(X.dtypes))
    return is_dense_numbers(X) and not has_truths and not attached_notations(X)


def _bounded(values: Matrix) -> Matrix:
    """The same array, with NaN for an infinite value and none beyond `LARGEST_NUMBER`."""
    values[np.isinf(values)] = np.nan
    too_large = np.abs(values) > LARGEST_NUMBER  # clipping might change the sign of a NaN
    values[too_large] = np.copysign(LARGEST_NUMBER, values[too_large])
    return values


def refuse_repeated(names: list[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"More than one column is named {listed(repeated)}. Rename or drop one.")


def plain_records(schema: Schema, X: Any) -> Table | None:
    """The table of one dict or a few, without a frame, which is slower to build than to predict.

    The result is None unless every cell has only one reading. `Schema.encode` then reads them.
    """
    records = [X] if type(X) is dict else X
    if type(records) is not list or not 0 < len(records) <= _MOST_RECORDS or schema.has_markers:
        return None
    if not all(type(record) is dict for record in records):
        return None
    parsers = schema.cell_parsers
    with suppress(KeyError, ValueError, OverflowError):
        matrix = np.array([[parse(record[name]) for name, parse in parsers] for record in records])
        texts = {j: _texts_of_records(records, schema, j) for j in schema.text_columns}
        for j in texts.keys() - schema.category_columns.keys():
            matrix[:, j] = texts[j].lengths
        return Table(
            schema,
            lambda: schema.encode(records).source,
            sparse.csr_array(matrix) if schema.sparse else matrix,
            texts=texts,
        )
    return None


def _texts_of_records(records: list[dict[str, Any]], schema: Schema, column: int) -> Texts:
    name = schema[column].name
    cells = [record[name] for record in records]
    strings = ["" if cell is None or cell != cell else spelling(cell) for cell in cells]
    return Texts.read(name, strings, np.arange(len(strings)), schema[column].blanks)
