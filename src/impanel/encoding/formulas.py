"""Numbers made from other numbers: sums, differences, products, ratios, and gaps to a group's mean.

A tree cuts one column at a time, so it needs many cuts to learn a rule such as "debt over income".
"""

from collections.abc import Iterator
from dataclasses import field
from itertools import combinations, product

import numpy as np
import pandas as pd

from .._runtime.parallel import row_blocks
from .._runtime.storable import require, storable_dataclass, within
from .._runtime.types import Floats, Ints
from ..table.dataset import Dataset
from ..table.privacy import is_shared, to_digits
from ..table.schema import Schema, Table
from .numbers import Numbers, is_numeric
from .residuals import MOST_ROWS, Residuals
from .step import DateView, Fitted, Output, ScalingMethod

OPERATIONS = {"+": np.add, "−": np.subtract, "×": np.multiply, "/": np.divide}
LARGEST = 1e30  # beyond this a result is missing, as it is after a division by zero
_MOST_PAIRS, _MOST_EXTENDED, _MOST_TRIPLES = 16, 5, 8
_MOST_GROUPINGS, _MOST_GROUPED, _MOST_GAPS = 8, 12, 4
_CLEAR_GAIN = 10  # a squared z-score, which the best cut of a useless column seldom reaches
_CELLS_AT_ONCE = 2**16

Formula = tuple[int, ...]  # three columns and two operations, as `Formulas` holds them


@storable_dataclass("formulas")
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


@storable_dataclass("group_gaps")
class GroupGaps(Numbers):
    """Some numbers, each less its mean among the rows of the same category of `grouping`."""

    grouping: int = field(kw_only=True)
    means: Floats = field(kw_only=True)  # (categories and last a missing one, columns)

    @classmethod
    def of(cls, data: Dataset, columns: Ints, grouping: int) -> "GroupGaps":
        """A category that few people share gets the table's mean, which tells nothing of them."""
        matrix, people = data.table.matrix, data.people
        n_slots = len(data.table.schema[grouping].categories) + 1
        numbers, slots = pd.DataFrame(matrix[:, columns]), data.table.slots(grouping) % n_slots
        shared = numbers.apply(
            lambda one: one.where(is_shared(np.where(one.isna(), -1, slots), people))
        )
        means = shared.groupby(slots).mean().reindex(range(n_slots)).fillna(numbers.mean())
        coarse = to_digits(means.fillna(0).to_numpy(), 2, of=numbers.std().to_numpy())
        return cls(columns, grouping=grouping, means=coarse)

    def outputs(self, schema: Schema) -> list[Output]:
        group = schema[self.grouping].name
        return [
            Output(f"{name} less its mean by {group}", (*sources, self.grouping))
            for name, sources in super().outputs(schema)
        ]

    def _read(self, table: Table) -> Floats:
        return table.matrix[:, self.columns] - self.means[table.slots(self.grouping)]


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


def find_formulas(data: Dataset, most_cells: int, dates: DateView, seed: int) -> Iterator[Numbers]:
    """Try formulas of up to `most_cells` values in all, and keep those that explain most errors."""
    if not most_cells:
        return
    sample = data.take(np.arange(0, len(data), -(-len(data) // MOST_ROWS)))
    residuals, schema = Residuals.of(sample, seed), data.table.schema
    by_use = np.argsort(-residuals.importance, kind="stable")
    is_number = pd.DataFrame(sample.table.matrix).nunique().to_numpy() > 2
    is_number &= is_numeric(data, dates)
    is_number &= data.used_directions == 0  # a formula could turn a constrained column around
    numbers = by_use[is_number[by_use]]
    n_paired = int(np.sqrt(2 * most_cells / len(OPERATIONS) / len(sample)))
    if len(found := _best_formulas(sample.table, numbers[:n_paired].tolist(), residuals)):
        yield Formulas(found[:, :3], operations=found[:, 3:])
    groupings = by_use[schema.categorical[by_use]][:_MOST_GROUPINGS].tolist()
    for grouping, columns in _best_gaps(sample, numbers[:_MOST_GROUPED], groupings, residuals):
        yield GroupGaps.of(data, columns, grouping)


def fit_formulas(
    data: Dataset, found: tuple[Numbers, ...], scale: ScalingMethod, impute: bool, coarse: bool
) -> Iterator[Fitted]:
    return (one.fitted(data, scale, impute, coarse) for one in found)


def _best_formulas(table: Table, numbers: list[int], residuals: Residuals) -> Ints:
    """The best of all pairs, and the best that the first of those make with a third column."""
    by_column, operations = np.ascontiguousarray(table.matrix.T), range(len(OPERATIONS))

    def best(tried: list[Formula], count: int) -> list[Formula]:
        parts = np.array(tried, dtype=np.intp).reshape(-1, 5)
        gains = [
            residuals.gains(_evaluated(by_column, parts[block, :3], parts[block, 3:]))
            for block in row_blocks(len(parts), _CELLS_AT_ONCE // len(table))
        ]
        return [tried[i] for i in np.argsort(-np.concatenate([[], *gains]), kind="stable")[:count]]

    pairs = best(
        [(a, b, b, first, -1) for (a, b), first in product(combinations(numbers, 2), operations)],
        _MOST_PAIRS,
    )
    triples: list[Formula] = [
        (a, b, c, first, second)
        for (a, b, _, first, _), c, second in product(pairs[:_MOST_EXTENDED], numbers, operations)
        if c not in (a, b)
    ]
    return np.array(pairs + best(triples, _MOST_TRIPLES), dtype=np.intp)


def _best_gaps(
    data: Dataset, numbers: Ints, groupings: list[int], residuals: Residuals
) -> Iterator[tuple[int, Ints]]:
    """Each grouping with the numbers whose gaps to its means clearly say more than they do."""
    if not (len(numbers) and groupings):
        return
    gaps = (GroupGaps.of(data, numbers, grouping).transform(data.table) for grouping in groupings)
    gains = np.array([residuals.gains(of_grouping.T) for of_grouping in gaps])
    least = np.maximum(residuals.gains(data.table.matrix[:, numbers].T) + 2, _CLEAR_GAIN)
    is_kept = (gains > least) & (gains >= np.sort(gains, axis=None)[-_MOST_GAPS:][0])
    for grouping, kept in zip(groupings, is_kept, strict=True):
        if kept.any():
            yield grouping, numbers[kept]
