"""Greedy selection that a few lucky rows cannot sway."""

from dataclasses import replace

import numpy as np

from ..._runtime.storable import storable
from ..._runtime.types import Floats
from ...metrics.metric import LOG_LOSS
from ...selection.base import STEPWISE_FITTED, SelectionPath, StaticSelector
from ...selection.greedy import Greedy
from ...selection.votes import Votes
from ...table.splits import stratified_folds

_ROUNDS = 15
_MOST_HALVINGS, _ROWS_IN_ALL_HALVINGS = 8, 16_000
_LEAST_WEIGHT = 0.015  # a member below this costs time and reading, and changes nothing


@storable("steady_greedy", fitted=STEPWISE_FITTED)
class BaggedGreedy(StaticSelector):
    """The mean weights of `Greedy` on many halves of the rows, for the heaviest members."""

    def __init__(self, max_members: int = 10) -> None:
        self.max_members = max_members

    def choose(self, votes: Votes) -> Floats:
        greedy = Greedy(max_rounds=_ROUNDS, max_members=self.max_members)
        n_halvings = int(np.clip(_ROWS_IN_ALL_HALVINGS // votes.n_rows, 1, _MOST_HALVINGS))
        halves = [half for i in range(n_halvings) for _, half in stratified_folds(votes.y, 2, i)]
        # Log loss needs only the true class, which saves much where there are many.
        on_truth = votes.ballots[:, np.arange(votes.n_rows), votes.y]
        votes = replace(votes, proba=on_truth[:, :, None], y=0 * votes.y, rows=None, voting="soft")
        picks = [greedy.choose(votes.of_rows(half)) for half in halves]
        weights = np.mean([counts / counts.sum() for counts in picks], axis=0)
        heaviest = np.argsort(-weights, kind="stable")[: self.max_members]
        kept = heaviest[weights[heaviest] >= min(_LEAST_WEIGHT, weights.max())]
        totals = np.cumsum(weights[kept, None, None] * votes.ballots[kept], axis=0)
        panels = totals / np.cumsum(weights[kept])[:, None, None]
        losses = [LOG_LOSS.loss(votes.y, panel, votes.sample_weight) for panel in panels]
        self.path_ = SelectionPath.of(list(zip(kept, losses, strict=True)), "log_loss")
        return np.where(np.isin(np.arange(votes.n_members), kept), weights, 0)
