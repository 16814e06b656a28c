"""Which members to try next, and when to stop."""

from collections.abc import Callable
from typing import Any

import numpy as np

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
_ROWS_TO_JUDGE_ON, _MOST_PASSES = 6_000, 4


class Search:
    """Enters the portfolio in waves, then repeats the folds for the members in contention."""

    def __init__(
        self, pool: Pool, size: ProblemSize, max_members: int, say: Callable[[str], None]
    ) -> None:
        self._pool, self._size, self._max_members = pool, size, max_members
        self._patience = size.patience if np.isfinite(pool.deadline.left) else None
        self._say = say
        self._loss = np.inf
        self._contenders: list[str] = []

    def enter(self, portfolio: Any) -> None:
        planned = schedule(self._size, portfolio)
        family_of = {candidate.name: family for _, family, candidate in planned}
        for wave in range(_N_WAVES):
            tried = {family_of[name] for name in self._pool.names}
            behind = tried - {family_of[name] for name in self._contenders} - _NEVER_BEHIND
            in_wave = [
                one
                for its_wave, family, one in planned
                if its_wave == wave and family not in behind
            ]
            if not in_wave:
                continue
            self._pool.judge(in_wave, f"Trying members, round {wave + 1}", self._patience)
            judged = {*self._pool.names, *self._pool.failures}
            if late := [
                c.name
                for _, family, c in planned
                if family.startswith("own ") and c.name not in judged and not wave
            ]:
                remedy = "" if self._pool.deadline.is_interrupted else " Raise the time budget."
                note(f"There was no time to judge {listed(late)}.{remedy}")
            if self._pool.names and (self._pool.deadline.passed or not self._improved()):
                return

    def repeat(self, n_folds: int) -> None:
        """Few rows make a noisy judge; other folds of the same rows take some noise out."""
        n_passes = min(1 + _ROWS_TO_JUDGE_ON // self._size.n_rows, _MOST_PASSES)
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
        self._contenders = [names[i] for i in np.union1d(ensemble.kept, close)]
        self._say(
            f"{len(names)} members tried; a panel of {len(ensemble.kept)} has a selection log "
            f"loss of {self._loss:.4f}"
        )
        return _SOLVED < self._loss < _WORTHWHILE * before
