"""Estimators of impanel's own that train straight into a plain member, and heed a deadline."""

from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import BaseEstimator, ClassifierMixin

from .._runtime.deadline import NEVER, Deadline
from .._runtime.types import Floats, Ints, Matrix
from ..table.containers import take
from ..table.splits import INDEPENDENT, Dependence
from .base import Member


class Learner(ClassifierMixin, BaseEstimator):
    """`fit` sets `member_`. Once `deadline` has passed it keeps what it has learned so far."""

    member_: Member
    deadline = NEVER

    def by(self, deadline: Deadline) -> Self:
        self.deadline = deadline
        return self

    def with_effort(self, effort: float) -> Self:
        """A copy that may take `effort` times as long, to depend less on its random draws."""
        return self

    def predict_proba(self, X: Matrix) -> Floats:
        return self.member_.predict_proba(X)

    def fit(self, X: Matrix, y: Any, sample_weight: Floats | None = None) -> Self:
        raise NotImplementedError


@dataclass(frozen=True)
class Rows:
    X: Matrix
    y: Ints
    weight: Floats | None
    dependence: Dependence = INDEPENDENT

    def take(self, rows: Ints) -> "Rows":
        weight = None if self.weight is None else self.weight[rows]
        return Rows(take(self.X, rows), self.y[rows], weight, self.dependence.take(rows))


class FoldLearner(Learner):
    """A learner that trains its folds together, and learns from them how to train on all rows."""

    def fit_folds(self, folds: list[tuple[Rows, Rows]], n_classes: int) -> list[Member]:
        """A member for each pair of training and test rows. No member sees its own test rows."""
        raise NotImplementedError
