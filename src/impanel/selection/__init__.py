"""Selectors: rules for which members vote, and with what weight."""

from ..votes import Opinions, Votes
from .base import Selector, StaticSelector
from .diversity import diversity
from .dynamic import CompetenceSelector, DynamicSelector
from .entropy import ConfusionEntropy
from .genetic import Genetic
from .greedy import Greedy
from .local_accuracy import DesClustering, DesKnn, DesMi, DesP
from .meta import MetaDes
from .one_member import APosteriori, APriori, Lca, Mcb, Mla, Ola, Rank
from .options import Frienemy, WithOptions
from .oracles import Knop, KnoraE, KnoraU
from .potential import DesKl, Exponential, Logarithmic, MinimumDifference, Rrc
from .pruning import (
    Complementariness,
    KappaPruning,
    MarginDistance,
    Orientation,
    QuadraticPruning,
    TopK,
)
from .region import Region
from .semi_dynamic import SemiDynamic
from .simple import All, SingleBest

__all__ = [
    "APosteriori",
    "APriori",
    "All",
    "CompetenceSelector",
    "Complementariness",
    "ConfusionEntropy",
    "DesClustering",
    "DesKl",
    "DesKnn",
    "DesMi",
    "DesP",
    "DynamicSelector",
    "Exponential",
    "Frienemy",
    "Genetic",
    "Greedy",
    "KappaPruning",
    "Knop",
    "KnoraE",
    "KnoraU",
    "Lca",
    "Logarithmic",
    "MarginDistance",
    "Mcb",
    "MetaDes",
    "MinimumDifference",
    "Mla",
    "Ola",
    "Opinions",
    "Orientation",
    "QuadraticPruning",
    "Rank",
    "Region",
    "Rrc",
    "Selector",
    "SemiDynamic",
    "SingleBest",
    "StaticSelector",
    "TopK",
    "Votes",
    "WithOptions",
    "diversity",
]
