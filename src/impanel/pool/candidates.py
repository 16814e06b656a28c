"""From the user's `pool` argument to named candidates."""

from collections import Counter
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import (
    BaggingClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from .._runtime.types import Estimator, Ints
from ..encoding.step import Encoding
from ..errors import InputError, listed
from ..members.base import Learner, own_learner
from ..members.fitting import encoding_for

ENSEMBLES = (BaggingClassifier, RandomForestClassifier, ExtraTreesClassifier)


def seven_classifiers() -> list[tuple[str, Estimator]]:
    return [
        ("k-nearest-neighbors", KNeighborsClassifier()),
        ("svm", SVC()),
        ("naive-bayes", GaussianNB()),
        ("random-forest", RandomForestClassifier()),
        ("decision-tree", DecisionTreeClassifier()),
        ("logistic-regression", LogisticRegression(max_iter=1000)),
        ("gradient-boosting", GradientBoostingClassifier()),
    ]


@dataclass(frozen=True)
class Bag:
    """One member's draw of rows and columns.

    It is drawn once from all rows, and a fold trains on its part of that draw. So the member
    that is judged resembles the one that is finally fitted.
    """

    seed: int
    max_samples: float
    bootstrap: bool
    max_features: float = 1.0
    bootstrap_features: bool = False

    def counts(self, n_rows: int) -> Ints:
        size = _size(self.max_samples, n_rows)
        size = size if self.bootstrap else min(size, n_rows)
        drawn = np.random.default_rng([self.seed, 0]).choice(n_rows, size, replace=self.bootstrap)
        return np.bincount(drawn, minlength=n_rows)

    def columns(self, width: int) -> Ints | None:
        size, random = _size(self.max_features, width), np.random.default_rng([self.seed, 1])
        if self.bootstrap_features:
            return (random.random(size) * width).astype(np.intp)
        return np.sort(random.random(width).argsort()[:size]) if size < width else None


def _size(wanted: float, available: int) -> int:
    return int(wanted) if isinstance(wanted, Integral) else max(1, int(wanted * available))


@dataclass(frozen=True)
class Candidate:
    name: str
    estimator: Estimator
    encoding: Encoding | None  # None where it reads the user's own table and labels
    bag: Bag | None = None
    calibrate: bool = True  # whether scores are calibrated in training, at the cost of more fits
    max_rows: int | None = None  # it trains on a sample of this size, which bounds its time
    half_life: float | None = None  # in time order, the share of rows over which weights halve

    @property
    def learner(self) -> Learner | None:
        return own_learner(self.estimator)

    @property
    def fits_folds_together(self) -> bool:
        return self.learner is not None and self.learner.fits_folds_together

    @property
    def frozen(self) -> bool:
        return isinstance(self.estimator, FrozenEstimator)


def candidates_of(pool: Any, seed: int) -> list[Candidate]:
    """The candidates of a list of classifiers, or of an unfitted bagging ensemble or forest."""
    if isinstance(pool, ENSEMBLES):
        return _bagged(pool, seed)
    if not isinstance(pool, list | tuple) or not pool:
        raise InputError(
            "pool must be a list of classifiers or of (name, classifier) pairs, or a bagging "
            f"ensemble or forest, not {pool!r}."
        )
    pairs = [entry if isinstance(entry, tuple | list) else (None, entry) for entry in pool]
    for pair in pairs:
        if len(pair) != 2 or isinstance(pair[1], type) or not hasattr(pair[1], "fit"):
            raise InputError(f"The pool holds {pair[-1]!r}, which is not a classifier instance.")
    names = distinct_names([(name, kind_name(member)) for name, member in pairs], "member")
    return [
        Candidate(
            name, member, None if isinstance(member, FrozenEstimator) else encoding_for(member)
        )
        for name, (_, member) in zip(names, pairs, strict=True)
    ]


def kind_name(estimator: Estimator) -> str:
    if isinstance(estimator, FrozenEstimator):
        return kind_name(estimator.estimator)
    return kind_name(estimator[-1]) if isinstance(estimator, Pipeline) else type(estimator).__name__


def distinct_names(pairs: list[tuple[Any, str]], what: str) -> list[str]:
    """Of each pair the user's name or, where that is None, the made-up one, numbered if need be."""
    made_up = iter(numbered([kind for name, kind in pairs if name is None]))
    names = [next(made_up) if name is None else str(name) for name, _ in pairs]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"More than one {what} is named {listed(repeated)}. Rename or drop one.")
    return names


def numbered(names: list[str], form: str = "{}-{}") -> list[str]:
    """The names, with those that repeat numbered from 1."""
    totals, so_far = Counter(names), Counter[str]()
    distinct = []
    for name in names:
        so_far[name] += 1
        distinct.append(form.format(name, so_far[name]) if totals[name] > 1 else name)
    return distinct


def _bagged(ensemble: Estimator, seed: int) -> list[Candidate]:
    settings = ensemble.get_params(deep=False)
    draws = {"max_samples": settings["max_samples"] or 1.0, "bootstrap": settings["bootstrap"]}
    if isinstance(ensemble, BaggingClassifier):
        member = DecisionTreeClassifier() if ensemble.estimator is None else ensemble.estimator
        draws |= {name: settings[name] for name in ("max_features", "bootstrap_features")}
    else:
        is_extra = isinstance(ensemble, ExtraTreesClassifier)
        member = ExtraTreeClassifier() if is_extra else DecisionTreeClassifier()
        if settings["class_weight"] == "balanced_subsample":
            settings["class_weight"] = "balanced"
        member.set_params(
            **{name: settings[name] for name in settings.keys() & member.get_params()}
        )
    own_seed = ensemble.random_state if isinstance(ensemble.random_state, Integral) else seed
    seeds = np.random.default_rng(int(own_seed)).integers(2**31, size=ensemble.n_estimators)
    names, encoding = numbered([kind_name(member)] * len(seeds)), encoding_for(member)
    seeded = [name for name in member.get_params() if name.rpartition("__")[2] == "random_state"]
    return [
        Candidate(
            name, clone(member).set_params(**dict.fromkeys(seeded, s)), encoding, Bag(s, **draws)
        )
        for name, s in zip(names, seeds.tolist(), strict=True)
    ]
