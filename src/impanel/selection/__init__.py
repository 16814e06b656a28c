"""Selectors: rules for which members vote, and with what weight."""

from typing import TYPE_CHECKING

from .._runtime.lazy import lazy_exports

if TYPE_CHECKING:  # for editors and type checkers, which do not run `__getattr__`
    from .base import Selector as Selector
    from .base import StaticSelector as StaticSelector
    from .dynamic import CompetenceSelector as CompetenceSelector
    from .dynamic import DynamicSelector as DynamicSelector
    from .entropy import ConfusionEntropy as ConfusionEntropy
    from .genetic import Genetic as Genetic
    from .greedy import Greedy as Greedy
    from .local_accuracy import DesClustering as DesClustering
    from .local_accuracy import DesKnn as DesKnn
    from .local_accuracy import DesMi as DesMi
    from .local_accuracy import DesP as DesP
    from .meta import MetaDes as MetaDes
    from .one_member import APosteriori as APosteriori
    from .one_member import APriori as APriori
    from .one_member import Lca as Lca
    from .one_member import Mcb as Mcb
    from .one_member import Mla as Mla
    from .one_member import Ola as Ola
    from .one_member import Rank as Rank
    from .options import Frienemy as Frienemy
    from .options import WithOptions as WithOptions
    from .oracles import Knop as Knop
    from .oracles import KnoraE as KnoraE
    from .oracles import KnoraU as KnoraU
    from .pairwise import diversity as diversity
    from .potential import DesKl as DesKl
    from .potential import Exponential as Exponential
    from .potential import Logarithmic as Logarithmic
    from .potential import MinimumDifference as MinimumDifference
    from .potential import Rrc as Rrc
    from .pruning import Complementariness as Complementariness
    from .pruning import KappaPruning as KappaPruning
    from .pruning import MarginDistance as MarginDistance
    from .pruning import Orientation as Orientation
    from .pruning import QuadraticPruning as QuadraticPruning
    from .pruning import TopK as TopK
    from .region import Region as Region
    from .semi_dynamic import SemiDynamic as SemiDynamic
    from .simple import All as All
    from .simple import SingleBest as SingleBest
    from .votes import Opinions as Opinions
    from .votes import Votes as Votes

__all__, __getattr__, __dir__ = lazy_exports(__name__)
