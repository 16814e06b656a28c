"""Selectors: rules for which members vote, and with what weight."""

from ..votes import Opinions, Votes
from .base import Selector, StaticSelector
from .entropy import ConfusionEntropy
from .greedy import Greedy
from .simple import All, SingleBest

__all__ = [
    "All",
    "ConfusionEntropy",
    "Greedy",
    "Opinions",
    "Selector",
    "SingleBest",
    "StaticSelector",
    "Votes",
]
