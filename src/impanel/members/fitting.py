"""Fits any classifier, and hands back a member that answers for every class."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, NuSVC
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from .._typing import Estimator, Floats, Ints, TableLike
from ..errors import InputError
from ..folds import stratified_folds, stratified_holdout
from ..tables.encoder import Encoding
from ..tables.schema import take, take_columns
from .base import Constant, Member, Softmax
from .calibration import fit_inverse_temperature
from .chain import Chain, as_matrix, plain_steps
from .convert import adapt, as_member, is_lightgbm, to_plain
from .estimator import EstimatorMember
from .kernel import resolved_gamma

_MOST_CALIBRATION_ROWS = 3_000


def encoding_for(estimator: Estimator) -> Encoding | None:
    """The encoding that suits a classifier, or None if it reads the user's own table."""
    if not hasattr(estimator, "__sklearn_tags__"):
        return Encoding(dense=True)
    parts = [estimator, *estimator.get_params().values()]
    if any(isinstance(part, Pipeline) for part in parts):
        return None
    takes = get_tags(estimator).input_tags
    if takes.string and type(estimator).__module__.startswith("impanel."):
        return None
    # What takes missing cells is made of trees, for which scale means nothing.
    scale_free = takes.allow_nan or takes.positive_only
    return Encoding(
        scale="none" if scale_free else "standard",
        impute=not takes.allow_nan,
        dense=not takes.sparse,
    )


def takes_weights(estimator: Estimator) -> bool:
    """A pipeline's own signature misreports this."""
    if isinstance(estimator, Pipeline):
        return takes_weights(estimator[-1])
    return has_fit_parameter(estimator, "sample_weight")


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
            settings[name] = _by_code(value, classes.tolist())
    if is_lightgbm(copy):
        settings |= {"n_jobs": copy.n_jobs or 1, "verbose": copy.get_params().get("verbose", -1)}
    if type(copy) in (SVC, NuSVC) and copy.probability is True:  # calibrated below instead
        settings["probability"] = type(copy)().probability
    return copy.set_params(**settings)


def _by_code(class_weight: dict[Any, float], classes: list[Any]) -> dict[int, float]:
    # As in scikit-learn, a stray name is a slip only if a class has no weight.
    strangers = [label for label in class_weight if label not in classes]
    if strangers and any(label not in class_weight for label in classes):
        raise InputError(
            f"class_weight names {strangers[0]!r}, which is not among the classes {classes[:20]}."
        )
    return {code: class_weight.get(label, 1) for code, label in enumerate(classes)}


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
) -> Member:
    """Fit `estimator`, which must be a fresh copy, on class codes or on `labels[y]`.

    Rows of weight zero are left out, and other weights reach only estimators that take them.
    One that gives scores and no probabilities is calibrated on rows that it did not see.
    """
    if weight is not None and not weight.all():
        rows = np.flatnonzero(weight)
        X, y, weight = take(X, rows), y[rows], weight[rows]
    seen = np.unique(y)
    if len(seen) == 1:
        return Constant(np.eye(n_classes)[seen[0]])
    if columns is not None:
        X = take_columns(X, columns)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        member = _fit(estimator, X, y if labels is None else labels[y], weight, seed, calibrate)
    return adapt(member, seen, n_classes, columns)


def _fit(
    estimator: Estimator, X: TableLike, y: Any, weight: Floats | None, seed: int, calibrate: bool
) -> Member:
    if type(estimator) is Pipeline:
        return _fit_pipeline(estimator, X, y, weight, seed, calibrate)
    if type(estimator) in (SVC, NuSVC) and isinstance(estimator.gamma, str):
        estimator.set_params(gamma=resolved_gamma(estimator.gamma, X))
    weighted = weight is not None and takes_weights(estimator)
    route = f"{estimator.steps[-1][0]}__" if isinstance(estimator, Pipeline) else ""
    estimator.fit(X, y, **({f"{route}sample_weight": weight} if weighted else {}))
    member = to_plain(estimator, X, y) or as_member(estimator)
    if calibrate and isinstance(member, Softmax) and not hasattr(estimator, "predict_proba"):
        return Softmax(member.scorer, _held_out_inverse_temperature(estimator, X, y, weight, seed))
    return member


def _fit_pipeline(
    pipeline: Pipeline, X: TableLike, y: Any, weight: Floats | None, seed: int, calibrate: bool
) -> Member:
    steps = [step for _, step in pipeline.steps[:-1] if step not in (None, "passthrough")]
    last, stays_dense = pipeline[-1], not sparse.issparse(X)
    for step in steps:
        X = (
            step.fit_transform(X, y)
            if hasattr(step, "fit_transform")
            else step.fit(X, y).transform(X)
        )
    encoding = encoding_for(last)
    # Only third parties' estimators can tell a frame's category columns from their codes.
    takes_matrix = encoding is not None and type(last).__module__.startswith("sklearn.")
    if takes_matrix and getattr(last, "categorical_features", None) is None:
        X = as_matrix(X)
    member = _fit(last, X, y, weight, seed, calibrate)
    if hasattr(X, "iloc"):
        member = member if _is_estimator(member) else as_member(last)
    return Chain(
        plain_steps(steps) if stays_dense else steps,
        member,
        needs_numbers=encoding is not None and not hasattr(X, "iloc"),
        allows_missing=encoding is None or not encoding.impute,
    )


def _is_estimator(member: Member) -> bool:
    return isinstance(
        member.scorer if isinstance(member, Softmax) else member, EstimatorMember | Chain
    )


def _held_out_inverse_temperature(
    estimator: Estimator, X: TableLike, labels: Any, weight: Floats | None, seed: int
) -> float:
    classes, y = np.unique(labels, return_inverse=True)
    splits = stratified_folds(y, 3, seed)
    if len(y) > _MOST_CALIBRATION_ROWS:
        rest, train = stratified_holdout(y, min(2 / 3, _MOST_CALIBRATION_ROWS / len(y)), seed)
        splits = [(train, rest[:: 1 + len(rest) // _MOST_CALIBRATION_ROWS])]
    scores, rows = [], []
    for train, test in splits:
        seen = np.unique(y[train])
        if len(seen) < 2:
            continue
        part = None if weight is None else weight[train]
        member = _fit(clone(estimator), take(X, train), labels[train], part, seed, calibrate=False)
        assert isinstance(member, Softmax)
        known = member.scorer.scores(take(X, test))
        widened = np.repeat(known.min(axis=1, keepdims=True), len(classes), axis=1)
        widened[:, seen] = known
        scores.append(widened)
        rows.append(test)
    if not rows:
        return 1.0
    held = np.concatenate(rows)
    return fit_inverse_temperature(
        np.vstack(scores), y[held], None if weight is None else weight[held]
    )
