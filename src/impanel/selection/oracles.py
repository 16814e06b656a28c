"""The k-nearest-oracles rules, which select the members that were right nearby."""

from .._runtime.storable import storable
from .dynamic import DYNAMIC_FITTED, CompetenceSelector, Weights
from .region import Region
from .space import ProfileSpace
from .votes import Votes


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

    def _learn(self, votes: Votes) -> None:
        self.profiles_ = ProfileSpace.of(votes)

    @property
    def _space(self) -> ProfileSpace:
        return self.profiles_
