"""Which members to try next, from the portfolio or as variants of it, and when to stop."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
from scipy.special import entr
from sklearn.base import clone

from ..._runtime.deadline import Deadline
from ..._runtime.parallel import n_workers
from ...errors import listed, note
from ...metrics.metric import LOG_LOSS
from ...pool.candidates import Candidate
from ...pool.pool import Pool
from .building import EnsembleBuilder
from .ledger import Ledger, Task
from .portfolio import FAMILIES, NEVER_BEHIND, may_calibrate, schedule, under_constraints
from .sizing import USUAL_SECONDS, ProblemSize

_N_ROUNDS = 3
_SOLVED = 1e-3  # a log loss that leaves nothing to gain
_WORTHWHILE = 0.999  # a round has to bring the loss under this share of what it was
_LUCKY_GAIN = 1.5  # in the sum of the rows' losses, which more members give by chance alone
_HARDLY_BETTER = 0.97  # times the loss of the class shares: more tries would only find luck
_VARIANTS_IN_A_ROUND, _MOST_BEST = 6, 5
_CONTENDER = 1.1  # times the best member's loss
_SHARE_SELECTED = 0.6  # of the time that a round is judged in, what its selected members take
_HARDLY_LONGER = 1.05
_ROWS_TO_JUDGE_ON, _MOST_PASSES = 6_000, 4

# For each setting that may vary: the spread of its logarithm, and its least and greatest value.
_RANGES = {
    "num_leaves": (0.7, 2, 255),
    "min_data_in_leaf": (1.0, 1, 200),
    "feature_fraction": (0.5, 0.1, 1.0),
    "lambda_l2": (1.5, 0.001, 50.0),
    "depth": (0.25, 2, 8),
    "penalty": (0.9, 0.3, 50.0),
    "n_bins": (0.6, 8, 120),
    "column_share": (0.4, 0.1, 1.0),
    "noise": (0.6, 0.01, 3.0),
    "n_steps": (0.7, 30, 100_000),
    "decay": (0.9, 0.01, 5.0),
    "n_ramps": (0.5, 3, 32),
    "strength": (1.0, 0.001, 300.0),
    "gamma": (0.8, 0.05, 10.0),
}


class Search:
    """Enters the portfolio in rounds, then variants of it, and last repeats the folds for the best.

    The ledger decides what is tried. The pool's deadline only steps in on a slow or busy machine.
    """

    def __init__(
        self,
        pool: Pool,
        size: ProblemSize,
        ledger: Ledger,
        max_members: int,
        say: Callable[[str], None],
    ) -> None:
        self._pool, self._size, self._ledger, self._max_members = pool, size, ledger, max_members
        self._say = say
        self._loss = np.inf
        self._contenders: list[str] = []
        self._panel: dict[str, Task] = {}  # with the refit of each
        self._leaders: list[str] = []  # the panel and the best single members
        self._newcomers: dict[str, Task] = {}  # judged since the panel was chosen
        self._planned: dict[str, Candidate] = {}
        self._end = pool.deadline
        # How many rounds in a row may gain nothing: none in the usual minute, and 11 in an hour.
        self._n_fruitless = 0
        self._most_fruitless = max(int(2 * np.log2(size.seconds / USUAL_SECONDS)), 0)
        self._is_guessing = False

    def enter(self, portfolio: Any) -> None:
        planned = under_constraints(schedule(self._size, portfolio), self._pool.data)
        family_of = {candidate.name: family for _, family, candidate in planned}
        pool = self._pool
        for number in range(_N_ROUNDS):
            tried, judged = {family_of[name] for name in pool.names}, {*pool.names, *pool.failures}
            behind = tried - {family_of[name] for name in self._contenders} - NEVER_BEHIND
            in_round = [  # after those of the first round for which there was no time
                one
                for its_round, family, one in sorted(planned, key=lambda entry: entry[0])
                if its_round in (0, number) and family not in behind and one.name not in judged
            ]
            is_new = self._judge(in_round, f"Trying members, round {number + 1}")
            if is_new and (pool.deadline.is_interrupted or self._gain_is_spent()):
                break
        self._planned = {one.name: one for _, family, one in planned if family in FAMILIES}
        own = [one.name for _, family, one in planned if family not in FAMILIES]
        if late := [name for name in own if name not in (*pool.names, *pool.failures)]:
            remedy = "" if pool.deadline.is_interrupted else " Raise the time budget."
            note(f"There was no time to judge {listed(late)}.{remedy}")

    def explore(self) -> None:
        """Try variants of the portfolio's leading members, for as long as that helps.

        They vary the portfolio's settings, and never those of a variant that did well. Climbing
        from one lucky draw to the next would fit the search to the rows that judge it.
        """
        pool, random = self._pool, np.random.default_rng(self._pool.seed)
        effort = float(np.clip(self._size.seconds / USUAL_SECONDS, 1, 27) ** (1 / 3))
        parents = [name for name in self._leaders if name in self._planned]
        parents = [name for name in parents if variant_of(self._planned[name], name, 1, random)]
        numbers = count(2)
        while parents and self._n_fruitless <= self._most_fruitless and self._loss > _SOLVED:
            if pool.deadline.is_interrupted or self._is_guessing:
                return
            variants = (
                variant_of(self._planned[name], f"{name}-{next(numbers)}", effort, random)
                for name in random.choice(parents, _VARIANTS_IN_A_ROUND).tolist()
            )
            if not self._judge(list(filter(None, variants)), "Trying variants of the best"):
                return
            self._gain_is_spent()

    def _judge(self, candidates: list[Candidate], label: str) -> bool:
        """Judge those that the ledger can pay for, and say whether any has voted."""
        pool, ledger, n_before = self._pool, self._ledger, len(self._pool.names)
        waiting = {one.name: ledger.patient(one) for one in candidates}
        while (batch := self._batch([*waiting.values()])) and (
            self._is_in_time() or not pool.names
        ):
            pool.judge(batch, label)
            for one in batch:
                del waiting[one.name]
            judged = [pool.candidates[one.name] for one in batch if one.name in pool.names]
            ledger.pay([ledger.judging(one, "judged") for one in judged])
            self._newcomers |= {one.name: ledger.refitting(one) for one in judged}
        return len(pool.names) > n_before

    def _batch(self, waiting: list[Candidate]) -> list[Candidate]:
        """The first that take half of what is left, since boosters' rounds are known only later.

        Any others join that would only keep an idle core busy.
        """
        ledger, half = self._ledger, self._room() / 2
        batch: list[Candidate] = []
        judging: dict[str, list[Task]] = {}
        refits: list[Task] = []
        seconds = spare = 0.0
        for one in waiting:
            judging[one.name], refit = ledger.judging(one), ledger.refitting(one, "ahead")
            larger = _long_tasks_first([*batch, one])
            longer = ledger.to_judge([judging[member.name] for member in larger])
            room = self._room([*refits, refit])
            is_wanted = seconds < half or len(batch) < 2 or longer < _HARDLY_LONGER * seconds
            if (is_wanted and longer <= room) or not (self._pool.names or batch):
                batch, refits, seconds, spare = larger, [*refits, refit], longer, room - longer
        return [ledger.patient(one, spare) for one in batch]

    def _room(self, more: Sequence[Task] = ()) -> float:
        """The seconds that are left, once the members likely to be kept have been refitted."""
        unsure = [*self._newcomers.values(), *more]
        unsure = [Task(one.encodings, _SHARE_SELECTED * one.training) for one in unsure]
        return self._ledger.left - self._ledger.seconds([*self._panel.values(), *unsure])

    def _is_in_time(self) -> bool:
        """Give the pool the deadline of one more batch, and say whether that is still ahead."""
        pool = self._pool
        # The time of a member's refit over that of its judging, which is above 1 for a holdout.
        refit = len(pool.data) / max(sum(len(train) for train, _ in pool.splits), 1)
        pool.deadline = self._before_the_refit().share(1 / (1 + _SHARE_SELECTED * refit / 2))
        pool.is_hurried |= pool.deadline.passed
        return not pool.deadline.passed

    def _before_the_refit(self) -> Deadline:
        """When to stop, so that the panel so far can still be trained on all rows."""
        seconds = [self._pool.seconds_to_refit(name) for name in self._panel]
        seconds += [_SHARE_SELECTED * self._pool.seconds_to_refit(name) for name in self._newcomers]
        return self._end.before(max([sum(seconds) / n_workers(self._pool.n_jobs), *seconds]))

    def repeat(self, n_folds: int) -> None:
        """Judge the leaders again on other folds, since the scores of few rows are noisy."""
        pool, ledger = self._pool, self._ledger
        leaders = [pool.candidates[name] for name in self._leaders]
        if self._loss < _SOLVED or len(leaders) < 2:
            return
        for number in range(1, min(1 + _ROWS_TO_JUDGE_ON // self._size.n_rows, _MOST_PASSES)):
            ledger.start_new_folds()
            judging = [ledger.judging(one, "judged") for one in leaders]
            if ledger.to_judge(judging) > self._room() or not self._is_in_time():
                return
            ledger.pay(judging)
            again = pool.data.splits(n_folds, pool.seed + number), pool.seed + number
            pool.judge(leaders, "Repeating the folds", again)

    def _gain_is_spent(self) -> bool:
        """Select a panel from the members so far, and say whether to stop trying more."""
        names, votes = self._pool.names, self._pool.votes()
        calibrate = may_calibrate(self._pool.data)
        builder = EnsembleBuilder(
            votes, LOG_LOSS, self._size.selection_cells, calibrate, self._pool.periods
        )
        ensemble = builder.best_panel(self._max_members)
        before = self._loss
        self._loss = LOG_LOSS.loss(votes.y, ensemble.proba(votes), votes.sample_weight)
        losses = builder.member_losses()
        close = np.flatnonzero(losses <= _CONTENDER * losses.min())
        best = close[np.argsort(losses[close])[:_MOST_BEST]]
        panel = (self._pool.candidates[names[i]] for i in ensemble.kept)
        self._panel, self._newcomers = {one.name: self._ledger.refitting(one) for one in panel}, {}
        self._leaders = [names[i] for i in np.union1d(ensemble.kept, best)]
        shares = np.bincount(votes.y, votes.shares)
        self._is_guessing = self._loss > _HARDLY_BETTER * entr(shares).sum()
        self._contenders = [names[i] for i in np.union1d(ensemble.kept, close)]
        self._say(
            f"{len(names)} members tried; a panel of {len(ensemble.kept)} has a selection log "
            f"loss of {self._loss:.4f}"
        )
        wanted = min(_WORTHWHILE * before, before - _LUCKY_GAIN / votes.n_rows)
        self._n_fruitless = 0 if self._loss < wanted else self._n_fruitless + 1
        return self._loss <= _SOLVED or self._n_fruitless > self._most_fruitless


def _long_tasks_first(batch: list[Candidate]) -> list[Candidate]:
    """So that no core waits for one at the end. The first stays, as it may be all that ends."""
    return batch[:1] + sorted(batch[1:], key=lambda one: not one.fits_folds_together)


def variant_of(
    candidate: Candidate, name: str, effort: float, random: np.random.Generator
) -> Candidate | None:
    """The candidate with its settings drawn anew around their values, if it has any that vary."""

    def varied(settings: dict[str, Any]) -> dict[str, Any]:
        changes = {}
        for key in sorted(settings.keys() & _RANGES.keys()):
            spread, least, most = _RANGES[key]
            if settings[key]:
                value = np.clip(settings[key] * random.lognormal(0, spread), least, most)
                changes[key] = round(value) if isinstance(most, int) else float(value)
        return changes

    if (learner := candidate.learner) is None:
        return None
    own = learner.get_params(deep=False)
    settings = own.get("settings")
    changes = varied(own) if settings is None else {"settings": settings | varied(settings)}
    estimator = clone(learner).set_params(**changes).with_effort(effort)
    return replace(candidate, name=name, estimator=estimator) if changes else None
