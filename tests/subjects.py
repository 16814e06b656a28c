"""Finds every estimator and selector in the package, and makes quick instances of them."""

import inspect
import pkgutil
from functools import cache
from importlib import import_module

from samples import mixed_table
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags

import impanel
from impanel import SelectiveClassifier
from impanel.classifiers.base import TableClassifier
from impanel.selection import Selector


def small_pool():
    return [
        ("linear", LogisticRegression()),
        ("tree", DecisionTreeClassifier(max_depth=3)),
        ("bayes", GaussianNB()),
    ]


def concrete_subclasses(base):
    for module in pkgutil.walk_packages(impanel.__path__, "impanel."):
        # The export needs an extra, and defines no estimator.
        if not module.name.startswith(("impanel.__main__", "impanel.export.")):
            import_module(module.name)
    found, waiting = set(), [base]
    while waiting:
        children = waiting.pop().__subclasses__()
        found.update(children)
        waiting += children
    own = [cls for cls in found if cls.__module__.startswith("impanel.")]
    usable = [cls for cls in own if not inspect.isabstract(cls) and hasattr(cls, "fit")]
    return sorted(usable, key=lambda cls: cls.__name__)


def quick(cls, **more):
    """An instance with whichever of these settings the class has."""
    settings = {
        "pool": small_pool(),
        "cv": 2,
        "n_estimators": 8,
        "time_budget": None,
        "portfolio": ["linear"],
        "n_jobs": None,
        "random_state": 0,
    } | more
    own = inspect.signature(cls).parameters
    if "time_budget" in own:  # which would repeat a number of folds four times
        settings["cv"] = KFold(2, shuffle=True, random_state=0)
    return cls(**{name: value for name, value in settings.items() if name in own})


ESTIMATORS = [quick(cls) for cls in concrete_subclasses(TableClassifier)]
SELECTORS = [quick(cls) for cls in concrete_subclasses(Selector)]
WITH_EACH_SELECTOR = [quick(SelectiveClassifier, selector=selector) for selector in SELECTORS]
SUBJECTS = ESTIMATORS + WITH_EACH_SELECTOR


def most_classes(subject):
    """Three, or two for an estimator that takes more only in a given order."""
    return 2 + get_tags(subject).classifier_tags.multi_class


@cache
def fitted(subject):
    """One model for all the checks that only ask it."""
    return clone(subject).fit(*mixed_table(n_classes=most_classes(subject)))


def name_of(model):
    return type(getattr(model, "selector", None) or model).__name__
