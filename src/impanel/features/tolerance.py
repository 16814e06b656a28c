"""Neighbourhood tolerance information: what some columns tell of the class, missing cells and all.

In its complement form, H(B) + H(D) - H(B,D) reduces to the share of all ordered pairs of rows
that differ in class and are not neighbours. So only pairs are counted, and never held.
"""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from .._kernels.tolerance import BLOCK_ROWS, count_neighbours
from .._runtime.parallel import map_blocks
from .._runtime.types import Bools, Floats, Ints, Matrix, TableLike
from ..errors import InputError
from ..table.dataset import Dataset

_MOST_SPARSE_CELLS = 10**8
_ROUNDING = 1e-9  # so that 0.8 - 0.3 is within 0.5


def tolerance_information(
    X: TableLike, y: Any, delta: float = 0.5, *, n_jobs: int | None = None
) -> float:
    """How well the columns of `X`, together, tell the classes apart.

    Two rows are neighbours if in every column either cell is missing, or the categories are
    equal, or the numbers differ by at most `delta` of the column's range. The result is the
    share of all pairs of rows that are of different classes and are not neighbours. Adding a
    column never lowers it. Unlike Shannon's information, it is not 0 for an unrelated column.

    Examples
    --------
    >>> tolerance_information([[0.0], [0.1], [0.9], [1.0]], ["a", "a", "b", "b"])
    0.5
    """
    check_delta(delta)
    if getattr(X, "ndim", 2) == 1:
        X = pd.DataFrame(X)
    if getattr(X, "shape", None) == (len(y), 0) or len(pd.unique(np.ravel(y))) == 1:
        return 0.0
    data = Dataset.of(X, y)
    return information_of(data.table.matrix, data.table.schema.categorical, data.y, delta, n_jobs)


def check_delta(delta: object) -> None:
    if not isinstance(delta, Real) or not 0 <= float(delta) <= 1:
        raise InputError(f"delta is a share of a column's range, from 0 to 1, not {delta!r}.")


def information_of(
    matrix: Matrix, categorical: Bools, y: Ints, delta: float, n_jobs: int | None = None
) -> float:
    """`tolerance_information` of an encoded matrix and class codes."""
    if sparse.issparse(matrix):
        if matrix.shape[0] * matrix.shape[1] > _MOST_SPARSE_CELLS:
            raise InputError(
                f"Tolerance information takes a sparse table of at most {_MOST_SPARSE_CELLS:,} "
                "cells, zeros included. Give it fewer columns or rows."
            )
        matrix = matrix.toarray()
    by_class = np.argsort(y, kind="stable")
    y, n_rows = y[by_class], len(y)
    groups: Ints = np.zeros(n_rows, dtype=np.intp)
    overlapping = []
    for j, is_category in enumerate(categorical):
        column = _Column.of(matrix[by_class, j], 0.0 if is_category else delta)
        if column.is_partition:
            groups = _crossed(groups, column.level)
        elif not column.tolerates_all:
            overlapping.append(column)

    if len(overlapping) > 1:
        grouped = [_Column.of(groups.astype(float), 0.0)] if groups.any() else []
        confused = _confused_by_kernel([*overlapping, *grouped], y, n_jobs)
    else:
        column = overlapping[0] if overlapping else _Column.of(np.zeros(n_rows), 0.0)
        confused = _neighbours(column, groups) - _neighbours(column, _crossed(groups, y))
    of_different_class = n_rows**2 - int((np.bincount(y) ** 2).sum())
    return (of_different_class - confused) / n_rows**2


class _Column(NamedTuple):
    """Each cell's rank among the distinct values (-1 if missing), and the ranks it is near."""

    level: Ints
    low: Ints
    high: Ints  # one past the last

    @classmethod
    def of(cls, cells: Floats, delta: float) -> "_Column":
        level, values = pd.factorize(cells, sort=True)
        reach = delta * (1 + _ROUNDING) * np.ptp(values) if len(values) else 0.0
        high = np.searchsorted(values, values + reach, side="right")
        # Derived from `high`, so that rounding cannot make nearness one-sided.
        low = np.searchsorted(high, np.arange(len(values)), side="right")
        parts = level, np.append(low, 0)[level], np.append(high, len(values))[level]
        return cls(*(part.astype(np.int32) for part in parts))

    @property
    def is_partition(self) -> bool:
        """Whether only equal cells are near, so that grouping the rows is exact."""
        return bool((self.low == self.level).all())

    @property
    def tolerates_all(self) -> bool:
        return not self.low.any()


def _crossed(groups: Ints, codes: Ints) -> Ints:
    return pd.factorize(groups * (int(codes.max()) + 1) + codes)[0]


def _neighbours(column: _Column, groups: Ints) -> int:
    """Ordered pairs of rows that share a group and are near in one column, by sorting."""
    present = column.level >= 0
    base = groups[present] * (len(groups) + 1)
    keys = np.sort(base + column.level[present])
    last = np.searchsorted(keys, np.sort(base + column.high[present]))
    first = np.searchsorted(keys, np.sort(base + column.low[present]))
    sizes, sizes_present = np.bincount(groups), np.bincount(groups[present])
    with_a_missing_cell = sizes @ sizes - sizes_present @ sizes_present
    return int(last.sum() - first.sum() + with_a_missing_cell)


def _confused_by_kernel(columns: list[_Column], y: Ints, n_jobs: int | None) -> int:
    """Ordered pairs of neighbours of different classes, where the rows are sorted by class."""
    levels, low, high = (np.array(part) for part in zip(*columns, strict=True))
    ends = np.unique(np.cumsum(np.bincount(y))).tolist()[:-1]
    blocks = [
        (start, min(start + BLOCK_ROWS, end), end)
        for first, end in zip([0, *ends], ends, strict=False)
        for start in range(first, end, BLOCK_ROWS)
    ]

    def count(some: slice) -> int:
        return sum(count_neighbours(levels, low, high, *block) for block in blocks[some])

    return 2 * sum(map_blocks(count, len(blocks), 4, n_jobs)) if blocks else 0
