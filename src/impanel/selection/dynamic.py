"""What all rules share that choose members row by row."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._runtime.types import Bools, Floats, Ints
from ..errors import check_count
from .base import Selector
from .region import Region, RowSpace, Space, TrackRecord
from .votes import Opinions, Votes

DYNAMIC_FITTED = ("kept_", "record_", "space_")
USUAL_NEIGHBORS = 7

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
    n_neighbors: int | None = None  # None for a rule that does not judge by its nearest rows
    _has_row_space = True  # whether it learns `space_`, the distances by the table's columns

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

    @property
    def _space(self) -> Space:
        return self.space_

    @property
    def _region_size(self) -> int:
        return self.n_neighbors or USUAL_NEIGHBORS

    def _search(self, opinions: Opinions) -> tuple[Floats, Ints]:
        return self._space.nearest(opinions, self._region_size)


class CompetenceSelector(DynamicSelector):
    """A dynamic rule in two steps: it scores the members, and selects by the scores.

    Subclasses write `competence`, and `select` unless the most competent member answers alone.
    `Frienemy` and `WithOptions` act between the two steps.
    """

    @abstractmethod
    def competence(self, region: Region) -> Weights:
        """Scores of shape (rows, members). Higher is better, and 0 or less means no competence."""

    def select(self, competence: Weights, region: Region) -> Weights:
        """What `choose` returns, given the competences."""
        return best_one(competence)

    def choose(self, region: Region) -> Weights:
        return self.select(self.competence(region), region)


def best_one(competence: Weights) -> Bools:
    """The most competent member for each row; of equals, the first."""
    return np.arange(competence.shape[1]) == competence.argmax(axis=1)[:, None]


def best_few(competence: Weights, count: int) -> Bools:
    """The `count` most competent members for each row; of equals, the first."""
    cut = np.partition(competence, -count, axis=1)[:, -count, None]
    above, tied = competence > cut, competence == cut
    places = count - above.sum(axis=1, keepdims=True)
    return above | (tied & (tied.cumsum(axis=1, dtype=np.int32) <= places))


def above_chance(competence: Weights, n_classes: int) -> Bools:
    """Better than a random guess, by more than the rounding of float32."""
    return competence > 1 / n_classes + 1e-7
