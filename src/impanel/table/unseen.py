"""What a model does about the categories that few people have, and those that it never saw."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from .._runtime.parallel import row_blocks
from .._runtime.types import Bools, Floats, Ints, TableLike
from ..errors import listed, note
from .categories import RARE
from .column import N_STAND_INS, UNSEEN_CELL, Column, are_unseen
from .dataset import Dataset
from .privacy import FEWEST_ROWS_FOR_THE_RULE, enough_people
from .schema import Schema, Table
from .splits import Dependence

_LONG_TAIL = 32  # categories of one row each
_MOST_COLUMNS_NAMED = 6
_ROWS_AT_ONCE = 16_384


def under_the_privacy_rule(data: Dataset) -> Dataset:
    """The data as a default model learns from it: without the categories of few people.

    Its dependence then tells every encoder and learner on how many people they must rest.
    """
    if len(data) < FEWEST_ROWS_FOR_THE_RULE:
        return data
    people, table = data.people, data.table
    dependence = replace(data.dependence, persons=people, fewest_people=enough_people(people))
    columns: list[Column] = []
    matrix = table.matrix
    for j, column in table.schema.category_columns.items():
        if column.name not in data.kept_keys and (
            pooled := _pooled(column, matrix[:, j], dependence)
        ):
            matrix = matrix if columns else matrix.copy()
            columns.append(pooled[0])
            matrix[:, j] = pooled[1]
    table = replace(table, schema=table.schema.with_columns(columns), matrix=matrix)
    return replace(data, table=table, dependence=dependence)


def _pooled(column: Column, cells: Floats, dependence: Dependence) -> tuple[Column, Floats] | None:
    """The column with its rare categories as one, and its new codes. None if it has no rare ones.

    If even together they are of too few people, their cells are blanked.
    """
    is_rare = ~(dependence.is_shared(cells) | np.isnan(cells))
    kept = np.unique(cells[~(is_rare | np.isnan(cells))]).astype(np.intp)
    if len(kept) == len(column.categories):
        return None
    names = [column.categories[code] for code in kept]
    codes = np.where(np.isnan(cells), np.nan, np.searchsorted(kept, cells))
    is_learned = (
        is_rare.any()
        and dependence.is_shared(is_rare.astype(int))[is_rare].all()
        and RARE not in names
    )
    codes[is_rare] = len(kept) if is_learned else UNSEEN_CELL
    return replace(column, categories=[*names, RARE] if is_learned else names), codes


def as_if_new(table: Table) -> Table:
    """Training rows as the model would read them later, when their rare categories are unseen."""
    return _recoded(table, lambda cells, code: np.where(cells == code, UNSEEN_CELL, cells))


def _recoded(table: Table, recode: Callable[[Floats, int], Floats]) -> Table:
    if not (codes := rare_codes(table.schema)):
        return table
    matrix = table.matrix.copy()
    for j, code in codes.items():
        matrix[:, j] = recode(matrix[:, j], code)
    return replace(table, matrix=matrix)


def rare_codes(schema: Schema) -> dict[int, int]:
    columns = schema.category_columns.items()
    return {j: one.rare_code for j, one in columns if one.rare_code is not None}


def model_schema(data: Dataset) -> Schema:
    """The schema that a model of these rows keeps, with stand-ins for unseen categories."""
    columns = []
    for j, column in data.table.schema.category_columns.items():
        present = ~np.isnan(data.table.matrix[:, j])
        codes = data.table.matrix[present, j].astype(np.intp)
        # From many categories of one row, cross-fitting has taught the members what to make of
        # a code that has no rows. Where training had no blank, a missing cell is such a code.
        has_long_tail = present.all() and np.count_nonzero(np.bincount(codes) == 1) >= _LONG_TAIL
        needs_them = len(codes) and not has_long_tail and column.rare_code is None
        stand_ins = _stand_ins(codes, data.y[present], seed=j) if needs_them else None
        columns.append(replace(column, stand_ins=stand_ins))
    return data.table.schema.with_columns(columns)


def _stand_ins(codes: Ints, y: Ints, seed: int) -> Ints:
    """Categories from the whole range of their labels, since a new one could be like any."""
    seen, places, rows = np.unique(codes, return_inverse=True, return_counts=True)
    by_label = seen[np.argsort(np.bincount(places, y) / rows, kind="stable")]
    evenly_spaced = (2 * np.arange(N_STAND_INS) + 1) * len(seen) // (2 * N_STAND_INS)
    return np.random.default_rng(seed).permutation(by_label[evenly_spaced])


def stand_in_codes(schema: Schema) -> tuple[list[int], Floats]:
    """The columns of the matrix that have stand-ins, and those as (stand-ins, columns)."""
    columns = [j for j, one in schema.category_columns.items() if one.stand_ins is not None]
    return columns, np.array([schema[j].stand_ins for j in columns], dtype=float).T


def with_stand_ins(proba: Callable[[Table], Floats], schema: Schema, table: Table) -> Floats:
    """Probabilities, where an unseen category counts as a rare one, or else as its stand-ins.

    To a member, an unseen category is a missing cell. If blanks told the class in training, the
    member would be sure of it, and a tree sends even a first blank down one side with confidence.
    """
    if not (schema.category_columns and np.isnan(table.matrix).any()):
        return proba(table)
    table = _recoded(table, lambda cells, code: np.where(are_unseen(cells), code, cells))
    columns, codes = stand_in_codes(schema)
    unseen = are_unseen(table.matrix[:, columns])
    if not unseen.any():
        return proba(table)
    # A column of a few categories repeats its stand-ins, and each mixture is predicted once.
    pattern, firsts = _distinct_rows(unseen)
    mixtures = np.where(unseen[firsts, None], codes, -1)
    is_same = (mixtures[:, :, None] == mixtures[:, None]).all(axis=3)
    times = is_same.sum(axis=2) * (is_same.argmax(axis=2) == np.arange(N_STAND_INS))
    origins, copies = np.nonzero(times[pattern])

    def of_block(block: slice) -> Floats:
        copied, replaced = table.take(origins[block]), unseen[origins[block]]
        own = copied.matrix[:, columns]
        copied.matrix[:, columns] = np.where(replaced, codes[copies[block]], own)
        return proba(copied)

    answers = np.concatenate([*map(of_block, row_blocks(len(origins), _ROWS_AT_ONCE))])
    shares = times[pattern[origins], copies, None] / N_STAND_INS
    return np.add.reduceat(shares * answers, np.flatnonzero(copies == 0))


def _distinct_rows(holds: Bools) -> tuple[Ints, Ints]:
    """Each row's place among the distinct ones, and where each of those first occurs."""
    packed = np.ascontiguousarray(np.packbits(holds, axis=1))
    _, firsts, places = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True)
    return places, firsts


@dataclass
class UnseenCategories:
    """Counts a table's unseen categories, perhaps chunk by chunk, to make one note of them all."""

    schema: Schema
    _rows: Counter[str] = field(default_factory=Counter)
    _examples: dict[str, list[str]] = field(default_factory=dict)

    def add(self, X: TableLike) -> None:
        for name, rows in self.schema.unseen(X).items():
            self._rows[name] += sum(rows.values())
            self._examples[name] = [*dict.fromkeys([*self._examples.get(name, ()), *rows])][:3]

    def report(self) -> None:
        columns = [
            f"{name!r} in {rows:,} row{'s' * (rows > 1)}, such as {listed(self._examples[name])}"
            for name, rows in self._rows.most_common(_MOST_COLUMNS_NAMED)
        ]
        if more := len(self._rows) - len(columns):
            columns.append(f"and {more} more")
        if columns:
            note(
                "Some categories were rare or unseen in training, so the model has little to go by "
                f"in those cells: {'; '.join(columns)}."
            )
