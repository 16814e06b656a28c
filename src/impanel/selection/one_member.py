"""Rules that hand each row to one member. Of equally competent members, the first answers."""

from .._storable import storable
from ..errors import check_share
from .dynamic import DYNAMIC_FITTED, DynamicSelector, Weights, best_one
from .region import Region


@storable("ola", fitted=DYNAMIC_FITTED)
class Ola(DynamicSelector):
    """Overall local accuracy: the member that is most accurate on the neighbours.

    After Woods, Kegelmeyer and Bowyer (1997).
    """

    def choose(self, region: Region) -> Weights:
        return best_one(region.accuracy())


@storable("lca", fitted=DYNAMIC_FITTED)
class Lca(DynamicSelector):
    """Local class accuracy: the most accurate on the neighbours of the class that it predicts.

    After Woods, Kegelmeyer and Bowyer (1997).
    """

    def choose(self, region: Region) -> Weights:
        predicted = region.opinions.labels.T
        return best_one(region.accuracy(where=region.y[:, :, None] == predicted[:, None, :]))


@storable("rank", fitted=DYNAMIC_FITTED)
class Rank(DynamicSelector):
    """The member with the longest run of right answers from the nearest neighbour outward.

    After Sabourin, Mitiche, Thomas and Nagy (1993).
    """

    def choose(self, region: Region) -> Weights:
        return best_one(region.streak())


@storable("mcb", fitted=DYNAMIC_FITTED)
class Mcb(DynamicSelector):
    """Multiple classifier behaviour: the most accurate on neighbours that the pool treats alike.

    After Giacinto and Roli (2001).

    Parameters
    ----------
    n_neighbors : int, default=7
    similarity : float, default=0.7
        A neighbour counts if more than this share of the pool answers on it as on the row. If
        none does, all count.
    """

    def __init__(self, n_neighbors: int = 7, *, similarity: float = 0.7) -> None:
        self.n_neighbors = n_neighbors
        self.similarity = similarity

    def choose(self, region: Region) -> Weights:
        predicted = region.opinions.labels.T.astype(region.labels.dtype, order="C")
        alike = (region.labels == predicted[:, None, :]).mean(axis=2) > self.similarity
        alike[~alike.any(axis=1)] = True
        return best_one(region.accuracy(where=alike))

    def _check_settings(self) -> None:
        super()._check_settings()
        check_share("similarity", self.similarity)
