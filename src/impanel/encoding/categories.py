"""Categories: as indicators, as their codes, or as the class shares of their rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._runtime.storable import require, storable, within
from .._runtime.types import Floats, Ints, Matrix
from ..table.dataset import Dataset
from ..table.schema import Schema, Table
from ..table.splits import Split
from .step import Fitted, Output

MOST_INDICATORS = 32  # rarer categories share one more
_PRIOR_ROWS = 10  # a category's class shares are drawn to the table's as if by this many rows


@storable("category_code")
@dataclass(frozen=True, eq=False)
class CategoryCode:
    """Category `i` is written as `values[slots[i]]`, and a missing cell as `values[slots[-1]]`."""

    column: int
    slots: Ints
    values: Floats

    def __post_init__(self) -> None:
        require(within(self.slots, len(self.values)), "category slot out of range")

    def transform(self, table: Table) -> Floats:
        return self.values[self.slots[slots_of(table.matrix, self.column)]]

    def outputs(self, schema: Schema) -> list[Output]:
        name, width = schema[self.column].name, self.values.shape[1]
        if np.array_equal(self.values, np.eye(len(self.values), width)):
            known = [*schema[self.column].categories, "missing"]
            members = (np.flatnonzero(self.slots == slot) for slot in range(width))
            names = [f"{name} = {known[m[0]] if len(m) == 1 else 'other'}" for m in members]
        else:
            names = [name] if width == 1 else [f"{name}: share of class {i}" for i in range(width)]
        return [Output(name, (self.column,)) for name in names]


@storable("indicators")
@dataclass(frozen=True, eq=False)
class Indicators:
    """A sparse column for each category, and the last for a missing cell."""

    column: int
    n_slots: int

    def transform(self, table: Table) -> Matrix:
        slots = (slots_of(table.matrix, self.column) % self.n_slots).astype(np.int32)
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
    slots = slots_of(data.table.matrix, column) % n_slots
    counts = np.bincount(slots, minlength=n_slots)
    if method == "sparse":
        step = Indicators(column, n_slots)
        return step, step.transform(data.table)
    if method == "codes":
        values = np.append(np.arange(n_slots - 1), np.nan)[:, None]
        code = CategoryCode(column, np.arange(n_slots), values)
    elif method == "target" and np.count_nonzero(counts) > MOST_INDICATORS:
        return _target_code(data, column, slots, n_slots, seed)
    else:
        code = _indicator_code(column, counts)
    return code, code.transform(data.table)


def slots_of(matrix: Floats, column: int) -> Ints:
    """Each row's category code, and -1 where it is missing."""
    codes = matrix[:, column]
    return np.where(np.isnan(codes), -1, codes).astype(np.intp)


def _indicator_code(column: int, counts: Ints) -> CategoryCode:
    frequent = np.sort(np.argsort(-counts, kind="stable")[:MOST_INDICATORS])
    frequent = frequent[counts[frequent] > 0]
    has_rare = len(frequent) < int(np.count_nonzero(counts))
    slots = np.full(len(counts), len(frequent))
    slots[frequent] = np.arange(len(frequent))
    return CategoryCode(column, slots, np.eye(len(frequent) + 1, len(frequent) + has_rare))


def _target_code(data: Dataset, column: int, slots: Ints, n_slots: int, seed: int) -> Fitted:
    splits = data.dependence.blocks(data.y, 5, seed)
    shares, cross_fitted = class_shares(data, slots, n_slots, splits)
    return CategoryCode(column, np.arange(n_slots), shares), cross_fitted


def class_shares(
    data: Dataset, slots: Ints, n_slots: int, splits: list[Split]
) -> tuple[Floats, Floats]:
    """How far each slot's class shares lie from the table's; and so for each row, cross-fitted.

    A row's own label must not reach its features, or the member learns to read it there.
    """
    weight = None if data.weight is None else data.weight / data.weight.mean()
    totals = np.bincount(data.y, weight, data.n_classes)
    prior = (totals + 1) / (totals.sum() + data.n_classes)
    lifts = (
        2 * (np.eye(data.n_classes) - prior) / np.sqrt(prior * (1 - prior))
    )  # as wide as numbers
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
