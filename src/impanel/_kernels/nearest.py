"""Exact nearest neighbours: float32 matrix products screen, and float64 decides.

A row is `n_numbers` numbers and then category codes. Its squared distance to a reference row is
the squared differences of the numbers, plus 1 for each code that differs or is NaN, plus that
reference row's surcharge.
"""

import numpy as np

from .._runtime.types import Floats, Ints
from .jit import inner_kernel, kernel

GROUP = 8  # reference rows that are screened as one, and then measured together
_STRIP = 512  # reference rows whose exact distances are summed at once


@inner_kernel
def beats(distance: float, index: int, other_distance: float, other_index: int) -> bool:
    return distance < other_distance or (distance == other_distance and index < other_index)


@inner_kernel
def offer(distances: Floats, indices: Ints, row: int, distance: float, index: int) -> None:
    """Insert a neighbour that `beats` the last one."""
    place = distances.shape[1] - 1
    while place > 0 and beats(distance, index, distances[row, place - 1], indices[row, place - 1]):
        distances[row, place] = distances[row, place - 1]
        indices[row, place] = indices[row, place - 1]
        place -= 1
    distances[row, place], indices[row, place] = distance, index


@kernel
def smallest(matrix: Floats, distances: Floats, indices: Ints) -> None:
    """The smallest entries of each row of a distance matrix."""
    for row in range(matrix.shape[0]):
        for column in range(matrix.shape[1]):
            if matrix[row, column] < distances[row, -1]:
                offer(distances, indices, row, matrix[row, column], column)


@kernel
def all_distances(queries: Floats, columns: Floats, n_numbers: int, surcharge: Floats) -> Floats:
    """Every squared distance to the reference rows, which come transposed."""
    out = np.empty((len(queries), columns.shape[1]))
    for start in range(0, columns.shape[1], _STRIP):
        for query in range(len(queries)):
            sums = out[query, start : start + _STRIP]
            for j in range(len(sums)):
                sums[j] = surcharge[start + j]
            for column in range(len(columns)):
                own, theirs = queries[query, column], columns[column, start : start + _STRIP]
                if column < n_numbers:
                    for j in range(len(sums)):
                        sums[j] += (own - theirs[j]) ** 2
                else:
                    for j in range(len(sums)):
                        sums[j] += own != theirs[j]
    return out


@inner_kernel
def least_products(
    tiles: Floats, probes: Floats, products: Floats, by_group: Floats, by_bin: Floats
) -> None:
    """The least of `tiles @ probes` in each group of rows, and in each bin of groups.

    Groups are dealt to the bins in turn, so that sorted rows spread their neighbours over them.
    `products` is room for those of one tile.
    """
    by_bin[:] = np.inf
    group = bin_ = 0
    for tile in range(len(tiles)):
        np.dot(tiles[tile], probes, products)
        for first in range(0, len(products), GROUP):
            for lane in range(products.shape[1]):
                least = products[first, lane]
                for row in range(1, GROUP):
                    least = _less(least, products[first + row, lane])
                by_group[group, lane] = least
            for lane in range(products.shape[1]):
                by_bin[bin_, lane] = _less(by_bin[bin_, lane], by_group[group, lane])
            group, bin_ = group + 1, (bin_ + 1 if bin_ + 1 < len(by_bin) else 0)


@inner_kernel
def kth_least(values: Floats, k: int, rest: Floats, out: Floats) -> None:
    """Put the k-th least of each column in `out`. `rest` is room for a copy of `values`.

    It takes k rounds of a selection sort that has no branches.
    """
    if k >= len(values):
        out[:] = np.inf
        return
    for row in range(len(values)):
        for lane in range(len(out)):
            rest[row, lane] = values[row, lane]
    for place in range(k):
        least = rest[place]
        for other in range(place + 1, len(rest)):
            theirs = rest[other]
            for lane in range(len(out)):
                a, b = least[lane], theirs[lane]
                least[lane], theirs[lane] = _less(a, b), (a if a > b else b)
    for lane in range(len(out)):
        out[lane] = rest[k - 1, lane]


@kernel
def search(
    queries: Floats,
    probes: Floats,
    floors: Floats,
    tiles: Floats,
    groups: Floats,
    n_numbers: int,
    n_lanes: int,
    distances: Floats,
    indices: Ints,
) -> None:
    """Fill in each query's smallest squared distances to the reference rows.

    `tiles @ probes[i] + floors[i]` must never exceed query i's true squared distances. `groups`
    holds the same rows, as (groups, surcharge and then columns, `GROUP`). `n_lanes` queries are
    screened at a time. The groups of least bound are measured first, and after them those that the
    k-th distance so far still leaves in question.
    """
    last = distances.shape[1] - 1
    n_bins = min(len(groups), max(4 * (last + 1), 2 * int(np.sqrt(len(groups)))))
    width = min(n_lanes, len(queries))
    by_group, exact = np.empty((len(groups), width), dtype=np.float32), np.empty(GROUP)
    by_bin, room = np.empty((n_bins, width), np.float32), np.empty((n_bins, width), np.float32)
    products, first_bars = np.empty((tiles.shape[1], width), np.float32), np.empty(width)
    block = np.empty((probes.shape[1], width), np.float32)  # the first round fills every lane
    for start in range(0, len(queries), n_lanes):
        n_queries = min(width, len(queries) - start)
        for lane in range(n_queries):
            for factor in range(len(block)):
                block[factor, lane] = probes[start + lane, factor]
        least_products(tiles, block, products, by_group, by_bin)
        kth_least(by_bin, last + 1, room, first_bars)
        for lane in range(n_queries):
            query, bar = start + lane, first_bars[lane]
            for _ in range(2):
                for bin_ in range(n_bins):
                    if by_bin[bin_, lane] > bar:
                        continue
                    unmeasured = np.float32(np.inf)
                    for group in range(bin_, len(groups), n_bins):
                        bound, first = by_group[group, lane], group * GROUP
                        if not bound <= bar:
                            unmeasured = _less(unmeasured, bound)
                        elif beats(0.0, first, distances[query, last], indices[query, last]):
                            by_group[group, lane] = np.nan  # so that it is not measured twice
                            _measure(queries, query, groups, group, n_numbers, exact)
                            for j in range(GROUP):
                                kth = distances[query, last], indices[query, last]
                                if beats(exact[j], first + j, kth[0], kth[1]):
                                    offer(distances, indices, query, exact[j], first + j)
                            bar = min(bar, distances[query, last] - floors[query])
                    by_bin[bin_, lane] = unmeasured
                bar = distances[query, last] - floors[query]


@inner_kernel
def _less(a: float, b: float) -> float:
    """`a` unless `b` is less. Unlike `min`, it becomes a vector instruction."""
    return b if b < a else a


@inner_kernel
def _measure(
    queries: Floats, query: int, groups: Floats, group: int, n_numbers: int, out: Floats
) -> None:
    for j in range(GROUP):
        out[j] = groups[group, 0, j]
    for column in range(queries.shape[1]):
        own = queries[query, column]
        if column < n_numbers:
            for j in range(groups.shape[2]):
                out[j] += (own - groups[group, column + 1, j]) ** 2
        else:
            for j in range(groups.shape[2]):
                out[j] += own != groups[group, column + 1, j]
