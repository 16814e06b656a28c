"""Finds a symmetric tree: one in which all the nodes of a level make the same split."""

from functools import partial

import numpy as np

from .._typing import Floats, Ints
from .jit import kernel


@partial(kernel, error_model="numpy", fastmath=True)
def split_levels(
    bins: Ints,
    n_bins: Ints,
    columns: Ints,
    rows: Ints,
    slopes: Floats,
    penalty: float,
    noise: Floats,
    splits: Ints,
    leaf: Ints,
) -> None:
    """Fill `splits` with each level's column and bin, and `leaf` with each row's leaf.

    `bins` is (columns, rows), and a row goes right if its bin is above the split's. The tree is
    chosen on `rows` and `columns` alone. `slopes` has, for those rows, the gradient of each output
    and last their common second derivative. The split with the greatest root of its Newton gain
    wins, once a number from `noise` has been added to it. All floats are float32.
    """
    n_sums, drawn = len(slopes), 0
    histogram = np.empty(n_sums * 256 << (len(splits) - 1), np.float32)
    own_leaf, cells = np.empty(len(rows), np.uint32), np.empty(len(rows), np.uint32)
    leaf[:] = 0
    for level in range(len(splits)):
        best = -1e30
        n_leaves = 1 << level
        for i in range(len(rows)):
            own_leaf[i] = leaf[rows[i]]
        for column in columns:
            of_column, size = bins[column], n_bins[column] * n_leaves
            for i in range(len(rows)):
                cells[i] = (np.uint32(of_column[rows[i]]) << level) + own_leaf[i]
            sums = histogram[: n_sums * size].reshape((n_sums, size))
            sums[:] = 0
            for k in range(n_sums):
                running, values = sums[k], slopes[k]
                for i in range(len(rows)):
                    running[cells[i]] += values[i]
                for at in range(np.uint32(n_leaves), np.uint32(size)):
                    running[at] += running[at - np.uint32(n_leaves)]
            last = np.uint32(size - n_leaves)
            for border in range(n_bins[column] - 1):
                gain, first, weights = np.float32(0), np.uint32(border * n_leaves), sums[-1]
                for k in range(n_sums - 1):
                    running = sums[k]
                    for j in range(np.uint32(n_leaves)):
                        left, weight = running[first + j], weights[first + j]
                        right, other = running[last + j] - left, weights[last + j] - weight
                        gain += left * left / (weight + penalty) + right * right / (other + penalty)
                drawn = drawn + 1 if drawn + 1 < len(noise) else 0
                score = np.sqrt(gain) + noise[drawn]
                if score > best:
                    best = score
                    splits[level, 0], splits[level, 1] = column, border
        of_column, border = bins[splits[level, 0]], splits[level, 1]
        for row in range(len(leaf)):
            leaf[row] = 2 * leaf[row] + (of_column[row] > border)
