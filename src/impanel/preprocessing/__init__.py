"""Cleaning before training: outliers become missing, and missing numbers are interpolated."""

from typing import TYPE_CHECKING

from .._runtime.lazy import lazy_exports

if TYPE_CHECKING:  # for editors and type checkers, which do not run `__getattr__`
    from .imputer import NewtonImputer as NewtonImputer
    from .outliers import OutlierMasker as OutlierMasker

__all__, __getattr__, __dir__ = lazy_exports(__name__)
