"""Categories: as indicators, as their codes, or as the class shares of their rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._storable import require, storable, within
from ..._typing import Floats, Ints
from ..dataset import Dataset
from ..schema import Schema, Table
from .base import Fitted, Output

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
        return self.values[self.slots[_codes(table.matrix, self.column)]]

    def outputs(self, schema: Schema) -> list[Output]:
        name, width = schema.used_names[self.column], self.values.shape[1]
        if np.array_equal(self.values, np.eye(len(self.values), width)):
            known = [*schema.categories[schema.used[self.column]], "missing"]
            members = (np.flatnonzero(self.slots == slot) for slot in range(width))
            names = [f"{name} = {known[m[0]] if len(m) == 1 else 'other'}" for m in members]
        else:
            names = [name] if width == 1 else [f"{name}: share of class {i}" for i in range(width)]
        return [Output(name, (self.column,)) for name in names]


def fit_categories(data: Dataset, method: str, seed: int) -> Iterator[Fitted]:
    """A step for each column.

    "onehot" gives indicators, "codes" keeps the codes, and "target" is "onehot" unless the
    column has too many categories for that, when it gives each category's class shares.
    """
    for column in np.flatnonzero(data.table.schema.categorical).tolist():
        yield _fit_column(data, column, method, seed)


def _fit_column(data: Dataset, column: int, method: str, seed: int) -> Fitted:
    schema = data.table.schema
    n_slots = len(schema.categories[schema.used[column]]) + 1
    slots = _codes(data.table.matrix, column) % n_slots
    counts = np.bincount(slots, minlength=n_slots)
    if method == "codes":
        values = np.append(np.arange(n_slots - 1), np.nan)[:, None]
        code = CategoryCode(column, np.arange(n_slots), values)
    elif method == "target" and np.count_nonzero(counts) > MOST_INDICATORS:
        return _target_code(data, column, slots, n_slots, seed)
    else:
        code = _indicator_code(column, counts)
    return code, code.transform(data.table)


def _codes(matrix: Floats, column: int) -> Ints:
    codes = matrix[:, column]
    return np.where(np.isnan(codes), -1, codes).astype(np.intp)


def _indicator_code(column: int, counts: Ints) -> CategoryCode:
    frequent = np.sort(np.argsort(-counts, kind="stable")[:MOST_INDICATORS])
    frequent = frequent[counts[frequent] > 0]
    has_rare = len(frequent) < int(np.count_nonzero(counts))
    slots = np.full(len(counts), len(frequent))
    slots[frequent] = np.arange(len(frequent))
    return CategoryCode(column, slots, np.eye(len(frequent) + 1, len(frequent) + has_rare))


def _target_code(
    data: Dataset, column: int, slots: Ints, n_slots: int, seed: int
) -> tuple[CategoryCode, Floats]:
    def shares(rows: Ints) -> Floats:
        counts = np.zeros((n_slots, data.n_classes))
        weight = 1.0 if data.weight is None else data.weight[rows] / data.weight.mean()
        np.add.at(counts, (slots[rows], data.y[rows]), weight)
        prior = (counts.sum(axis=0) + 1) / (counts.sum() + data.n_classes)
        smoothed = (counts + _PRIOR_ROWS * prior) / (counts.sum(axis=1)[:, None] + _PRIOR_ROWS)
        lift = (smoothed - prior) / np.sqrt(prior * (1 - prior))
        return 2 * (lift[:, 1:] if data.n_classes == 2 else lift)  # about as wide as the numbers

    code = CategoryCode(column, np.arange(n_slots), shares(np.arange(len(data))))
    # A row's own label must not reach its features, or the member learns to read it there.
    cross_fitted = np.empty((len(data), code.values.shape[1]))
    for train, test in data.dependence.blocks(data.y, 5, seed):
        cross_fitted[test] = shares(train)[slots[test]]
    return code, cross_fitted
