"""The contract that every selector keeps."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from .._runtime.storable import require, storable, storable_dataclass
from .._runtime.types import Floats, Ints
from .votes import Opinions, Votes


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


STATIC_FITTED = ("kept_", "weights_")
STEPWISE_FITTED = (*STATIC_FITTED, "path_")


@storable("given_weights", fitted=STATIC_FITTED)
class GivenWeights(StaticSelector):
    """What a model file keeps of a user's own static selector: its result."""

    def __init__(self, weights: list[float] | None = None) -> None:
        self.weights = weights

    @classmethod
    def of(cls, fitted: StaticSelector) -> Self:
        weights = np.bincount(fitted.kept_, fitted.weights_)
        given = cls(weights.tolist())
        given.kept_, given.weights_ = fitted.kept_, fitted.weights_
        return given

    def choose(self, votes: Votes) -> Floats:
        weights = np.asarray(self.weights or [1.0] * votes.n_members)
        return np.pad(weights, (0, votes.n_members - len(weights)))
