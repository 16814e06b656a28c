"""ReliefF's nearest rows of each class, and the differences to them.

Numbers come scaled by their range, and categories as whole codes. `distances[c, i]` and
`indices[c, i]` are row i's nearest rows of class c so far, sorted; an empty place holds infinity
and -1. A search offers each pair of rows to both, so it touches only the two ranges it is given.
"""

from functools import partial

import numpy as np

from .._typing import Floats, Ints
from .jit import kernel

TILE = 256  # rows whose distances to a query are summed side by side
QUERIES = 16  # query rows that share a pass over a tile
COLUMNS = 4  # columns added in one pass; the plain ones are padded to a multiple of it


@kernel
def _difference(a: float, b: float, if_missing: float) -> float:
    gap = abs(a - b)  # codes that differ are 1 or more apart, and scaled numbers never are more
    return if_missing if gap != gap else (gap if gap < 1 else 1.0)


@kernel
def _settled(distance: float) -> float:
    """Rounded, so that float64 sums that are equal on paper tie."""
    return np.rint(distance * 2**30) / 2**30


@partial(kernel, fastmath={"reassoc"})
def _exact_distance(X: Floats, if_missing: Floats, i: int, j: int) -> float:
    a, b, total = X[i], X[j], 0.0
    for column in range(len(a)):
        total += _difference(a[column], b[column], if_missing[column])
    return _settled(total)


@kernel
def _insert(distances: Floats, indices: Ints, c: int, i: int, distance: float, j: int) -> None:
    """A tie goes to the lower row, in whatever order the rows come."""
    last = distances.shape[2] - 1
    place = last + 1
    while place > 0 and (
        distance < distances[c, i, place - 1]
        or (distance == distances[c, i, place - 1] and j < indices[c, i, place - 1])
    ):
        place -= 1
        if place < last:
            distances[c, i, place + 1] = distances[c, i, place]
            indices[c, i, place + 1] = indices[c, i, place]
    if place <= last:
        distances[c, i, place], indices[c, i, place] = distance, j


@kernel
def _sum_tile(
    queries: Floats, tile: Floats, n_plain: int, if_missing: Floats, sums: Floats
) -> None:
    """Float32 distances from `queries` (columns, rows) to the rows of a tile."""
    sums[:] = 0
    for f in range(0, n_plain, COLUMNS):
        for q in range(queries.shape[1]):
            a, b, c, d = queries[f, q], queries[f + 1, q], queries[f + 2, q], queries[f + 3, q]
            for j in range(TILE):
                sums[q, j] += (abs(a - tile[f, j]) + abs(b - tile[f + 1, j])) + (
                    abs(c - tile[f + 2, j]) + abs(d - tile[f + 3, j])
                )
    one = np.float32(1)
    for f in range(n_plain, len(tile)):
        usual = np.float32(if_missing[f])
        for q in range(queries.shape[1]):
            a = queries[f, q]
            for j in range(TILE):
                gap = abs(a - tile[f, j])
                sums[q, j] += usual if gap != gap else (gap if gap < one else one)


@kernel
def search_dense(
    X: Floats,
    tiles: Floats,
    n_plain: int,
    if_missing: Floats,
    y: Ints,
    slack: float,
    ranges: Ints,
    distances: Floats,
    indices: Ints,
) -> None:
    """Offer each pair i < j from two ranges of rows, which start on a tile's edge.

    `tiles` is X in float32, of shape (tiles, columns, TILE). Its first `n_plain` columns are
    complete numbers. Float32 sums rank the rows, but where two are within `slack * (1 + sum)`
    of each other, rounding could swap them, and exact sums take their place.
    """
    sums = np.empty((QUERIES, TILE), dtype=np.float32)
    bars = (distances[:, :, -1] * (1 + slack) + slack).astype(np.float32)
    for start in range(ranges[1, 0], ranges[1, 1], TILE):
        stop = min(start + TILE, ranges[1, 1])
        for first in range(ranges[0, 0], min(ranges[0, 1], stop), QUERIES):
            queries = tiles[first // TILE, :, first % TILE : first % TILE + QUERIES].copy()
            _sum_tile(queries, tiles[start // TILE], n_plain, if_missing, sums)
            for i in range(first, min(first + QUERIES, ranges[0, 1])):
                for j in range(max(start, i + 1), stop):
                    distance = np.float64(sums[i - first, j - start])
                    if distance <= bars[y[j], i]:
                        bars[y[j], i] = _offer(
                            X, if_missing, slack, distances, indices, y[j], i, distance, j
                        )
                    if distance <= bars[y[i], j]:
                        bars[y[i], j] = _offer(
                            X, if_missing, slack, distances, indices, y[i], j, distance, i
                        )


@kernel
def _offer(
    X: Floats,
    if_missing: Floats,
    slack: float,
    distances: Floats,
    indices: Ints,
    c: int,
    i: int,
    distance: float,
    j: int,
) -> float:
    """Offer row j at its float32 distance, and return the most that a later offer may have."""
    doubt, in_doubt = slack * (1 + distance), False
    for place in range(distances.shape[2]):
        if abs(distances[c, i, place] - distance) < doubt:
            distances[c, i, place] = _exact_distance(X, if_missing, i, indices[c, i, place])
            in_doubt = True
    if in_doubt:
        distance = _exact_distance(X, if_missing, i, j)
    _insert(distances, indices, c, i, distance, j)
    return distances[c, i, -1] * (1 + slack) + slack


@kernel
def search_sparse(
    rows: tuple[Ints, Ints, Floats],
    columns: tuple[Ints, Ints, Floats],
    norms: Floats,
    if_missing: Floats,
    y: Ints,
    ranges: Ints,
    distances: Floats,
    indices: Ints,
) -> None:
    """As `search_dense`, for a matrix in both CSR and sorted CSC form.

    Two rows that share no column are as far apart as their `norms`, the distances to a row of
    zeros, add up to. So only the columns that they share need a visit.
    """
    row_starts, row_columns, row_values = rows
    column_starts, column_rows, column_values = columns
    saved = np.zeros(len(y))
    # Rows are visited in order, so each column's first row still to come only moves forward.
    ahead = column_starts[:-1].copy()
    bars = distances[:, :, -1].copy()
    for i in range(ranges[0, 0], ranges[0, 1]):
        start, stop = max(ranges[1, 0], i + 1), ranges[1, 1]
        for at in range(row_starts[i], row_starts[i + 1]):
            f, a = row_columns[at], row_values[at]
            usual, end = if_missing[f], column_starts[f + 1]
            alone = _difference(a, 0.0, usual)
            while ahead[f] < end and column_rows[ahead[f]] < start:
                ahead[f] += 1
            for other in range(np.uint64(ahead[f]), np.uint64(end)):
                j, b = column_rows[other], column_values[other]
                if j >= stop:
                    break
                saved[np.uint64(j)] += alone + _difference(b, 0.0, usual) - _difference(a, b, usual)
        for j in range(start, stop):
            distance = _settled(norms[i] + norms[j] - saved[j])
            saved[j] = 0
            if distance <= bars[y[j], i]:
                _insert(distances, indices, y[j], i, distance, j)
                bars[y[j], i] = distances[y[j], i, -1]
            if distance <= bars[y[i], j]:
                _insert(distances, indices, y[i], j, distance, i)
                bars[y[i], j] = distances[y[i], j, -1]


@kernel
def weigh_dense(
    X: Floats, if_missing: Floats, y: Ints, worth: Floats, indices: Ints, start: int, stop: int
) -> Floats:
    """Sum some rows' differences to their neighbours, each times `worth[own class, its class]`."""
    scores = np.zeros(X.shape[1])
    for i in range(start, stop):
        for c in range(len(indices)):
            weight, a = worth[y[i], c], X[i]
            for j in indices[c, i]:
                if j >= 0:
                    b = X[j]
                    for f in range(len(scores)):
                        scores[f] += weight * _difference(a[f], b[f], if_missing[f])
    return scores


@kernel
def weigh_sparse(
    rows: tuple[Ints, Ints, Floats],
    if_missing: Floats,
    y: Ints,
    worth: Floats,
    indices: Ints,
    start: int,
    stop: int,
) -> Floats:
    """As `weigh_dense`: the differences to a row of zeros, mended where a neighbour has values."""
    starts, columns, values = rows
    scores, own = np.zeros(len(if_missing)), np.zeros(len(if_missing))
    for i in range(start, stop):
        for at in range(starts[i], starts[i + 1]):
            own[columns[at]] = values[at]
        total = 0.0
        for c in range(len(indices)):
            weight = worth[y[i], c]
            for j in indices[c, i]:
                if j >= 0:
                    total += weight
                    for cell in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
                        f = np.uint64(columns[cell])
                        a, usual = own[f], if_missing[f]
                        change = _difference(a, values[cell], usual) - _difference(a, 0.0, usual)
                        scores[f] += weight * change
        for at in range(starts[i], starts[i + 1]):
            scores[columns[at]] += total * _difference(values[at], 0.0, if_missing[columns[at]])
            own[columns[at]] = 0
    return scores
