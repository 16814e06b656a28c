"""Dynamic rules that judge the members by their accuracy on a row's neighbours.

Of equally competent members, the first is taken.
"""

import warnings
from dataclasses import KW_ONLY, dataclass
from numbers import Real

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._runtime.storable import storable
from .._runtime.types import Bools, Floats, Ints, Matrix, Seed
from ..errors import InputError, check_count, check_share
from ..table.splits import seed_from
from .base import share_of
from .dynamic import (
    DYNAMIC_FITTED,
    CompetenceSelector,
    DynamicSelector,
    Weights,
    above_chance,
    best_few,
)
from .region import ProfileSpace, Region
from .votes import DECIMALS, Votes

_NEAREST = 1e-10  # the distance that a twin of the row is taken to have

# A class with a hundredth of the weight only breaks ties. With far less it would be rounded away.
_WIDEST_STEP = np.log(100)


@storable("knora_e", fitted=DYNAMIC_FITTED)
class KnoraE(CompetenceSelector):
    """KNORA-Eliminate: the members that are right on every neighbour.

    While there are none, the farthest neighbour is dropped. After Ko, Sabourin and Britto (2008).
    """

    def competence(self, region: Region) -> Weights:
        return region.streak()

    def select(self, competence: Weights, region: Region) -> Weights:
        return competence == competence.max(axis=1, keepdims=True)


@storable("knora_u", fitted=DYNAMIC_FITTED)
class KnoraU(CompetenceSelector):
    """KNORA-Union: each member has a vote for every neighbour that it gets right.

    After Ko, Sabourin and Britto (2008).
    """

    def competence(self, region: Region) -> Weights:
        return region.accuracy()

    def select(self, competence: Weights, region: Region) -> Weights:
        return competence


@storable("knop", fitted=("kept_", "record_", "profiles_"))
class Knop(KnoraU):
    """As `KnoraU`, but neighbours are the rows on which the pool's probabilities were most alike.

    After Cavalin, Sabourin and Suen (2013).
    """

    _has_row_space = False

    def _learn(self, votes: Votes) -> None:
        self.profiles_ = ProfileSpace.of(votes)

    @property
    def _space(self) -> ProfileSpace:
        return self.profiles_


@storable("ola", fitted=DYNAMIC_FITTED)
class Ola(CompetenceSelector):
    """Overall local accuracy: the member that is most accurate on the neighbours.

    After Woods, Kegelmeyer and Bowyer (1997).
    """

    def competence(self, region: Region) -> Weights:
        return region.accuracy()


@storable("lca", fitted=DYNAMIC_FITTED)
class Lca(CompetenceSelector):
    """Local class accuracy: the most accurate on the neighbours of the class that it predicts.

    After Woods, Kegelmeyer and Bowyer (1997).
    """

    def competence(self, region: Region) -> Weights:
        return region.accuracy(own_class=True)


@storable("mla", fitted=DYNAMIC_FITTED)
class Mla(CompetenceSelector):
    """Modified local accuracy: as `Lca`, with each neighbour weighted by one over its distance.

    After Smits (2002).
    """

    def competence(self, region: Region) -> Weights:
        return region.accuracy(weights=_closeness(region), own_class=True)


@storable("a_priori", fitted=(*DYNAMIC_FITTED, "true_proba_"))
class APriori(CompetenceSelector):
    """The member that gives the neighbours' true classes the highest mean probability.

    Each neighbour is weighted by one over its distance. After Giacinto and Roli (1999).
    """

    def competence(self, region: Region) -> Weights:
        return region.average(self.true_proba_, weights=_closeness(region))

    def _learn(self, votes: Votes) -> None:
        super()._learn(votes)
        self.true_proba_ = votes.true_proba.T.astype(np.float32, order="C")


@storable("a_posteriori", fitted=(*DYNAMIC_FITTED, "true_proba_"))
class APosteriori(APriori):
    """As `APriori`, on the neighbours of the class that the member predicts.

    After Giacinto and Roli (1999).
    """

    def competence(self, region: Region) -> Weights:
        return region.average(self.true_proba_, weights=_closeness(region), own_class=True)


@storable("rank", fitted=DYNAMIC_FITTED)
class Rank(CompetenceSelector):
    """The member with the longest run of right answers from the nearest neighbour outward.

    After Sabourin, Mitiche, Thomas and Nagy (1993).
    """

    def competence(self, region: Region) -> Weights:
        return region.streak()


@storable("mcb", fitted=DYNAMIC_FITTED)
@dataclass(eq=False, repr=False)
class Mcb(CompetenceSelector):
    """Multiple classifier behaviour: the most accurate on neighbours that the pool treats alike.

    After Giacinto and Roli (2001).

    Parameters
    ----------
    n_neighbors : int, default=7
    similarity : float, default=0.7
        A neighbour counts if more than this share of the pool answers on it as on the row. If
        none does, all count.
    """

    n_neighbors: int = 7
    _: KW_ONLY
    similarity: float = 0.7

    def competence(self, region: Region) -> Weights:
        agreeing = (region.labels == region.predicted[:, None, :]).view(np.uint8)
        n_members = region.opinions.n_members
        counts = agreeing.sum(axis=2, dtype=np.min_scalar_type(n_members))  # bytes add fastest
        alike = counts / n_members > self.similarity
        alike[~alike.any(axis=1)] = True
        return region.accuracy(where=alike)

    def _check_settings(self) -> None:
        super()._check_settings()
        check_share("similarity", self.similarity)


def _closeness(region: Region) -> Floats:
    return 1 / np.maximum(region.distances, _NEAREST)


@storable("des_p", fitted=DYNAMIC_FITTED)
class DesP(CompetenceSelector):
    """DES-Performance: the members that do better on the neighbours than a random guess.

    After Woloszynski, Kurzynski, Podsiadlo and Stachowiak (2012).
    """

    def competence(self, region: Region) -> Weights:
        return region.accuracy()

    def select(self, competence: Weights, region: Region) -> Weights:
        return above_chance(competence, region.opinions.n_classes)


@storable("des_mi", fitted=(*DYNAMIC_FITTED, "class_weights_"))
@dataclass(eq=False, repr=False)
class DesMi(CompetenceSelector):
    """The members most accurate on the neighbours, where those of rare classes count for more.

    Ties go to the first member. After García, Zhang, Altalhi, Alshomrani and Herrera (2018).

    Parameters
    ----------
    n_neighbors : int, default=7
    accurate_share : float, default=0.4
        The share of the pool that votes, rounded down.
    alpha : float, default=0.9
        A neighbour whose class has n selection rows weighs 1 / (1 + exp(alpha * n)), but never
        under a hundredth of the next rarer class. So at the default a few rows' difference puts
        the rarer class first, and the others only break ties.
    """

    n_neighbors: int = 7
    _: KW_ONLY
    accurate_share: float = 0.4
    alpha: float = 0.9

    def competence(self, region: Region) -> Weights:
        return region.accuracy(weights=self.class_weights_[region.y]).round(DECIMALS)

    def select(self, competence: Weights, region: Region) -> Weights:
        return best_few(competence, share_of(competence.shape[1], self.accurate_share))

    def _learn(self, votes: Votes) -> None:
        super()._learn(votes)
        counts = np.bincount(votes.y, minlength=votes.n_classes)
        # In logarithms, as exp overflows from 789 rows of a class.
        levels, level_of = np.unique(np.logaddexp(0, self.alpha * counts), return_inverse=True)
        steps = np.diff(levels, prepend=levels[0]).clip(max=_WIDEST_STEP)
        self.class_weights_ = np.exp(-steps.cumsum())[level_of]

    def _check_settings(self) -> None:
        super()._check_settings()
        check_share("accurate_share", self.accurate_share)
        if not isinstance(self.alpha, Real) or not 0 <= float(self.alpha) < np.inf:
            raise InputError(f"alpha must be a number of 0 or more, not {self.alpha!r}.")


@storable("des_knn", fitted=DYNAMIC_FITTED)
@dataclass(eq=False, repr=False)
class DesKnn(CompetenceSelector):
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

    n_neighbors: int = 7
    _: KW_ONLY
    accurate_share: float = 0.5
    diverse_share: float = 0.3

    def competence(self, region: Region) -> Weights:
        return region.accuracy()

    def select(self, competence: Weights, region: Region) -> Weights:
        return _accurate_and_diverse(self, competence, ~region.hits, region.weights)

    def _check_settings(self) -> None:
        super()._check_settings()
        _check_shares(self)


@storable("des_clustering", fitted=(*DYNAMIC_FITTED, "centres_", "panels_"))
@dataclass(eq=False, repr=False)
class DesClustering(DynamicSelector):
    """As `DesKnn`, but once for each k-means cluster. A row gets its nearest cluster's panel.

    After Soares, Santana, Canuto and de Souto (2006).

    Parameters
    ----------
    n_clusters : int, default=5
    accurate_share : float, default=0.5
    diverse_share : float, default=0.33
        As for `DesKnn`.
    random_state : int, RandomState or None, default=None
        Seeds k-means.

    Attributes
    ----------
    panels_ : bool array of shape (clusters, members)
    """

    n_clusters: int = 5
    _: KW_ONLY
    accurate_share: float = 0.5
    diverse_share: float = 0.33
    random_state: Seed = None

    def choose(self, region: Region) -> Weights:
        return self.panels_[self._cluster_of(self.space_.coordinates(region.opinions.rows))]

    def _learn(self, votes: Votes) -> None:
        from sklearn.cluster import KMeans

        super()._learn(votes)
        points = self.space_.coordinates(votes.rows)
        means = KMeans(
            min(self.n_clusters, votes.n_rows), random_state=seed_from(self.random_state)
        )
        # It warns of fewer distinct rows than clusters, which does no harm.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            clusters = means.fit_predict(points, sample_weight=votes.sample_weight)
        filled = np.unique(clusters)
        self.centres_ = means.cluster_centers_[filled]
        self.panels_ = np.array([self._panel(votes.of_rows(clusters == i)) for i in filled])

    def _panel(self, votes: Votes) -> Bools:
        accuracy = (votes.hits @ votes.shares).round(DECIMALS)
        as_one_region = accuracy[None], ~votes.hits.T[None], votes.shares[None]
        return _accurate_and_diverse(self, *as_one_region)[0]

    def _cluster_of(self, points: Matrix) -> Ints:
        return ((self.centres_**2).sum(axis=1) - 2 * (points @ self.centres_.T)).argmin(axis=1)

    def _check_settings(self) -> None:
        check_count("n_clusters", self.n_clusters)
        _check_shares(self)


def _accurate_and_diverse(
    rule: DesKnn | DesClustering, accuracy: Floats, misses: Bools, weights: Floats
) -> Bools:
    """A panel for each region. `misses` has the shape (regions, their rows, members)."""
    n_members = accuracy.shape[1]
    n_diverse = share_of(n_members, rule.diverse_share, round_up=True)
    shortlist = best_few(accuracy, max(n_diverse, share_of(n_members, rule.accurate_share)))
    # Summed over all partners, a member's double faults are the others' misses where it misses.
    shares = weights / weights.sum(axis=1, keepdims=True)
    faults = np.einsum("nk,nkm->nm", shares * (misses.sum(axis=2) - 1), misses)
    return best_few(np.where(shortlist, -faults.round(DECIMALS), -np.inf), n_diverse)


def _check_shares(rule: DesKnn | DesClustering) -> None:
    check_share("accurate_share", rule.accurate_share)
    check_share("diverse_share", rule.diverse_share)
    if rule.diverse_share > rule.accurate_share:
        raise InputError(
            f"diverse_share ({rule.diverse_share}) must not exceed accurate_share "
            f"({rule.accurate_share}): the voters are chosen among the accurate members."
        )
