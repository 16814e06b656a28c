"""Fits any classifier, and hands back a member that answers for every class."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, NuSVC
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from .._runtime.deadline import Deadline
from .._runtime.types import Estimator, Floats, Ints, TableLike
from ..encoding.step import Encoding
from ..errors import InputError
from ..features import fisher_score
from ..features.scores import best_columns
from ..table.containers import take, take_columns
from ..table.splits import INDEPENDENT, Dependence
from .base import Chain, Constant, Learner, Member, Partial, Rows, Softmax, as_matrix, own_learner
from .calibration import fit_inverse_temperature
from .convert import adapt, library_of, steps_as_arrays, to_member
from .kernel import resolved_gamma

_MOST_CALIBRATION_ROWS = 3_000
# Settings that name columns of the user's table, which encoding would move or replace.
_COLUMN_LISTS = ("categorical_features", "cat_features", "text_features")
# Unless told otherwise these take every core, and some print or leave files behind.
_QUIET_ON_ONE_CORE: dict[str, dict[str, Any]] = {
    "lightgbm": {"n_jobs": 1, "verbose": -1},
    "xgboost": {"n_jobs": 1},
    "catboost": {"thread_count": 1, "allow_writing_files": False},
}


def encoding_for(estimator: Estimator) -> Encoding | None:
    """The encoding that suits a classifier, or None if it reads the user's own table."""
    if not hasattr(estimator, "__sklearn_tags__"):
        return Encoding(dense=True)
    settings = estimator.get_params()
    if any(isinstance(part, Pipeline) for part in [estimator, *settings.values()]):
        return None
    if any(np.ndim(settings.get(name)) for name in _COLUMN_LISTS):
        return None
    takes = get_tags(estimator).input_tags
    if takes.string and library_of(estimator) == "impanel":
        return None
    # What takes missing cells is made of trees, for which scale means nothing.
    scale_free = takes.allow_nan or takes.positive_only
    return Encoding(
        scale="none" if scale_free else "standard",
        impute=not takes.allow_nan,
        dense=not takes.sparse or library_of(estimator) == "catboost",  # it refuses sparse arrays
        fill_sparse=library_of(estimator) not in ("lightgbm", "xgboost"),
    )


def takes_weights(estimator: Estimator) -> bool:
    return weight_keyword(estimator) is not None


def weight_keyword(estimator: Estimator) -> str | None:
    """What `fit` calls the weights. The signatures of estimators that pass them on don't tell."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        keyword = weight_keyword(last)
        return keyword and f"{name}__{keyword}"
    if hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions"):
        return weight_keyword(estimator.estimator)
    if isinstance(estimator, VotingClassifier | StackingClassifier):
        parts = [*dict(estimator.estimators).values(), getattr(estimator, "final_estimator", None)]
        keywords = {weight_keyword(part) for part in parts if part not in (None, "drop")}
        return "sample_weight" if keywords == {"sample_weight"} else None
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def fresh_copy(estimator: Estimator, seed: int, classes: Any = None) -> Estimator:
    """A clone with `seed` wherever none was set, for one core.

    Give `classes` where it will see codes for labels, so that its class weights follow.
    """
    copy = clone(estimator)
    settings: dict[str, Any] = {}
    for name, value in copy.get_params().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            settings[name] = seed
        elif name.endswith("class_weight") and isinstance(value, dict) and classes is not None:
            settings[name] = dict(enumerate(by_class("class_weight", value, classes.tolist())))
    if defaults := _QUIET_ON_ONE_CORE.get(library_of(copy)):
        given = {name for name, value in copy.get_params().items() if value is not None}
        settings |= {name: value for name, value in defaults.items() if name not in given}
        if library_of(copy) == "catboost" and not given & {"verbose", "silent", "logging_level"}:
            settings["verbose"] = False  # it refuses two of these
    if type(copy) in (SVC, NuSVC) and copy.probability is True:  # calibrated below instead
        settings["probability"] = type(copy)().probability
    copy.set_params(**settings)  # which returns nothing if it is frozen
    return copy


def by_class(setting: str, by_label: Mapping[Any, float], classes: list[Any]) -> list[float]:
    """Each class's weight or cost, which is 1 unless it is named."""
    # A fold may lack a rare class, so a stray name is a slip only if a class has no entry.
    strangers = [label for label in by_label if label not in classes]
    if strangers and any(label not in by_label for label in classes):
        raise InputError(
            f"{setting} names {strangers[0]!r}, which is not among the classes {classes[:20]}."
        )
    return [by_label.get(label, 1) for label in classes]


def fit_member(
    estimator: Estimator,
    X: TableLike,
    y: Ints,
    n_classes: int,
    *,
    weight: Floats | None = None,
    seed: int = 0,
    labels: Any = None,
    columns: Ints | None = None,
    calibrate: bool = True,
    dependence: Dependence = INDEPENDENT,
) -> Member:
    """Fit `estimator`, which must be a fresh copy, on class codes or on `labels[y]`.

    Rows of weight zero are left out, and other weights reach only estimators that take them.
    One that gives scores and no probabilities is calibrated on rows that it did not see.
    """
    rows = Rows(X if columns is None else take_columns(X, columns), y, weight, dependence)
    if weight is not None and not weight.all():
        rows = rows.take(np.flatnonzero(weight))
    seen = np.unique(rows.y)
    if len(seen) == 1:
        return Constant(np.eye(n_classes)[seen[0]])
    if labels is not None:
        rows = replace(rows, y=labels[rows.y])
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        member = _fit(estimator, rows, seed, calibrate)
    return adapt(member, seen, n_classes, columns)


def _fit(estimator: Estimator, rows: Rows, seed: int, calibrate: bool) -> Member:
    if type(estimator) is Pipeline:
        return _fit_pipeline(estimator, rows, seed, calibrate)
    X, y, weight = rows.X, rows.y, rows.weight
    if type(estimator) in (SVC, NuSVC) and isinstance(estimator.gamma, str):
        estimator.set_params(gamma=resolved_gamma(estimator.gamma, X))
    if library_of(estimator) == "xgboost":  # takes no other labels than 0, 1, 2 and so on
        y = np.unique(y, return_inverse=True)[1]
    keyword = None if weight is None else weight_keyword(estimator)
    extras: dict[str, Any] = {"dependence": rows.dependence} if own_learner(estimator) else {}
    estimator.fit(X, y, **extras | ({keyword: weight} if keyword else {}))
    member = to_member(estimator, X, y)
    if calibrate and isinstance(member, Softmax) and not hasattr(estimator, "predict_proba"):
        return Softmax(member.scorer, _held_out_inverse_temperature(estimator, rows, seed))
    return member


def _fit_pipeline(pipeline: Pipeline, rows: Rows, seed: int, calibrate: bool) -> Member:
    steps = [step for _, step in pipeline.steps[:-1] if step not in (None, "passthrough")]
    last, X, y = pipeline[-1], rows.X, rows.y
    for step in steps:
        in_one_pass = hasattr(step, "fit_transform")
        X = step.fit_transform(X, y) if in_one_pass else step.fit(X, y).transform(X)
    encoding = encoding_for(last)
    # Only third parties' estimators can tell a frame's category columns from their codes.
    takes_matrix = encoding is not None and library_of(last) == "sklearn"
    if takes_matrix and getattr(last, "categorical_features", None) is None:
        X = as_matrix(X)
    return Chain(
        steps if sparse.issparse(rows.X) else steps_as_arrays(steps, rows.X),
        _fit(last, replace(rows, X=X), seed, calibrate),
        needs_numbers=encoding is not None and not hasattr(X, "iloc"),
        allows_missing=encoding is None or not encoding.impute,
    )


def _held_out_inverse_temperature(estimator: Estimator, rows: Rows, seed: int) -> float:
    classes, y = np.unique(rows.y, return_inverse=True)
    cv = 3 if len(y) <= _MOST_CALIBRATION_ROWS else max(1 / 3, 1 - _MOST_CALIBRATION_ROWS / len(y))
    scores, tested = [], []
    for train, test in rows.dependence.inner_splits(cv, y, seed):
        seen, test = np.unique(y[train]), test[:: 1 + len(test) // _MOST_CALIBRATION_ROWS]
        if len(seen) < 2:
            continue
        member = _fit(clone(estimator), rows.take(train), seed, calibrate=False)
        if not isinstance(member, Softmax):
            continue
        known = member.scorer.scores(take(rows.X, test))
        widened = np.repeat(known.min(axis=1, keepdims=True), len(classes), axis=1)
        widened[:, seen] = known
        scores.append(widened)
        tested.append(test)
    if not tested:
        return 1.0
    held = np.concatenate(tested)
    weight = None if rows.weight is None else rows.weight[held]
    return fit_inverse_temperature(np.vstack(scores), y[held], weight)


def fit_inner(estimator: Estimator, rows: Rows, n_classes: int, deadline: Deadline) -> Member:
    """Fit a copy of the estimator that a learner wraps, by that learner's deadline."""
    copy = clone(estimator)
    if learner := own_learner(copy):
        learner.by(deadline)
    return fit_member(
        copy,
        rows.X,
        rows.y,
        n_classes,
        weight=rows.weight,
        calibrate=False,
        dependence=rows.dependence,
    )


@dataclass(eq=False, repr=False)
class Screened(Learner):
    """Fits `estimator` on the `n_columns` with the highest Fisher score on its training rows."""

    estimator: Estimator = None
    n_columns: int = 100

    def learn(self, rows: Rows, n_classes: int) -> Member:
        columns = best_columns(fisher_score(rows.X, rows.y), self.n_columns)
        seen = rows.X[:, columns]
        if sparse.issparse(seen):
            seen.sort_indices()
        member = fit_inner(self.estimator, replace(rows, X=seen), n_classes, self.deadline)
        return Partial(member, np.arange(n_classes), n_classes, columns)
