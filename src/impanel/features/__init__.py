"""Scores that say how much each column tells of the class, and selection by them."""

from typing import TYPE_CHECKING

from .._runtime.lazy import lazy_exports

if TYPE_CHECKING:  # for editors and type checkers, which do not run `__getattr__`
    from .relief import relieff as relieff
    from .scores import fisher_score as fisher_score
    from .scores import information_gain as information_gain
    from .selector import BlockFeatureSelector as BlockFeatureSelector
    from .tolerance import tolerance_information as tolerance_information

__all__, __getattr__, __dir__ = lazy_exports(__name__)
