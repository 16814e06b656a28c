"""Counting votes. NumPy is slow along an axis as short as the classes."""

import numpy as np

from .._runtime.types import Floats, Ints
from .jit import kernel


@kernel
def first_largest(scores: Floats) -> Ints:
    """`scores.argmax(axis=2)`."""
    labels = np.empty(scores.shape[:2], dtype=np.intp)
    for member in range(scores.shape[0]):
        for row in range(scores.shape[1]):
            label, largest = 0, scores[member, row, 0]
            for column in range(1, scores.shape[2]):
                score = scores[member, row, column]
                label = column if score > largest else label
                largest = max(largest, score)
            labels[member, row] = label
    return labels


@kernel
def count_labels(labels: Ints, weights: Floats, n_classes: int) -> Floats:
    """For each row and class, the weight of the members that name it."""
    totals = np.zeros((len(weights), n_classes))
    for first in range(0, len(weights), 64):  # rows whose weights stay in cache for every member
        for member in range(len(labels)):
            for row in range(first, min(first + 64, len(weights))):
                totals[row, labels[member, row]] += weights[row, member]
    return totals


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
