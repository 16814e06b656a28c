"""What a selector sees: the members' opinions on some rows, and how alike two members are."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._kernels.voting import count_labels, first_largest
from .._runtime.parallel import block_property
from .._runtime.types import Bools, Floats, Ints, Matrix
from ..errors import check_choice

DECIMALS = 10  # scores that agree this far are a tie

MEASURES = ("q", "correlation", "disagreement", "double_fault", "kappa")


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
        return first_largest(np.ascontiguousarray(self.proba, dtype=float))

    @block_property
    def ballots(self) -> Floats:
        """What each member casts: its probabilities, or under hard voting one whole vote."""
        if self.voting == "soft":
            return self.proba
        return np.eye(self.n_classes)[self.labels]

    def tally(self, weights: Floats) -> Floats:
        """The panel's probabilities, for weights of shape (members,) or (rows, members)."""
        weights = np.broadcast_to(np.asarray(weights, float), (self.n_rows, self.n_members))
        if self.voting == "soft":
            totals = np.zeros(self.proba.shape[1:], order="F")  # a short last axis is slow
            for proba, weight in zip(self.proba, weights.T[:, :, None], strict=True):
                totals += np.multiply(weight, proba, order="F")  # in turn, whatever the batch
        else:  # rounded, so that a tie goes to the first class whatever the order of summing
            weights = np.require(weights, float, ["C", "W"])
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


def diversity(votes: Votes, measure: str) -> Floats:
    """A measure for every pair of members, of shape (members, members), by sample weight.

    "disagreement" is the share of rows on which just one of the two is right, and "double_fault"
    the share on which neither is. "q" (Yule's) and "correlation" compare their hits, from -1 to 1,
    and are NaN for a member that is always right or always wrong. "kappa" (Cohen's) compares
    their answers, and is 1 where those are the same. Only for "disagreement" is higher more
    diverse. All but kappa are from Kuncheva and Whitaker (2003).
    """
    check_choice("measure", measure, MEASURES)
    if measure == "kappa":
        return kappas(votes.labels, votes.labels, votes.shares)
    hits, misses = votes.hits.astype(float), (~votes.hits).astype(float)
    neither = misses * votes.shares @ misses.T
    if measure == "double_fault":
        return neither
    both, only_first = hits * votes.shares @ hits.T, hits * votes.shares @ misses.T
    if measure == "disagreement":
        return only_first + only_first.T
    alike, unlike = both * neither, only_first * only_first.T
    deviation = np.sqrt(np.diag(both) * np.diag(neither))
    scale = alike + unlike if measure == "q" else np.outer(deviation, deviation)
    return (alike - unlike) / np.where(scale > 0, scale, np.nan)


def kappas(first: Ints, second: Ints, shares: Floats) -> Floats:
    """Cohen's kappa between each row of answers in `first` and each in `second`."""
    observed, expected = np.zeros((2, len(first), len(second)))
    for label in np.unique(second):
        ours, theirs = (first == label) * shares, (second == label).astype(float)
        observed += ours @ theirs.T
        expected += np.outer(ours.sum(axis=1), theirs @ shares)
    one_answer = expected > 1 - 1e-12
    return 1 - np.where(one_answer, 0, 1 - observed) / np.where(one_answer, 1, 1 - expected)
