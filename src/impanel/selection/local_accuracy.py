"""Rules that seat the members that are accurate enough nearby."""

import math

import numpy as np

from .._storable import storable
from ..errors import InputError, check_share
from .dynamic import DYNAMIC_FITTED, DynamicSelector, Weights
from .region import DECIMALS, Region


@storable("des_p", fitted=DYNAMIC_FITTED)
class DesP(DynamicSelector):
    """DES-Performance: the members that do better on the neighbours than a random guess.

    After Woloszynski, Kurzynski, Podsiadlo and Stachowiak (2012).
    """

    def choose(self, region: Region) -> Weights:
        return above_chance(region.accuracy(), region.opinions.n_classes)


@storable("des_knn", fitted=DYNAMIC_FITTED)
class DesKnn(DynamicSelector):
    """Of the members most accurate on the neighbours, those that least often fail with the pool.

    Ties go to the first member. After Soares, Santana, Canuto and de Souto (2006).

    Parameters
    ----------
    n_neighbors : int, default=7
    accurate_share : float, default=0.5
        The share of the pool that is shortlisted by accuracy, rounded down.
    diverse_share : float, default=0.3
        The share of the pool that votes, rounded up: those of the shortlist with the fewest
        double faults.
    """

    def __init__(
        self, n_neighbors: int = 7, *, accurate_share: float = 0.5, diverse_share: float = 0.3
    ) -> None:
        self.n_neighbors = n_neighbors
        self.accurate_share = accurate_share
        self.diverse_share = diverse_share

    def choose(self, region: Region) -> Weights:
        n_members = region.opinions.n_members
        n_diverse = max(1, math.ceil(round(self.diverse_share * n_members, DECIMALS)))
        n_accurate = max(n_diverse, int(round(self.accurate_share * n_members, DECIMALS)))
        shortlist = _lowest(-region.accuracy(), n_accurate)
        # Summed over all partners, a member's double faults are the others' misses where it misses.
        misses = ~region.hits
        shares = region.weights / region.weights.sum(axis=1, keepdims=True)
        faults = np.einsum("nk,nkm->nm", shares * (misses.sum(axis=2) - 1), misses)
        return _lowest(np.where(shortlist, faults.round(DECIMALS), np.inf), n_diverse)

    def _check_settings(self) -> None:
        super()._check_settings()
        check_share("accurate_share", self.accurate_share)
        check_share("diverse_share", self.diverse_share)
        if self.diverse_share > self.accurate_share:
            raise InputError(
                f"diverse_share ({self.diverse_share}) must not exceed accurate_share "
                f"({self.accurate_share}): the voters are chosen among the accurate members."
            )


def above_chance(competence: Weights, n_classes: int) -> Weights:
    """Better than a random guess, by more than the rounding of float32."""
    return competence > 1 / n_classes + 1e-7


def _lowest(scores: Weights, count: int) -> Weights:
    """Marks the `count` lowest scores of each row; of equals, the first."""
    cut = np.partition(scores, count - 1, axis=1)[:, count - 1, None]
    below, tied = scores < cut, scores == cut
    return below | (tied & (tied.cumsum(axis=1) <= count - below.sum(axis=1, keepdims=True)))
