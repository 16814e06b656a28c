"""Members' scores summed over each row's neighbours, without a copy for each neighbour."""

import numpy as np

from .._typing import Floats, Ints
from .jit import kernel


@kernel
def weighted_means(scores: Floats, indices: Ints, weights: Floats) -> Floats:
    """For each row, the weighted mean of `scores[indices[row]]`; 0 where nothing has weight."""
    means = np.empty((len(indices), scores.shape[1]))
    for row in range(len(indices)):
        sums, total = means[row], 0.0
        sums[:] = 0
        for neighbor in range(indices.shape[1]):
            weight, theirs = weights[row, neighbor], scores[indices[row, neighbor]]
            total += weight
            for member in range(len(sums)):
                sums[member] += weight * theirs[member]
        if total > 0:
            for member in range(len(sums)):
                sums[member] /= total
    return means


@kernel
def own_class_means(
    scores: Floats, indices: Ints, weights: Floats, y: Ints, predicted: Ints
) -> Floats:
    """As `weighted_means`, over the neighbours whose class `y` the member predicts for the row."""
    means, totals = np.zeros((len(indices), scores.shape[1])), np.empty(scores.shape[1])
    for row in range(len(indices)):
        sums, said = means[row], predicted[row]
        totals[:] = 0
        for neighbor in range(indices.shape[1]):
            weight, theirs = weights[row, neighbor], scores[indices[row, neighbor]]
            label = y[row, neighbor]
            for member in range(len(sums)):
                counted = weight if said[member] == label else 0.0
                sums[member] += counted * theirs[member]
                totals[member] += counted
        for member in range(len(sums)):
            sums[member] /= totals[member] if totals[member] > 0 else 1.0
    return means
