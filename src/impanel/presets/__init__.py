"""Each paper's method in its own setting, as a function that returns an estimator."""

from .._lazy import lazy_exports

_HOMES = {
    "eabc": "._eabc",
    "semi_des": "._semi_des",
    "ntmiseca": "._ntmiseca",
    "improved_adaboost": "._improved_adaboost",
    "m3_svm": "._m3_svm",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = lazy_exports(__name__, _HOMES)
