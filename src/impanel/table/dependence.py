"""Reads from a table which of its rows belong together, and in what order they came."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._runtime.parallel import row_blocks
from .._runtime.types import Floats, Ints, TableLike
from ..errors import InputError, did_you_mean, listed
from .clock import Clock, Horizon
from .dataset import Dataset
from .keys import Key, connected
from .schema import Schema, Table
from .splits import Dependence

ROW_ORDER = "rows"
_COMMON = 3  # copies of a row that chance alone would give
RECURRING = (0.15, 0.9)  # the least and the greatest share of rows that have a copy
_NEW_ROWS_WANTED = 300
_FEWEST_DISTINCT_ROWS, _MOST_COLUMNS_TO_COINCIDE = 20, 100


def dependence_in(
    X: TableLike, groups: Any, order: Any, horizon: Horizon | None = None
) -> tuple[TableLike, Dependence]:
    """The table without its column of groups, which is no feature, and how its rows depend.

    `groups` and `order` are each a column's name, a value for each row, or None.
    """
    codes = None if groups is None else _group_codes(X, groups)
    clock, times = (None, None) if order is None else _clock_and_times(X, order)
    dependence = Dependence(codes, times, clock=clock, horizon=horizon)
    if isinstance(groups, str):
        return X.drop(columns=groups), replace(dependence, key=Key(groups))
    return X, dependence


def per_row(X: TableLike, given: Any, role: str) -> pd.Series:
    """The column that `given` names, or else `given` itself. `role` is what errors call it."""
    if isinstance(given, str):
        names = list(getattr(X, "columns", []))
        if given not in names:
            raise InputError(
                f"There is no column {given!r} for {role}.{did_you_mean(given, names)}"
            )
        values = X[given]
    elif np.shape(given) == X.shape[:1]:
        values = pd.Series(given)
    else:
        raise InputError(f"{role} must name a column, or give one value for each row.")
    if (missing := values.isna().to_numpy()).any():
        raise InputError(
            f"{role} has no value in {missing.sum():,} rows, the first of them row "
            f"{missing.argmax() + 1}. Fill those cells, or drop the rows."
        )
    return values


def _group_codes(X: TableLike, groups: Any) -> Ints:
    codes, names = pd.factorize(per_row(X, groups, "groups"))
    if len(names) < 2:
        raise InputError("Every row is in the same group, so none can be held out.")
    return codes


def _clock_and_times(X: TableLike, order: Any) -> tuple[Clock, Floats]:
    if isinstance(order, str) and order == ROW_ORDER and order not in getattr(X, "columns", []):
        return Clock([]), np.arange(X.shape[0], dtype=float)
    column = per_row(X, order, "order").to_frame()
    table = Schema.infer(column).encode(column)
    if table.schema.categorical[0] or table.n_missing:
        raise InputError(
            f"order has values such as {listed(column.iloc[:3, 0])}, which are not all numbers or "
            f"dates like 2024-12-31. Rewrite them, or sort the rows and order by {ROW_ORDER!r}."
        )
    clock = Clock.of(table, table.schema.used_names)
    return clock if isinstance(order, str) else replace(clock, columns=[]), clock.times(table)


def with_copies_together(data: Dataset) -> Dataset:
    """The data with each row tied to its copies, since a model could recall a copy's label.

    A row that is common, as in a table of a few categories, is left alone: new rows will repeat
    it too.
    """
    copy = pd.factorize(row_hashes(data.table))[0]
    if not len(rows := rare_copies(data.table, copy)):
        return data
    groups = data.dependence.groups
    unit = np.arange(len(data)) if groups is None else groups
    first_copy = np.unique(copy, return_index=True)[1][copy[rows]]
    joined = connected(unit[rows], unit[first_copy], unit.max() + 1)[unit]
    if np.bincount(joined).max() > max(len(data) / 2, np.bincount(unit).max()):
        return data  # the copies chain most groups into one, which would leave no split
    return replace(data, dependence=replace(data.dependence, joined=joined))


def rare_copies(table: Table, copy: Ints) -> Ints:
    """The rows that have more copies than chance would give them. `copy` numbers the distinct."""
    if len(counts := np.bincount(copy)) < _FEWEST_DISTINCT_ROWS:
        return copy[:0]
    rows = np.flatnonzero((counts[copy] > 1) & (counts[copy] < max(10, len(table) / 50)))
    return rows[_expected_copies(table, rows, counts[copy[rows]]) < _COMMON]


def with_recurring_rows(data: Dataset) -> Dataset:
    """Let testing part most rows from their copies, if new rows are likely to repeat them too.

    The members are then chosen on a mix of new and of recurring rows, and the estimate gives each
    its own figure. Copies that seem to be made, and not met again, all stay together: where
    hardly any row is single, or where one class has far more copies than another.
    """
    dependence, unit = data.dependence, data.dependence.joined
    if unit is None or not dependence.is_independent or dependence.new_entities is not None:
        return data
    has_copy = np.bincount(unit)[unit] > 1
    by_class = pd.Series(has_copy).groupby(data.y).agg(["mean", "size"]).query("size >= 30")["mean"]
    if not RECURRING[0] <= has_copy.mean() <= RECURRING[1] or by_class.max() > 3 * by_class.min():
        return data
    share_new = np.clip((_NEW_ROWS_WANTED - np.sum(~has_copy)) / has_copy.sum(), 0.1, 0.25)
    is_new = ~has_copy | (np.random.default_rng(0).random(unit.max() + 1) < share_new)[unit]
    dependence = replace(
        dependence,
        new_entities=np.where(is_new, unit, -1),
        test_units=np.where(is_new, unit, unit.max() + 1 + np.arange(len(data))),
    )
    return replace(data, dependence=dependence)


def recurs(data: Dataset) -> Any:
    """Whether each row has a copy that it is not tied to, so that new rows will repeat it too."""
    if (units := data.dependence.units) is None:
        units = np.arange(len(data))
    return pd.Series(units).groupby(row_hashes(data.table)).transform("nunique").to_numpy() > 1


def row_hashes(table: Table) -> Any:
    """A number for each row, which its copies share in any table of the same schema."""
    matrix = table.matrix
    factors = np.random.default_rng(0).integers(2**63, size=matrix.shape[1], dtype=np.uint64) | 1

    def bits(values: Floats) -> Any:
        raw = (np.nan_to_num(values, nan=np.inf) + 0.0).view(np.uint64)  # -0.0 becomes 0.0
        return raw ^ (raw >> 32) ^ (raw >> 48)  # whole numbers differ only in their high bits

    if sparse.issparse(matrix):
        running = np.cumsum(np.append(np.uint64(0), bits(matrix.data) * factors[matrix.indices]))
        return np.diff(running[matrix.indptr])
    blocks = row_blocks(len(table), 2**20 // matrix.shape[1])
    hashes = np.concatenate([bits(matrix[rows]) @ factors for rows in blocks])
    for j, texts in table.texts.items():
        of_strings = pd.util.hash_array(np.array(texts.strings, dtype=object), categorize=False)
        hashes += of_strings[texts.places] * factors[j]
    return hashes


def _expected_copies(table: Table, rows: Ints, copies: Ints) -> Floats:
    """How many rows like each of these the table would hold if its columns were independent."""
    expected = np.full(len(rows), float(len(table)))
    if table.schema.sparse or table.matrix.shape[1] > _MOST_COLUMNS_TO_COINCIDE or not len(rows):
        return 0 * expected
    for j, column in enumerate(table.matrix.T):
        cells = table.texts[j].places if j in table.texts else column
        codes = pd.factorize(cells, use_na_sentinel=False)[0]
        counts = np.bincount(codes)
        # Text and mostly unique values seldom recur by chance, so a row's own copies do not count.
        unique = j in table.texts or (counts == 1).sum() > len(table) / 2
        expected *= (counts[codes[rows]] - unique * copies) / len(table)
    return expected
