"""Rules that score each member on every selection row, and let the scores fade with distance."""

from abc import abstractmethod
from functools import cache

import numpy as np
from scipy.special import betainc, entr

from .._kernels.voting import chance_of_largest
from .._runtime.storable import storable, within
from .._runtime.types import Floats
from .dynamic import DYNAMIC_FITTED, CompetenceSelector, Weights, above_chance
from .region import Region
from .votes import Votes

_PROBABILITIES = 513  # where the distributions are tabulated; odd, so that one half is among them
_STEPS = 32  # of the integral over a support
_NEGLIGIBLE = 80  # exp(-80) of the nearest row's weight; less would be a slow subnormal float32
_ROUNDING = 1e-7  # of float32


@storable(None, fitted=(*DYNAMIC_FITTED, "sources_"))
class PotentialSelector(CompetenceSelector):
    """Competence is the mean of `source` over the selection rows, weighted by exp(-distance²).

    The members whose competence is above 0 vote. `n_neighbors` is as for `Rrc`.
    """

    sources_: Floats  # (selection rows, members)

    def __init__(self, n_neighbors: int | None = None) -> None:
        self.n_neighbors = n_neighbors

    @abstractmethod
    def source(self, votes: Votes) -> Floats:
        """Each member's competence on each selection row itself, of shape (members, rows)."""

    def competence(self, region: Region) -> Weights:
        if self.n_neighbors is not None:
            return region.average(self.sources_, weights=_potentials(region.distances**2))
        competence = np.empty((region.opinions.n_rows, region.opinions.n_members))
        sources = self.sources_.astype(float)
        for rows, squares in self.space_.squared_distances(region.opinions.rows):
            weights = _potentials(squares)
            if self.record_.weight is not None:
                weights *= self.record_.weight
            competence[rows] = weights @ sources / weights.sum(axis=1, keepdims=True)
        return competence

    def select(self, competence: Weights, region: Region) -> Weights:
        return competence > _ROUNDING

    def _learn(self, votes: Votes) -> None:
        super()._learn(votes)
        self.sources_ = self.source(votes).T.astype(np.float32, order="C")

    def _check_settings(self) -> None:
        if self.n_neighbors is not None:
            super()._check_settings()


@storable("rrc")
class Rrc(PotentialSelector):
    """The members whose randomised reference classifier beats a random guess near the row.

    That classifier draws each class's support from a beta distribution whose mean is the member's
    probability. Its chance of being right on each selection row is averaged with the weight
    exp(-distance²). After Woloszynski and Kurzynski (2011).

    Parameters
    ----------
    n_neighbors : int or None, default=None
        Average over only this many nearest selection rows, which is faster. None means all.
    """

    def source(self, votes: Votes) -> Floats:
        proba = np.ascontiguousarray(votes.proba, dtype=float)
        if votes.y.shape != (votes.n_rows,) or not within(votes.y, votes.n_classes):
            raise ValueError("the votes' classes are not columns of their probabilities")
        return chance_of_largest(proba, votes.y, _distributions(votes.n_classes)).T

    def select(self, competence: Weights, region: Region) -> Weights:
        return above_chance(competence, region.opinions.n_classes)


@storable("des_kl")
class DesKl(PotentialSelector):
    """A right answer scores 1 and a wrong one -1, plus the entropy of the member's probabilities.

    The entropy runs from 0 to 1, so a miss costs its Kullback-Leibler divergence from a random
    guess. After Woloszynski, Kurzynski, Podsiadlo and Stachowiak (2012), in DESlib's form.
    `n_neighbors` is as for `Rrc`.
    """

    def source(self, votes: Votes) -> Floats:
        entropy = entr(votes.proba.clip(0, 1)).sum(axis=2) / np.log(max(votes.n_classes, 2))
        return np.where(votes.hits, 1, -1) + entropy


@storable("exponential")
class Exponential(PotentialSelector):
    """A member scores from -1 to 1 by its odds on the true class, and 0 at a random guess's.

    After Antosik and Kurzynski (2011). `n_neighbors` is as for `Rrc`.
    """

    def source(self, votes: Votes) -> Floats:
        odds = votes.true_proba / np.maximum(1 - votes.true_proba, _ROUNDING)
        return 1 - 2 ** (1 - (votes.n_classes - 1) * odds)


@storable("logarithmic")
class Logarithmic(PotentialSelector):
    """A member scores 2 p^(log 2 / log classes) - 1, for its probability p of the true class.

    As in DESlib, those above one over the number of classes vote. After Antosik and Kurzynski
    (2011). `n_neighbors` is as for `Rrc`.
    """

    def source(self, votes: Votes) -> Floats:
        return 2 * votes.true_proba.clip(0, 1) ** (1 / np.log2(max(votes.n_classes, 2))) - 1

    def select(self, competence: Weights, region: Region) -> Weights:
        return above_chance(competence, region.opinions.n_classes)


@storable("minimum_difference")
class MinimumDifference(PotentialSelector):
    """A member scores its probability of the true class, less the highest of any other class.

    After Antosik and Kurzynski (2011). `n_neighbors` is as for `Rrc`.
    """

    def source(self, votes: Votes) -> Floats:
        others = np.arange(votes.n_classes) != votes.y[:, None]
        return votes.true_proba - votes.proba.max(axis=2, where=others, initial=0)


def _potentials(squares: Floats) -> Floats:
    """exp(-squares), at a scale of each row's own. Overwrites `squares`."""
    # Measured from the nearest row, so that a row far from all others still has neighbours.
    np.subtract(squares.min(axis=1, keepdims=True), squares, out=squares)
    exponents = np.maximum(squares, -_NEGLIGIBLE, dtype=np.float32)
    squares[:] = np.exp(exponents, out=exponents)
    return squares


@cache
def _distributions(n_classes: int) -> Floats:
    """For each tabulated probability, the distribution function of a support with that mean."""
    mean = np.linspace(0, 1, _PROBABILITIES).clip(1e-12, 1 - 1e-12)[:, None]
    # Finer steps at both ends, where the densities have their poles.
    support = np.sin(np.linspace(0, np.pi / 2, _STEPS + 1)) ** 2
    return betainc(n_classes * mean, n_classes * (1 - mean), support)
