"""Groups of rows: by a column, by a part of its cells, or by links between rows."""

import json
import re
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._runtime.storable import storable_dataclass
from .._runtime.types import Ints, TableLike
from .cells import distinct

FIRST_ROWS = "impanel_first_rows"  # in a frame's attrs: the index at which each of its files starts
RUN = re.compile(r"\d+|[^\W\d_]+")  # of digits, or of letters


@storable_dataclass("key")
class Key:
    """Where a table names each row's group, so that a later table can be grouped alike."""

    column: str
    runs: list[int] | None = (
        None  # the first of a cell's runs that count, and the one after the last
    )
    cut: int = 0  # characters at the end of a cell that do not count

    @property
    def is_a_part(self) -> bool:
        return bool(self.runs or self.cut)

    def groups(self, cells: pd.Series) -> Ints:
        if not self.is_a_part:
            return groups_of(cells.to_numpy())
        places, texts = distinct(cells)
        parts = [
            " ".join(RUN.findall(text)[slice(*self.runs)]) if self.runs else text[: -self.cut]
            for text in texts
        ]
        return groups_of(np.array([*(part or None for part in parts), None], dtype=object)[places])


def groups_of(values: Any) -> Ints:
    """A number for each value. Each row without one is a group of its own."""
    groups = pd.factorize(values)[0]
    missing = groups < 0
    groups[missing] = groups.max() + 1 + np.arange(missing.sum())
    return groups


def connected(first: Ints, second: Ints, size: int) -> Ints:
    """A number for each of `size` items, which those share that a chain of these links joins."""
    graph = sparse.coo_array((np.ones(len(first)), (first, second)), shape=(size, size))
    return sparse.csgraph.connected_components(graph, directed=False)[1]


def merged_groups(groups: Ints, others: Ints) -> Ints:
    """The smallest groups that part neither grouping, or `groups` if that leaves no split."""
    offset = groups.max() + 1
    merged = connected(groups, offset + others, offset + others.max() + 1)[groups]
    is_chained = np.bincount(merged).max() > max(len(groups) / 2, np.bincount(groups).max())
    return groups if is_chained else merged


def files_of(X: TableLike) -> Ints | None:
    """Each row's file or sheet, for a frame that `read_table` made of several."""
    if not isinstance(X, pd.DataFrame) or X.index.dtype.kind not in "iu":
        return None
    starts = json.loads(X.attrs.get(FIRST_ROWS, "[]"))
    return groups_of(np.searchsorted(starts, X.index, side="right")) if len(starts) > 1 else None
