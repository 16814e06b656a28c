"""Support vector machines: the loops of a Gaussian kernel that BLAS lacks, and the solver."""

from functools import partial
from typing import Any

import numpy as np

from .._runtime.types import Floats, Ints
from .jit import kernel

_fused_kernel = partial(kernel, fastmath={"contract"})  # fuses multiply-adds, and reorders nothing

_LEAST_POWER = -50.0  # smaller similarities count as zero
_SQUARINGS = 9

MOST_ROWS = 2**12  # a row's place takes the last bits of its key
_PLACE = MOST_ROWS - 1
_LEAST_KEY = -(2**63)
_LEAST_CURVATURE = 1e-12


@_fused_kernel
def to_gaussian(products: Floats, row_norms: Floats, column_norms: Floats, gamma: float) -> None:
    """Turn dot products into `exp(-gamma * squared distance)`, in place, to within 1e-12.

    A short series for a small root of the power, squared back, runs on vector instructions,
    which a call of `exp` does not.
    """
    for i in range(len(products)):
        row, norm = products[i], row_norms[i]
        for j in range(len(row)):
            power = gamma * (2 * row[j] - norm - column_norms[j])
            x = (power if power < 0 else 0.0) * 0.5**_SQUARINGS
            value = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
            for _ in range(_SQUARINGS):
                value *= value
            row[j] = value if power > _LEAST_POWER else 0.0


@_fused_kernel
def add_product(starts: Ints, columns: Ints, values: Floats, dense: Floats, sums: Floats) -> None:
    """`sums += A @ dense`, for the CSR matrix A."""
    for i in range(len(starts) - 1):
        row, at, stop = sums[i], starts[i], starts[i + 1]
        while at + 4 <= stop:  # four terms for each pass over `row`
            a, b, c, d = values[at], values[at + 1], values[at + 2], values[at + 3]
            p, q = dense[columns[at]], dense[columns[at + 1]]
            r, s = dense[columns[at + 2]], dense[columns[at + 3]]
            for j in range(len(row)):
                row[j] = row[j] + a * p[j] + b * q[j] + c * r[j] + d * s[j]
            at += 4
        for rest in range(at, stop):
            a, p = values[rest], dense[columns[rest]]
            for j in range(len(row)):
                row[j] += a * p[j]


# Sequential minimal optimisation of an SVM whose whole kernel matrix is at hand.
# The steps are libsvm's (Fan, Chen and Lin, 2005). Each is two passes over the rows, which run on
# vector instructions because the search for the best row is a maximum of integers.


@kernel
def _key(value: float, place: int) -> Any:
    """An integer that sorts as `value` does, to twelve digits, and ends in `place`."""
    bits = np.float64(value).view(np.int64)
    return (bits ^ ((bits >> 63) & (2**63 - 1))) & ~_PLACE | place


@partial(kernel, error_model="numpy")  # a check for division by zero would stop the vectors
def take_steps(
    gram: Floats, low: Floats, high: Floats, dual: Floats, residual: Floats, tol: float, most: int
) -> bool:
    """Improve `dual` within its bounds for at most `most` steps, and say if it is optimal.

    `residual` is the labels of +1 and -1 less `gram @ dual`, and is kept so. A step moves weight
    from a row that may fall to one of greater residual that may rise.
    """
    n, diagonal = len(dual), np.diag(gram).copy()
    barred_up, barred_down = np.where(dual < high, 0, np.inf), np.where(dual > low, 0, np.inf)
    i, j, step = 0, 0, 0.0
    for taken in range(most + 1):
        top, bottom, row_i, row_j = _LEAST_KEY, _LEAST_KEY, gram[i], gram[j]
        for t in range(n):
            value = residual[t] - step * (np.float64(row_i[t]) - row_j[t])
            residual[t] = value
            top = max(top, _key(value - barred_up[t], t))
            bottom = max(bottom, _key(-value - barred_down[t], t))
        i, j = top & _PLACE, bottom & _PLACE
        greatest = residual[i] - barred_up[i]
        if greatest - residual[j] - barred_down[j] < tol:
            return True
        if taken == most:
            break

        best, row_i, own = _LEAST_KEY, gram[i], np.float64(diagonal[i])
        for t in range(n):
            gap = greatest - residual[t] - barred_down[t]
            curvature = own + diagonal[t] - 2.0 * row_i[t]
            curvature = curvature if curvature > _LEAST_CURVATURE else _LEAST_CURVATURE
            best = max(best, _key(gap * abs(gap) / curvature, t))
        j = best & _PLACE

        curvature = max(own + diagonal[j] - 2.0 * row_i[j], _LEAST_CURVATURE)
        room_up, room_down = high[i] - dual[i], dual[j] - low[j]
        step = min((greatest - residual[j]) / curvature, room_up, room_down)
        dual[i] = high[i] if step == room_up else dual[i] + step
        dual[j] = low[j] if step == room_down else dual[j] - step
        for t in (i, j):
            barred_up[t] = 0 if dual[t] < high[t] else np.inf
            barred_down[t] = 0 if dual[t] > low[t] else np.inf
    return False


@kernel
def subtract_rows(gram: Floats, weights: Floats, residual: Floats) -> None:
    """`residual -= weights @ gram`, summed in float64 though `gram` is float32."""
    for i in np.flatnonzero(weights):
        weight, row = weights[i], gram[i]
        for t in range(len(residual)):
            residual[t] -= weight * row[t]
