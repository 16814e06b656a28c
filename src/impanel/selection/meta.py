"""META-DES: a classifier learns when a member is about to be right."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field
from functools import partial, reduce

import numpy as np
from scipy.special import expit

from .._runtime.storable import storable
from .._runtime.types import Floats, Ints
from ..errors import check_count, check_share
from .dynamic import DYNAMIC_FITTED, CompetenceSelector, Weights
from .region import ProfileSpace, Region
from .votes import Opinions, Votes

_MOST_EXAMPLES = 200_000  # pairs of a row and a member; plenty for some twenty coefficients


@storable("meta_des", fitted=(*DYNAMIC_FITTED, "profiles_", "coef_", "intercept_"))
@dataclass(eq=False, repr=False)
class MetaDes(CompetenceSelector):
    """The members that a logistic regression expects to be right on the row.

    It sees a member's hits on the neighbours, its probabilities of their true classes, its
    accuracy there, its hits on the rows with the most alike output profiles, and its confidence on
    the row. It learns from the selection rows on which some members are right and some wrong, and
    there a row is never its own neighbour. After Cruz, Sabourin, Cavalcanti and Ren (2015).

    Parameters
    ----------
    n_neighbors : int, default=7
    n_profiles : int, default=5
        How many neighbours are found among the pool's probabilities.
    threshold : float, default=0.5
        A member votes if its chance of being right is above this.
    """

    n_neighbors: int = 7
    _: KW_ONLY
    n_profiles: int = 5
    threshold: float = 0.5

    coef_: Floats | None = field(init=False)  # None where the selection rows had nothing to teach

    def competence(self, region: Region) -> Weights:
        shape = (region.opinions.n_rows, region.opinions.n_members)
        if self.coef_ is None:
            return np.ones(shape)
        _, alike = self.profiles_.nearest(region.opinions, self._reach(self.n_profiles))
        odds = np.full(shape, self.intercept_, dtype=np.float32)
        for coefficient, feature in zip(self.coef_, self._features(region, alike), strict=True):
            odds += coefficient * feature
        return expit(odds)

    def select(self, competence: Weights, region: Region) -> Weights:
        return competence > self.threshold

    def _features(self, region: Region, alike: Ints) -> Iterator[Weights]:
        """One meta-feature at a time, each of shape (rows, members)."""
        for neighbor in range(region.indices.shape[1]):
            yield region.hits[:, neighbor]
            yield self.profiles_.proba_of(region.indices[:, neighbor], region.y[:, neighbor])
        yield region.accuracy()
        for rows in alike.T:
            yield self.record_.hits[rows]
        yield reduce(np.maximum, region.opinions.proba.T)  # `max` is slow along so short an axis

    def _learn(self, votes: Votes) -> None:
        from sklearn.linear_model import LogisticRegression

        super()._learn(votes)
        self.profiles_ = ProfileSpace.of(votes)
        self.coef_, self.intercept_ = None, 0.0
        hits = self.record_.hits
        rows = np.flatnonzero(hits.any(axis=1) & ~hits.all(axis=1))
        if not len(rows) or votes.n_rows < 2:
            return
        rows = rows[:: 1 + len(rows) * votes.n_members // _MOST_EXAMPLES]
        sample = votes.of_rows(rows)
        region = Region(sample, self.record_, partial(self._search_others, rows))
        _, alike = _others(rows, *self.profiles_.nearest(sample, self._reach(self.n_profiles) + 1))
        X = np.column_stack([feature.ravel() for feature in self._features(region, alike)])
        weight = sample.sample_weight
        weight = None if weight is None else np.repeat(weight / weight.mean(), votes.n_members)
        model = LogisticRegression(solver="newton-cholesky").fit(X, hits[rows].ravel(), weight)
        self.coef_, self.intercept_ = model.coef_[0].astype(np.float32), float(model.intercept_[0])

    @property
    def _region_size(self) -> int:
        return max(1, self._reach(self.n_neighbors))

    def _search_others(self, rows: Ints, opinions: Opinions) -> tuple[Floats, Ints]:
        return _others(rows, *self.space_.nearest(opinions, self._region_size + 1))

    def _reach(self, k: int) -> int:
        """A new row gets no more neighbours than a selection row had in training."""
        return min(k, len(self.record_.y) - 1)

    def _check_settings(self) -> None:
        super()._check_settings()
        check_count("n_profiles", self.n_profiles)
        check_share("threshold", self.threshold)


def _others(rows: Ints, distances: Floats, indices: Ints) -> tuple[Floats, Ints]:
    """Each row's neighbours without itself, or where twins crowded it out, without the last."""
    dropped = indices == rows[:, None]
    dropped[~dropped.any(axis=1), -1] = True
    return distances[~dropped].reshape(len(rows), -1), indices[~dropped].reshape(len(rows), -1)
