"""Runs flat decision trees."""

from functools import partial

import numpy as np

from .._runtime.types import Bools, Floats, Ints
from .jit import inner_kernel, kernel

MISSING_GOES_RIGHT = 1
SPLITS_CATEGORIES = 2
_LANES = 128  # rows that stay in cache for every tree


@kernel
def add_leaves(
    columns: Floats,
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

    `columns` is (columns, rows), and a root or child `c < 0` is the leaf `~c`. Each split parts
    the list of its rows without branching, so a node is read once for all of them.
    """
    n_rows, one = columns.shape[1], np.uint64(1)  # unsigned indices spare a test for negative ones
    rows, waiting = np.empty(n_rows, np.uint32), np.empty((n_rows + 1, 3), np.int64)
    for tree in range(len(roots)):
        for i in range(n_rows):
            rows[i] = i
        node, start, stop, n_waiting = np.int64(roots[tree]), 0, n_rows, 0
        while True:
            if node < 0:
                for column in range(values.shape[1]):
                    value, target = values[~node, column], np.uint64(offsets[tree] + column)
                    for i in range(start, stop):
                        out[rows[np.uint64(i)], target] += value
                if not n_waiting:
                    break
                n_waiting -= 1
                node, start, stop = (
                    waiting[n_waiting, 0],
                    waiting[n_waiting, 1],
                    waiting[n_waiting, 2],
                )
                continue
            cells, cut, how = columns[np.uint32(feature[node])], threshold[node], flags[node]
            end = np.uint64(start)  # of the rows that go left
            for i in range(start, stop):
                row = rows[np.uint64(i)]
                x = cells[row]
                right = x > cut
                if how:  # the compiler makes this a loop of its own
                    if x != x:
                        right = how & MISSING_GOES_RIGHT != 0
                    elif how & SPLITS_CATEGORIES:
                        known = 0 <= x < category_sets.shape[1]
                        right = not (known and category_sets[int(cut), int(x)])
                rows[np.uint64(i)], rows[end] = rows[end], row
                end += one - np.uint64(right)
            middle = int(np.int64(end))
            waiting[n_waiting, 0], waiting[n_waiting, 1], waiting[n_waiting, 2] = (
                children[node, 1],
                middle,
                stop,
            )
            n_waiting += start < middle < stop
            node, stop = (
                children[node, np.int64(middle == start)],
                stop if middle == start else middle,
            )


@kernel
def deal_columns(sums: Floats, places: Ints, out: Floats) -> None:
    """`out[places] = sums.transpose(1, 0, 2)`, at which NumPy is slow for a short last axis."""
    for first in range(0, len(sums), _LANES):
        for part in range(len(places)):
            place = np.uint64(places[part])
            for column in range(sums.shape[2]):
                for row in range(first, min(first + _LANES, len(sums))):
                    out[place, np.uint64(row), column] = sums[np.uint64(row), part, column]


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
    people: Ints,
    fewest_people: int,
    seed: int,
    feature: Ints,
    threshold: Floats,
    children: Ints,
    values: Floats,
) -> int:
    """Fill the last four arrays as `Trees` holds them, and return the number of splits.

    `columns` is (columns, rows). Each node takes the least entropy among `n_cuts` random cuts of
    each of `n_columns` random columns. A first cut is uniform over the node's range; further ones
    lie between two of its rows, so that skewed columns are cut where their rows are. Each side of
    a cut has `min_leaf` rows and `fewest_people`.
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
    seen = np.empty((2, fewest_people), np.intp)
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
                if entropy < least and _has_enough_people(people, own, cells, cut, seen):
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
def _has_enough_people(people: Ints, rows: Ints, cells: Floats, cut: float, seen: Ints) -> bool:
    """Whether each side of the cut has enough different people to fill its row of `seen`."""
    n_left = n_right = 0
    for i in range(len(rows)):
        side = int(cells[i] > cut)
        n_seen = n_right if side else n_left
        is_new = n_seen < seen.shape[1]
        for k in range(n_seen if is_new else 0):
            is_new &= seen[side, k] != people[rows[i]]
        if is_new:
            seen[side, n_seen] = people[rows[i]]
            n_left, n_right = n_left + 1 - side, n_right + side
            if n_left + n_right == 2 * seen.shape[1]:
                return True
    return False


@kernel
def count_people(leaves: Ints, people: Ints, last: Ints, counts: Ints) -> None:
    """Add to each leaf's count the people whose rows reach it. A person's rows come together.

    `leaves` is (rows, trees), and `last` keeps the last person that each leaf has counted.
    """
    for row in range(len(leaves)):
        for leaf in leaves[row]:
            counts[leaf] += last[leaf] != people[row]
            last[leaf] = people[row]


@inner_kernel
def _uniform() -> float:
    return np.random.random()  # noqa: NPY002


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
