"""What a selector sees: the members' opinions on some rows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._kernels.jit import is_worth_using
from .._kernels.voting import count_labels, first_largest, sum_proba
from .._runtime.parallel import block_property
from .._runtime.types import Bools, Floats, Ints, Matrix


@dataclass(frozen=True, kw_only=True)
class Opinions:
    """The members' probabilities on rows whose labels are unknown.

    Attributes
    ----------
    proba : array of shape (members, rows, classes)
    rows : array or sparse matrix of shape (rows, columns)
        Numbers as given, categories as codes, and NaN for a missing cell.
    categorical : bool array of shape (columns,)
    voting : "soft" or "hard"
    """

    proba: Floats
    rows: Matrix = None
    categorical: Bools | None = None
    voting: str = "soft"

    @property
    def n_members(self) -> int:
        return self.proba.shape[0]

    @property
    def n_rows(self) -> int:
        return self.proba.shape[1]

    @property
    def n_classes(self) -> int:
        return self.proba.shape[2]

    @block_property
    def labels(self) -> Ints:
        """Each member's predicted class, of shape (members, rows)."""
        if not is_worth_using(first_largest, self.n_rows, 1e-8 * self.proba.size):
            return self.proba.argmax(axis=2)
        return first_largest(np.ascontiguousarray(self.proba, dtype=float))

    @block_property
    def ballots(self) -> Floats:
        """What each member casts: its probabilities, or under hard voting one whole vote."""
        if self.voting == "soft":
            return self.proba
        return np.eye(self.n_classes)[self.labels]

    def tally(self, weights: Floats) -> Floats:
        """The panel's probabilities, for weights of shape (members,) or (rows, members)."""
        shape = (self.n_rows, self.n_members)
        if np.shape(weights) != shape:
            weights = np.broadcast_to(weights, shape)
        weights = np.require(weights, float, ["C", "W"])
        if self.voting == "soft":
            proba = np.ascontiguousarray(self.proba, dtype=float)
            if is_worth_using(sum_proba, self.n_rows, 1e-8 * proba.size):
                totals = sum_proba(proba, weights)
            else:
                totals = np.cumsum(weights.T[:, :, None] * proba, axis=0)[-1]  # adds in order
        else:  # rounded, so that a tie goes to the first class whatever the order of summing
            totals = count_labels(self.labels, weights, self.n_classes).round(12)
        return totals / totals.sum(axis=1, keepdims=True)

    def of_members(self, members: Any) -> Self:
        return replace(self, proba=self.proba[members])


@dataclass(frozen=True, kw_only=True)
class Votes(Opinions):
    """The members' probabilities on the selection rows, with the truth.

    Attributes
    ----------
    y : int array of shape (rows,)
        Each row's class, as a column of `proba`.
    sample_weight : array of shape (rows,), or None where all rows count alike
    """

    y: Ints
    sample_weight: Floats | None = None

    @block_property
    def hits(self) -> Bools:
        """Whether each member is right, of shape (members, rows)."""
        return self.labels == self.y

    @block_property
    def true_proba(self) -> Floats:
        """Each member's probability of the true class, of shape (members, rows)."""
        return self.proba[:, np.arange(self.n_rows), self.y]

    @block_property
    def shares(self) -> Floats:
        """The sample weights scaled to sum to 1, so that `hits @ shares` is each accuracy."""
        weight = np.ones(self.n_rows) if self.sample_weight is None else self.sample_weight
        return weight / weight.sum()

    def of_rows(self, rows: Any) -> Self:
        return replace(
            self,
            proba=self.proba[:, rows],
            y=self.y[rows],
            rows=None if self.rows is None else self.rows[rows],
            sample_weight=None if self.sample_weight is None else self.sample_weight[rows],
        )
