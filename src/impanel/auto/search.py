"""Which members to try next, and when to stop."""

from collections.abc import Callable, Sequence

import numpy as np

from ..folds import Split
from ..metrics.losses import log_loss
from ..pool.racing import Race
from .portfolio import entries_for
from .seating import Seater
from .sizing import Shape

_N_WAVES = 3
_SOLVED = 1e-3  # a log loss that leaves nothing to gain
_WORTHWHILE = 0.999  # a wave has to bring the loss under this share of what it was
_CONTENDER = 1.1  # times the best member's loss
_ROWS_TO_JUDGE_ON, _MOST_PASSES = 6_000, 4


class Search:
    """Enters the portfolio in waves, then repeats the folds for the members in contention."""

    def __init__(self, race: Race, shape: Shape, max_members: int) -> None:
        self._race, self._shape, self._max_members = race, shape, max_members
        self._loss = np.inf
        self._contenders: list[str] = []

    def enter(self, families: Sequence[str]) -> None:
        entries = entries_for(self._shape, families)
        family_of = {entry.name: name for name, entry in entries}
        for wave in range(_N_WAVES):
            tried = {family_of[name] for name in self._race.names}
            behind = tried - {family_of[name] for name in self._contenders}
            due = [e.entrant for name, e in entries if e.wave == wave and name not in behind]
            if not due:
                continue
            self._race.enter(due, f"Trying members, round {wave + 1}")
            if self._race.names and (self._race.deadline.passed or not self._improved()):
                return

    def repeat(self, splits_for: Callable[[int], list[Split]], seed: int) -> None:
        """Few rows make a noisy judge; other folds of the same rows take some noise out."""
        n_passes = min(1 + _ROWS_TO_JUDGE_ON // self._shape.n_rows, _MOST_PASSES)
        for number in range(1, n_passes):
            if self._race.deadline.passed or self._loss < _SOLVED or len(self._contenders) < 2:
                return
            again = seed + number
            self._race.repeat(self._contenders, splits_for(again), again, "Repeating the folds")

    def _improved(self) -> bool:
        """Seat a panel from the members so far, and say whether more are likely to help."""
        names, votes = self._race.names, self._race.votes()
        seater = Seater(votes, "log_loss", self._shape.selection_cells)
        seating = seater.best_panel(self._max_members)
        before, self._loss = (
            self._loss,
            log_loss(votes.y, seating.proba(votes), votes.sample_weight),
        )
        losses = seater.member_losses()
        close = np.flatnonzero(losses <= _CONTENDER * losses.min())
        self._contenders = [names[i] for i in np.union1d(seating.kept, close)]
        return _SOLVED < self._loss < _WORTHWHILE * before
