"""The k-nearest-oracles rules, which seat the members that were right nearby."""

from .._storable import storable
from .._typing import Floats, Ints
from ..votes import Opinions, Votes
from .dynamic import DYNAMIC_FITTED, DynamicSelector, Weights
from .profiles import ProfileSpace
from .region import Region


@storable("knora_e", fitted=DYNAMIC_FITTED)
class KnoraE(DynamicSelector):
    """KNORA-Eliminate: the members that are right on every neighbour.

    While there are none, the farthest neighbour is dropped. After Ko, Sabourin and Britto (2008).
    """

    def choose(self, region: Region) -> Weights:
        streak = region.streak()
        return streak == streak.max(axis=1, keepdims=True)


@storable("knora_u", fitted=DYNAMIC_FITTED)
class KnoraU(DynamicSelector):
    """KNORA-Union: each member has a vote for every neighbour that it gets right.

    After Ko, Sabourin and Britto (2008).
    """

    def choose(self, region: Region) -> Weights:
        return region.accuracy()


@storable("knop", fitted=("kept_", "record_", "profiles_"))
class Knop(KnoraU):
    """As `KnoraU`, but neighbours are the rows on which the pool's probabilities were most alike.

    After Cavalin, Sabourin and Suen (2013).
    """

    def _learn(self, votes: Votes) -> None:
        self.profiles_ = ProfileSpace.of(votes)

    def _search(self, opinions: Opinions) -> tuple[Floats, Ints]:
        return self.profiles_.search(opinions, self.n_neighbors)
