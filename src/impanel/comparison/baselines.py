"""What impanel's methods are compared with. Nothing heavy is imported until one is made."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from ..classifiers.methods import METHODS, _built, make_method, method_name, over_trees
from ..errors import InputError, did_you_mean

ORACLE = "oracle"
OF_A_POOL = ("single-best", "all")  # the yardsticks of selectors, which share their pool


def _of_seven(selector: str) -> Any:
    return _built("impanel.SelectiveClassifier", selector=_built(f"impanel.selection.{selector}"))


def _stacking() -> Any:
    parts = [(name, BASELINES[name]()) for name in ("random-forest", "logistic-regression")]
    return _built("sklearn.ensemble.StackingClassifier", estimators=parts)


def _xgboost() -> Any:
    if find_spec("xgboost") is None:
        raise InputError("The method 'xgboost' needs XGBoost. Install it: pip install xgboost")
    return _built("xgboost.XGBClassifier", n_jobs=1)


BASELINES: dict[str, Callable[[], Any]] = {
    "single-best": partial(_of_seven, "SingleBest"),
    "all": partial(_of_seven, "All"),
    "majority": partial(_built, "sklearn.dummy.DummyClassifier"),
    "adaboost": partial(_built, "sklearn.ensemble.AdaBoostClassifier"),
    "gradient-boosting": partial(_built, "sklearn.ensemble.GradientBoostingClassifier"),
    "random-forest": partial(_built, "sklearn.ensemble.RandomForestClassifier"),
    "stacking": _stacking,
    "bagging": partial(_built, "sklearn.ensemble.BaggingClassifier"),
    "svm": partial(_built, "sklearn.svm.SVC"),
    "naive-bayes": partial(_built, "sklearn.naive_bayes.GaussianNB"),
    "logistic-regression": partial(
        _built, "sklearn.linear_model.LogisticRegression", max_iter=1000
    ),
    "lightgbm": partial(_built, "lightgbm.LGBMClassifier"),
    "xgboost": _xgboost,
}

DEFAULT_METHODS = ("greedy", "single-best", "random-forest", "lightgbm", "logistic-regression")


def make_named(typed: str, **settings: Any) -> tuple[str, Any]:
    """The name that was meant, and its method with those of `settings` that it has."""
    if ":" in typed:
        return _imported(typed.strip())
    name = method_name(typed, [*METHODS, *BASELINES, ORACLE])
    if name == ORACLE:
        raise InputError(f"Only compare takes the oracle, and by the exact name {ORACLE!r}.")
    return name, BASELINES[name]() if name in BASELINES else make_method(name, **settings)


def _imported(path: str) -> tuple[str, Any]:
    """`module:name` is a classifier or a selector, or a class or function that makes one."""
    from ..pool.training import describe_error
    from ..selection import Selector

    module_name, _, name = path.partition(":")
    try:
        module = import_module(module_name.removesuffix(".py"))
    except Exception as error:  # the user's module may raise anything
        raise InputError(
            f"Cannot import {module_name!r} for the method {path!r}. {describe_error(error)}. "
            "Name a Python file in this folder, or an installed module."
        ) from error
    if not hasattr(module, name):
        raise InputError(f"{module_name} has no {name!r}.{did_you_mean(name, dir(module))}")
    found = getattr(module, name)
    try:
        made = found() if callable(found) else found
    except Exception as error:
        raise InputError(
            f"Calling {path} without arguments failed. {describe_error(error)}"
        ) from error
    if isinstance(made, Selector):
        return name, over_trees(made)
    if not hasattr(made, "predict"):
        raise InputError(f"{path} is {made!r}, which is neither a classifier nor a selector.")
    return name, made
