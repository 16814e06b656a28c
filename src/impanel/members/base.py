"""What every member can do, and the small members that are made of others."""

from typing import Protocol

import numpy as np

from .._runtime.storable import require, storable_dataclass, within
from .._runtime.types import Estimator, Floats, Ints, Matrix, TableLike
from ..table.containers import take_columns

_EITHER_SIDE = np.array([-0.5, 0.5])


class Member(Protocol):
    def predict_proba(self, X: Matrix) -> Floats:
        """One column per class, in the order of the sorted labels."""


class Scorer(Protocol):
    def scores(self, X: Matrix) -> Floats:
        """One column per class; the largest is the prediction."""


def per_class(scores: Floats) -> Floats:
    """One column per class, where two classes came as the second one's margin alone."""
    scores = scores.reshape(len(scores), -1)
    return scores * _EITHER_SIDE if scores.shape[1] == 1 else scores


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
        scores = self.inverse_temperature * self.scorer.scores(X)
        # On one row, SciPy's softmax takes longer than most members.
        shares = np.exp(scores - scores.max(axis=1, keepdims=True))
        return shares / shares.sum(axis=1, keepdims=True)


@storable_dataclass("average")
class Average:
    members: list[Member]

    def predict_proba(self, X: Matrix) -> Floats:
        return np.add.reduce([member.predict_proba(X) for member in self.members]) / len(
            self.members
        )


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
