"""The rounds' weighted vote."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..._runtime.storable import require, storable_dataclass
from ..._runtime.types import Floats, Ints, TableLike
from ...members.base import Member, Softmax
from ...members.panel import checked_proba
from ...members.trees import Trees, join


@storable_dataclass("boosting_round")
class Round:
    name: str
    member: Member
    weight: float  # its say in the vote
    error: float  # on the training rows, as this round weighed them

    def __post_init__(self) -> None:
        require(0 < self.weight < np.inf, "a round's weight is not positive")


@storable_dataclass("boosting_vote")
class Vote:
    """Each round adds its weight to the class that its member predicts."""

    rounds: list[Round]
    n_classes: int

    def staged(self, X: TableLike) -> Iterator[Floats]:
        """The totals after each round, in one array that is added to in place."""
        totals, rows = np.zeros((X.shape[0], self.n_classes)), np.arange(X.shape[0])
        for one in self.rounds:
            totals[rows, predictions(one.member, X)] += one.weight
            yield totals

    def totals(self, X: TableLike) -> Floats:
        if self._forest is not None:
            return self._forest.sums(X)
        *_, totals = self.staged(X)
        return totals

    @cached_property
    def _forest(self) -> Trees | None:
        """Single trees joined for one kernel call, with the votes in their leaves."""
        parts = []
        for one in self.rounds:
            tree = one.member
            if not isinstance(tree, Trees) or len(tree.roots) > 1:
                return None
            chosen = tree.values.argmax(axis=1)[:, None] == np.arange(self.n_classes)
            parts.append(replace(tree, values=one.weight * chosen))
        return join(parts, [0] * len(parts), np.zeros(self.n_classes))


def predictions(member: Member, X: TableLike) -> Ints:
    if isinstance(member, Softmax):
        # A starved linear member has margins near 1e-17, whose sign its probabilities lose.
        scores = member.scorer.scores(X)
        if np.isfinite(scores).all():
            return scores.argmax(axis=1)
    return checked_proba(member, X).argmax(axis=1)
