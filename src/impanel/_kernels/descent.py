"""Stochastic gradient descent: for a logistic regression on sparse rows, and for a network."""

from functools import partial

import numpy as np

from .._runtime.types import Floats, Ints
from .jit import inner_kernel, kernel

_vectorised = partial(inner_kernel, error_model="numpy", fastmath={"contract", "arcp"})
_ZERO, _ONE, _TWO, _SATURATED = map(np.float32, [0, 1, 2, 20])

Layers = tuple[Floats, ...]
Cells = tuple[Ints, Ints, Floats]  # a CSR matrix: row starts, columns, values


def _adagrad_epoch(
    cells: Floats,
    columns: Ints,
    row_starts: Ints,
    y: Ints,
    row_weights: Floats,
    rows: Ints,
    rates: Floats,
    penalties: Floats,
    squares: Floats,
    weights: Floats,
) -> None:
    """Step down the loss of each of `rows` of a CSR matrix, at that step's rate.

    `weights` is (columns, classes), or (columns, 1) for two classes. A column pays its share of
    the L2 penalty, `penalties`, in each row that has it, so a step touches no other column.
    """
    width = weights.shape[1]
    errors = np.empty(width, np.float32)
    for step in range(len(rows)):
        row = rows[step]
        errors[:] = 0
        for at in range(row_starts[row], row_starts[row + 1]):
            cell, column = cells[at], columns[at]
            for k in range(width):
                errors[k] += cell * weights[column, k]
        highest = np.float32(0) if width == 1 else errors[0]
        for k in range(width):
            highest = errors[k] if errors[k] > highest else highest
        total = np.exp(-highest) if width == 1 else np.float32(0)
        for k in range(width):
            errors[k] = np.exp(max(errors[k] - highest, np.float32(-30)))
            total += errors[k]
        size = np.float32(0)
        for k in range(width):
            errors[k] = row_weights[row] * (
                errors[k] / total - np.float32(y[row] == k + (width == 1))
            )
            size += errors[k] * errors[k]
        for at in range(row_starts[row], row_starts[row + 1]):
            cell, column = cells[at], columns[at]
            squares[column] += cell * cell * size
            rate = rates[step] / np.sqrt(squares[column])
            keep = np.float32(1) / (np.float32(1) + rate * penalties[column])
            for k in range(width):
                weights[column, k] = keep * (weights[column, k] - rate * cell * errors[k])


adagrad_epoch = kernel(_adagrad_epoch, error_model="numpy", fastmath={"contract", "reassoc"})
# Trains a feed-forward network on many batches in one call, under Adam.
# Signals have a row for each unit and a column for each row of the batch, so that even a narrow
# layer fills the processor's vectors. A last row of ones meets the bias, a layer's last row.


@partial(kernel, error_model="numpy", fastmath={"contract", "arcp"})
def descend(
    batches: Floats,
    cells: Cells | None,
    y: Ints,
    shares: Floats,
    rates: Floats,
    decay: float,
    tanh: bool,
    layers: Layers,
    slopes: Layers,
    state: Floats,
    signals: Layers,
    errors: Layers,
) -> None:
    """Take a step down each batch's log loss, in which each row counts by its share.

    The rows are `batches` (steps, inputs, batch), or else `cells`; `y` and `shares` are (steps,
    batch). `layers` and `slopes` are views of the first two rows of `state`, and Adam's moments
    are the other two. `signals` and `errors` are room for each layer's output. All is float32.
    """
    last, size = len(layers) - 1, y.shape[1]
    for step in range(len(rates)):
        for depth in range(last + 1):
            output = signals[depth][:-1]
            if cells is not None and depth == 0:
                _sparse_output(cells, step * size, layers[0], output)
            else:
                np.dot(layers[depth].T, signals[depth - 1] if depth else batches[step], output)
            if depth < last:
                _activate(output.ravel(), tanh)
        _blame_scores(signals[last][:-1], y[step], shares[step], errors[last])
        for depth in range(last, -1, -1):
            error = errors[depth][:-1]
            if cells is not None and depth == 0:
                _sparse_slope(cells, step * size, error, slopes[0])
            else:
                np.dot(signals[depth - 1] if depth else batches[step], error.T, slopes[depth])
            if depth:
                np.dot(layers[depth], error, errors[depth - 1])
                _blame_units(signals[depth - 1].ravel(), errors[depth - 1].ravel(), tanh)
        _adam(state[0], state[1], state[2], state[3], rates[step], rates[step] * decay)


@_vectorised
def _exp(x: np.float32) -> np.float32:
    """(1 + x/1024)^1024 is close enough for a gradient, and unlike `exp` it vectorises."""
    x = x if x > -_SATURATED else -_SATURATED
    power = _ONE + (x if x < _SATURATED else _SATURATED) * np.float32(2**-10)
    for _ in range(10):
        power *= power
    return power


@_vectorised
def _activate(signal: Floats, tanh: bool) -> None:
    if tanh:
        for i in range(len(signal)):
            signal[i] = _TWO / (_ONE + _exp(-_TWO * signal[i])) - _ONE
    else:
        for i in range(len(signal)):
            signal[i] = signal[i] if signal[i] > _ZERO else _ZERO


@_vectorised
def _blame_units(signal: Floats, error: Floats, tanh: bool) -> None:
    for i in range(len(signal)):
        error[i] *= _ONE - signal[i] * signal[i] if tanh else np.float32(signal[i] > _ZERO)


@_vectorised
def _blame_scores(scores: Floats, y: Ints, share: Floats, error: Floats) -> None:
    """The softmax less the truth. The spare row of `error` holds the maxima, and then the sums."""
    (n_classes, size), spare = scores.shape, error[-1]
    for row in range(size):
        spare[row] = scores[0, row]
    for label in range(1, n_classes):
        for row in range(size):
            spare[row] = scores[label, row] if scores[label, row] > spare[row] else spare[row]
    for label in range(n_classes):
        for row in range(size):
            scores[label, row] = _exp(scores[label, row] - spare[row])
    for label in range(n_classes):
        for row in range(size):
            spare[row] = scores[label, row] + (spare[row] if label else _ZERO)
    for label in range(n_classes):
        for row in range(size):
            truth = np.float32(y[row] == label)
            error[label, row] = share[row] * (scores[label, row] / spare[row] - truth)


@_vectorised
def _adam(
    weights: Floats, gradient: Floats, mean: Floats, square: Floats, rate: float, shrink: float
) -> None:
    """`shrink` is decoupled weight decay."""
    step, keep, tiny = np.float32(rate), np.float32(1 - shrink), np.float32(1e-15)
    for i in range(len(weights)):
        g = gradient[i] + tiny  # keeps the averages clear of slow subnormal numbers
        mean[i] = np.float32(0.9) * mean[i] + np.float32(0.1) * g
        square[i] = np.float32(0.98) * square[i] + np.float32(0.02) * g * g + tiny * tiny
        weights[i] = keep * weights[i] - step * mean[i] / (np.sqrt(square[i]) + np.float32(1e-8))


@_vectorised
def _sparse_output(cells: Cells, first_row: int, layer: Floats, output: Floats) -> None:
    starts, columns, values = cells
    output[:] = _ZERO
    for row in range(output.shape[1]):
        for at in range(starts[first_row + row], starts[first_row + row + 1]):
            value, weights = values[at], layer[columns[at]]
            for unit in range(len(weights)):
                output[unit, row] += value * weights[unit]


@_vectorised
def _sparse_slope(cells: Cells, first_row: int, error: Floats, slope: Floats) -> None:
    starts, columns, values = cells
    slope[:] = _ZERO
    for row in range(error.shape[1]):
        for at in range(starts[first_row + row], starts[first_row + row + 1]):
            value, slopes = values[at], slope[columns[at]]
            for unit in range(len(slopes)):
                slopes[unit] += value * error[unit, row]
