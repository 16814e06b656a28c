"""The two selections that every other one has to beat."""

from collections.abc import Callable

import numpy as np

from .._runtime.storable import storable
from .._runtime.types import Floats
from ..metrics.metric import Metric, selection_metric
from .base import STATIC_FITTED, STEPWISE_FITTED, SelectionPath, StaticSelector
from .votes import Votes


@storable("all", fitted=STATIC_FITTED)
class All(StaticSelector):
    """Every member, with equal weight."""

    def choose(self, votes: Votes) -> Floats:
        return np.ones(votes.n_members)


@storable("single_best", fitted=STEPWISE_FITTED)
class SingleBest(StaticSelector):
    """The one member with the least loss; of equals, the first.

    Parameters
    ----------
    metric : str or callable, default="error"
        As for `Greedy`.
    """

    def __init__(self, metric: str | Metric | Callable[..., float] = "error") -> None:
        self.metric = metric

    def choose(self, votes: Votes) -> Floats:
        loss = selection_metric(self.metric).loss
        losses = [loss(votes.y, proba, votes.sample_weight) for proba in votes.proba]
        best = np.argmin(losses)
        self.path_ = SelectionPath.of([(best, losses[best])], self.metric)
        return np.eye(votes.n_members)[best]
