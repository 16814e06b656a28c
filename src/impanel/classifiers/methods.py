"""The methods that go by a name, as in `--method`. Nothing heavy is imported until one is made."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from ..errors import InputError, choice_meant


def built(path: str, **settings: Any) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(import_module(module), name)(**settings)


def over_trees(selector: Any) -> Any:
    """The selector over 100 bagged trees, judged on a third of the rows."""
    pool = built("sklearn.ensemble.BaggingClassifier", n_estimators=100)
    pool.set_params(estimator=built("sklearn.tree.DecisionTreeClassifier", max_depth=10))
    return built("impanel.SelectiveClassifier", pool=pool, selector=selector, cv=1 / 3)


def _named_selector(name: str, **settings: Any) -> Any:
    if "rule" in settings:
        settings["rule"] = built(_class_path(settings["rule"]))
    return over_trees(built(_class_path(name), **settings))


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
    "auto": partial(built, "impanel.AutoClassifier"),
    "scorecard": partial(built, "impanel.ScorecardClassifier"),
    "greedy": partial(built, "impanel.SelectiveClassifier"),
    "eabc": partial(built, "impanel.presets.eabc"),
    "semi-des": partial(built, "impanel.presets.semi_des"),
    "ntmiseca": partial(built, "impanel.presets.ntmiseca"),
    "improved-adaboost": partial(built, "impanel.presets.improved_adaboost"),
    "damped-adaboost": partial(built, "impanel.DampedAdaBoostClassifier"),
    "adacost": partial(built, "impanel.AdaCostClassifier"),
    "cu-adacost": partial(built, "impanel.AdaCostClassifier", undersample=True),
    "min-max": partial(built, "impanel.MinMaxClassifier"),
    "m3-svm": partial(built, "impanel.presets.m3_svm"),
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


def _of_seven(selector: str) -> Any:
    return built("impanel.SelectiveClassifier", selector=built(f"impanel.selection.{selector}"))


def _stacking() -> Any:
    linear = built("sklearn.linear_model.LogisticRegression", max_iter=1000)
    parts = [("random-forest", BASELINES["random-forest"]()), ("logistic-regression", linear)]
    return built("sklearn.ensemble.StackingClassifier", estimators=parts)


def _xgboost() -> Any:
    if find_spec("xgboost") is None:
        raise InputError("The method 'xgboost' needs XGBoost. Install it: pip install xgboost")
    return built("xgboost.XGBClassifier", n_jobs=1)


# What `compare` sets those methods against.
BASELINES: dict[str, Callable[[], Any]] = {
    "single-best": partial(_of_seven, "SingleBest"),
    "all": partial(_of_seven, "All"),
    "majority": partial(built, "sklearn.dummy.DummyClassifier"),
    "adaboost": partial(built, "sklearn.ensemble.AdaBoostClassifier"),
    "gradient-boosting": partial(built, "sklearn.ensemble.GradientBoostingClassifier"),
    "random-forest": partial(built, "sklearn.ensemble.RandomForestClassifier"),
    "stacking": _stacking,
    "bagging": partial(built, "sklearn.ensemble.BaggingClassifier"),
    "svm": partial(built, "sklearn.svm.SVC"),
    "naive-bayes": partial(built, "sklearn.naive_bayes.GaussianNB"),
    "logistic-regression": partial(built, "impanel.comparison.logistic.TunedLogistic"),
    "lightgbm": partial(built, "lightgbm.LGBMClassifier"),
    "xgboost": _xgboost,
}

SECONDS_IN_A_FOLD = 10  # for auto, so that a first comparison takes about a minute
DEFAULT_METHODS = (
    "auto",
    "greedy",
    "single-best",
    "random-forest",
    "lightgbm",
    "logistic-regression",
)
