"""Features that NumPy would make in several slow passes."""

import numpy as np

from .._runtime.types import Floats
from .jit import kernel


@kernel
def interpolate(columns: Floats, knots: Floats, scores: Floats) -> None:
    """`np.interp` in place, for each column with its own knots. Its search has no branches."""
    last, places = knots.shape[1] - 1, np.empty(columns.shape[1], np.uint32)
    for j in range(len(columns)):
        cells, own, span = columns[j], knots[j], last + 1
        for i in range(len(cells)):
            places[i] = 0
        while span > 1:
            half = np.uint32(span // 2)
            for i in range(len(cells)):
                places[i] += half * (own[places[i] + half] <= cells[i])
            span -= span // 2
        for i in range(len(cells)):
            low, high = places[i], np.uint32(min(places[i] + 1, last))
            width, past = own[high] - own[low], min(cells[i], own[last]) - own[low]
            rise = (scores[j, high] - scores[j, low]) / (width if width > 0 else 1.0)
            cells[i] = rise * max(past, 0.0) + scores[j, low] if cells[i] == cells[i] else np.nan


@kernel
def fill_waves(periods: Floats, most: float, out: Floats) -> None:
    """For each row the parabolic sine of its clipped phases, and then their cosine."""
    n_phases = periods.shape[1]
    for row in range(len(periods)):
        for quarter in range(2):
            own, waves = periods[row], out[row, quarter * n_phases :]
            for i in range(n_phases):
                phase = (
                    most if own[i] > most else -most if own[i] < -most else own[i]
                ) + quarter / 4
                phase -= np.rint(phase)
                waves[i] = phase * (8 - 16 * abs(phase))
