"""Tables whose rows take some cells from one row and the rest from a reference row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from .._runtime.limits import MAX_TEXT_CHARACTERS
from .._runtime.parallel import map_blocks, n_threads, row_blocks, track
from .._runtime.types import Bools, Floats, Ints, Matrix, TableLike
from ..table.column import are_unseen
from ..table.schema import Table
from ..table.texts import Texts, gaps_and_words
from .shapley import Game, rows_in_a_game, shapley_values

T = TypeVar("T")

_MOST_WALKS_OF_WORDS, _MOST_WORDS_WALKED = 8, 60  # few, as each step is a new text to cut up
_TASKS_IN_A_STEP = 16


class Mixer:
    """Mixes the rows of a table with the reference rows, in the matrix's `columns`.

    Those are all of them, but for the columns of a sparse table that are zero throughout.
    """

    def __init__(self, table: Table, reference: Table) -> None:
        self._table, self._reference = table, reference
        if table.schema.sparse:
            both = sparse.vstack([table.matrix, reference.matrix], format="csr")
            self.columns, places = np.unique(both.indices, return_inverse=True)
            shape = both.shape[0], len(self.columns)
            self._cells = sparse.csr_array((both.data, places, both.indptr), shape).toarray()
        else:
            self.columns = np.arange(table.matrix.shape[1])
            self._cells = np.vstack([table.matrix, reference.matrix])
        self._texts = {
            j: Texts.of(
                pd.Series([one.strings[i] for one in (table.texts[j], texts) for i in one.places])
            )
            for j, texts in reference.texts.items()
        }

    def identities(self) -> list[Floats]:
        """Numbers for the rows' cells and for the reference's, equal only where the cells are."""
        cells, schema, n_rows = self._cells.copy(), self._table.schema, len(self._table)
        if not schema.sparse:  # a pipeline may tell one unseen category from another
            rows, columns = np.nonzero(schema.categorical & np.isnan(cells))
            is_odd = (rows < n_rows) | are_unseen(cells[rows, columns])
            cells[rows[is_odd], columns[is_odd]] = -1 - np.minimum(rows[is_odd], n_rows)
        for j, texts in self._texts.items():
            cells[:, j] = texts.places
        return np.split(cells, [n_rows])

    def mixed(self, rows: Ints, starts: Ints, present: Bools) -> Table:
        """The reference rows `starts`, with the cells of the `rows` where `present`."""
        starts = starts + len(self._table)
        origins = np.ascontiguousarray(present.T) * (rows - starts) + starts  # (columns, mixtures)
        places = origins + len(self._cells) * np.arange(len(origins))[:, None]
        matrix = self._cells.ravel("F").take(places).T
        if self._table.schema.sparse:
            narrow = sparse.csr_array(matrix)
            cells = narrow.data, self.columns[narrow.indices].astype(np.int32), narrow.indptr
            matrix = sparse.csr_array(cells, (len(starts), self._table.matrix.shape[1]))
        texts = {j: of_column.take(origins[j]) for j, of_column in self._texts.items()}
        return Table(
            self._table.schema, partial(self._source, matrix, origins), matrix, texts=texts
        )

    def _source(self, matrix: Matrix, origins: Ints) -> TableLike:
        own, is_frame = self._table.source, isinstance(self._table.source, pd.DataFrame)
        if self._table.schema.sparse:
            return _sparse_frame(matrix, own.columns) if is_frame else matrix
        if not is_frame and own.dtype.kind in "biuf":
            return matrix
        frame, others = pd.DataFrame(own), pd.DataFrame(self._reference.source)
        columns = {
            name: _joined(frame.iloc[:, j], others.iloc[:, j]).take(origins[j])
            for j, name in enumerate(frame.columns)
        }
        return pd.DataFrame(columns) if is_frame else pd.DataFrame(columns).to_numpy(dtype=object)


def _sparse_frame(matrix: Matrix, names: Any) -> pd.DataFrame:
    from ..table.containers import sparse_columns  # loads the readers

    return pd.DataFrame(dict(zip(names, sparse_columns(matrix), strict=True)))


def _joined(own: pd.Series, others: pd.Series) -> Any:
    if own.dtype == others.dtype:
        return pd.concat([own, others]).array
    cells = pd.concat([own.astype(object), others.astype(object)])
    is_category = isinstance(own.dtype, pd.CategoricalDtype)
    return (cells.astype("category") if is_category else cells.infer_objects()).array


def reworded(row: Table, column: int, strings: list[str]) -> Table:
    """The one row, once with each of these parts of its text. Its code or length stays."""
    copies = row.take(np.zeros(len(strings), dtype=np.intp))

    def source() -> TableLike:
        frame = pd.DataFrame(copies.source)
        frame.isetitem(column, strings)
        return frame if isinstance(copies.source, pd.DataFrame) else frame.to_numpy(dtype=object)

    parts = Texts.of(pd.Series([row.texts[column][0], *strings]))
    texts = copies.texts | {column: Texts(parts.strings, parts.places[1:], are_parts=True)}
    return Table(row.schema, source, copies.matrix, texts=texts)


@dataclass(frozen=True, eq=False)
class Explainer:
    proba: Callable[[Table], Floats]
    n_classes: int
    reference: Table
    seed: int = 0
    n_jobs: int | None = None
    thorough: bool = True  # a summary of many rows needs less of each

    def base_values(self) -> Floats:
        return self.proba(self.reference).mean(axis=0)

    def each_row(self, function: Callable[[int, Table], T], table: Table) -> list[T]:
        """Call `function` with each row's position and a table of it, in threads."""
        return self._in_blocks(lambda first, row: [function(first, row)], table, 1)

    def each_explained(
        self, function: Callable[[int, Table, Ints, Floats], T], table: Table
    ) -> list[T]:
        """As `each_row`, and `function` also gets the row's `contributions`."""

        def of_block(first: int, rows: Table) -> list[T]:
            columns, values = self.contributions(rows)
            return [
                function(first + i, rows.take(slice(i, i + 1)), columns, own)
                for i, own in enumerate(values)
            ]

        size = rows_in_a_game(len(table.schema), len(self.reference), self.n_classes)
        size = min(size, -(-len(table) // n_threads(self.n_jobs)))
        return self._in_blocks(of_block, table, 1 if table.schema.sparse else size)

    def _in_blocks(
        self, function: Callable[[int, Table], list[T]], table: Table, size: int
    ) -> list[T]:
        def in_step(step: slice) -> list[list[T]]:
            def in_task(rows: slice) -> list[T]:
                first = step.start + rows.start
                return function(first, table.take(slice(first, step.start + rows.stop)))

            return map_blocks(in_task, step.stop - step.start, size, self.n_jobs)

        steps = row_blocks(len(table), size * max(len(table) // size // 100, _TASKS_IN_A_STEP))
        tasks = (in_step(step) for step in track(steps, "Explaining", len(steps)))
        return [result for step in tasks for task in step for result in task]

    def contributions(self, rows: Table) -> tuple[Ints, Floats]:
        """Columns of the matrix, and for each row what they add to each class. No others do."""
        mixer = Mixer(rows, self.reference)
        own, others = mixer.identities()
        game = Game(own, others, self.n_classes, lambda *which: self.proba(mixer.mixed(*which)))
        return mixer.columns, shapley_values(game, self.seed, self.thorough)

    def words(self, row: Table, column: int) -> dict[str, Floats]:
        """What each word of a text adds to each class, against the same row without any."""
        pieces = gaps_and_words(row.texts[column][0][:MAX_TEXT_CHARACTERS])
        words: dict[str, int] = {}
        owners = np.full(len(pieces), -1)  # the last player is the gaps, which always stay
        owners[1::2] = [words.setdefault(word.lower(), len(words)) for word in pieces[1::2]]
        as_array = np.array(pieces, dtype=object)

        def play(_: Ints, __: Ints, present: Bools) -> Floats:
            kept = np.column_stack([present, np.ones(len(present), dtype=bool)])[:, owners]
            return self.proba(reworded(row, column, ["".join(as_array[k]) for k in kept]))

        n_walks = np.clip(_MOST_WORDS_WALKED // max(len(words), 1), 1, _MOST_WALKS_OF_WORDS)
        game = Game(np.ones((1, len(words))), np.zeros((n_walks, len(words))), self.n_classes, play)
        return dict(zip(words, shapley_values(game, self.seed, thorough=False)[0], strict=True))

    def reliance(self, rows: Table | None = None) -> Floats:
        """Each column's share of all contributions, among `rows` or else the reference rows.

        A row counts by how far its answer is from the usual one. Where a class is rare, the few
        rows that get flagged would otherwise drown among those that nobody acts on.
        """
        rows, n_reference = rows or self.reference, len(self.reference)
        unusual = size_of(self.proba(rows) - self.base_values())
        order, n_drawn = np.argsort(unusual), n_reference * max(min(n_reference // 8, 4), 1)
        running = np.cumsum(unusual[order])
        drawn = order[running.searchsorted((np.arange(n_drawn) + 0.5) / n_drawn * running[-1])]
        starts = np.random.default_rng(self.seed).permutation(n_drawn) % n_reference

        def against_one(position: int, row: Table) -> tuple[Ints, Floats]:
            start = self.reference.take(starts[[position]])
            roughly = replace(self, reference=start, thorough=False, seed=position)
            columns, [values] = roughly.contributions(row)
            return columns, size_of(values)

        sizes = np.zeros(rows.matrix.shape[1])
        for columns, of_row in self.each_row(against_one, rows.take(drawn)):
            sizes[columns] += of_row
        return sizes / (sizes.sum() or 1)

    def effect_of_cells(self, rows: Table, column: int) -> Floats:
        """For each of the dense `rows`, what giving its cell to every reference row would add."""
        starts, width = np.arange(len(self.reference)), rows.matrix.shape[1]
        present = np.tile(np.arange(width) == column, (len(starts), 1))

        def given(_: int, row: Table) -> Floats:
            return self.proba(Mixer(row, self.reference).mixed(0 * starts, starts, present)).mean(
                axis=0
            )

        return np.array(self.each_row(given, rows)) - self.base_values()


def size_of(values: Floats) -> Floats:
    """The probability that contributions move between classes, which are the last axis."""
    return np.abs(values).sum(axis=-1) / 2
