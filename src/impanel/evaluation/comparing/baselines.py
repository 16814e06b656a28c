"""What impanel's methods are compared with. Nothing heavy is imported until one is made."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

from ...errors import InputError
from ...methods import METHODS, _built, make_method, method_name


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
    name = method_name(typed, METHODS | BASELINES)
    return name, BASELINES[name]() if name in BASELINES else make_method(name, **settings)
