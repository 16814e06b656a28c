"""Runs flat decision trees."""

import numpy as np

from .._typing import Bools, Floats, Ints
from .jit import kernel

MISSING_GOES_RIGHT = 1
SPLITS_CATEGORIES = 2
_LANES = 16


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

    A root or child `c < 0` is the leaf `~c`. Rows walk a tree several at a time and without
    branching on the split, so that their memory reads overlap.
    """
    at = np.empty(_LANES, dtype=np.int32)
    for first in range(0, X.shape[0], 256):  # rows that stay in cache for every tree
        last = min(first + 256, X.shape[0])
        for tree in range(len(roots)):
            for start in range(first, last, _LANES):
                lanes = min(_LANES, last - start)
                at[:] = roots[tree]
                walking = roots[tree] >= 0
                while walking:
                    walking = False
                    for lane in range(lanes):
                        if at[lane] < 0:
                            continue
                        node = np.uint32(at[lane])
                        x = X[np.uint64(start + lane), np.uint32(feature[node])]
                        right = x > threshold[node]
                        if x != x:
                            right = flags[node] & MISSING_GOES_RIGHT != 0
                        elif flags[node] & SPLITS_CATEGORIES:
                            known = 0 <= x < category_sets.shape[1]
                            right = not (known and category_sets[int(threshold[node]), int(x)])
                        at[lane] = children[node, np.uint8(right)]
                        walking = True
                for lane in range(lanes):
                    for column in range(values.shape[1]):
                        out[start + lane, offsets[tree] + column] += values[~at[lane], column]
