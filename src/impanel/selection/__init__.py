"""Selectors: rules for which members vote, and with what weight."""

from ..votes import Opinions, Votes
from .base import Selector, StaticSelector
from .dynamic import DynamicSelector
from .entropy import ConfusionEntropy
from .genetic import Genetic
from .greedy import Greedy
from .local_accuracy import DesKnn, DesP
from .meta import MetaDes
from .one_member import Lca, Mcb, Ola, Rank
from .oracles import Knop, KnoraE, KnoraU
from .reference import Rrc
from .region import Region
from .semi_dynamic import SemiDynamic
from .simple import All, SingleBest

__all__ = [
    "All",
    "ConfusionEntropy",
    "DesKnn",
    "DesP",
    "DynamicSelector",
    "Genetic",
    "Greedy",
    "Knop",
    "KnoraE",
    "KnoraU",
    "Lca",
    "Mcb",
    "MetaDes",
    "Ola",
    "Opinions",
    "Rank",
    "Region",
    "Rrc",
    "Selector",
    "SemiDynamic",
    "SingleBest",
    "StaticSelector",
    "Votes",
]
