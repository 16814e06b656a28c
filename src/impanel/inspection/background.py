"""The few training rows that a model keeps, against which other rows are explained."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._storable import require, storable
from .._typing import Ints, Matrix, TableLike
from ..tables.dataset import Dataset
from ..tables.schema import Schema, Table
from ..tables.texts import Texts
from .mixing import string_at

MOST_ROWS, _FEWEST_ROWS = 32, 8
_MOST_CELLS = 4096  # each costs two predictions for every row that is explained
CANDIDATES = 512  # rows to choose from
_COLUMNS_MATCHED, _BINS = 64, 8
_WEIGHT_OF_THE_CLASS = 4  # as many columns


@storable("background")
@dataclass(eq=False)
class Background:
    matrix: Matrix
    texts: dict[int, list[str]]

    # The rows in the user's own types, for pipelines. No member that a file can hold needs those.
    source = None

    def __post_init__(self) -> None:
        require(self.matrix.ndim == 2 and self.matrix.shape[0] > 0, "no reference rows")
        lengths = [len(strings) for strings in self.texts.values()]
        require(np.equal(lengths, self.matrix.shape[0]), "reference rows and texts disagree")

    @classmethod
    def of(cls, data: Dataset) -> "Background":
        """`data` is in random order."""
        table = data.table.take(_typical_rows(data))
        rows = range(len(table))
        background = cls(
            table.matrix, {j: [string_at(table, i, j) for i in rows] for j in table.texts}
        )
        background.source = None if table.schema.sparse else table.source
        return background

    def table(self, schema: Schema) -> Table:
        texts = {j: Texts.of(pd.Series(strings)) for j, strings in self.texts.items()}
        source = self._decoded(schema) if self.source is None else self.source
        return Table(schema, source, self.matrix, texts=texts)

    def _decoded(self, schema: Schema) -> TableLike:
        if schema.sparse:
            return self.matrix
        frame = pd.DataFrame(self.matrix, columns=schema.used_names)
        for j in np.flatnonzero(schema.categorical).tolist():
            names = np.array([*schema.categories[schema.used[j]], None], dtype=object)
            frame.isetitem(j, names[np.nan_to_num(self.matrix[:, j], nan=-1).astype(int)])
        for j in np.flatnonzero(schema.dates).tolist():
            seconds = (86_400 * self.matrix[:, j]).round()
            frame.isetitem(j, seconds.astype("datetime64[s]"))
        for j, strings in self.texts.items():
            frame.isetitem(j, [string or None for string in strings])
        return frame


def _typical_rows(data: Dataset) -> Ints:
    """Rows whose classes and columns are spread like the table's, as so few by chance are not.

    Each next row is the one whose values are most lacking so far (herding: Welling, 2009).
    """
    matrix, schema = data.table.matrix, data.table.schema
    n_rows, width = matrix.shape
    cells_in_a_row = matrix.nnz // n_rows + 1 if schema.sparse else width
    wanted = max(min(_MOST_CELLS // cells_in_a_row, MOST_ROWS), _FEWEST_ROWS)
    if n_rows <= wanted:
        return np.arange(n_rows)
    columns = [data.y[:n_rows]] * _WEIGHT_OF_THE_CLASS
    for j in range(0 if schema.sparse else min(width, _COLUMNS_MATCHED)):
        ranks = np.sort(matrix[:, j]).searchsorted(matrix[:, j])
        columns.append(ranks if schema.categorical[j] else ranks * _BINS // n_rows)
    bins = np.array(columns) + max(n_rows, data.n_classes) * np.arange(len(columns))[:, None]
    # A row's likeness to the whole table, and to the rows chosen so far.
    to_table, to_chosen = np.bincount(bins.ravel())[bins].sum(axis=0) / n_rows, np.zeros(n_rows)
    chosen: list[int] = []
    while len(chosen) < wanted:
        chosen.append(best := int(np.argmax((len(chosen) + 1) * to_table - to_chosen)))
        to_chosen += (bins == bins[:, best, None]).sum(axis=0)
        to_chosen[best] = np.inf
    return np.array(chosen)
