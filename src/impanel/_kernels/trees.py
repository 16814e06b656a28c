"""Runs flat decision trees."""

import numpy as np

from .._typing import Bools, Floats, Ints
from .jit import kernel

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
    for first in range(0, X.shape[0], _LANES):
        rows, sums = X[first : first + _LANES], out[first : first + _LANES]
        for tree in range(len(roots)):
            for lane in range(len(rows)):
                at[lane], walking[lane] = roots[tree], lane
            n_walking = len(rows) if roots[tree] >= 0 else 0
            while n_walking:
                n_left = np.uint32(0)
                for i in range(n_walking):
                    row = walking[i]
                    node = np.uint32(at[row])
                    x = rows[row, np.uint32(feature[node])]
                    right = x > threshold[node]
                    if x != x:
                        right = flags[node] & MISSING_GOES_RIGHT != 0
                    elif flags[node] & SPLITS_CATEGORIES:
                        known = 0 <= x < category_sets.shape[1]
                        right = not (known and category_sets[int(threshold[node]), int(x)])
                    child = children[node, np.uint8(right)]
                    at[row], walking[n_left] = child, row
                    n_left = np.uint32(n_left + (child >= 0))
                n_walking = int(n_left)
            for column in range(values.shape[1]):
                target = np.uint32(offsets[tree] + column)
                for lane in range(len(rows)):
                    sums[lane, target] += values[np.uint32(~at[lane]), column]
