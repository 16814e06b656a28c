"""Scores that say how much each column tells of the class, and selection by them."""

from .._lazy import lazy_exports

_HOMES = {
    "fisher_score": ".fisher",
    "information_gain": ".gain",
    "relieff": ".relief",
    "BlockFeatureSelector": ".selector",
    "tolerance_information": ".tolerance",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = lazy_exports(__name__, _HOMES)
