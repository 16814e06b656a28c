"""The methods that go by a name, as in `--method`. Nothing heavy is imported until one is made."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from .errors import choice_meant


def _built(path: str, **settings: Any) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(import_module(module), name)(**settings)


def over_trees(selector: Any) -> Any:
    """The selector over 100 bagged trees, judged on a third of the rows."""
    pool = _built("sklearn.ensemble.BaggingClassifier", n_estimators=100)
    pool.set_params(estimator=_built("sklearn.tree.DecisionTreeClassifier", max_depth=10))
    return _built("impanel.SelectiveClassifier", pool=pool, selector=selector, cv=1 / 3)


def _named_selector(name: str, **settings: Any) -> Any:
    if "rule" in settings:
        settings["rule"] = _built(f"impanel.selection.{settings['rule']}")
    return over_trees(_built(f"impanel.selection.{name}", **settings))


_SELECTORS = {
    "knora-e": "KnoraE",
    "knora-u": "KnoraU",
    "ola": "Ola",
    "lca": "Lca",
    "mla": "Mla",
    "mcb": "Mcb",
    "rank": "Rank",
    "a-priori": "APriori",
    "a-posteriori": "APosteriori",
    "des-p": "DesP",
    "des-knn": "DesKnn",
    "des-mi": "DesMi",
    "des-clustering": "DesClustering",
    "knop": "Knop",
    "meta-des": "MetaDes",
    "rrc": "Rrc",
    "des-kl": "DesKl",
    "exponential": "Exponential",
    "logarithmic": "Logarithmic",
    "minimum-difference": "MinimumDifference",
    "frienemy": "Frienemy",
    "top-k": "TopK",
    "kappa-pruning": "KappaPruning",
    "complementariness": "Complementariness",
    "margin-distance": "MarginDistance",
    "orientation": "Orientation",
    "quadratic-pruning": "QuadraticPruning",
}
_OPTIONS: dict[str, dict[str, Any]] = {
    "equal-neighbors": {"rule": "KnoraU", "equal_neighbors": True},
    "instance-hardness": {"rule": "KnoraU", "hardness": 0.3},
    "dynamic-weighting": {"rule": "MetaDes", "mode": "weighting"},
}

DEFAULT_METHOD = "auto"
METHODS: dict[str, Callable[[], Any]] = {
    "auto": partial(_built, "impanel.AutoClassifier"),
    "greedy": partial(_built, "impanel.SelectiveClassifier"),
    "eabc": partial(_built, "impanel.presets.eabc"),
    "semi-des": partial(_built, "impanel.presets.semi_des"),
    "ntmiseca": partial(_built, "impanel.presets.ntmiseca"),
    "improved-adaboost": partial(_built, "impanel.presets.improved_adaboost"),
    "damped-adaboost": partial(_built, "impanel.DampedAdaBoostClassifier"),
    "adacost": partial(_built, "impanel.AdaCostClassifier"),
    "cu-adacost": partial(_built, "impanel.AdaCostClassifier", undersample=True),
    "min-max": partial(_built, "impanel.MinMaxClassifier"),
    "m3-svm": partial(_built, "impanel.presets.m3_svm"),
    **{name: partial(_named_selector, selector) for name, selector in _SELECTORS.items()},
    **{name: partial(_named_selector, "WithOptions", **own) for name, own in _OPTIONS.items()},
}


def method_name(typed: str, known: Any = METHODS) -> str:
    return choice_meant("The method", typed, known)


def make_method(name: str, **settings: Any) -> Any:
    """An unfitted estimator, with those of `settings` that it has."""
    model = METHODS[method_name(name)]()
    own = model.get_params(deep=False)
    return model.set_params(**{key: value for key, value in settings.items() if key in own})
