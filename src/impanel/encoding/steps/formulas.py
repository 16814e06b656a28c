"""Numbers made from other numbers: sums, differences, products, ratios, and gaps to a group's mean.

A tree cuts one column at a time, so it needs many cuts to learn a rule such as "debt over income".
Each formula is scored by what one cut on it explains of a small booster's held-out errors.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations, product

import numpy as np

from ..._parallel import row_blocks
from ..._storable import require, storable, within
from ..._typing import Floats, Ints
from ...privacy import enough_people, is_shared, to_digits
from ...tables.dataset import Dataset
from ...tables.schema import Schema, Table
from ..scaling import ScalingMethod
from .base import Fitted, Output
from .categories import slots_of
from .numbers import Numbers

OPERATIONS = {"+": np.add, "−": np.subtract, "×": np.multiply, "/": np.divide}
LARGEST = 1e30  # beyond this a result is missing, as it is after a division by zero
_MOST_ROWS, _MOST_CELLS = 4_000, 2**25
_MOST_KEPT, _MOST_EXTENDED = 20, 5
_FEWEST_ROWS_CUT_OFF = 20


@storable("formulas")
@dataclass(frozen=True, eq=False)
class Formulas(Numbers):
    """Formula `i` is `(a ∘ b) ∘ c`, for the three `columns[i]` and the two `operations[i]`.

    An operation is a position in `OPERATIONS`. The second is -1 where the formula ends at `b`.
    """

    operations: Ints = field(kw_only=True)

    def __post_init__(self) -> None:
        require(within(self.operations + 1, len(OPERATIONS) + 1), "unknown operation")

    def outputs(self, schema: Schema) -> list[Output]:
        names, signs, outputs = schema.used_names, list(OPERATIONS), []
        for (a, b, c), (first, second) in zip(self.columns.tolist(), self.operations, strict=True):
            text = f"{names[a]} {signs[first]} {names[b]}"
            text = text if second < 0 else f"({text}) {signs[second]} {names[c]}"
            outputs.append(Output(text, tuple(dict.fromkeys((a, b, c)))))
        return outputs

    def _read(self, table: Table) -> Floats:
        return _evaluated(table.matrix.T, self.columns, self.operations).T


def _evaluated(by_column: Floats, columns: Ints, operations: Ints) -> Floats:
    """The formulas' values, of shape (formulas, rows)."""
    values = by_column[columns[:, 0]]
    with np.errstate(all="ignore"):
        for operands, numbers in zip(columns.T[1:], operations.T, strict=True):
            for number, operation in enumerate(OPERATIONS.values()):
                if len(which := np.flatnonzero(numbers == number)):
                    values[which] = operation(values[which], by_column[operands[which]])
        values[~(np.abs(values) < LARGEST)] = np.nan
    return values


def fit_formulas(
    data: Dataset, formulas: bool, scale: ScalingMethod, impute: bool, coarse: bool, seed: int
) -> Iterator[Fitted]:
    if formulas and len((found := useful_formulas(data, seed))[0]):
        columns, operations, _ = found
        yield Formulas(columns, operations=operations).fitted(data, scale, impute, coarse)


def useful_formulas(data: Dataset, seed: int) -> tuple[Ints, Ints, Floats]:
    """The columns, operations and gains of the best formulas."""
    data = data.take(np.arange(0, len(data), -(-len(data) // _MOST_ROWS)))
    matrix, schema = data.table.matrix, data.table.schema
    errors, spreads, importance = _held_out_errors(data, seed)
    varies = np.array([len(np.unique(column[~np.isnan(column)])) > 2 for column in matrix.T])
    numbers = np.flatnonzero(varies & ~(schema.categorical | schema.free_text))
    most = int(np.sqrt(2 * _MOST_CELLS / len(OPERATIONS) / len(data)))
    numbers = numbers[np.argsort(-importance[numbers], kind="stable")[:most]].tolist()
    by_column, kinds = np.ascontiguousarray(matrix.T), range(len(OPERATIONS))

    def best(tried: list[tuple[int, ...]], count: int) -> list[tuple[float, tuple[int, ...]]]:
        table, gains = np.array(tried).reshape(-1, 5), [np.empty(0)]
        for block in row_blocks(len(table), 2**17 // len(data) + 1):
            values = _evaluated(by_column, table[block, :3], table[block, 3:])
            gains.append(_gains_of_one_cut(values, errors, spreads))
        gain = np.concatenate(gains)
        return [(gain[i], tried[i]) for i in np.argsort(-gain, kind="stable")[:count]]

    pairs = best([(a, b, b, k, -1) for (a, b), k in product(combinations(numbers, 2), kinds)], _MOST_KEPT)
    longer = [
        (a, b, c, first, second)
        for _, (a, b, _, first, _) in pairs[:_MOST_EXTENDED]
        for c, second in product(numbers, kinds)
        if c not in (a, b)
    ]
    found = pairs + best(longer, _MOST_KEPT // 2)
    table = np.array([formula for _, formula in found], dtype=np.intp).reshape(-1, 5)
    return table[:, :3], table[:, 3:], np.array([gain for gain, _ in found])


def _held_out_errors(data: Dataset, seed: int) -> tuple[Floats, Floats, Floats]:
    """A small booster's errors by class and row, their variances by row, and its use of columns."""
    import lightgbm

    matrix, n_classes = data.table.matrix, data.n_classes
    weight = np.ones(len(data)) if data.weight is None else data.weight / data.weight.mean()
    many = {"objective": "multiclass", "num_class": n_classes}
    settings = {
        **({"objective": "binary"} if n_classes == 2 else many),
        **{"num_leaves": 8, "learning_rate": 0.2, "max_bin": 63, "feature_fraction": 0.5},
        **{"lambda_l2": 3, "num_threads": 1, "verbosity": -1, "force_col_wise": True},
    }
    truth = np.eye(n_classes)[int(n_classes == 2) :, data.y]
    proba, importance = truth.copy(), np.zeros(matrix.shape[1])
    for train, test in data.dependence.blocks(data.y, 3, seed):
        if len(train):
            rows = lightgbm.Dataset(matrix[train], data.y[train], weight=weight[train])
            booster = lightgbm.train(settings, rows, int(np.clip(np.sqrt(len(train)), 10, 40)))
            proba[:, test] = booster.predict(matrix[test], num_threads=1).T
            importance += booster.feature_importance("gain")
    errors = (truth - proba) * weight
    errors -= errors.mean(axis=1, keepdims=True)
    # What the errors' squares should be if the booster were calibrated, and what they are.
    spreads = (proba * (1 - proba) * weight**2 + errors**2).sum(axis=0) / 2
    return errors.astype(np.float32), spreads.astype(np.float32), importance


def _gains_of_one_cut(values: Floats, errors: Floats, spreads: Floats) -> Floats:
    """For each formula, the largest squared z-score of the errors on one side of a cut."""
    values = values.astype(np.float32)
    order = np.argsort(values, axis=1)
    ordered, before = np.sort(values, axis=1), spreads.take(order).cumsum(axis=1)[:, :-1]
    total = spreads.sum()
    squares = sum(np.square(of_class.take(order).cumsum(axis=1)[:, :-1]) for of_class in errors)
    gains = squares / (before * (1 - before / total) + _FEWEST_ROWS_CUT_OFF * spreads.mean() + 1e-9)
    return (gains * (ordered[:, 1:] > ordered[:, :-1])).max(axis=1, initial=0)
