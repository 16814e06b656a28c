"""The contract that every selector keeps, and how a selector is applied and cross-validated."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from .._runtime.parallel import row_blocks
from .._runtime.storable import require, storable, storable_dataclass
from .._runtime.types import Floats, Ints
from ..metrics.metric import selection_metric
from ..table.splits import Split
from .votes import DECIMALS, Opinions, Votes


class Selector(BaseEstimator, ABC):
    """Learns from votes which members must be kept, and weighs those on each new row.

    Attributes
    ----------
    kept_ : int array
        The kept members' positions in the pool, in rising order.
    """

    kept_: Ints

    @abstractmethod
    def fit(self, votes: Votes) -> Self:
        """Set `kept_`, and whatever `weigh` needs."""

    @abstractmethod
    def weigh(self, opinions: Opinions) -> Floats:
        """Weights of shape (rows, kept members), given the kept members' opinions on new rows.

        Each row sums to 1 and depends on no other row. Threads call this at the same time.
        """


@storable(None, fitted=("kept_", "weights_"))
class StaticSelector(Selector):
    """A selector whose weights are the same for every row. Subclasses write `choose`.

    Attributes
    ----------
    weights_ : array of shape (kept members,)
    """

    weights_: Floats

    @abstractmethod
    def choose(self, votes: Votes) -> Floats:
        """A weight for every member of the pool, at any scale; zero leaves the member out."""

    def fit(self, votes: Votes) -> Self:
        weights = np.asarray(self.choose(votes), dtype=float)
        if weights.shape != (votes.n_members,) or not (weights >= 0).all() or not weights.any():
            raise ValueError(
                f"{type(self).__name__}.choose must give each of the {votes.n_members} members a "
                f"weight of zero or more, not all zero, but gave {weights}."
            )
        self.kept_ = np.flatnonzero(weights)
        self.weights_ = weights[self.kept_] / weights.sum()
        return self

    def weigh(self, opinions: Opinions) -> Floats:
        return np.tile(self.weights_, (opinions.n_rows, 1))


@storable_dataclass("selection_path")
class SelectionPath:
    """The steps that built a panel. Its losses chose the members, so they flatter it."""

    members: Ints  # the position in the pool of the member added at each step
    losses: Floats  # of the panel after each step, on the selection rows
    metric: str

    def __post_init__(self) -> None:
        require(len(self.members) == len(self.losses), "steps and losses disagree")

    @classmethod
    def of(cls, steps: list[tuple[Any, Any]], metric: Any) -> Self:
        members, losses = zip(*steps, strict=True)
        name = metric if isinstance(metric, str) else getattr(metric, "name", "loss")
        return cls(np.array(members, dtype=np.intp), np.array(losses, dtype=float), name)


@storable("given_weights")
@dataclass(eq=False, repr=False)
class GivenWeights(StaticSelector):
    """What a model file keeps of a user's own static selector: its result."""

    weights: list[float] | None = None

    @classmethod
    def of(cls, fitted: StaticSelector) -> Self:
        weights = np.bincount(fitted.kept_, fitted.weights_)
        given = cls(weights.tolist())
        given.kept_, given.weights_ = fitted.kept_, fitted.weights_
        return given

    def choose(self, votes: Votes) -> Floats:
        weights = np.asarray(self.weights or [1.0] * votes.n_members)
        return np.pad(weights, (0, votes.n_members - len(weights)))


def share_of(n_members: int, share: float, *, round_up: bool = False) -> int:
    """How many members a share of the pool is; at least one."""
    exact = round(share * n_members, DECIMALS)
    return max(1, math.ceil(exact) if round_up else int(exact))


def panel_proba(selector: Selector, votes: Votes) -> Floats:
    """What a fitted selector's panel says of these rows, without sight of their labels."""
    blocks = []
    for rows in row_blocks(votes.n_rows, 4096):
        block = votes.of_rows(rows)
        opinions = Opinions(
            proba=block.proba[selector.kept_],
            rows=block.rows,
            categorical=block.categorical,
            voting=block.voting,
        )
        blocks.append(opinions.tally(selector.weigh(opinions)))
    return np.vstack(blocks)


def held_out_proba(selector: Selector, votes: Votes, splits: list[Split]) -> Floats:
    """The panel's probabilities on each row, from a selector that did not see the row."""
    proba = np.empty((votes.n_rows, votes.n_classes))
    for train, test in splits:
        proba[test] = panel_proba(clone(selector).fit(votes.of_rows(train)), votes.of_rows(test))
    return proba


def member_losses(votes: Votes, metric: Any) -> Floats:
    """Each member's loss on its own."""
    loss = selection_metric(metric).loss
    return np.array([loss(votes.y, proba, votes.sample_weight) for proba in votes.proba])
