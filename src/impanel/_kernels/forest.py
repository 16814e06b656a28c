"""Grows one randomised tree. On a small table, scikit-learn spends ten times as long in Python."""

import numpy as np

from .._typing import Floats, Ints
from .jit import inner_kernel, kernel


@inner_kernel
def _entropy(totals: Floats) -> float:
    """Of these class weights, times their sum."""
    whole, own = 0.0, 0.0
    for total in totals:
        if total > 1e-12:
            whole += total
            own += total * np.log(total)
    return whole * np.log(whole) - own if whole > 0 else 0.0


@kernel
def grow_tree(
    columns: Floats,
    y: Ints,
    weight: Floats,
    n_columns: int,
    n_cuts: int,
    min_leaf: int,
    seed: int,
    feature: Ints,
    threshold: Floats,
    children: Ints,
    values: Floats,
) -> int:
    """Fill the last four arrays as `Trees` holds them, and return the number of splits.

    `columns` is (columns, rows). Each node takes the least entropy among `n_cuts` random cuts of
    each of `n_columns` random columns. A first cut is uniform over the node's range; further ones
    lie between two of its rows, so that skewed columns are cut where their rows are.
    """
    np.random.seed(seed)  # noqa: NPY002  (numba's own state, one for each thread)
    rows, order = np.empty(len(weight), np.intp), np.empty(len(columns), np.intp)
    n_rows = 0
    for row in range(len(weight)):
        rows[n_rows] = row
        n_rows += weight[row] != 0
    for i in range(len(order)):
        order[i] = i
    cells, n_classes = np.empty(len(rows)), values.shape[1]
    totals, left, right = np.empty(n_classes), np.empty(n_classes), np.empty(n_classes)
    n_splits = n_leaves = 0
    waiting = [(0, n_rows, -1, 0)]
    while len(waiting):
        start, stop, parent, side = waiting.pop()
        own, n = rows[start:stop], stop - start
        totals[:] = 0
        for row in own:
            totals[y[row]] += weight[row]
        least = np.inf
        best = -1
        best_cut = 0.0
        for tried in range(len(order) if n >= 2 * min_leaf and _entropy(totals) > 1e-9 else 0):
            if tried >= n_columns and best >= 0:
                break
            drawn = tried + int(_uniform() * (len(order) - tried))
            order[tried], order[drawn] = order[drawn], order[tried]
            column = columns[order[tried]]
            low, high = np.inf, -np.inf
            for i in range(n):
                cell = cells[i] = column[own[i]]
                low, high = cell if cell < low else low, cell if cell > high else high
            for number in range(min(n_cuts, n) if high > low else 0):
                a, b = cells[int(_uniform() * n)], cells[int(_uniform() * n)]
                cut = a + _uniform() * (b - a) if number else low + _uniform() * (high - low)
                if number and a == b:
                    continue
                left[:], n_left = 0, 0
                for i in range(n):
                    goes_left = cells[i] <= cut
                    left[y[own[i]]] += goes_left * weight[own[i]]
                    n_left += goes_left
                for k in range(n_classes):
                    right[k] = totals[k] - left[k]
                if min(n_left, n - n_left) < min_leaf:
                    continue
                entropy = _entropy(left) + _entropy(right)
                if entropy < least:
                    least = entropy
                    best = order[tried]
                    best_cut = cut
        if parent >= 0:
            children[parent, side] = n_splits if best >= 0 else ~n_leaves
        if best < 0:
            whole = 0.0
            for k in range(n_classes):
                whole += totals[k]
            for k in range(n_classes):
                values[n_leaves, k] = totals[k] / whole
            n_leaves += 1
            continue
        n_left = 0
        for i in range(n):
            if columns[best, own[i]] <= best_cut:
                own[i], own[n_left] = own[n_left], own[i]
                n_left += 1
        feature[n_splits], threshold[n_splits] = best, best_cut
        waiting.append((start + n_left, stop, n_splits, 1))
        waiting.append((start, start + n_left, n_splits, 0))
        n_splits += 1
    return n_splits


@inner_kernel
def _uniform() -> float:
    return np.random.random()  # noqa: NPY002
