"""Which members to try next, and when to stop."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._deadline import Deadline
from .._parallel import n_workers
from ..errors import listed, note
from ..metrics.metric import LOG_LOSS
from ..pool.pool import Pool
from .building import EnsembleBuilder
from .portfolio import schedule
from .sizing import ProblemSize

_N_WAVES = 3
_SOLVED = 1e-3  # a log loss that leaves nothing to gain
_WORTHWHILE = 0.999  # a wave has to bring the loss under this share of what it was
_CONTENDER = 1.1  # times the best member's loss
# Cheap, and so sensitive to their penalty that the first member says little of the rest.
_NEVER_BEHIND = {"linear", "kernel", "svm"}
_SHARE_SELECTED = 0.7  # of the time that a wave is judged in, what its selected members take
_LEAST_WAVE = 0.12  # of the budget: in less time, a member would be too hurried to help
_ROWS_TO_JUDGE_ON, _MOST_PASSES = 6_000, 4


class Search:
    """Enters the portfolio in waves, then repeats the folds for the members in contention.

    The pool's deadline is for the refit too. Before each wave, the refit's time is set aside.
    """

    def __init__(
        self, pool: Pool, size: ProblemSize, max_members: int, say: Callable[[str], None]
    ) -> None:
        self._pool, self._size, self._max_members = pool, size, max_members
        self._patience = size.patience if np.isfinite(pool.deadline.left) else None
        self._say = say
        self._loss = np.inf
        self._contenders: list[str] = []
        self._panel: list[str] = []
        self._end = pool.deadline

    def enter(self, portfolio: Any) -> None:
        planned = schedule(self._size, portfolio)
        family_of = {candidate.name: family for _, family, candidate in planned}
        pool, least = self._pool, _LEAST_WAVE * min(self._end.left, self._size.seconds)
        # A new member's refit, beside its judging. With one held-out part it takes longer.
        refit = len(pool.data) / max(sum(len(train) for train, _ in pool.splits), 1)
        for wave in range(_N_WAVES):
            pool.deadline = self._before_the_refit().share(1 / (1 + _SHARE_SELECTED * refit))
            tried, judged = {family_of[name] for name in pool.names}, {*pool.names, *pool.failures}
            behind = tried - {family_of[name] for name in self._contenders} - _NEVER_BEHIND
            in_wave = [  # after those of the first wave for which there was no time
                one
                for its_wave, family, one in sorted(planned, key=lambda entry: entry[0])
                if its_wave in (0, wave) and family not in behind and one.name not in judged
            ]
            if pool.names and pool.deadline.left < least:
                break
            if in_wave:
                pool.judge(in_wave, f"Trying members, round {wave + 1}", self._patience)
                if pool.names and (pool.deadline.is_interrupted or not self._improved()):
                    break
        own = [one.name for _, family, one in planned if family.startswith("own ")]
        if late := [name for name in own if name not in (*pool.names, *pool.failures)]:
            remedy = "" if pool.deadline.is_interrupted else " Raise the time budget."
            note(f"There was no time to judge {listed(late)}.{remedy}")

    def _before_the_refit(self) -> Deadline:
        """When to stop, so that the panel so far can still be trained on all rows."""
        seconds = [self._pool.seconds_to_refit(name) for name in self._panel]
        return self._end.before(max([sum(seconds) / n_workers(self._pool.n_jobs), *seconds]))

    def repeat(self, n_folds: int) -> None:
        """Few rows make a noisy judge; other folds of the same rows take some noise out."""
        n_passes = min(1 + _ROWS_TO_JUDGE_ON // self._size.n_rows, _MOST_PASSES)
        self._pool.deadline = self._before_the_refit()
        for number in range(1, n_passes):
            if self._pool.deadline.passed or self._loss < _SOLVED or len(self._contenders) < 2:
                return
            seed = self._pool.seed + number
            again = self._pool.data.splits(n_folds, seed), seed
            contenders = [self._pool.candidates[name] for name in self._contenders]
            self._pool.judge(contenders, "Repeating the folds", self._patience, again)

    def _improved(self) -> bool:
        """Select a panel from the members so far, and say whether more are likely to help."""
        names, votes = self._pool.names, self._pool.votes()
        builder = EnsembleBuilder(votes, LOG_LOSS, self._size.selection_cells)
        ensemble = builder.best_panel(self._max_members)
        before, self._loss = (
            self._loss,
            LOG_LOSS.loss(votes.y, ensemble.proba(votes), votes.sample_weight),
        )
        losses = builder.member_losses()
        close = np.flatnonzero(losses <= _CONTENDER * losses.min())
        self._panel = [names[i] for i in ensemble.kept]
        self._contenders = [names[i] for i in np.union1d(ensemble.kept, close)]
        self._say(
            f"{len(names)} members tried; a panel of {len(ensemble.kept)} has a selection log "
            f"loss of {self._loss:.4f}"
        )
        return _SOLVED < self._loss < _WORTHWHILE * before
