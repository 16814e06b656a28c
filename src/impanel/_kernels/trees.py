"""Runs flat decision trees."""

import numpy as np

from .._typing import Bools, Floats, Ints
from .jit import inner_kernel, kernel

MISSING_GOES_RIGHT = 1
SPLITS_CATEGORIES = 2
_LANES = 128  # rows that stay in cache for every tree


@kernel
def add_leaves(
    X: Floats,
    roots: Ints,
    offsets: Ints,
    feature: Ints,
    threshold: Floats,
    flags: Ints,
    children: Ints,
    category_sets: Bools,
    values: Floats,
    out: Floats,
) -> None:
    """Add each row's leaf of tree `t` to `out[row]`, from column `offsets[t]` on.

    A root or child `c < 0` is the leaf `~c`. Many rows walk a tree a level at a time, without
    branching on a split or a leaf, so that their memory reads overlap.
    """
    at, walking = np.empty(_LANES, dtype=np.int32), np.empty(_LANES, dtype=np.uint32)
    links = children.ravel()
    for first in range(0, X.shape[0], _LANES):
        rows, sums = X[first : first + _LANES], out[first : first + _LANES]
        plain = not len(category_sets) and not _count_missing(rows.ravel())
        for tree in range(len(roots)):
            root = roots[tree]
            for lane in range(len(rows)):
                at[lane], walking[lane] = root, lane
            n_walking = len(rows) if root >= 0 else 0
            while n_walking:
                n_left = np.uint64(0)  # unsigned indices spare the test for negative ones
                for i in range(n_walking):
                    row = walking[i]
                    node = np.uint64(np.uint32(at[row]))
                    x = rows[row, np.uint32(feature[node])]
                    right = x > threshold[node]
                    if plain:  # the compiler makes this a loop of its own, without the tests below
                        pass
                    elif x != x:
                        right = flags[node] & MISSING_GOES_RIGHT != 0
                    elif flags[node] & SPLITS_CATEGORIES:
                        known = 0 <= x < category_sets.shape[1]
                        right = not (known and category_sets[int(threshold[node]), int(x)])
                    child = links[node + node + np.uint64(right)]
                    at[row], walking[n_left] = child, row
                    n_left += np.uint64(child >= 0)
                n_walking = int(np.int64(n_left))
            for column in range(values.shape[1]):
                target = np.uint32(offsets[tree] + column)
                for lane in range(len(rows)):
                    sums[lane, target] += values[np.uint32(~at[lane]), column]


@inner_kernel
def _count_missing(cells: Floats) -> int:
    count = 0
    for i in range(len(cells)):
        count += cells[i] != cells[i]
    return count


@kernel
def deal_columns(sums: Floats, places: Ints, out: Floats) -> None:
    """`out[places] = sums.transpose(1, 0, 2)`, at which NumPy is slow for a short last axis."""
    for first in range(0, len(sums), _LANES):
        for part in range(len(places)):
            place = np.uint64(places[part])
            for column in range(sums.shape[2]):
                for row in range(first, min(first + _LANES, len(sums))):
                    out[place, np.uint64(row), column] = sums[np.uint64(row), part, column]
