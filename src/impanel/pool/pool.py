"""The out-of-fold engine: judges candidates on shared splits, and refits those that are kept."""

import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._runtime.cluster import ClusterError
from .._runtime.deadline import NEVER, Deadline
from .._runtime.parallel import stream_tasks, track
from .._runtime.types import Floats, Ints
from ..errors import InputError, note
from ..members.panel import Voter
from ..selection.votes import Votes
from ..table.dataset import Dataset
from ..table.splits import Split, fold_numbers
from .candidates import Candidate
from .training import Fold, LazyFold, Outcome, out_of_fold, train

_REFIT_EFFORT = 3
_LATEST_START = 0.9  # of the time. After it, a member could only encode its rows, and overrun


class Pool:
    """Members with their votes on rows that they did not train on. Selectors can share one.

    With a `deadline` the members are judged one after another, as far as time allows.
    """

    def __init__(
        self,
        data: Dataset,
        splits: list[Split],
        n_jobs: int | None,
        seed: int,
        deadline: Deadline | None = None,
    ) -> None:
        self.data, self.splits, self.n_jobs, self.seed = data, splits, n_jobs, seed
        self.deadline, self._racing = deadline or NEVER, deadline is not None
        self.in_sample = splits[0][0] is splits[0][1]  # members vote on their own training rows
        self.candidates: dict[str, Candidate] = {}
        self.failures: dict[str, str] = {}
        self.fitted: dict[str, Voter] = {}
        self.training_rows: dict[str, int] = {}
        self.refit_seconds: dict[str, float] = {}
        self.late: list[str] = []  # judged, but there was no time to refit them
        self.is_hurried = False  # whether the clock had any say
        self.cluster_error: ClusterError | None = None
        self._sums: dict[str, Floats] = {}
        self._passes: dict[str, int] = defaultdict(int)
        # A fold's member, which serves after an interruption, with its rows and its outcome.
        self._stand_ins: dict[str, tuple[Voter, int, Outcome]] = {}
        self._folds: Any = None
        folds = fold_numbers(splits, len(data))
        tested = np.flatnonzero(folds >= 0)
        self._counted = slice(None) if data.weight is None else data.weight[tested] > 0
        self.judged, self.folds = data.take(tested[self._counted]), folds[tested][self._counted]
        if len(self.judged) < 1 + self._racing:
            raise InputError("cv leaves too few rows of positive weight to judge the members on.")

    @cached_property
    def periods(self) -> Ints | None:
        """Each judged row's period, if the rows are in time order."""
        dependence = self.judged.dependence
        return None if dependence.times is None else dependence.periods(self.folds)

    @property
    def names(self) -> list[str]:
        """The members that have voted, and have not failed or run out of time since."""
        return [name for name in self._sums if name not in self.failures and name not in self.late]

    def votes(self) -> Votes:
        if not self.names:
            name, error = next(iter(self.failures.items()))
            raise InputError(
                f"Every member of the pool failed. The first was {name!r}, with {error}"
            )
        proba = [self._sums[name][self._counted] / self._passes[name] for name in self.names]
        table = self.judged.table
        return Votes(
            proba=np.stack(proba),
            rows=table.matrix,
            categorical=table.schema.categorical,
            y=self.judged.y,
            sample_weight=self.judged.weight,
        )

    def add_votes(self, name: str, proba: Floats) -> None:
        """One more pass of a member over the tested rows."""
        self._sums[name] = self._sums.get(name, 0) + proba
        self._passes[name] += 1

    def sort(self, names: Iterable[str]) -> None:
        self._sums = {name: self._sums[name] for name in names if name in self._sums}

    def fail(self, name: str, error: str) -> None:
        if name not in self.failures:
            self.failures[name] = error
            note(f"The member {name!r} failed and is left out. {error}")

    def judge(
        self,
        candidates: list[Candidate],
        label: str,
        again: tuple[list[Split], int] | None = None,
    ) -> None:
        """Get the candidates' votes. However late it is, an empty pool gets one member.

        `again` is other splits of the same rows and their seed, on which members vote once more to
        steady their votes.
        """
        splits, seed = again or (self.splits, self.seed)
        if again or self._folds is None:  # a fixed pool goes fold by fold, and needs only the last
            self._folds = lru_cache(None if self._racing else 1)(
                lambda i, max_rows: Fold(self.data, splits[i], max_rows, seed)
            )
        plan = [(one, part) for one in candidates for part in _parts(one, len(splits))]
        if not self._racing:
            plan.sort(key=lambda task: task[1][0])
        first_folds: dict[str, Fold] = {}
        start_by = self.deadline.share(_LATEST_START)

        def tasks() -> Iterator[tuple[Any, ...]]:
            for candidate, part in plan:
                folds = [self._fold(i, splits[i], candidate) for i in part]
                if keep := (self._racing or self.in_sample) and not again and not part[0]:
                    first_folds[candidate.name] = folds[0]

                is_required = not self._sums and candidate is candidates[0]
                lazy = [LazyFold(fold, candidate) for fold in folds]
                yield candidate, lazy, seed, self.deadline, keep, is_required, start_by

        outcomes: dict[str, list[Outcome]] = defaultdict(list)
        results = self._run(train, tasks(), [[Outcome()]] * len(plan), label)
        for (candidate, _), of_task in zip(plan, results, strict=True):
            outcomes[candidate.name] += of_task
            self.is_hurried |= of_task[0].is_hurried
        for one in candidates:
            self._record(one, outcomes[one.name], splits, first_folds.get(one.name))
        if again or not self._racing:
            self._folds = None
        if not self._sums and self.cluster_error is not None:
            raise self.cluster_error
        if not self._sums and (rest := [c for c in candidates if c.name not in self.failures]):
            self.judge(rest, label)

    def _fold(self, number: int, split: Split, candidate: Candidate) -> Fold:
        is_sampled = candidate.max_rows is not None and candidate.max_rows < len(split[0])
        return self._folds(number, candidate.max_rows if is_sampled else None)

    def _record(
        self, candidate: Candidate, outcomes: list[Outcome], splits: list[Split], fold: Fold | None
    ) -> None:
        name, first = candidate.name, outcomes[0]
        if all(outcome.proba is not None for outcome in outcomes):
            self.add_votes(name, out_of_fold(outcomes, splits))
            tuned = candidate.estimator if first.tuned is None else first.tuned
            self.candidates.setdefault(name, replace(candidate, estimator=tuned))
            if fold is not None and first.member is not None:
                voter = Voter(name, first.member, fold.encoder(candidate.encoding))
                self._stand_ins[name] = voter, len(fold.train), first
                if self.in_sample:
                    self.fitted[name] = voter
        elif (error := max(outcome.error for outcome in outcomes)) and name not in self._sums:
            self.fail(name, error)

    def seconds_to_refit(self, name: str, encoding: bool = True) -> float:
        """What to expect on one core, from the member's time in a fold. Without a deadline, 0."""
        _, rows, outcome = self._stand_ins.get(name, (None, 1, Outcome()))
        seconds = (outcome.seconds or 0) - outcome.seconds_to_encode * (not encoding)
        return seconds * min(self.candidates[name].max_rows or np.inf, len(self.data)) / rows

    def refit(
        self, names: Iterable[str], deadline: Deadline = NEVER, frugal: Collection[str] = ()
    ) -> None:
        """Put each of these members in `fitted`, or else in `failures` or among the `late`.

        They start in this order. However late it is, a pool with none fitted gets the first.
        All but the `frugal` work harder than in their folds.
        """
        self._folds, n_rows = None, len(self.data)
        whole = lru_cache(None)(lambda size: Fold(self.data, None, size, self.seed))
        waiting = [self.candidates[name] for name in names if name not in self.fitted]
        folds = [whole(min(one.max_rows or n_rows, n_rows)) for one in waiting]
        tasks: list[tuple[Any, ...]] = []
        for one, fold in zip(waiting, folds, strict=True):
            # The members before it may do its encoding, so that counts from the start of all.
            least, most = (self.seconds_to_refit(one.name, encoding) for encoding in (False, True))
            expected = most if most > deadline.left else least
            is_required = not (tasks or self.fitted)
            one = one if one.name in frugal else working_harder(one)
            tasks.append((one, LazyFold(fold, one), self.seed, deadline, expected, is_required))
        outcomes = self._run(_refit, tasks, [Outcome()] * len(tasks), "Fitting the panel")
        for candidate, fold, outcome in zip(waiting, folds, outcomes, strict=True):
            name = candidate.name
            self.refit_seconds[name] = outcome.seconds or 0.0
            self.is_hurried |= outcome.is_hurried
            if deadline.is_interrupted and name in self._stand_ins:
                self.fitted[name], self.training_rows[name], _ = self._stand_ins[name]
            elif outcome.member is not None:
                self.fitted[name] = Voter(name, outcome.member, fold.encoder(candidate.encoding))
                self.training_rows[name] = len(fold.train)
            elif outcome.error:
                self.fail(name, outcome.error)
            else:
                self.late.append(name)

    def _run(self, task: Any, tasks: Iterable[Any], unfinished: list[Any], label: str) -> list[Any]:
        """Return each task's result. `unfinished` holds what stands for each if a cluster fails.

        A failed cluster ends the budget as Ctrl-C does, so that the members so far can serve.
        """
        results, total, budget = list(unfinished), len(unfinished), self.deadline.budget
        if self.cluster_error is not None:
            return results
        # Threads start at once and share the table and the clock, where processes would not.
        prefer = "threads" if self._racing else None
        finished = stream_tasks(task, tasks, self.n_jobs if total > 1 else 1, prefer, budget)
        try:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                warnings.simplefilter("ignore", RuntimeWarning)
                for number, result in enumerate(track(finished, label, total)):
                    results[number] = result
        except ClusterError as error:
            if not self._racing:
                raise
            self.cluster_error = error
            budget.expire()
        return results


def working_harder(candidate: Candidate) -> Candidate:
    if (learner := candidate.learner) is None:
        return candidate
    return replace(candidate, estimator=learner.with_effort(_REFIT_EFFORT))


def _parts(candidate: Candidate, n_splits: int) -> list[list[int]]:
    """The folds of each of a candidate's tasks."""
    if candidate.fits_folds_together:
        return [list(range(n_splits))]
    return [[number] for number in range(n_splits)]


def _refit(
    candidate: Candidate,
    fold: LazyFold,
    seed: int,
    deadline: Deadline,
    expected_seconds: float,
    is_required: bool,
) -> Outcome:
    if deadline.is_interrupted or (deadline.left < expected_seconds and not is_required):
        return Outcome()
    if is_required and deadline.left < 2 * expected_seconds:
        deadline = Deadline(2 * expected_seconds)  # a member that is cut short has learned little
    [outcome] = train(candidate, [fold], seed, deadline, is_required=is_required)
    # Drop one that was cut short: its weight and calibration were fitted to a better member.
    return Outcome() if outcome.is_cut_short and not is_required else outcome
