"""ReliefF's nearest rows of each class, and the differences to them.

Numbers come scaled by their range, and categories as whole codes. `distances[c, i]` and
`indices[c, i]` are row i's nearest rows of class c so far, sorted; an empty place holds infinity
and -1. A search offers each pair of rows to both, so it touches only the two ranges it is given.
"""

from functools import partial
from typing import Any

import numpy as np

from .._runtime.types import Floats, Ints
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


@partial(kernel, inline="always")
def _insert(distances: Floats, indices: Ints, c: int, i: int, distance: float, j: int) -> None:
    """A tie goes to the lower row, in whatever order the rows come."""
    one, n_places = np.uint64(1), np.uint64(distances.shape[2])
    place = n_places
    while place:
        other, row = distances[c, i, place - one], indices[c, i, place - one]
        if distance > other or (distance == other and j > row):
            break
        if place < n_places:
            distances[c, i, place], indices[c, i, place] = other, row
        place -= one
    if place < n_places:
        distances[c, i, place], indices[c, i, place] = distance, j


@kernel
def _settle_farthest(
    X: Floats, if_missing: Floats, distances: Floats, indices: Ints, c: int, i: int, beyond: float
) -> None:
    """Put the neighbours that are farther than `beyond` in their exact order."""
    first = np.searchsorted(distances[c, i], beyond)
    rows = indices[c, i, first:].copy()
    distances[c, i, first:] = np.inf
    for j in rows:
        _insert(distances, indices, c, i, _exact_distance(X, if_missing, i, j), j)


@kernel
def _aligned(n_rows: int) -> Floats:
    """Room for float32 rows of a tile's length, which vectors read without crossing cache lines."""
    room = np.empty(n_rows * TILE + 16, dtype=np.float32)
    start = -np.intp(room.ctypes.data) % 64 // 4
    return room[start : start + n_rows * TILE].reshape((n_rows, TILE))


@partial(kernel, fastmath={"contract"})
def _sum_tile(
    queries: Floats, tile: Floats, n_plain: int, if_missing: Floats, sums: Floats
) -> None:
    """Float32 distances from the rows `queries` to those of a tile, which is transposed."""
    sums[:] = 0
    # A 1 that the compiler cannot see, so that the multipliers take the additions off the adders.
    one = np.float32(len(tile) > 0)
    for f in range(0, n_plain, COLUMNS):
        for q in range(len(queries)):
            a, b = np.float32(queries[q, f]), np.float32(queries[q, f + 1])
            c, d = np.float32(queries[q, f + 2]), np.float32(queries[q, f + 3])
            for j in range(TILE):
                part = abs(a - tile[f, j]) + one * abs(b - tile[f + 1, j])
                part = part + one * abs(c - tile[f + 2, j]) + one * abs(d - tile[f + 3, j])
                sums[q, j] += one * part
    for f in range(n_plain, len(tile)):
        usual = np.float32(if_missing[f])
        for q in range(len(queries)):
            a = np.float32(queries[q, f])
            for j in range(TILE):
                gap = abs(a - tile[f, j])
                sums[q, j] += usual if gap != gap else (gap if gap < one else one)


@kernel
def search_dense(
    X: Floats,
    n_plain: int,
    if_missing: Floats,
    y: Ints,
    slack: float,
    ranges: Ints,
    distances: Floats,
    indices: Ints,
) -> None:
    """Offer each pair i < j from two ranges of rows.

    The first `n_plain` columns are complete numbers. Float32 sums rank the rows, but where two
    contend for the last place within `slack * (1 + sum)`, rounding could swap them, and exact
    sums decide.
    """
    sums, tile = _aligned(QUERIES), _aligned(X.shape[1])
    last = distances.shape[2] - 1
    bars = (distances[:, :, last] * (1 + slack) + slack).astype(np.float32)

    def offer(i: Any, j: Any, distance: float) -> None:  # a closure, so no array is passed
        c = y[j]
        farthest, rival = distances[c, i, last], distance
        if last:
            rival = max(distance, distances[c, i, last - 1])
        doubt = slack * (1 + rival)
        if abs(farthest - rival) < doubt:  # of the two, one is about to be dropped
            _settle_farthest(X, if_missing, distances, indices, c, i, farthest - doubt)
            distance = _exact_distance(X, if_missing, i, j)
        _insert(distances, indices, c, i, distance, j)
        bars[c, i] = distances[c, i, last] * (1 + slack) + slack

    for start in range(ranges[1, 0], ranges[1, 1], TILE):
        stop = min(start + TILE, ranges[1, 1])
        for f in range(len(tile)):
            for place in range(TILE):
                tile[f, place] = X[min(start + place, stop - 1), f]
        for first in range(ranges[0, 0], min(ranges[0, 1], stop), QUERIES):
            _sum_tile(X[first : first + QUERIES], tile, n_plain, if_missing, sums)
            for i in range(first, min(first + QUERIES, ranges[0, 1])):
                # Unsigned, so that no index is checked for counting from the end.
                row, query, own = np.uint64(i), np.uint64(i - first), y[i]
                for j in range(np.uint64(max(start, i + 1)), np.uint64(stop)):
                    distance = sums[query, j - np.uint64(start)]
                    if distance <= bars[y[j], row]:
                        offer(i, np.intp(j), np.float64(distance))
                    if distance <= bars[own, j]:
                        offer(np.intp(j), i, np.float64(distance))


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
