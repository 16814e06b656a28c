"""Early stopping, on rows that no member trains on."""

import numpy as np
from scipy.special import softmax

from ..._typing import TableLike
from ...folds import Split
from ...tables.dataset import Dataset
from .vote import Round, predictions

_LOG_ODDS_IF_UNANIMOUS = 6


def set_aside(data: Dataset, share: float, seed: int) -> Split:
    """Hold out about `share` of the rows, but never all of a class."""
    if not (splits := data.dependence.inner_splits(share, data.y, seed)):
        return np.arange(len(data)), np.arange(0)
    [(train, held)] = splits
    is_known = np.isin(data.y[held], data.y[train])
    train, held = data.dependence.apart((np.union1d(train, held[~is_known]), held[is_known]))
    return (train if len(held) else np.arange(len(data))), held


class Patience:
    """Follows the vote's squared error, which moves in rounds that change no prediction."""

    def __init__(self, X: TableLike, held: Dataset) -> None:
        self._X, self._weight = X, held.weight
        self._truth = np.arange(held.n_classes) == held.y[:, None]
        self._votes = np.zeros(self._truth.shape)
        self._losses: list[float] = []

    @property
    def best_length(self) -> int:
        return int(np.argmin(self._losses)) + 1

    def rounds_wasted(self, latest: Round) -> int:
        """Count one more round, and say how many have passed since the best."""
        votes = self._votes
        votes[np.arange(len(votes)), predictions(latest.member, self._X)] += latest.weight
        proba = softmax(_LOG_ODDS_IF_UNANIMOUS * votes / votes[0].sum(), axis=1)
        misses = ((proba - self._truth) ** 2).sum(axis=1)
        self._losses.append(float(np.average(misses, weights=self._weight)))
        return len(self._losses) - self.best_length
