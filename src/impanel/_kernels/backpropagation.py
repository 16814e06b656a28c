"""Trains small networks of one hidden layer, a row at a time.

The networks lie side by side as one wide layer of float32, which the processor's vector
instructions can fill; one network of 15 units cannot.
"""

from functools import partial

import numpy as np

from .._typing import Floats, Ints
from .jit import kernel

_vectorised = partial(kernel, error_model="numpy", fastmath={"contract", "reassoc", "arcp"})
_ZERO, _ONE, _TWO, _SATURATED, _STEP = map(np.float32, [0, 1, 2, 20, 2**-10])


@partial(_vectorised, inline="always")
def _logistic(x: np.float32) -> np.float32:
    # (1 + x/1024)^1024 for e^x is right to four places here, and unlike `exp` it vectorises.
    power = _ONE - min(max(x, -_SATURATED), _SATURATED) * _STEP
    for _ in range(10):
        power *= power
    return _ONE / (_ONE + power)


@_vectorised
def descend(
    cells: Floats,
    columns: Ints,
    row_starts: Ints,
    y: Ints,
    rows: Ints,
    rates: Floats,
    bags: Floats,
    inner: Floats,
    outer: Floats,
    outer_bias: Floats,
) -> None:
    """Step down the log loss of each of `rows` of a CSR matrix, at that step's rate.

    `bags` (rows, networks) says how often each network drew each row. `inner` has a row for each
    column and then the bias, and `outer` one for each class, or just one for two classes; both
    are networks × units wide. `outer_bias` has shape (outputs, networks).
    """
    (n_outputs, n_networks), width, bias = outer_bias.shape, inner.shape[1], inner.shape[0] - 1
    n_units = width // n_networks
    hidden, blame = np.empty(width, np.float32), np.empty(width, np.float32)
    scores, errors = np.empty(n_outputs, np.float32), np.empty((n_outputs, width), np.float32)
    for step in range(len(rows)):
        row = rows[step]
        for unit in range(width):
            hidden[unit] = inner[bias, unit]
        for at in range(row_starts[row], row_starts[row + 1]):
            cell, column = cells[at], columns[at]
            for unit in range(width):
                hidden[unit] += cell * inner[column, unit]
        for unit in range(width):
            hidden[unit] = _TWO * _logistic(_TWO * hidden[unit]) - _ONE  # tanh
            blame[unit] = _ZERO

        for network in range(n_networks):
            first, last = np.uint64(network * n_units), np.uint64((network + 1) * n_units)
            rate = rates[step] * bags[row, network]
            for output in range(n_outputs):
                score = outer_bias[output, network]
                for own in range(first, last):
                    score += hidden[own] * outer[output, own]
                scores[output] = score
            if n_outputs == 1:
                scores[0] = _logistic(scores[0]) - np.float32(y[row])
            else:
                _softmax(scores)
                scores[y[row]] -= _ONE
            for output in range(n_outputs):
                error = rate * scores[output]
                outer_bias[output, network] -= error
                for own in range(first, last):
                    errors[output, own] = error

        for output in range(n_outputs):
            for unit in range(width):
                blame[unit] += errors[output, unit] * outer[output, unit]
                outer[output, unit] -= errors[output, unit] * hidden[unit]
        for unit in range(width):
            blame[unit] *= _ONE - hidden[unit] * hidden[unit]
            inner[bias, unit] -= blame[unit]
        for at in range(row_starts[row], row_starts[row + 1]):
            cell, column = cells[at], columns[at]
            for unit in range(width):
                inner[column, unit] -= cell * blame[unit]


@_vectorised
def _softmax(scores: Floats) -> None:
    highest, total = scores.max(), _ZERO
    for output in range(len(scores)):
        scores[output] = np.exp(scores[output] - highest)
        total += scores[output]
    for output in range(len(scores)):
        scores[output] /= total
