"""Proposes groups that a table names: by a column, a part of its cells, or the file."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.types import Floats, Ints
from ..table.cells import spelling
from ..table.dataset import Dataset
from ..table.findings import Kind
from ..table.keys import RUN, Key, groups_of
from ..table.schema import Table
from .quick_model import affordable, centred_labels, centred_ranks
from .ties import Tie

FEW_ROWS, MANY_VALUES = 10, 20  # a key with so few rows for each of so many values names people
FEWEST_GROUPS, _LARGEST_SHARE = 8, 0.25
_LEAST_TIED, _LEAST_TIED_NUMBERS = 0.2, 0.7  # of the rows. Numbers often repeat by chance
_MOST_COLUMNS, _MOST_RUNS, _LONGEST_CODE, _MOST_ROWS_SPLIT = 100, 6, 60, 200_000


def named_ties(data: Dataset, kinds: dict[str, Kind]) -> Iterator[Tie]:
    """`kinds` says which columns only number the rows, or would be read as text."""
    table, schema = data.table, data.table.schema
    if data.files is not None:
        yield Tie([], data.files)
    first = np.argsort(~schema.categorical, kind="stable")[:_MOST_COLUMNS]
    for j in (j for j in first.tolist() if kinds.get(schema[j].name) != Kind.BUILT):
        name, values = schema[j].name, table.matrix[:, j]
        kind = kinds.get(name)
        groups = _without_placeholder(groups_of(values))
        if may_be_groups(groups, _LEAST_TIED if schema.categorical[j] else _LEAST_TIED_NUMBERS):
            if schema.categorical[j] or not _is_a_measurement(data, j):
                size = typical_size(groups_of(values[~np.isnan(values)]))
                yield Tie([name], groups, key=Key(name), is_readable=True, group_size=size)
        elif groups.max() > len(data) / 2 and kind != Kind.ROW_NUMBER and _are_codes(table, j):
            cells = table.cells(j)
            for key in _parts(name, cells) if len(data) <= _MOST_ROWS_SPLIT else ():
                groups, is_text = key.groups(cells), kind == Kind.FREE_TEXT
                # Words that many rows share say what a thing is, and not which.
                is_a_kind = is_text and _has_words(cells) and not has_few_rows_each(groups)
                if may_be_groups(groups) and not is_a_kind:
                    size = typical_size(groups)
                    yield Tie([name], groups, key=key, is_readable=is_text, group_size=size)


def _has_words(cells: pd.Series) -> bool:
    return bool(cells.head(300).astype(str).str.contains(r"[^\W\d]{3} [^\W\d]{3}").mean() > 0.5)


def has_few_rows_each(groups: Ints) -> bool:
    return bool(groups.max() + 1 >= MANY_VALUES and typical_size(groups) <= FEW_ROWS)


def _are_codes(table: Table, column: int) -> bool:
    has_digits = table.schema.categorical[column] or np.nanmedian(table.matrix[:, column]) >= 1_000
    return bool(has_digits) and is_whole(table, column)


def is_whole(table: Table, column: int) -> bool:
    """Whether the cells could be codes: they are categories or whole numbers, and no dates."""
    return not (table.schema.dates[column] or np.any(table.matrix[:, column] % 1 > 0))


def may_be_groups(groups: Ints, least_tied: float = _LEAST_TIED) -> bool:
    sizes = np.bincount(groups)
    return bool(
        np.count_nonzero(sizes > 1) >= FEWEST_GROUPS
        and sizes.max() <= _LARGEST_SHARE * len(groups)
        and sizes[sizes > 1].sum() >= least_tied * len(groups)
    )


def typical_size(groups: Ints) -> float:
    """How many rows share the median row's group."""
    return float(np.median(np.bincount(groups)[groups]))


def _without_placeholder(groups: Ints) -> Ints:
    """A value such as "unknown" or 0 that stands out among many others ties no rows."""
    sizes = np.bincount(groups)
    is_odd = sizes > max(_LARGEST_SHARE * len(groups), 20 * np.median(sizes))
    return groups_of(np.where(is_odd[groups], np.nan, groups)) if is_odd.any() else groups


def _parts(name: str, cells: pd.Series) -> Iterator[Key]:
    """Each stretch of a code's runs of letters or digits, and the code less its last characters."""
    some = [
        spelling(cell) for cell in cells.dropna().sample(min(cells.count(), 300), random_state=0)
    ]
    if np.mean([len(cell) <= _LONGEST_CODE and any(map(str.isdigit, cell)) for cell in some]) > 0.5:
        n_runs = min(int(np.median([len(RUN.findall(cell)) for cell in some])), _MOST_RUNS)
        spans = [(0, 1), *((0, -dropped) for dropped in range(1, n_runs))]
        spans += [
            (start, stop) for start in range(1, n_runs) for stop in (start + 1, _LONGEST_CODE)
        ]
        yield from (Key(name, [*span]) for span in spans)
        # A counter ends in any digits, and the number of a person's row in only a few.
        ends = {n: len({cell[-n:] for cell in some}) for n in (1, 2)}
        yield from (Key(name, cut=n) for n in ends if ends[n] <= 0.8 * 10**n)


def _is_a_measurement(data: Dataset, column: int) -> bool:
    """Whether rows with the next value are about as alike as rows with the same.

    A key's rows are alike in their label or in other columns, and its neighbours' are not.
    """
    data = data.take(affordable(data, groups_of(data.table.matrix[:, column])))
    places = np.unique(data.table.matrix[:, column], return_inverse=True)[1]

    def contrast(values: Floats) -> tuple[Floats, Floats]:
        """For each of the values' columns, its correlation within a place, and with the next."""
        sizes, squares = np.bincount(places), np.square(values)
        sums, own = (
            pd.DataFrame(one).groupby(places).sum().to_numpy() for one in (values, squares)
        )
        within = (sums**2 - own).sum(axis=0) / max(sizes @ (sizes - 1), 1)
        beside = (sums[1:] * sums[:-1]).sum(axis=0) / max(sizes[1:] @ sizes[:-1], 1)
        return within / (squares.mean(axis=0) + 1e-12), beside / (squares.mean(axis=0) + 1e-12)

    within, beside = contrast(centred_labels(data.y))
    if beside.sum() < within.sum() / 3:
        return False
    return not has_traits(data, lambda ranks: np.subtract(*contrast(ranks)), column)


def has_traits(data: Dataset, likeness: Callable[[Floats], Any], column: int | None) -> bool:
    """Whether two other columns stay alike within groups, as a person's age and height do."""
    others = [j for j in range(min(len(data.table.schema), 40)) if j != column]
    return int(np.sum(likeness(centred_ranks(data.table.matrix[:, others])) > 0.4)) >= 2
