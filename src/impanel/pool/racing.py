"""Judges a growing pool out of fold under a deadline, and refits the members that are kept."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._deadline import Deadline
from .._parallel import run_tasks
from .._typing import Floats
from ..errors import InputError
from ..folds import Split, fold_numbers
from ..members.panel import Voter
from ..tables.dataset import Dataset
from ..tables.encoder import Encoder
from ..votes import Votes
from .judging import every_member_failed, report_failure, votes_on
from .trials import Entrant, Trial, refit, run_trial


class Race:
    """`patience` is the most seconds that one member may take for one pass over the folds."""

    def __init__(
        self,
        data: Dataset,
        splits: list[Split],
        deadline: Deadline,
        patience: float | None,
        n_jobs: int | None,
        seed: int,
    ) -> None:
        self.data, self.splits, self.deadline = data, splits, deadline
        self._patience, self._n_jobs, self._seed = patience, n_jobs, seed
        self.trials: dict[str, Trial] = {}  # each member's first
        self.failures: dict[str, str] = {}
        self._passes: dict[str, int] = {}
        self._sums: dict[str, Floats] = {}
        folds = fold_numbers(splits, len(data))
        tested = np.flatnonzero(folds >= 0)
        self._counted = slice(None) if data.weight is None else data.weight[tested] > 0
        self.rows = tested[self._counted]  # those that the votes are on
        self._judged, self.folds = data.take(self.rows), folds[self.rows]
        if len(self._judged) < 2:
            raise InputError("cv leaves under two rows of positive weight to judge the members on.")

    @property
    def names(self) -> list[str]:
        return list(self.trials)

    def enter(self, entrants: list[Entrant], label: str) -> None:
        """Judge new members. However late it is, the pool gets one."""
        self._run([(entrant, self.splits, self._seed) for entrant in entrants], label)
        for entrant in entrants:
            if not self.trials and entrant.name not in self.failures:
                self._run([(entrant, self.splits, self._seed)], label)

    def repeat(self, names: list[str], splits: list[Split], seed: int, label: str) -> None:
        """Judge members again on other folds of the same rows, to steady their votes."""
        self._run([(self.trials[name].entrant, splits, seed) for name in names], label)

    def votes(self) -> Votes:
        if not self.trials:
            raise every_member_failed(self.failures)
        proba = [self._sums[name][self._counted] / self._passes[name] for name in self.names]
        return votes_on(self._judged, np.stack(proba))

    def refit(self, names: list[str], deadline: Deadline) -> list[tuple[Voter, int]]:
        """Each member with the rows it trained on: all, or where time is short one fold's."""
        trials = [self.trials[name] for name in names]
        sizes = [min(len(self.data), trial.entrant.most_rows) for trial in trials]
        tasks = [
            (trial.entrant, self.data, self._seed, deadline, size * trial.seconds_per_row)
            for trial, size in zip(trials, sizes, strict=True)
        ]
        refitted = self._in_threads(refit, tasks, "Fitting the panel")
        encoders: dict[Any, Encoder | None] = {}  # equal ones become one, which then runs once
        fitted = []
        for voter, trial, size in zip(refitted, trials, sizes, strict=True):
            if voter is None:
                fitted.append((trial.voters[0], min(size, len(self.splits[0][0]))))
                continue
            encoder = encoders.setdefault((trial.entrant.candidate.encoding, size), voter.encoder)
            fitted.append((replace(voter, encoder=encoder), size))
        return fitted

    def _run(self, runs: list[tuple[Entrant, list[Split], int]], label: str) -> None:
        tasks = [
            (
                entrant,
                self.data,
                splits,
                seed,
                self.deadline,
                self._patience,
                not (i or self.trials),
            )
            for i, (entrant, splits, seed) in enumerate(runs)
        ]
        results = self._in_threads(_patient_trial, tasks, label)
        for (entrant, _, _), result in zip(runs, results, strict=True):
            name = entrant.name
            if isinstance(result, Trial):
                self.trials.setdefault(name, replace(result, voters=result.voters[:1]))
                self._sums[name] = self._sums.get(name, 0) + result.proba
                self._passes[name] = self._passes.get(name, 0) + 1
            elif result is not None and name not in self.trials:
                report_failure(self.failures, name, result)

    def _in_threads(
        self, function: Callable[..., Any], tasks: list[tuple[Any, ...]], label: str
    ) -> list[Any]:
        """Threads start at once and share the table and the clock, where processes would not."""
        # Tasks change the warning filters, which all threads share. This restores them.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            warnings.simplefilter("ignore", RuntimeWarning)
            return run_tasks(
                function, tasks, self._n_jobs, label=label, total=len(tasks), prefer="threads"
            )


def _patient_trial(
    entrant: Entrant,
    data: Dataset,
    splits: list[Split],
    seed: int,
    deadline: Deadline,
    patience: float | None,
    must: bool,
) -> Trial | str | None:
    return run_trial(entrant, data, splits, seed, Deadline(patience, within=deadline), must)
