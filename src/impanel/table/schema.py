"""The columns of the training table, frozen so that every later table is read the same way."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from .._runtime.limits import MAX_COLUMNS, MAX_SPARSE_COLUMNS
from .._runtime.storable import require, storable_dataclass, within
from .._runtime.types import Bools, Ints, Matrix, TableLike
from ..errors import InputError, listed
from . import cells
from .categories import UNSEEN, Lookup, markers_of
from .cells import CATEGORY, DATE, IGNORED, NUMBER, TEXT
from .containers import (
    are_records,
    as_csr,
    as_frame,
    as_table,
    is_dense_numbers,
    is_sparse,
    take,
    take_columns,
)
from .names import match_names, missing_columns
from .notation.reader import NotationReader
from .notation.record import Notation, attached_notations
from .spellings import ANY_CASE, LOOSE, MATCHING, digest, plain
from .texts import Texts

LARGEST_NUMBER = 1e30  # stays finite in float32, which trees train in
N_STAND_INS = 12  # which two, three, four or six categories share evenly
_SALTS = 2**30
_MOST_SIZED = 2_000  # columns; a wider table was written by a program, in plain digits


@storable_dataclass("schema")
class Schema:
    """Each training column's name, kind and categories.

    Its matrix has one column for each that is not ignored: numbers as they are, dates as days,
    categories as codes, free text as its length, and NaN for a missing, infinite or unseen value.
    """

    names: list[str]
    kinds: list[str]
    categories: list[list[str]]
    named: bool  # false where the names were made up for an array
    sparse: bool
    texts: list[str] = field(default_factory=list)  # free text, and categories read as text too
    notations: dict[str, Notation] = field(default_factory=dict)  # by name, where one is known
    matching: dict[str, str] = field(default_factory=dict)  # each text column's rule in `MATCHING`
    stand_ins: dict[str, Ints] = field(default_factory=dict)  # codes that answer for an unseen one
    salt: int = 0  # of every hash in the model

    def __post_init__(self) -> None:
        require(len(self.names) == len(self.kinds) == len(self.categories), "columns disagree")
        require(
            set(self.kinds) <= {NUMBER, CATEGORY, DATE, TEXT, IGNORED}, "unknown kind of column"
        )
        require(set(self.matching.values()) <= set(MATCHING), "unknown rule for categories")
        require(0 <= self.salt < _SALTS, "salt out of range")
        for name, codes in self.stand_ins.items():
            n_known = len(self.categories[self.names.index(name)])
            require(codes.shape == (N_STAND_INS,) and within(codes, n_known), "bad stand-ins")

    @classmethod
    def infer(cls, X: TableLike) -> "Schema":
        X = as_table(X)
        width, is_frame, all_sparse = X.shape[1], isinstance(X, pd.DataFrame), is_sparse(X)
        limit = MAX_SPARSE_COLUMNS if all_sparse else MAX_COLUMNS
        if width > limit:
            raise InputError(f"The table has {width:,} columns; the limit is {limit:,}.")
        names = list(map(str, X.columns.tolist())) if is_frame else [f"x{i}" for i in range(width)]
        _refuse_repeated(names)
        notations = {}
        if all_sparse or _are_plain_numbers(X):
            kinds = [NUMBER] * width
        else:
            X, noted = as_frame(X), attached_notations(X)
            found = [cells.kind_of(column, noted.get(name)) for name, column in X.items()]
            kinds = [kind for kind, _ in found]
            notations = {name: how for name, (_, how) in zip(names, found, strict=True) if how}
        if is_frame and not all_sparse and width <= _MOST_SIZED:
            # The sizes tell 8.500 from 8.5 in a later file, even if a merge has dropped the attrs.
            for name, (_, column) in zip(names, X.items(), strict=True):
                if column.dtype.kind in "iuf":
                    notation = notations.get(name, Notation(NUMBER))
                    notations[name] = notation.with_sizes_of(cells.as_numbers(column))
        categories: list[list[str]] = [[] for _ in names]
        matching, salt = {}, 0
        for i, name in enumerate(names):
            if kinds[i] == CATEGORY:
                known, matching[name] = cells.categories_of(X.iloc[:, i], notations.get(name))
                # The salt is the table's own, so that a fit can be repeated.
                categories[i], salt = known, digest("".join(known[:1000]), salt) % _SALTS
        return cls(
            names, kinds, categories, is_frame, all_sparse, [], notations, matching, {}, salt
        )

    @cached_property
    def used(self) -> Ints:
        """The position in the training table of each column of the matrix."""
        return np.flatnonzero(np.array(self.kinds) != IGNORED)

    @cached_property
    def used_names(self) -> list[str]:
        return [self.names[i] for i in self.used]

    @cached_property
    def categorical(self) -> Bools:
        """Which columns of the matrix hold category codes."""
        return np.array(self.kinds)[self.used] == CATEGORY

    @cached_property
    def dates(self) -> Bools:
        """Which columns of the matrix hold days since 1970."""
        return np.array(self.kinds)[self.used] == DATE

    @cached_property
    def free_text(self) -> Bools:
        """Which columns of the matrix hold only the length of a text."""
        return np.array(self.kinds)[self.used] == TEXT

    @cached_property
    def text_columns(self) -> list[int]:
        """The columns of the matrix whose strings a table keeps."""
        texts = set(self.texts)
        return [j for j, name in enumerate(self.used_names) if name in texts] if texts else []

    def with_texts(self, free: Collection[str], also: Collection[str]) -> "Schema":
        """The schema that reads the columns `free` as text alone, and `also` as text too."""
        kinds = [
            TEXT if n in free else kind for n, kind in zip(self.names, self.kinds, strict=True)
        ]
        categories = [
            [] if n in free else c for n, c in zip(self.names, self.categories, strict=True)
        ]
        matching = dict.fromkeys(free, LOOSE) | self.matching
        texts = [*free, *also]
        return replace(self, kinds=kinds, categories=categories, texts=texts, matching=matching)

    @cached_property
    def lookups(self) -> dict[int, Lookup]:
        columns = np.flatnonzero(self.categorical).tolist()
        return {j: self._lookup(self.used[j]) for j in columns}

    def _lookup(self, column: int) -> Lookup:
        matching = self.matching.get(self.names[column], ANY_CASE)
        markers = markers_of(self.notation(column).na)
        return Lookup(self.categories[column], matching, markers, self.salt)

    @cached_property
    def text_blanks(self) -> dict[int, frozenset[str]]:
        """For each of `text_columns`, the plain forms of the cells that hold no text.

        A model from before format 3 has none, as it takes a frame's texts as they are.
        """
        return {
            j: frozenset(map(plain, markers_of(self.notation(i).na).difference(self.categories[i])))
            for j, i in zip(self.text_columns, self.used[self.text_columns], strict=True)
            if self.names[i] in self.matching
        }

    @property
    def ignored_names(self) -> list[str]:
        return [name for name, kind in zip(self.names, self.kinds, strict=True) if kind == IGNORED]

    def of_columns(self, columns: Ints) -> "Schema":
        """The schema with every other column of the matrix ignored."""
        kept = set(self.used[columns].tolist())
        kinds = [kind if i in kept else IGNORED for i, kind in enumerate(self.kinds)]
        categories = [known if i in kept else [] for i, known in enumerate(self.categories)]
        return replace(self, kinds=kinds, categories=categories, stand_ins={})

    def notation(self, column: int) -> Notation:
        """How a column of the training table was written."""
        kind = self.kinds[column]
        plain = Notation(kind if kind in (NUMBER, DATE) else TEXT)
        return self.notations.get(self.names[column], plain)

    @cached_property
    def has_markers(self) -> bool:
        return any(notation.na for notation in self.notations.values())

    def find_in(self, names: Iterable[str]) -> dict[str, str]:
        """For each of the matrix's columns, the one among `names` that stands for it, if any.

        A column that training knew under its exact name cannot stand in for another.
        """
        ignored = set(self.ignored_names)
        return match_names([name for name in names if name not in ignored], self.used_names)

    def encode(self, X: TableLike, owner: str = "the model") -> "Table":
        """Read a table as the training table was read, finding a frame's columns by name."""
        source = self._align(X, owner)
        texts = {
            j: Texts.of(as_frame(source).iloc[:, j], self.text_blanks.get(j))
            for j in self.text_columns
        }
        return Table(self, source, self._matrix(source, texts), texts=texts)

    def unseen(self, X: TableLike) -> dict[str, dict[str, int]]:
        """By column, the categories that training never saw, each with its number of rows."""
        frame = as_frame(self._align(X, "the model")) if self.lookups else None
        found = {}
        for j, lookup in self.lookups.items():
            rows = cells.rows_of(frame.iloc[:, j])  # type: ignore[union-attr]
            if new := {text: n for text, n in rows.items() if lookup.find(text) == UNSEEN}:
                found[self.used_names[j]] = new
        return found

    def example(self) -> TableLike:
        """One row that the schema accepts."""
        if self.sparse:
            return sparse.csr_array((1, len(self.names)))
        filler = {NUMBER: 0.0, IGNORED: 0.0, DATE: "2000-01-01", CATEGORY: None, TEXT: None}
        row = [
            known[0] if known else filler[kind]
            for kind, known in zip(self.kinds, self.categories, strict=True)
        ]
        return pd.DataFrame([row], columns=self.names)

    def _align(self, X: TableLike, owner: str) -> TableLike:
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
        _refuse_repeated([name for name in given if name in taken])
        aligned = frame.iloc[:, [positions[source] for source in sources.values()]]
        return aligned if taken == set(sources) else aligned.set_axis(self.used_names, axis=1)

    def _matrix(self, source: TableLike, texts: dict[int, Texts]) -> Matrix:
        as_is = not (self.lookups or texts or self.dates.any() or self.has_markers)
        as_is = as_is and not any(notation.unit == "%" for notation in self.notations.values())
        if as_is and is_dense_numbers(source):
            matrix = _tame(np.array(source, dtype=float, order="C"))
        elif not (self.lookups or texts) and is_sparse(source):
            matrix = as_csr(source)
            _tame(matrix.data)
            return matrix if self.sparse else matrix.toarray()
        else:
            matrix = _tame(self._column_by_column(source, texts))
        return sparse.csr_array(matrix) if self.sparse else matrix

    def _column_by_column(self, source: TableLike, texts: dict[int, Texts]) -> Matrix:
        matrix, reader = np.empty(source.shape), NotationReader(of_frame=True)
        for j, (_, column) in enumerate(as_frame(source).items()):
            if j in self.lookups:
                matrix[:, j] = cells.as_codes(column, self.lookups[j])
            elif j in texts:
                matrix[:, j] = texts[j].lengths
            else:
                matrix[:, j] = cells.as_numbers(reader.read(column, self.notation(self.used[j])))
        reader.report()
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


def _are_plain_numbers(X: TableLike) -> bool:
    """With no notation to remember, so that a wide frame need not be read column by column."""
    if not isinstance(X, pd.DataFrame):
        return X.dtype.kind in "biuf"
    has_truths = any(dtype.kind == "b" for dtype in set(X.dtypes))
    return is_dense_numbers(X) and not has_truths and not attached_notations(X)


def _tame(values: Matrix) -> Matrix:
    values[np.isinf(values)] = np.nan
    too_large = np.abs(values) > LARGEST_NUMBER  # clipping might change the sign of a NaN
    values[too_large] = np.copysign(LARGEST_NUMBER, values[too_large])
    return values


def _refuse_repeated(names: list[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"More than one column is named {listed(repeated)}. Rename or drop one.")
