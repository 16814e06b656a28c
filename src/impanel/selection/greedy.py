"""Forward selection."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from .._runtime.parallel import row_blocks
from .._runtime.storable import storable
from .._runtime.types import Bools, Floats
from ..errors import check_count
from ..metrics.metric import LOG_LOSS, SMALLEST_PROBABILITY, Metric, selection_metric
from .base import STEPWISE_FITTED, SelectionPath, StaticSelector
from .votes import Votes

_TIE = 1e-12  # losses this close differ only by rounding
_CELLS_AT_ONCE = 2**15  # which stay in the cache


@storable("greedy", fitted=STEPWISE_FITTED)
@dataclass(eq=False, repr=False)
class Greedy(StaticSelector):
    """Add, round by round, the member that leaves the panel with the least loss.

    The best panel of any round is kept, and of equals the earliest. A tie between members goes
    to one that is selected, then to the first. Members that repeat an earlier one, or that give
    every row the same probabilities, are never added.

    Parameters
    ----------
    metric : str or callable, default="log_loss"
        "log_loss", "error", "balanced_error", "auc", "f1", "g_mean" or "cen". F1 is of the rarer
        of two classes, or the mean over more. A callable `metric(y, proba)` gets class codes and
        returns a loss, so lower is better. It also gets `sample_weight=` if the rows have weights.
    replace : bool, default=True
        Whether a member can be added again, which raises its weight. With replacement this is
        the ensemble selection of Caruana and others (2004). Without it, on "error", it is
        reduce-error pruning (Margineantu and Dietterich, 1997).
    max_rounds : int, default=50
    max_members : int or None, default=None
        Once this many members are selected, only they are added again.

    Attributes
    ----------
    path_ : SelectionPath
        The `members` in the order that they were added, and the selection `losses` after each.
    """

    metric: str | Metric | Callable[..., float] = "log_loss"
    _: KW_ONLY
    replace: bool = True
    max_rounds: int = 50
    max_members: int | None = None

    def choose(self, votes: Votes) -> Floats:
        check_count("max_rounds", self.max_rounds)
        most = votes.n_members if self.max_members is None else self.max_members
        check_count("max_members", most)
        ballots, losses_of = self._ballots_and_losses(votes)
        eligible = _informative(votes)
        times_added, total = np.zeros(votes.n_members), np.zeros(ballots.shape[1:])
        steps, best_size, best_loss = [], 1, np.inf
        for size in range(1, self.max_rounds + 1):
            selected = np.flatnonzero(times_added)
            newcomers = np.flatnonzero(eligible & (times_added == 0) & (len(selected) < most))
            choices = np.concatenate([selected, newcomers]) if self.replace else newcomers
            if not len(choices):
                break
            blocks = row_blocks(len(choices), _CELLS_AT_ONCE // total.size)
            losses = np.hstack([losses_of((total + ballots[choices[b]]) / size) for b in blocks])
            member = choices[np.argmax(losses <= losses.min() + _TIE)]
            times_added[member] += 1
            total += ballots[member]
            steps.append((member, losses.min()))
            if losses.min() < best_loss - _TIE:
                best_size, best_loss = size, losses.min()
        self.path_ = SelectionPath.of(steps[:best_size], self.metric)
        return np.bincount(self.path_.members, minlength=votes.n_members).astype(float)

    def _ballots_and_losses(self, votes: Votes) -> tuple[Floats, Callable[[Floats], Any]]:
        """What each member adds to a panel, and the function that scores several panels."""
        metric = selection_metric(self.metric)
        if metric is LOG_LOSS:  # needs only each row's true class
            on_truth = votes.ballots[:, np.arange(votes.n_rows), votes.y]
            floored = np.ascontiguousarray(np.maximum(on_truth, SMALLEST_PROBABILITY))
            return floored, lambda panels: -np.log(panels) @ votes.shares
        loss = metric.loss
        return votes.ballots, lambda panels: [loss(votes.y, p, votes.sample_weight) for p in panels]


def _informative(votes: Votes) -> Bools:
    """Members that vary between rows and copy no earlier member; all, if that leaves none."""
    informative = np.zeros(votes.n_members, dtype=bool)
    seen = set()
    for member, proba in enumerate(votes.proba):
        fingerprint = hash(proba.tobytes())
        informative[member] = fingerprint not in seen and (proba != proba[0]).any()
        seen.add(fingerprint)
    return informative if informative.any() else ~informative
