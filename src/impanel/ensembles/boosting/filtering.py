"""The two forms of the information-gain filter."""

from collections.abc import Callable

import numpy as np

from ..._typing import Floats, Ints
from ...errors import note
from ...features.gain import gain_of
from ...features.sample import Sample
from ...tables.dataset import Dataset

_MOST_COLUMNS_TO_DROP_SINGLY = 50

# Trains on some rows and columns, and gives its predictions for other rows.
Trial = Callable[[Dataset, Ints, Dataset], Ints]


def gain_shares(data: Dataset) -> Floats:
    """Each column's part of all the columns' information gain."""
    sample = Sample(data.table.matrix, data.y, data.table.schema.categorical)
    gains = gain_of(sample)
    return gains / gains.sum() if gains.any() else np.full(len(gains), 1 / len(gains))


def above_threshold(shares: Floats, threshold: float | str) -> Ints:
    """The columns whose share reaches the threshold, or else the best."""
    least = 0.1 / len(shares) if isinstance(threshold, str) else threshold
    if least > shares.max():
        note(f"No column has {least:g} of the information gain, so only the best is kept.")
    return np.flatnonzero(shares >= min(least, shares.max()))


def above_floor(data: Dataset, columns: Ints, floor: float, trial: Trial, seed: int) -> Ints:
    """Drop the weakest of `columns` for as long as cross-validated accuracy stays at `floor`."""
    if not (splits := data.dependence.inner_splits(3, data.y, seed)):
        note("min_accuracy dropped no column, since no rows could be held out.")
        return columns
    folds = [(data.take(train), data.take(test)) for train, test in splits]
    # Each fold ranks the columns for itself, or its test rows would have helped to choose them.
    shares = [gain_shares(train) for train, _ in folds]

    def strongest(of: Floats, count: int) -> Ints:
        return np.sort(columns[np.argsort(-of[columns], kind="stable")[:count]])

    def accuracy(count: int) -> float:
        hits = [
            np.average(trial(train, strongest(own, count), test) == test.y, weights=test.weight)
            for (train, test), own in zip(folds, shares, strict=True)
        ]
        return float(np.mean(hits))

    count = len(columns)
    while count > 1:
        fewer = count - (1 if count <= _MOST_COLUMNS_TO_DROP_SINGLY else count // 10)
        if (reached := accuracy(fewer)) < floor:
            if count == len(columns):
                note(f"min_accuracy dropped no column: the first drop left {reached:.3f}.")
            break
        count = fewer
    return strongest(gain_shares(data), count)
