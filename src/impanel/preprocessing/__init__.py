"""Cleaning before training: outliers become missing, and missing numbers are interpolated."""

from .._lazy import lazy_exports

_HOMES = {"OutlierMasker": ".outliers", "NewtonImputer": ".imputer"}
__all__ = list(_HOMES)
__getattr__, __dir__ = lazy_exports(__name__, _HOMES)
