"""What all rules share that choose members row by row."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._typing import Bools, Floats, Ints
from ..errors import check_count
from ..votes import Opinions, Votes
from .base import Selector
from .region import Region, TrackRecord
from .space import RowSpace

DYNAMIC_FITTED = ("kept_", "record_", "space_")

Weights = NDArray[Any]  # booleans or numbers, of shape (rows, members)


class DynamicSelector(Selector):
    """A selector that weighs the members by how they did near each row. Subclasses write `choose`.

    Parameters
    ----------
    n_neighbors : int, default=7
        How many of the nearest selection rows the members are judged on.
    """

    record_: TrackRecord
    space_: RowSpace

    def __init__(self, n_neighbors: int = 7) -> None:
        self.n_neighbors = n_neighbors

    @abstractmethod
    def choose(self, region: Region) -> Weights:
        """Booleans or weights at any scale, of shape (rows, members).

        Where a row has only zeros, the whole pool votes. No row may depend on another.
        """

    def fit(self, votes: Votes) -> Self:
        self._check_settings()
        if votes.sample_weight is not None and not np.all(votes.sample_weight):
            votes = votes.of_rows(np.flatnonzero(votes.sample_weight))
        self.kept_ = np.arange(votes.n_members)
        self.record_ = TrackRecord.of(votes)
        self._learn(votes)
        return self

    def weigh(self, opinions: Opinions) -> Floats:
        chosen = np.asarray(self.choose(Region(opinions, self.record_, self._search)))
        shape = (opinions.n_rows, opinions.n_members)
        if chosen.shape != shape or not 0 <= chosen.min() <= chosen.max() < np.inf:
            raise ValueError(
                f"{type(self).__name__}.choose must give finite weights of zero or more in the "
                f"shape (rows, members), here {shape}, but gave the shape {chosen.shape}: {chosen}"
            )
        weights = chosen.astype(float, order="C")
        totals = weights.sum(axis=1)
        nobody = totals == 0
        weights[nobody], totals[nobody] = 1, opinions.n_members
        weights /= totals[:, None]
        return weights

    def _check_settings(self) -> None:
        check_count("n_neighbors", self.n_neighbors)

    def _learn(self, votes: Votes) -> None:
        self.space_ = RowSpace.of(votes)

    def _search(self, opinions: Opinions) -> tuple[Floats, Ints]:
        return self.space_.search(opinions.rows, self.n_neighbors)


def best_one(competence: Weights) -> Bools:
    """The most competent member for each row; of equals, the first."""
    return np.arange(competence.shape[1]) == competence.argmax(axis=1)[:, None]
