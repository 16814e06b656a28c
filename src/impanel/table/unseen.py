"""What a model does about the categories that few people have, and those that it never saw."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from .._runtime.parallel import row_blocks
from .._runtime.types import Floats, Ints, TableLike
from ..errors import listed, note
from .column import N_STAND_INS, are_unseen
from .dataset import Dataset
from .privacy import enough_people, is_shared
from .schema import Schema, Table

_LONG_TAIL = 32  # categories of one row each
_MOST_COLUMNS_NAMED = 6
_ROWS_AT_ONCE = 8192


def model_schema(data: Dataset, hide: bool = True) -> Schema:
    """The schema that a model of these rows keeps.

    It has stand-ins for unseen categories. With `hide`, it has a hash in place of each category
    that few people have. No code changes, so hiding costs no accuracy.
    """
    people, columns = data.people, []
    enough = enough_people(people)
    for j, column in data.table.schema.category_columns.items():
        present = ~np.isnan(data.table.matrix[:, j])
        codes = data.table.matrix[present, j].astype(np.intp)
        if hide:
            shared = pd.unique(codes[is_shared(codes, people[present], enough)])
            column = column.hiding_all_but(set(shared.tolist()))
        # From many categories of one row, cross-fitting has taught the members what to make of
        # a code that has no rows. Where training had no blank, a missing cell is such a code.
        has_long_tail = present.all() and np.count_nonzero(np.bincount(codes) == 1) >= _LONG_TAIL
        needs_them = len(codes) and not has_long_tail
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
    """Probabilities, where a row with an unseen category gets the mean over its stand-ins.

    To a member, an unseen category is a missing cell. If blanks told the class in training, the
    member would be sure of it, and a tree sends even a first blank down one side with confidence.
    """
    if not (schema.category_columns and np.isnan(table.matrix).any()):
        return proba(table)
    columns, codes = stand_in_codes(schema)
    unseen = are_unseen(table.matrix[:, columns])
    if not unseen.any():
        return proba(table)
    origins, copies = np.nonzero(unseen.any(axis=1, keepdims=True) | (np.arange(N_STAND_INS) == 0))

    def of_block(block: slice) -> Floats:
        copied, replaced = table.take(origins[block]), unseen[origins[block]]
        own = copied.matrix[:, columns]
        copied.matrix[:, columns] = np.where(replaced, codes[copies[block]], own)
        return proba(copied)

    answers = np.concatenate([*map(of_block, row_blocks(len(origins), _ROWS_AT_ONCE))])
    return np.add.reduceat(answers, np.flatnonzero(copies == 0)) / np.bincount(origins)[:, None]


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
                "Some categories were unseen in training, so the model has little to go by in "
                f"those cells: {'; '.join(columns)}."
            )
