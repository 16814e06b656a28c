"""Selectors: rules for which members vote, and with what weight."""

from typing import TYPE_CHECKING

from .._runtime.lazy import lazy_exports

if TYPE_CHECKING:  # for editors and type checkers, which do not run `__getattr__`
    from .base import Selector as Selector
    from .base import StaticSelector as StaticSelector
    from .dynamic import CompetenceSelector as CompetenceSelector
    from .dynamic import DynamicSelector as DynamicSelector
    from .local import APosteriori as APosteriori
    from .local import APriori as APriori
    from .local import DesClustering as DesClustering
    from .local import DesKnn as DesKnn
    from .local import DesMi as DesMi
    from .local import DesP as DesP
    from .local import Knop as Knop
    from .local import KnoraE as KnoraE
    from .local import KnoraU as KnoraU
    from .local import Lca as Lca
    from .local import Mcb as Mcb
    from .local import Mla as Mla
    from .local import Ola as Ola
    from .local import Rank as Rank
    from .meta import MetaDes as MetaDes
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
    from .static import All as All
    from .static import ConfusionEntropy as ConfusionEntropy
    from .static import Genetic as Genetic
    from .static import Greedy as Greedy
    from .static import SingleBest as SingleBest
    from .votes import Opinions as Opinions
    from .votes import Votes as Votes
    from .votes import diversity as diversity
    from .wrappers import Frienemy as Frienemy
    from .wrappers import SemiDynamic as SemiDynamic
    from .wrappers import WithOptions as WithOptions

__all__, __getattr__, __dir__ = lazy_exports(__name__)
