"""Each paper's method in its own setting, as a function that returns an estimator."""

from typing import TYPE_CHECKING

from .._lazy import lazy_exports

if TYPE_CHECKING:  # for editors and type checkers, which do not run `__getattr__`
    from ._eabc import eabc as eabc
    from ._improved_adaboost import improved_adaboost as improved_adaboost
    from ._m3_svm import m3_svm as m3_svm
    from ._ntmiseca import ntmiseca as ntmiseca
    from ._semi_des import semi_des as semi_des

__all__, __getattr__, __dir__ = lazy_exports(__name__)
