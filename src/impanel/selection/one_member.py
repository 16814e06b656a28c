"""Rules that hand each row to one member. Of equally competent members, the first answers."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from .._runtime.storable import storable
from .._runtime.types import Floats
from ..errors import check_share
from .dynamic import DYNAMIC_FITTED, CompetenceSelector, Weights
from .region import Region
from .votes import Votes

_NEAREST = 1e-10  # the distance that a twin of the row is taken to have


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
