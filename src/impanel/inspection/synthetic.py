"""Makes up rows that resemble a table's, and are nobody's.

Within each class, every column is drawn on its own: a number from the column's coarse quantiles,
a category from the common ones, and a text from the common words. So the columns keep their
distributions and their ties to the class, but no two cells of a row belong together.
"""

from itertools import islice

import numpy as np
import pandas as pd
from scipy import sparse

from .._typing import Floats, Ints
from ..limits import FEWEST_PEOPLE
from ..privacy import coarse_quantiles, enough_people, is_shared
from ..tables.cells import UNSEEN_CELL
from ..tables.dataset import Dataset
from ..tables.schema import Table
from ..tables.texts import Texts
from .profile import fullest_columns, shared_words, words_in

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 512, 64, 2**20
_FEWEST_PEOPLE_IN_A_STRATUM = 4 * FEWEST_PEOPLE
_LONG_TAIL = 0.1  # from this share of rows in rare categories, "unseen" stands for those
_CHARACTERS_READ = 1_000


def synthetic_rows(data: Dataset, shuffled: Ints) -> tuple[Table, Ints]:
    """Some hundreds of rows like the first of the rows `shuffled`, and the stratum of each."""
    table, people = data.table, data.dependence.people(len(data))
    schema, random = table.schema, np.random.default_rng(0)
    n_rows = _MOST_ROWS if schema.sparse else _MOST_CELLS // len(schema.used)
    rows = shuffled[: np.clip(n_rows, _FEWEST_ROWS, _MOST_ROWS)]
    strata = _strata(data.y[rows], people[rows])
    columns, cells = _dense_cells(table.take(rows))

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
        made = sparse.csr_array(parts, (len(rows), len(schema.used)))
    return Table(schema, None, made, texts=texts), strata


def _strata(y: Ints, people: Ints) -> Ints:
    """Each row's class. Small classes count as one, which joins the largest if it is small too."""
    strata = np.where(is_shared(y, people, _FEWEST_PEOPLE_IN_A_STRATUM), y, y.max() + 1)
    is_large = is_shared(strata, people, _FEWEST_PEOPLE_IN_A_STRATUM)
    return np.where(is_large, strata, np.bincount(strata).argmax())


def _dense_cells(sample: Table) -> tuple[Ints, Floats]:
    """Columns and their cells: all, but of a sparse table only the fullest."""
    if not sample.schema.sparse:
        return np.arange(sample.matrix.shape[1]), sample.matrix
    columns = fullest_columns(sample.matrix, 4 * _MOST_CELLS // len(sample))
    return columns, sample.matrix[:, columns].toarray()


def _numbers(cells: Floats, people: Ints, order: Ints) -> Floats:
    """Evenly spaced quantiles of each column, and then its gaps, dealt out in this `order`."""
    n_present = np.count_nonzero(~np.isnan(cells), axis=0)
    levels = np.minimum((order + 0.5) / np.maximum(n_present, 1), 1)
    return np.where(order < n_present, coarse_quantiles(cells, people, levels), np.nan)


def _mixed_words(
    table: Table, column: int, people: Ints, strata: Ints, random: np.random.Generator
) -> list[str]:
    """For each row as many common words as it has, drawn from all those of its stratum."""
    words = shared_words(words_in(table, column, _CHARACTERS_READ), people)
    mixed = [""] * len(strata)
    for stratum in np.unique(strata):
        own = np.flatnonzero(strata == stratum).tolist()
        pool = iter(random.permutation([word for row in own for word in words[row]]).tolist())
        for row in own:
            mixed[row] = " ".join(islice(pool, len(words[row])))
    return mixed
