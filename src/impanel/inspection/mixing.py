"""Tables whose rows take some cells from one row and the rest from a reference row."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._typing import Bools, Floats, Ints, Matrix, TableLike
from ..tables.cells import are_unseen
from ..tables.schema import Table
from ..tables.texts import Texts


def string_at(table: Table, row: int, column: int) -> str:
    texts = table.texts[column]
    return texts.strings[texts.places[row]]


class Mixer:
    """Mixes a table of one row with the reference rows, in the matrix's `columns`.

    Those are all of them, but for the columns of a sparse table that are zero throughout.
    """

    def __init__(self, row: Table, reference: Table) -> None:
        self._row, self._reference = row, reference
        if row.schema.sparse:
            both = sparse.vstack([row.matrix, reference.matrix], format="csr")
            self.columns, places = np.unique(both.indices, return_inverse=True)
            shape = both.shape[0], len(self.columns)
            self._cells = sparse.csr_array((both.data, places, both.indptr), shape).toarray()
        else:
            self.columns = np.arange(row.matrix.shape[1])
            self._cells = np.vstack([row.matrix, reference.matrix])
        self._texts = {
            j: Texts.of(
                pd.Series([string_at(row, 0, j), *(texts.strings[i] for i in texts.places)])
            )
            for j, texts in reference.texts.items()
        }

    def identities(self) -> tuple[Floats, Floats]:
        """Numbers for the row's cells and for the reference's, equal only where the cells are."""
        cells = self._cells.copy()
        if not self._row.schema.sparse:  # a pipeline may tell an unseen category from a missing one
            cells[0, self._row.schema.categorical & np.isnan(cells[0])] = -1
            cells[self._row.schema.categorical & are_unseen(cells)] = -2
        for j, texts in self._texts.items():
            cells[:, j] = texts.places
        return cells[0], cells[1:]

    def mixed(self, starts: Ints, present: Bools) -> Table:
        """The reference rows `starts`, with the row's own cells where `present`."""
        matrix = np.where(present, self._cells[0], self._cells.take(starts + 1, axis=0))
        if self._row.schema.sparse:
            narrow = sparse.csr_array(matrix)
            cells = narrow.data, self.columns[narrow.indices].astype(np.int32), narrow.indptr
            matrix = sparse.csr_array(cells, (len(starts), self._row.matrix.shape[1]))
        texts = {
            j: of_column.take(np.where(present[:, j], 0, starts + 1))
            for j, of_column in self._texts.items()
        }
        return Table(
            self._row.schema, partial(self._source, matrix, starts, present), matrix, texts=texts
        )

    def _source(self, matrix: Matrix, starts: Ints, present: Bools) -> TableLike:
        own, is_frame = self._row.source, isinstance(self._row.source, pd.DataFrame)
        if self._row.schema.sparse:
            return _sparse_frame(matrix, own.columns) if is_frame else matrix
        if not is_frame and own.dtype.kind in "biuf":
            return matrix
        frame, others = pd.DataFrame(own), pd.DataFrame(self._reference.source)
        origins = np.where(present, 0, starts[:, None] + 1)
        columns = {
            name: _joined(frame.iloc[:, j], others.iloc[:, j]).take(origins[:, j])
            for j, name in enumerate(frame.columns)
        }
        return pd.DataFrame(columns) if is_frame else pd.DataFrame(columns).to_numpy(dtype=object)


def _sparse_frame(matrix: Matrix, names: Any) -> pd.DataFrame:
    from ..io.reading.sparse import sparse_columns  # loads the readers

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

    parts = Texts.of(pd.Series([string_at(row, 0, column), *strings]))
    texts = copies.texts | {column: Texts(parts.strings, parts.places[1:], are_parts=True)}
    return Table(row.schema, source, copies.matrix, texts=texts)
