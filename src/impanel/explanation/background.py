"""The few made-up rows that a model keeps, against which other rows are explained.

Within each class, every column is drawn on its own: a number from the column's coarse quantiles,
a category from the common ones, and a text from the common words. So the columns keep their
distributions and their ties to the class, but no two cells of a row belong together.
"""

from dataclasses import dataclass
from itertools import islice
from typing import cast

import numpy as np
import pandas as pd
from scipy import sparse

from .._runtime.limits import FEWEST_PEOPLE
from .._runtime.storable import require, storable
from .._runtime.types import Bools, Floats, Ints, Matrix, TableLike
from ..table.categories import RARE
from ..table.column import UNSEEN_CELL, are_unseen, as_dates
from ..table.dataset import Dataset
from ..table.dependence import row_hashes
from ..table.privacy import coarse_quantiles, enough_people, is_shared, shared_words
from ..table.schema import Schema, Table
from ..table.texts import Texts

MOST_ROWS, _FEWEST_ROWS = 32, 8
_MOST_CELLS = 4096  # each costs two predictions for every row that is explained
_COLUMNS_MATCHED, _BINS = 64, 8
_DOMINANT_SHARE, _TIMES_AS_MANY = 2 / 3, 16
_WEIGHT_OF_THE_CLASS = 4  # as many columns

_MOST_MADE_UP, _FEWEST_MADE_UP, _MOST_CELLS_MADE_UP = 512, 64, 2**20
_FEWEST_PEOPLE_IN_A_STRATUM = 4 * FEWEST_PEOPLE
_LONG_TAIL = 0.1  # from this share of rows in rare categories, "unseen" stands for those
_CHARACTERS_READ = 1_000


@storable("background")
@dataclass(eq=False)
class Background:
    matrix: Matrix
    texts: dict[int, list[str]]
    is_synthetic: bool = False  # or else they are training rows, as an old model's are

    # The rows in the user's own types, for pipelines. No member that a file can hold needs those.
    source = None
    # More rows, with rare classes as common as others. A file holds the reliance found from them.
    of_every_class = cast("Background | None", None)

    def __post_init__(self) -> None:
        require(self.matrix.ndim == 2 and self.matrix.shape[0] > 0, "no reference rows")
        lengths = [len(strings) for strings in self.texts.values()]
        require(np.equal(lengths, self.matrix.shape[0]), "reference rows and texts disagree")

    @classmethod
    def of(cls, data: Dataset, shuffled: Ints) -> "Background":
        """Make up rows that are typical of the rows `shuffled`, which are in random order."""
        made_up, y = synthetic_rows(data, shuffled)
        avoided = _are_somebodys(made_up, data)
        background = cls._of_rows(made_up.take(typical := _typical_rows(made_up, y, avoided)), data)
        if np.bincount(y).max() > _DOMINANT_SHARE * len(y):
            turns = pd.Series(shuffled).groupby(data.y[shuffled]).cumcount()
            made_up, _ = synthetic_rows(data, shuffled[np.argsort(turns, kind="stable")])
            avoided = _are_somebodys(made_up, data)
        if len(more := np.flatnonzero(~avoided)[: _TIMES_AS_MANY * len(typical)]) > len(typical):
            background.of_every_class = cls._of_rows(made_up.take(more), data)
        return background

    @classmethod
    def _of_rows(cls, table: Table, data: Dataset) -> "Background":
        texts = {j: [table.texts[j][i] for i in range(len(table))] for j in table.texts}
        background = cls(table.matrix, texts, is_synthetic=True)
        background.source = background._in_types_of(data.table)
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
            names = np.array([*schema[j].categories, None], dtype=object)
            frame.isetitem(j, names[np.nan_to_num(self.matrix[:, j], nan=-1).astype(int)])
        for j in np.flatnonzero(schema.dates).tolist():
            frame.isetitem(j, as_dates(self.matrix[:, j]))
        for j, strings in self.texts.items():
            frame.isetitem(j, [string or None for string in strings])
        return frame

    def _in_types_of(self, training: Table) -> TableLike:
        """The rows with categories and whole numbers in the types that the user gave them."""
        given = training.source
        if training.schema.sparse or not isinstance(given, pd.DataFrame):
            return None
        frame = self._decoded(training.schema).set_axis(given.columns, axis=1)
        for j, column in training.schema.category_columns.items():
            own, made = training.matrix[:, j], self.matrix[:, j]
            shown = np.flatnonzero(~are_unseen(own) & (own != column.rare_code))
            codes, firsts = np.unique(own[shown], return_index=True)
            rows = pd.Series(shown[firsts], codes).reindex(made)
            others = np.where(are_unseen(made) | (made == column.rare_code), RARE, "").tolist()
            # What reads a column without gaps, such as a vectoriser of text, may refuse one.
            cells = [
                given.iloc[int(row), j] if row >= 0 else other
                for row, other in zip(rows, others, strict=True)
            ]
            frame.isetitem(j, pd.Series(cells, dtype=object).infer_objects())
        for j in np.flatnonzero([kind in (bool, int) for kind in given.dtypes]).tolist():
            frame.isetitem(j, frame.iloc[:, j].astype(given.dtypes.iloc[j], errors="ignore"))
        return frame


def _are_somebodys(made_up: Table, data: Dataset) -> Bools:
    """Which rows happen to equal a rare training row, as they may in a table of few values."""
    hashes, people = row_hashes(data.table), data.people
    return np.isin(row_hashes(made_up), hashes[~is_shared(hashes, people)], kind="sort")


def _typical_rows(table: Table, y: Ints, avoided: Bools) -> Ints:
    """Rows whose classes and columns are spread like the table's, as so few by chance are not.

    Each next row is the one whose values are most lacking so far (herding: Welling, 2009).
    """
    matrix, schema = table.matrix, table.schema
    n_rows, width = matrix.shape
    cells_in_a_row = matrix.nnz // n_rows + 1 if schema.sparse else width
    wanted = max(min(_MOST_CELLS // cells_in_a_row, MOST_ROWS), _FEWEST_ROWS)
    if n_rows <= wanted:
        return np.arange(n_rows)
    columns = [y] * _WEIGHT_OF_THE_CLASS
    for j in range(0 if schema.sparse else min(width, _COLUMNS_MATCHED)):
        ranks = np.sort(matrix[:, j]).searchsorted(matrix[:, j])
        columns.append(ranks if schema.categorical[j] else ranks * _BINS // n_rows)
    bins = np.array(columns) + max(n_rows, y.max() + 1) * np.arange(len(columns))[:, None]
    # A row's likeness to the whole table, and to the rows chosen so far.
    to_table = np.bincount(bins.ravel())[bins].sum(axis=0) / n_rows
    to_chosen = np.where(avoided, 2.0 * wanted * len(columns), 0)  # these are the last resort
    chosen: list[int] = []
    while len(chosen) < wanted:
        chosen.append(best := int(np.argmax((len(chosen) + 1) * to_table - to_chosen)))
        to_chosen += (bins == bins[:, best, None]).sum(axis=0)
        to_chosen[best] = np.inf
    return np.array(chosen)


def synthetic_rows(data: Dataset, shuffled: Ints) -> tuple[Table, Ints]:
    """Some hundreds of rows like the first of the rows `shuffled`, and the stratum of each."""
    table, people = data.table, data.people
    schema, random = table.schema, np.random.default_rng(0)
    n_rows = _MOST_MADE_UP if schema.sparse else _MOST_CELLS_MADE_UP // len(schema)
    rows = shuffled[: np.clip(n_rows, _FEWEST_MADE_UP, _MOST_MADE_UP)]
    strata = _strata(data.y[rows], people[rows])
    sample = table.take(rows)
    cells = sample.dense(columns := sample.fullest_columns(4 * _MOST_CELLS_MADE_UP // len(rows)))

    made, donors = np.empty(cells.shape), np.empty(cells.shape, dtype=np.intp)
    for stratum in np.unique(strata):
        own = np.flatnonzero(strata == stratum)
        order = random.permuted(np.indices(cells[own].shape)[0], axis=0)
        made[own], donors[own] = _numbers(cells[own], people[rows[own]], order), rows[own[order]]

    enough = enough_people(people)
    for j in np.flatnonzero(schema.categorical).tolist():
        codes = table.matrix[:, j]
        is_rare = ~(is_shared(codes, people, enough) | np.isnan(codes))
        common, rare = donors[~is_rare[donors[:, j]], j], is_rare[donors[:, j]]
        if rare.mean() < _LONG_TAIL:
            donors[rare, j] = random.choice(common, rare.sum())
        made[:, j] = np.where(is_rare[donors[:, j]], UNSEEN_CELL, codes[donors[:, j]])

    texts = {}
    for j, of_column in table.texts.items():
        drawn = donors[:, j]
        is_common = is_shared(of_column.places, people, enough)[drawn]
        mixed = _mixed_words(table.take(drawn), j, people[drawn], strata, random)
        places = zip(of_column.places[drawn], is_common, mixed, strict=True)
        strings = [of_column.strings[place] if kept else words for place, kept, words in places]
        texts[j] = Texts.of(pd.Series(strings))
        if schema.free_text[j]:
            made[:, j] = [len(string) or np.nan for string in strings]

    if schema.sparse:
        narrow = sparse.csr_array(made)
        parts = narrow.data, columns[narrow.indices].astype(np.int32), narrow.indptr
        made = sparse.csr_array(parts, (len(rows), len(schema)))
    return Table(schema, None, made, texts=texts), strata


def _strata(y: Ints, people: Ints) -> Ints:
    """Each row's class. Small classes count as one, which joins the largest if it is small too."""
    strata = np.where(is_shared(y, people, _FEWEST_PEOPLE_IN_A_STRATUM), y, y.max() + 1)
    is_large = is_shared(strata, people, _FEWEST_PEOPLE_IN_A_STRATUM)
    return np.where(is_large, strata, np.bincount(strata).argmax())


def _numbers(cells: Floats, people: Ints, order: Ints) -> Floats:
    """Evenly spaced quantiles of each column, and then its gaps, dealt out in this `order`."""
    n_present = np.count_nonzero(~np.isnan(cells), axis=0)
    levels = np.minimum((order + 0.5) / np.maximum(n_present, 1), 1)
    return np.where(order < n_present, coarse_quantiles(cells, people, levels), np.nan)


def _mixed_words(
    table: Table, column: int, people: Ints, strata: Ints, random: np.random.Generator
) -> list[str]:
    """For each row as many common words as it has, drawn from all those of its stratum."""
    words = shared_words(
        table.texts[column].words(table.schema[column].analyzer, _CHARACTERS_READ), people
    )
    mixed = [""] * len(strata)
    for stratum in np.unique(strata):
        own = np.flatnonzero(strata == stratum).tolist()
        pool = iter(random.permutation([word for row in own for word in words[row]]).tolist())
        for row in own:
            mixed[row] = " ".join(islice(pool, len(words[row])))
    return mixed
