"""The integral behind the randomised reference classifier."""

import numpy as np

from .._typing import Floats, Ints
from .jit import kernel


@kernel
def chance_of_largest(proba: Floats, y: Ints, table: Floats) -> Floats:
    """For each row and member, the chance that the true class draws the largest support.

    `table[i]` is the distribution function, at some rising supports, for the probability
    `i / (len(table) - 1)`; others are interpolated. Each step adds the true class's mass there
    times the chance that all other classes lie below the step's middle.
    """
    n_members, n_rows, n_classes = proba.shape
    n_steps, top = table.shape[1] - 1, len(table) - 1
    mass, middle = table[:, 1:] - table[:, :-1], (table[:, 1:] + table[:, :-1]) / 2
    chances, terms = np.empty((n_rows, n_members), dtype=np.float32), np.empty(n_steps)
    for member in range(n_members):
        for row in range(n_rows):
            terms[:] = 1
            for column in range(n_classes):
                p = proba[member, row, column]
                place = min(p, 1.0) * top if p > 0 else 0.0
                low = min(int(place), top - 1)
                past = place - low
                if column == y[row]:
                    for step in range(n_steps):
                        terms[step] *= (1 - past) * mass[low, step] + past * mass[low + 1, step]
                else:
                    for step in range(n_steps):
                        terms[step] *= (1 - past) * middle[low, step] + past * middle[low + 1, step]
            chances[row, member] = terms.sum()
    return chances
