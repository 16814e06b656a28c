"""Competence as that of a randomised reference classifier."""

from functools import cache

import numpy as np
from scipy.special import betainc

from .._kernels.reference import chance_of_largest
from .._storable import storable, within
from .._typing import Floats
from ..votes import Votes
from .dynamic import DYNAMIC_FITTED, DynamicSelector, Weights
from .local_accuracy import above_chance
from .region import Region

_PROBABILITIES = 513  # where the distributions are tabulated; odd, so that one half is among them
_STEPS = 32  # of the integral over a support
_NEGLIGIBLE = 80  # exp(-80) of the nearest row's weight; less would be a slow subnormal float32


@storable("rrc", fitted=(*DYNAMIC_FITTED, "chances_"))
class Rrc(DynamicSelector):
    """The members whose randomised reference classifier beats a random guess near the row.

    That classifier draws each class's support from a beta distribution whose mean is the member's
    probability. Its chance of being right on each selection row is averaged with the weight
    exp(-distance²). After Woloszynski and Kurzynski (2011).

    Parameters
    ----------
    n_neighbors : int or None, default=None
        Average over only this many nearest selection rows, which is faster. None means all.
    """

    def __init__(self, n_neighbors: int | None = None) -> None:
        self.n_neighbors = n_neighbors  # type: ignore[assignment]

    def choose(self, region: Region) -> Weights:
        return above_chance(self._competence(region), region.opinions.n_classes)

    def _competence(self, region: Region) -> Floats:
        if self.n_neighbors is not None:
            shares = _shares(region.distances**2, region.weights)
            return sum(  # type: ignore[return-value]
                share[:, None] * self.chances_[rows]
                for share, rows in zip(shares.T, region.indices.T, strict=True)
            )
        competence = np.empty((region.opinions.n_rows, region.opinions.n_members))
        chances = self.chances_.astype(float)
        for rows, squares in self.space_.squared_distances(region.opinions.rows):
            competence[rows] = _shares(squares, self.record_.weight) @ chances
        return competence

    def _learn(self, votes: Votes) -> None:
        super()._learn(votes)
        proba = np.ascontiguousarray(votes.proba, dtype=float)
        if votes.y.shape != (votes.n_rows,) or not within(votes.y, votes.n_classes):
            raise ValueError("the votes' classes are not columns of their probabilities")
        self.chances_ = chance_of_largest(proba, votes.y, _distributions(votes.n_classes))

    def _check_settings(self) -> None:
        if self.n_neighbors is not None:
            super()._check_settings()


def _shares(squares: Floats, weight: Floats | None) -> Floats:
    """exp(-squares) times the weights, scaled to sum to 1 in each row. Overwrites `squares`."""
    # Measured from the nearest row, so that a row far from all others still has neighbours.
    np.subtract(squares.min(axis=1, keepdims=True), squares, out=squares)
    shares = np.exp(np.maximum(squares, -_NEGLIGIBLE).astype(np.float32)).astype(float)
    if weight is not None:
        shares *= weight
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


@cache
def _distributions(n_classes: int) -> Floats:
    """For each tabulated probability, the distribution function of a support with that mean."""
    mean = np.linspace(0, 1, _PROBABILITIES).clip(1e-12, 1 - 1e-12)[:, None]
    # Finer steps at both ends, where the densities have their poles.
    support = np.sin(np.linspace(0, np.pi / 2, _STEPS + 1)) ** 2
    return betainc(n_classes * mean, n_classes * (1 - mean), support)
