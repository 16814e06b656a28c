"""Searches and running summaries among events that are sorted by key and then by time."""

import numpy as np

from .._runtime.types import Floats, Ints
from .jit import kernel


@kernel
def places_before(times: Floats, starts: Ints, stops: Ints, cuts: Floats) -> Ints:
    """For each row's cuts, the place of its key's first event that is not before the cut."""
    places = np.empty(cuts.shape, np.intp)
    for i in range(cuts.shape[0]):
        for row in range(cuts.shape[1]):
            low, high = starts[row], stops[row]
            while low < high:
                middle = (low + high) // 2
                if times[middle] < cuts[i, row]:
                    low = middle + 1
                else:
                    high = middle
            places[i, row] = low
    return places


@kernel
def running_summaries(keys: Ints, values: Floats) -> Floats:
    """Through each event: its key's count, sum, squared deviations, least and greatest value.

    Each key starts afresh, so that not even the rounding depends on another key's events.
    """
    summaries = np.empty((len(values), 5))
    count = total = squares = 0.0
    least = greatest = np.nan
    for i in range(len(values)):
        if i and keys[i] != keys[i - 1]:
            count = total = squares = 0.0
            least = greatest = np.nan
        value = values[i]
        if value == value:
            if count:
                squares += (value - total / count) ** 2 * count / (count + 1)
            count, total = count + 1, total + value
            least = least if least < value else value
            greatest = greatest if greatest > value else value
        summaries[i, 0], summaries[i, 1], summaries[i, 2] = count, total, squares
        summaries[i, 3], summaries[i, 4] = least, greatest
    return summaries
