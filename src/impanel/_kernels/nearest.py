"""Exact nearest neighbours: float32 matrix products screen, and float64 decides.

A row is `n_numbers` numbers and then category codes. Its squared distance to a reference row is
the squared differences of the numbers, plus 1 for each code that differs or is NaN, plus that
reference row's surcharge.
"""

import numpy as np

from .._typing import Floats, Ints
from .jit import kernel

RUN = 64  # products screened at once by vector instructions
TILE = 2 * RUN  # reference rows per product
_QUERIES = 48  # query rows per product: the result stays in the level 1 cache
_WIDE = 160  # columns, past which BLAS copies each tile, and more queries must share that cost
_STRIP = 512  # reference rows whose exact distances are summed at once


@kernel
def offer(distances: Floats, indices: Ints, row: int, distance: float, index: int) -> None:
    """Insert a nearer neighbour. Candidates come in order, so a tie goes to the lower index."""
    place = distances.shape[1] - 1
    while place > 0 and distance < distances[row, place - 1]:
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


@kernel
def search(
    queries: Floats,
    probes: Floats,
    floors: Floats,
    reference: Floats,
    n_numbers: int,
    surcharge: Floats,
    tiles: Floats,
    distances: Floats,
    indices: Ints,
) -> None:
    """Fill in each query's smallest squared distances to the reference rows.

    `probes[i] @ tiles + floors[i]` must never exceed query i's true squared distances, and a
    tile's width must be a multiple of `RUN`.
    """
    width, last = tiles.shape[2], distances.shape[1] - 1
    step = _QUERIES if tiles.shape[1] <= _WIDE else 4 * _QUERIES
    buffer = np.empty((step, width), dtype=np.float32)
    passed = np.empty(width, dtype=np.uint64)
    for start in range(0, len(queries), step):
        block = probes[start : start + step]
        products = buffer[: len(block)]
        for tile in range(len(tiles)):
            np.dot(block, tiles[tile], products)
            for row in range(len(block)):
                query = start + row
                if distances[query, last] == 0:  # nothing is nearer, however many rows tie
                    continue
                bar = np.float32(distances[query, last] - floors[query])
                for run in range(0, width, RUN):
                    # Unsigned indices spare the test for negative ones, which stops vectorising.
                    first, n_far = np.uint64(run), np.int32(0)
                    for j in range(RUN):
                        n_far = np.int32(n_far + (products[row, first + np.uint64(j)] > bar))
                    if n_far == RUN:
                        continue
                    n_passed = np.uint64(0)
                    for j in range(RUN):  # without a branch, which could not be predicted
                        passed[n_passed] = first + np.uint64(j)
                        n_passed += np.uint64(not products[row, first + np.uint64(j)] > bar)
                    for i in range(n_passed):
                        index = tile * width + np.int64(passed[i])
                        if products[row, passed[i]] > bar or index >= len(reference):
                            continue
                        exact = surcharge[index]
                        for column in range(n_numbers):
                            exact += (queries[query, column] - reference[index, column]) ** 2
                        for column in range(n_numbers, reference.shape[1]):
                            exact += queries[query, column] != reference[index, column]
                        if exact < distances[query, last]:
                            offer(distances, indices, query, exact, index)
                            bar = np.float32(distances[query, last] - floors[query])
