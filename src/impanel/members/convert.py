"""From a fitted estimator to plain arrays, wherever those give the same probabilities."""

import warnings
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from scipy import sparse
from sklearn import discriminant_analysis, ensemble, linear_model, naive_bayes, svm, tree
from sklearn.dummy import DummyClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier

from .._typing import Estimator, Ints, Matrix, TableLike
from . import bayes, catboost, kernel, lightgbm, linear, neighbors, network, trees, xgboost
from .agreement import agrees, has_class_scores
from .base import Average, Constant, Member, Partial, Scorer, Softmax
from .estimator import EstimatorMember
from .learner import Learner


def _from_bagging(model: Estimator) -> Member | None:
    members = []
    for part, columns in zip(model.estimators_, model.estimators_features_, strict=True):
        if not hasattr(part, "predict_proba") or (member := to_plain(part)) is None:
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
    naive_bayes.GaussianNB: bayes.from_gaussian,
    naive_bayes.MultinomialNB: bayes.from_multinomial,
    naive_bayes.BernoulliNB: bayes.from_bernoulli,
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
    "lightgbm.sklearn.LGBMClassifier": lightgbm.from_lightgbm,
    "xgboost.sklearn.XGBClassifier": xgboost.from_xgboost,
    "xgboost.sklearn.XGBRFClassifier": xgboost.from_xgboost,
    "catboost.core.CatBoostClassifier": catboost.from_catboost,
}


def library_of(estimator: Estimator) -> str:
    return type(estimator).__module__.partition(".")[0]


def has_only_scores(estimator: Estimator) -> bool:
    return not hasattr(estimator, "predict_proba") and hasattr(estimator, "decision_function")


def to_member(model: Estimator, X: TableLike, y: Ints | None = None) -> Member:
    """The fitted model as arrays, if those answer as it does on rows of `X`; or else itself."""
    return to_checked_plain(model, X, y) or as_member(model, X)


def to_checked_plain(model: Estimator, X: TableLike, y: Ints | None = None) -> Member | None:
    if isinstance(model, Learner):
        return model.member_
    # Arrays would ignore a frame's names and categories, and XGBoost reads absent zeros as missing.
    if hasattr(X, "iloc") or (sparse.issparse(X) and library_of(model) == "xgboost"):
        return None
    # A new release may change whatever a conversion reads. The original serves then.
    with suppress(Exception), np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        if (member := to_plain(model, X, y)) is not None and agrees(member, model, X):
            return member
    return None


def to_plain(model: Estimator, X: Matrix = None, y: Ints | None = None) -> Member | None:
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
