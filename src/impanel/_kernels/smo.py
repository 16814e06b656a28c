"""Sequential minimal optimisation of an SVM whose whole kernel matrix is at hand.

The steps are libsvm's (Fan, Chen and Lin, 2005). Each is two passes over the rows, which run on
vector instructions because the search for the best row is a maximum of integers.
"""

from functools import partial
from typing import Any

import numpy as np

from .._typing import Floats
from .jit import kernel

MOST_ROWS = 2**12  # a row's place takes the last bits of its key
_PLACE = MOST_ROWS - 1
_LEAST_KEY = -(2**63)
_LEAST_CURVATURE = 1e-12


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
