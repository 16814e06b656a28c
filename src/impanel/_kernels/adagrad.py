"""One pass of stochastic gradient descent for a logistic regression on sparse rows."""

import numpy as np

from .._typing import Floats, Ints
from .jit import kernel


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
