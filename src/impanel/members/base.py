"""What every member and every learner can do, and the small members that are made of others."""

from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin

from .._runtime.deadline import NEVER, Deadline
from .._runtime.storable import require, storable_dataclass, within
from .._runtime.types import Estimator, Floats, Ints, Matrix, TableLike
from ..encoding.numbers import AffineScaler
from ..table.containers import take, take_columns
from ..table.splits import INDEPENDENT, Dependence

_EITHER_SIDE = np.array([[-0.5], [0.5]])

# For each of the first columns, whether the second class's probability may only rise with it (1),
# only fall (-1), or do either (0). The later columns are free.
Directions = tuple[int, ...]


class Member(Protocol):
    def predict_proba(self, X: Matrix) -> Floats:
        """One column per class, in the order of the sorted labels."""


class Scorer(Protocol):
    def scores(self, X: Matrix) -> Floats:
        """One column per class; the largest is the prediction."""


def per_class(scores: Floats) -> Floats:
    """One column per class, where two classes came as the second one's margin alone."""
    scores = scores.reshape(len(scores), -1)
    return (_EITHER_SIDE * scores.T).T if scores.shape[1] == 1 else scores


def softmax_by_row(scores: Floats) -> Floats:
    """SciPy's takes longer on one row than most members, and is slow along a short last axis."""
    by_class = np.ascontiguousarray(scores.T)
    shares = np.exp(by_class - by_class.max(axis=0))
    return (shares / shares.sum(axis=0)).T


def led_by(labels: Ints, scores: Floats) -> Floats:
    """The scores, with each row's label raised just above the rest where it does not lead."""
    rows, best = np.flatnonzero(scores.argmax(axis=1) != labels), scores.max(axis=1)
    scores = scores.copy()
    scores[rows, labels[rows]] = best[rows] + 1e-6 * (1 + np.abs(best[rows]))
    return scores


@storable_dataclass("constant")
class Constant:
    proba: Floats

    def predict_proba(self, X: Matrix) -> Floats:
        return np.tile(self.proba, (X.shape[0], 1))


@storable_dataclass("softmax")
class Softmax:
    """Probabilities from scores. The temperature changes the confidence, never the prediction."""

    scorer: Scorer
    inverse_temperature: float = 1.0

    def predict_proba(self, X: Matrix) -> Floats:
        return softmax_by_row(self.inverse_temperature * self.scorer.scores(X))


@storable_dataclass("average")
class Average:
    members: list[Member]

    def predict_proba(self, X: Matrix) -> Floats:
        answers = [member.predict_proba(X) for member in self.members]
        return np.add.reduce(answers) / len(answers)


@storable_dataclass("partial")
class Partial:
    """A member that saw only some of the classes, or only some of the columns."""

    member: Member
    classes: Ints
    n_classes: int
    columns: Ints | None

    def __post_init__(self) -> None:
        require(within(self.classes, self.n_classes), "member's class out of range")

    def predict_proba(self, X: Matrix) -> Floats:
        proba = np.zeros((X.shape[0], self.n_classes))
        seen = X if self.columns is None else take_columns(X, self.columns)
        proba[:, self.classes] = self.member.predict_proba(seen)
        return proba


@storable_dataclass("estimator")
class EstimatorMember:
    """A member that stays the estimator it was. A model file holds only impanel's own."""

    estimator: Estimator

    def predict_proba(self, X: TableLike) -> Floats:
        if hasattr(self.estimator, "predict_proba"):
            return np.asarray(self.estimator.predict_proba(X), dtype=float)
        return np.eye(len(self.estimator.classes_))[self.labels(X)]

    def scores(self, X: TableLike) -> Floats:
        """Its own prediction leads, which its margins do not promise: an SVM's votes can tie."""
        return led_by(self.labels(X), self.margins(X))

    def margins(self, X: TableLike) -> Floats:
        return per_class(np.asarray(self.estimator.decision_function(X), dtype=float))

    def labels(self, X: TableLike) -> Ints:
        matches = np.reshape(self.estimator.predict(X), (-1, 1)) == self.estimator.classes_
        if not matches.any(axis=1).all():
            raise ValueError("it predicts a label that is not among its classes")
        return matches.argmax(axis=1)


@storable_dataclass("filler")
class Filler:
    values: Floats

    def transform(self, X: Floats) -> Floats:
        return np.where(np.isnan(X), self.values, X)


@storable_dataclass("chain")
class Chain:
    """A pipeline as its steps and its last member. Scalers and imputers become arrays too."""

    steps: list[Any]  # each has `transform`
    member: Member
    needs_numbers: bool  # the member is arrays, which take no frame
    allows_missing: bool

    def predict_proba(self, X: TableLike) -> Floats:
        for step in self.steps:
            X = step.transform(as_matrix(X) if isinstance(step, AffineScaler | Filler) else X)
        if self.needs_numbers:
            X = as_matrix(X)
            values = X.data if sparse.issparse(X) else X
            if not self.allows_missing and not np.isfinite(values).all():
                raise ValueError("it cannot take missing cells; add an imputer to it")
        return self.member.predict_proba(X)


def as_matrix(X: TableLike) -> Matrix:
    if sparse.issparse(X):
        return sparse.csr_array(X, dtype=float)
    if isinstance(X, pd.DataFrame):
        return X.to_numpy(dtype=float, na_value=np.nan)
    return np.asarray(X, dtype=float)


@dataclass(frozen=True)
class Rows:
    """Encoded rows with their classes and weights."""

    X: Matrix
    y: Ints
    weight: Floats | None
    dependence: Dependence = INDEPENDENT

    @property
    def unit_weight(self) -> Floats | None:
        """The weights scaled to a mean of 1, so that a penalty means the same under any."""
        return None if self.weight is None else self.weight / self.weight.mean()

    @property
    def people(self) -> Ints:
        return self.dependence.people(len(self.y)).astype(np.intp, copy=False)

    def take(self, rows: Ints) -> "Rows":
        weight = None if self.weight is None else self.weight[rows]
        return Rows(take(self.X, rows), self.y[rows], weight, self.dependence.take(rows))


class Learner(ClassifierMixin, BaseEstimator):
    """An estimator of impanel's own, which trains straight into a member's arrays.

    A subclass is a dataclass of its settings, and writes `learn`. Once `deadline` has passed, that
    returns what it has learned so far.
    """

    member_: Member
    deadline = NEVER
    fits_folds_together = False  # whether it has `fit_folds`, which tunes it for a later `fit`
    is_cut_short_ = False  # time ran out before it had learned most of what it should

    def fit(
        self,
        X: Matrix,
        y: Any,
        sample_weight: Floats | None = None,
        dependence: Dependence = INDEPENDENT,
    ) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.member_ = self.learn(Rows(X, codes, sample_weight, dependence), len(self.classes_))
        return self

    def learn(self, rows: Rows, n_classes: int) -> Member:
        """The member, from rows in which each of the class codes occurs."""
        raise NotImplementedError

    def fit_folds(self, folds: list[tuple[Rows, Rows]], n_classes: int) -> list[Member]:
        """A member for each pair of training and test rows. No member sees its own test rows."""
        raise NotImplementedError

    def predict_proba(self, X: Matrix) -> Floats:
        return self.member_.predict_proba(X)

    def by(self, deadline: Deadline) -> Self:
        self.deadline = deadline
        return self

    def with_effort(self, effort: float) -> Self:
        """A copy that may take `effort` times as long, to depend less on its random draws."""
        return self

    def monotone(self, directions: Directions) -> "Learner | None":
        """A learner of two classes that keeps to the directions, if this one has such a form."""
        return None


def own_learner(estimator: Estimator) -> Learner | None:
    """None for anyone else's estimator, which heeds no deadline and declares no abilities."""
    return estimator if isinstance(estimator, Learner) else None


def padded(directions: Directions, width: int) -> Ints:
    """A direction for every column."""
    return np.pad(np.array(directions, dtype=int), (0, width - len(directions)))
