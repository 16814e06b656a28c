"""The methods that go by a name, as in `--method`. Nothing heavy is imported until one is made."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from ..errors import choice_meant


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
        settings["rule"] = _built(_class_path(settings["rule"]))
    return over_trees(_built(_class_path(name), **settings))


def _class_path(selector: str) -> str:
    return f"impanel.selection.{selector.title().replace('-', '')}"


# Each is the name of its class in lower case, with hyphens between the words.
_SELECTORS = """
    knora-e knora-u ola lca mla mcb rank a-priori a-posteriori des-p des-knn des-mi des-clustering
    knop meta-des rrc des-kl exponential logarithmic minimum-difference frienemy
    top-k kappa-pruning complementariness margin-distance orientation quadratic-pruning
"""
_OPTIONS: dict[str, dict[str, Any]] = {
    "equal-neighbors": {"rule": "knora-u", "equal_neighbors": True},
    "instance-hardness": {"rule": "knora-u", "hardness": 0.3},
    "dynamic-weighting": {"rule": "meta-des", "mode": "weighting"},
}

DEFAULT_METHOD = "auto"
METHODS: dict[str, Callable[[], Any]] = {
    "auto": partial(_built, "impanel.AutoClassifier"),
    "scorecard": partial(_built, "impanel.ScorecardClassifier"),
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
    **{name: partial(_named_selector, name) for name in _SELECTORS.split()},
    **{name: partial(_named_selector, "with-options", **own) for name, own in _OPTIONS.items()},
}


def method_name(typed: str, known: Any = METHODS) -> str:
    return choice_meant("The method", typed, known)


def make_method(name: str, **settings: Any) -> Any:
    """An unfitted estimator, with those of `settings` that it has."""
    model = METHODS[method_name(name)]()
    own = model.get_params(deep=False)
    return model.set_params(**{key: value for key, value in settings.items() if key in own})
