"""Counting votes. NumPy is slow along an axis as short as the classes."""

import numpy as np

from .._typing import Floats, Ints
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
def sum_proba(proba: Floats, weights: Floats) -> Floats:
    """For each row and class, the weighted sum of the members' probabilities."""
    totals = np.zeros(proba.shape[1:])
    for first in range(0, len(weights), 64):
        for member in range(len(proba)):
            for row in range(first, min(first + 64, len(weights))):
                for column in range(proba.shape[2]):
                    totals[row, column] += weights[row, member] * proba[member, row, column]
    return totals
