"""The Adam update, in one pass over the weights."""

import numpy as np

from .._typing import Floats
from .jit import kernel


def _adam_step(
    weights: Floats, gradient: Floats, mean: Floats, square: Floats, rate: float, shrink: float
) -> None:
    """Update flat float32 arrays in place. `shrink` is decoupled weight decay."""
    step, keep, tiny = np.float32(rate), np.float32(1 - shrink), np.float32(1e-15)
    for i in range(len(weights)):
        g = gradient[i] + tiny  # keeps the averages clear of slow subnormal numbers
        mean[i] = np.float32(0.9) * mean[i] + np.float32(0.1) * g
        square[i] = np.float32(0.98) * square[i] + np.float32(0.02) * g * g + tiny * tiny
        weights[i] = keep * weights[i] - step * mean[i] / (np.sqrt(square[i]) + np.float32(1e-8))


adam_step = kernel(_adam_step, error_model="numpy")  # no check for zero, so it vectorises
