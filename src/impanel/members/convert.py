"""From a fitted estimator to plain arrays, wherever those give the same probabilities."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import discriminant_analysis, ensemble, linear_model, naive_bayes, svm, tree
from sklearn.dummy import DummyClassifier
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from .._runtime.types import Bools, Estimator, Floats, Ints, Matrix, TableLike
from ..encoding.numbers import AffineScaler
from ..table.containers import take
from . import kernel, linear, neighbors, network, tree_libraries, trees
from .base import (
    Average,
    Constant,
    EstimatorMember,
    Filler,
    Member,
    Partial,
    Scorer,
    Softmax,
    as_matrix,
    own_learner,
)
from .neighbors import Neighbors

_N_ROWS = 64
_TOLERANCE = 1e-4  # some libraries add up in float32
_MOST_TIES = 0.2  # the share of rows on which an SVM's votes for many classes may be level


def _from_bagging(model: Estimator) -> Member | None:
    members = []
    for part, columns in zip(model.estimators_, model.estimators_features_, strict=True):
        if not hasattr(part, "predict_proba") or (member := to_arrays(part)) is None:
            return None
        members.append(adapt(member, part.classes_.astype(int), len(model.classes_), columns))
    return Average(members)


def _from_dummy(model: Estimator) -> Member | None:
    if model.strategy == "stratified":  # draws at random
        return None
    return Constant(np.asarray(model.predict_proba(np.zeros((1, 1)))[0], dtype=float))


def _from_logistic(model: Estimator) -> Member | None:
    # Older releases fit some multi-class models one against the rest, which is no softmax.
    against_rest = model.solver == "liblinear" or getattr(model, "multi_class", "") == "ovr"
    return None if against_rest and len(model.classes_) > 2 else linear.from_logits(model)


def _from_sgd(model: Estimator) -> Member | None:
    is_logistic = model.loss == "log_loss" and len(model.classes_) == 2
    return linear.from_logits(model) if is_logistic else None


# By exact type, since a subclass may predict differently.
_MEMBERS: dict[type, Callable[[Estimator], Member | None]] = {
    tree.DecisionTreeClassifier: trees.from_tree,
    tree.ExtraTreeClassifier: trees.from_tree,
    ensemble.RandomForestClassifier: trees.from_forest,
    ensemble.ExtraTreesClassifier: trees.from_forest,
    ensemble.GradientBoostingClassifier: trees.from_gradient_boosting,
    ensemble.BaggingClassifier: _from_bagging,
    linear_model.LogisticRegression: _from_logistic,
    linear_model.LogisticRegressionCV: _from_logistic,
    linear_model.SGDClassifier: _from_sgd,
    discriminant_analysis.LinearDiscriminantAnalysis: linear.from_logits,
    naive_bayes.GaussianNB: linear.from_gaussian,
    naive_bayes.MultinomialNB: linear.from_multinomial,
    naive_bayes.BernoulliNB: linear.from_bernoulli,
    MLPClassifier: network.from_mlp,
    DummyClassifier: _from_dummy,
}
_SCORERS: dict[type, Callable[[Estimator], Scorer | None]] = {
    svm.SVC: kernel.from_svc,
    svm.NuSVC: kernel.from_svc,
    svm.LinearSVC: linear.from_margins,
    linear_model.RidgeClassifier: linear.from_margins,
    linear_model.RidgeClassifierCV: linear.from_margins,
    linear_model.SGDClassifier: linear.from_margins,
    linear_model.Perceptron: linear.from_margins,
}
# By name, since importing these libraries is slow, and only the first is a dependency.
_BOOSTERS: dict[str, Callable[[Estimator], Member | None]] = {
    "lightgbm.sklearn.LGBMClassifier": tree_libraries.from_lightgbm,
    "xgboost.sklearn.XGBClassifier": tree_libraries.from_xgboost,
    "xgboost.sklearn.XGBRFClassifier": tree_libraries.from_xgboost,
    "catboost.core.CatBoostClassifier": tree_libraries.from_catboost,
}


def library_of(estimator: Estimator) -> str:
    return type(estimator).__module__.partition(".")[0]


def has_only_scores(estimator: Estimator) -> bool:
    return not hasattr(estimator, "predict_proba") and hasattr(estimator, "decision_function")


def to_member(model: Estimator, X: TableLike, y: Ints | None = None) -> Member:
    """The fitted model as arrays, if those answer as it does on rows of `X`; or else itself."""
    return to_checked_arrays(model, X, y) or as_member(model, X)


def to_checked_arrays(model: Estimator, X: TableLike, y: Ints | None = None) -> Member | None:
    if learner := own_learner(model):
        return learner.member_
    # Arrays would ignore a frame's names and categories, and XGBoost reads absent zeros as missing.
    if hasattr(X, "iloc") or (sparse.issparse(X) and library_of(model) == "xgboost"):
        return None
    # A new release may change whatever a conversion reads. The original serves then.
    with suppress(Exception), np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        if (member := to_arrays(model, X, y)) is not None and agrees(member, model, X):
            return member
    return None


def to_arrays(model: Estimator, X: Matrix = None, y: Ints | None = None) -> Member | None:
    """The model as arrays, unchecked, or None. k-NN needs the rows `X, y` that it was fitted on."""
    kind = type(model)
    if has_only_scores(model):
        scorer = _SCORERS[kind](model) if kind in _SCORERS else None
        return None if scorer is None else Softmax(scorer)
    if kind is KNeighborsClassifier and y is not None:
        return neighbors.from_knn(model, X, y)
    convert = _MEMBERS.get(kind) or _BOOSTERS.get(f"{kind.__module__}.{kind.__name__}")
    return None if convert is None else convert(model)


def as_member(model: Estimator, X: TableLike) -> Member:
    """The model itself. Without probabilities or class scores, its labels are its vote."""
    member = EstimatorMember(model)
    return Softmax(member) if has_only_scores(model) and has_class_scores(model, X) else member


def adapt(member: Member, classes: Ints, n_classes: int, columns: Ints | None = None) -> Member:
    """Let a member that saw some classes and columns read them all and answer for them all."""
    if columns is None and np.array_equal(classes, np.arange(n_classes)):
        return member
    if isinstance(member, trees.Trees):  # stays bare, so that a panel can run its trees together
        return member.widened(classes, n_classes, columns)
    return Partial(member, classes, n_classes, columns)


def sample_rows(X: TableLike) -> TableLike:
    """Rows from all over the table, and some with missing numbers if it has any."""
    rows = _spread(np.arange(X.shape[0]))
    if getattr(X, "dtype", np.dtype(object)).kind == "f":
        rows = np.union1d(rows, _spread(np.flatnonzero(np.isnan(X @ np.ones(X.shape[1])))))
    return take(X, rows)


def _spread(rows: Ints) -> Ints:
    return rows[:: 1 + len(rows) // _N_ROWS]


def agrees(member: Member, model: Estimator, X: Matrix) -> bool:
    """Whether it gives the model's probabilities, or its labels if the model gives only those."""
    rows = sample_rows(X)
    if isinstance(member, Neighbors) and not (rows := _without_ties(member, model, rows)).shape[0]:
        return True
    if not hasattr(model, "predict_proba"):
        assert isinstance(member, Softmax)
        return bool(_leads(EstimatorMember(model).labels(rows), member.scorer.scores(rows)).all())
    return same_numbers(member.predict_proba(rows), model.predict_proba(rows))


def same_numbers(found: Floats, expected: Floats) -> bool:
    """Where the original has no answer, as naive Bayes on constant columns, any will do."""
    if found.shape != expected.shape:
        return False
    near = np.abs(found - expected) <= _TOLERANCE * (1 + np.abs(expected))
    return bool((near | np.isnan(expected)).all())


def has_class_scores(model: Estimator, X: TableLike) -> bool:
    """Whether the model's margins, but for some ties, are scores whose best is its prediction."""
    original, rows = EstimatorMember(model), sample_rows(X)
    margins = original.margins(rows)
    if margins.shape[1] != len(model.classes_):
        return False
    return bool(_leads(original.labels(rows), margins).mean() >= 1 - _MOST_TIES)


def _leads(labels: Ints, scores: Floats) -> Bools:
    """For each row, whether its label has the best score, but for rounding."""
    return scores[np.arange(len(labels)), labels] >= scores.max(axis=1) - _TOLERANCE


def _without_ties(member: Neighbors, model: Estimator, rows: Matrix) -> Matrix:
    """New rows with one set of nearest neighbours: scikit-learn's own searches differ on ties."""
    if len(member.y) <= member.k:
        return rows[:0]
    rows = 0.62 * rows + 0.38 * rows[::-1]
    distances = model.kneighbors(rows, member.k + 1)[0]
    gaps = np.minimum(distances[:, 0], distances[:, -1] - distances[:, -2])
    return rows[gaps > _TOLERANCE * (1 + distances[:, -1])]


def steps_as_arrays(steps: list[Estimator], X: TableLike) -> list[Any]:
    """The steps as arrays, if all have that form and it gives their numbers on rows of `X`."""
    plain: list[Any] = [_step_as_arrays(step) for step in steps]
    if None in plain:
        return steps
    rows = sample_rows(X)
    for step, arrays in zip(steps, plain, strict=True):
        found, rows = arrays.transform(as_matrix(rows)), step.transform(rows)
        if not same_numbers(found, as_matrix(rows)):
            return steps
    return plain


def _step_as_arrays(step: Estimator) -> AffineScaler | Filler | None:
    kind = type(step)
    if kind is SimpleImputer:
        numeric = step.statistics_.dtype.kind == "f" and not np.isnan(step.statistics_).any()
        usual = pd.isna(step.missing_values) and not step.add_indicator
        return Filler(step.statistics_) if numeric and usual else None
    if kind is StandardScaler:
        centre, spread = step.mean_ if step.with_mean else None, step.scale_
    elif kind is RobustScaler:
        centre, spread = step.center_, step.scale_
    elif kind is MinMaxScaler and not step.clip:
        centre, spread = -step.min_ / step.scale_, 1 / step.scale_
    elif kind is MaxAbsScaler and not getattr(step, "clip", False):
        centre, spread = None, step.scale_
    else:
        return None
    ones = np.ones(step.n_features_in_)
    return AffineScaler(0 * ones if centre is None else centre, ones if spread is None else spread)
