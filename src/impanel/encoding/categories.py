"""Categories, alone and crossed: as indicators, as codes, or as the class shares of their rows."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from math import prod

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import murmurhash3_32

from .._runtime.storable import require, storable_dataclass, within
from .._runtime.types import Bools, Floats, Ints, Matrix
from ..table.dataset import Dataset
from ..table.schema import Schema, Table
from ..table.splits import Split
from .step import Fitted, Output

MOST_INDICATORS = 32  # rarer categories share one more
_PRIOR_ROWS = 10  # a category's class shares shrink to the table's, as if by this many rows

KEY_MODULUS = 2**31 - 1  # a prime, below which a key fits the hash's input
_MOST_COLUMNS, _MOST_OUTPUTS = 12, 140
_MOST_TRIED = (60, 10)  # crosses of three columns, and of four
_MOST_ROWS_TO_CHOOSE_ON = 20_000
_FEWEST_HASHED = 200  # rows. Fewer are found sooner by bisection than pandas starts
_CLEAR_GAIN = 2.0  # in standard errors

Columns = tuple[int, ...]


@storable_dataclass("category_code")
class CategoryCode:
    """Category `i` is written as `values[slots[i]]`, and a missing cell as `values[slots[-1]]`."""

    column: int
    slots: Ints
    values: Floats

    def __post_init__(self) -> None:
        require(within(self.slots, len(self.values)), "category slot out of range")

    @cached_property
    def _by_code(self) -> Floats:
        return np.ascontiguousarray(self.values[self.slots].T)

    def transform(self, table: Table) -> Floats:
        return self._by_code.take(table.slots(self.column), axis=1).T

    def outputs(self, schema: Schema) -> list[Output]:
        name, width = schema[self.column].name, self.values.shape[1]
        if np.array_equal(self.values, np.eye(len(self.values), width)):
            known = [*schema[self.column].categories, "missing"]
            members = (np.flatnonzero(self.slots == slot) for slot in range(width))
            names = [f"{name} = {known[m[0]] if len(m) == 1 else 'other'}" for m in members]
        else:
            names = [name] if width == 1 else [f"{name}: share of class {i}" for i in range(width)]
        return [Output(name, (self.column,)) for name in names]


@storable_dataclass("indicators")
class Indicators:
    """A sparse column for each category, and the last for a missing cell."""

    column: int
    n_slots: int

    def transform(self, table: Table) -> Matrix:
        slots = (table.slots(self.column) % self.n_slots).astype(np.int32)
        cells = np.ones(len(slots)), slots, np.arange(len(slots) + 1, dtype=np.int32)
        return sparse.csr_array(cells, shape=(len(slots), self.n_slots))

    def outputs(self, schema: Schema) -> list[Output]:
        name, known = schema[self.column].name, schema[self.column].categories
        return [Output(f"{name} = {one}", (self.column,)) for one in [*known, "missing"]]


def fit_categories(data: Dataset, method: str, seed: int) -> Iterator[Fitted]:
    """A step for each column.

    "onehot" gives indicators, "codes" keeps the codes, and "target" is "onehot" unless the
    column has too many categories for that, when it gives each category's class shares.
    "sparse" gives every category its indicator.
    """
    for column in np.flatnonzero(data.table.schema.categorical).tolist():
        yield _fit_column(data, column, method, seed)


def _fit_column(data: Dataset, column: int, method: str, seed: int) -> Fitted:
    schema = data.table.schema
    n_slots = len(schema[column].categories) + 1
    slots = data.table.slots(column) % n_slots
    is_shared = _learnable(data, (column,), slots)
    counts = np.bincount(slots[is_shared], minlength=n_slots)
    if method == "sparse":
        step = Indicators(column, n_slots)
        cells = step.transform(data.table)
        cells.data *= is_shared
        return step, cells
    if method == "codes":
        values = np.append(np.arange(n_slots - 1), np.nan)[:, None]
        code = CategoryCode(column, np.arange(n_slots), values)
    elif method == "target" and np.count_nonzero(counts) > MOST_INDICATORS:
        splits = data.dependence.cross_fitting(data.y, 5, seed)
        shares, cross_fitted = class_shares(data, slots, n_slots, splits)
        code = CategoryCode(column, np.arange(n_slots), shares * (counts > 0)[:, None])
        return code, cross_fitted * is_shared[:, None]
    else:
        code = _indicator_code(column, counts)
    return code, code.transform(data.table)


def _learnable(data: Dataset, columns: Columns, slots: Ints, more: int = 0) -> Bools:
    """Which rows have a slot of enough people. A fold has fewer of them than the table."""
    if any(data.table.schema[j].name in data.kept_keys for j in columns):
        return np.ones(len(slots), dtype=bool)
    return data.dependence.is_shared(slots, more)


def _indicator_code(column: int, counts: Ints) -> CategoryCode:
    frequent = np.sort(np.argsort(-counts, kind="stable")[:MOST_INDICATORS])
    frequent = frequent[counts[frequent] > 0]
    has_rare = len(frequent) < int(np.count_nonzero(counts))
    slots = np.full(len(counts), len(frequent))
    slots[frequent] = np.arange(len(frequent))
    return CategoryCode(column, slots, np.eye(len(frequent) + 1, len(frequent) + has_rare))


def class_shares(
    data: Dataset, slots: Ints, n_slots: int, splits: list[Split]
) -> tuple[Floats, Floats]:
    """How far each slot's class shares lie from the table's; and so for each row, cross-fitted.

    A row's own label must not reach its features, or the member learns to read it there.
    """
    weight = None if data.weight is None else data.weight / data.weight.mean()
    totals = np.bincount(data.y, weight, data.n_classes)
    prior = (totals + 1) / (totals.sum() + data.n_classes)
    # Standardised, so that the shares spread about as widely as scaled numbers.
    lifts = 2 * (np.eye(data.n_classes) - prior) / np.sqrt(prior * (1 - prior))
    by_row = lifts[data.y, int(data.n_classes == 2) :]
    whole = _means(by_row, slots, n_slots, weight)
    return whole, cross_fitted_means(by_row, slots, n_slots, splits, weight)


def cross_fitted_means(
    values: Floats, slots: Ints, n_slots: int, splits: list[Split], weight: Floats | None = None
) -> Floats:
    """For each row, the mean of `values` over its slot's rows in the other folds."""
    means = np.zeros(values.shape)
    for train, test in splits:
        part = None if weight is None else weight[train]
        means[test] = _means(values[train], slots[train], n_slots, part)[slots[test]]
    return means


def _means(values: Floats, slots: Ints, n_slots: int, weight: Floats | None) -> Floats:
    weighted = values if weight is None else values * weight[:, None]
    sums = np.column_stack([np.bincount(slots, column, n_slots) for column in weighted.T])
    return sums / (np.bincount(slots, weight, n_slots)[:, None] + _PRIOR_ROWS)


@storable_dataclass("cross")
class Cross:
    """The combination `keys[i]` is written as `values[i]`, and any other as zeros.

    A key has a digit for each column, in the base of its size. A missing cell is the last digit.

    """

    columns: list[int]
    sizes: list[int]
    keys: Ints  # rising
    values: Floats  # (keys, class shares and last the log count)
    hashed: bool = False  # files of format 3 hold hashes of the keys

    def __post_init__(self) -> None:
        require(0 < len(self.keys) == len(self.values), "a cross's keys and values disagree")

    @cached_property
    def _lookup(self) -> tuple[pd.Index, Floats]:
        """The keys, and their values by output with zeros last."""
        return pd.Index(self.keys), np.pad(self.values.T.astype(float, order="C"), [(0, 0), (0, 1)])

    def transform(self, table: Table) -> Floats:
        keys, (known, values) = _keys(table, self.columns, self.sizes), self._lookup
        keys = _hashes(keys, table.schema.salt) if self.hashed else keys
        if len(keys) < _FEWEST_HASHED:
            places = self.keys.searchsorted(keys)
            places[self.keys.take(places, mode="clip") != keys] = -1
        else:
            places = known.get_indexer(keys)
        return values.take(places, axis=1).T

    def outputs(self, schema: Schema) -> list[Output]:
        name = " × ".join(schema.used_names[j] for j in self.columns)
        parts = [*(f"class share {i + 1}" for i in range(self.values.shape[1] - 1)), "count"]
        return [Output(f"{name}: {part}", tuple(self.columns)) for part in parts]


def _keys(table: Table, columns: Columns | list[int], sizes: list[int]) -> Ints:
    keys = np.zeros(len(table), dtype=np.int64)
    for column, size in zip(columns, sizes, strict=True):
        slots = table.slots(column)
        keys = keys * size + slots + size * (slots < 0)
    return keys


def _hashes(keys: Ints, salt: int) -> Ints:
    return murmurhash3_32((keys % KEY_MODULUS).astype(np.int32), salt, True).astype(np.int64)


def _sizes(data: Dataset, columns: Columns) -> list[int]:
    schema = data.table.schema
    return [len(schema[j].categories) + 1 for j in columns]


def fit_crosses(data: Dataset, crosses: bool, seed: int) -> Iterator[Fitted]:
    if not crosses:
        return
    singles: list[Columns] = [(j,) for j in np.flatnonzero(data.table.schema.categorical).tolist()]
    chosen = [one for one in singles if _sizes(data, one)[0] > MOST_INDICATORS]
    step = -(-len(data) // _MOST_ROWS_TO_CHOOSE_ON)
    useful = _useful_crosses(data.take(np.arange(0, len(data), step)), singles, seed)
    splits = data.dependence.cross_fitting(data.y, 10, seed)
    for columns in chosen + useful[: _MOST_OUTPUTS // max(data.n_classes, 2)]:
        sizes = _sizes(data, columns)
        keys, slots = np.unique(_keys(data.table, columns, sizes), return_inverse=True)
        shares, cross_fitted = class_shares(data, slots, len(keys), splits)
        counts = np.bincount(slots)
        values = np.column_stack([shares, _log_count(counts)]).astype(np.float32)
        # A new row is not among those counted, so a training row does not count itself.
        own = np.column_stack([cross_fitted, _log_count(counts[slots] - 1)])
        is_shared = _learnable(data, columns, slots)
        if len(kept := np.unique(slots[is_shared])):
            # Nor does it count itself toward the people that a combination needs.
            is_known = _learnable(data, columns, slots, more=1)
            yield Cross(list(columns), sizes, keys[kept], values[kept]), own * is_known[:, None]


def _log_count(counts: Ints) -> Floats:
    return np.log1p(counts) / 3  # about as wide as scaled numbers


def _useful_crosses(data: Dataset, singles: list[Columns], seed: int) -> list[Columns]:
    """The crosses that explain what their parts leave unexplained, the clearest first.

    Those of a large category need no clear gain: its cells are too small to show one by one.
    """
    splits: list[Split] = data.dependence.cross_fitting(data.y, 3, seed)
    truth = np.eye(data.n_classes)[data.y][:, int(data.n_classes == 2) :]
    residuals: dict[Columns, Floats] = {(): truth - truth.mean(axis=0)}
    n_cells: dict[Columns, int] = {(): 1}

    def gain(columns: Columns) -> float:
        parts = [part for part in combinations(columns, len(columns) - 1) if part in residuals]
        if prod(sizes := _sizes(data, columns)) >= 2**63:
            return -np.inf
        keys, slots = np.unique(_keys(data.table, columns, sizes), return_inverse=True)
        if len(keys) <= 1.002 * max(n_cells[part] for part in parts):  # one part implies the rest
            return -np.inf
        left = min((residuals[part] for part in parts), key=lambda r: np.square(r).sum())
        explained = cross_fitted_means(left, slots, len(keys), splits)
        residuals[columns], n_cells[columns] = left - explained, len(keys)
        agreement = (explained * left).sum(axis=1)
        return float(agreement.sum() / (np.sqrt(agreement @ agreement) + 1e-12))

    def ranked(gains: dict[Columns, float]) -> list[Columns]:
        bars = {c: -np.inf if large.intersection(c) else _CLEAR_GAIN for c in gains}
        return [c for c in sorted(gains, key=gains.__getitem__, reverse=True) if gains[c] > bars[c]]

    alone = {one: gain(one) for one in singles}
    large = {
        one[0]
        for one in singles
        if _sizes(data, one)[0] > MOST_INDICATORS and alone[one] > _CLEAR_GAIN
    }
    # A column that tells nothing alone may still do so in a pair, so none is ruled out by that.
    kept = sorted(j for (j,) in sorted(alone, key=alone.__getitem__)[-_MOST_COLUMNS:])
    kept = [j for j in kept if (j,) in residuals]
    newest: dict[Columns, float] = {pair: gain(pair) for pair in combinations(kept, 2)}
    gains = dict(newest)
    for most in _MOST_TRIED:
        grown = (tuple(sorted({*c, j})) for c in ranked(newest) for j in kept if j not in c)
        newest = {c: gain(c) for c in list(dict.fromkeys(grown))[:most]}
        gains |= newest
    return ranked(gains)
