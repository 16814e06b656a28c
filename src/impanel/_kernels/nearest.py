"""Exact nearest neighbours: float32 matrix products screen, and float64 decides."""

import numpy as np

from .._typing import Floats, Ints
from .jit import kernel

TILE = 1024  # reference rows per product
_QUERIES = 64  # query rows per product: the result stays in the level 2 cache
_RUN = 64  # products screened at once by vector instructions


@kernel
def offer(distances: Floats, indices: Ints, distance: float, index: int) -> None:
    """Insert into sorted neighbours. Rows come in order, so a tie goes to the lower index."""
    place = len(distances) - 1
    if not distance < distances[place]:
        return
    while place > 0 and distance < distances[place - 1]:
        distances[place], indices[place] = distances[place - 1], indices[place - 1]
        place -= 1
    distances[place], indices[place] = distance, index


@kernel
def smallest(matrix: Floats, distances: Floats, indices: Ints) -> None:
    """The smallest entries of each row of a distance matrix."""
    for row in range(matrix.shape[0]):
        for column in range(matrix.shape[1]):
            if matrix[row, column] < distances[row, -1]:
                offer(distances[row], indices[row], matrix[row, column], column)


@kernel
def search(
    queries: Floats,
    probes: Floats,
    floors: Floats,
    reference: Floats,
    tiles: Floats,
    distances: Floats,
    indices: Ints,
) -> None:
    """Fill in each query's smallest squared distances to the reference rows.

    `probes[i] @ tiles + floors[i]` must never exceed query i's true squared distances.
    """
    for start in range(0, len(queries), _QUERIES):
        block = probes[start : start + _QUERIES]
        products = np.empty((len(block), tiles.shape[2]), dtype=np.float32)
        for tile in range(len(tiles)):
            np.dot(block, tiles[tile], products)
            for query in range(start, start + len(block)):
                bar = np.float32(distances[query, -1] - floors[query])
                for run in range(0, tiles.shape[2], _RUN):
                    screened = products[query - start, run : run + _RUN]
                    n_far = np.int32(0)
                    for j in range(len(screened)):
                        n_far = np.int32(n_far + (screened[j] > bar))
                    if n_far == len(screened):
                        continue
                    first = tile * tiles.shape[2] + run
                    for j in range(min(len(screened), len(reference) - first)):
                        if screened[j] > bar:
                            continue
                        exact = 0.0
                        for column in range(reference.shape[1]):
                            exact += (queries[query, column] - reference[first + j, column]) ** 2
                        if exact < distances[query, -1]:
                            offer(distances[query], indices[query], exact, first + j)
                            bar = np.float32(distances[query, -1] - floors[query])
