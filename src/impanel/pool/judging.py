"""Gets every member's votes on the selection rows, and later the fitted members that are kept."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._parallel import map_blocks, run_tasks
from .._typing import Floats, Ints
from ..errors import InputError, note
from ..folds import Split, fold_numbers, make_splits
from ..members.panel import Panel, Voter, checked_proba, view
from ..tables.dataset import Dataset
from ..votes import Votes
from .candidates import Candidate, candidates_of
from .frozen import Adapter, is_frozen_ensemble, with_classes_of
from .training import Fold, describe_error, train


@dataclass
class JudgedPool:
    """A pool with its votes. Any number of selectors can share it, and its refitted members."""

    data: Dataset
    names: list[str]
    votes: Votes
    folds: Ints  # for each row of the votes, the split that tested it
    candidates: dict[str, Candidate]
    n_jobs: int | None
    seed: int
    in_sample: bool = False  # whether members voted on rows that they trained on
    fitted: dict[str, Voter] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._all_rows = Fold(self.data, np.arange(len(self.data)), None, self.seed)

    def refit(self, names: Iterable[str]) -> None:
        """Put each of these members in `fitted`, or else in `failures`."""
        waiting = [self.candidates[name] for name in names if name not in self.fitted]
        tasks = (self._all_rows.task(candidate, keep=True) for candidate in waiting)
        n_jobs = self.n_jobs if len(waiting) > 1 else 1
        outcomes = run_tasks(train, tasks, n_jobs, label="Fitting the panel", total=len(waiting))
        for candidate, outcome in zip(waiting, outcomes, strict=True):
            if outcome.member is None:
                report_failure(self.failures, candidate.name, outcome.error)
            else:
                encoder = self._all_rows.encoders[candidate.encoding]
                self.fitted[candidate.name] = Voter(candidate.name, outcome.member, encoder)


def report_failure(failures: dict[str, str], name: str, error: str) -> None:
    if name not in failures:
        failures[name] = error
        note(f"The member {name!r} failed and is left out. {error}")


def every_member_failed(failures: dict[str, str]) -> InputError:
    name, error = next(iter(failures.items()))
    return InputError(f"Every member of the pool failed. The first was {name!r}, with {error}")


def votes_on(data: Dataset, proba: Floats) -> Votes:
    return Votes(
        proba=proba,
        rows=data.table.matrix,
        categorical=data.table.schema.categorical,
        y=data.y,
        sample_weight=data.weight,
    )


def judge(
    pool: Any, data: Dataset, *, cv: Any, groups: Any, n_jobs: int | None, seed: int
) -> JudgedPool:
    if is_frozen_ensemble(pool):
        return _judge_ensemble(pool, data, n_jobs, seed)
    candidates = {candidate.name: candidate for candidate in candidates_of(pool, seed)}
    frozen = [candidate for candidate in candidates.values() if candidate.frozen]
    unfitted = [candidate for candidate in candidates.values() if not candidate.frozen]
    for candidate in frozen:
        data = with_classes_of(data, candidate.name, candidate.estimator)

    in_sample = isinstance(cv, str) and cv == "train" and bool(unfitted)
    splits: list[Split] = [(np.arange(len(data)),) * 2]
    if unfitted and not in_sample:
        splits = make_splits(cv, data.table.matrix, data.y, groups, seed)
    folds = fold_numbers(splits, len(data))

    failures: dict[str, str] = {}
    proba, fitted = _out_of_fold(unfitted, data, splits, in_sample, n_jobs, seed, failures)
    adapter = Adapter(data)
    for candidate in frozen:
        try:
            voter = adapter.member(candidate.name, candidate.estimator)
            proba[voter.name] = checked_proba(voter.member, view(data.table, voter.encoder))
            fitted[voter.name] = voter
        except Exception as error:
            report_failure(failures, candidate.name, describe_error(error))
    if not (names := [name for name in candidates if name not in failures]):
        raise every_member_failed(failures)

    tested = np.flatnonzero((folds >= 0) & (True if data.weight is None else data.weight > 0))
    if not len(tested):
        raise InputError("cv leaves no row of positive weight to judge the members on.")
    votes = votes_on(data.take(tested), np.stack([proba[name][tested] for name in names]))
    return JudgedPool(
        data, names, votes, folds[tested], candidates, n_jobs, seed, in_sample, fitted, failures
    )


def _out_of_fold(
    candidates: list[Candidate],
    data: Dataset,
    splits: list[Split],
    keep: bool,
    n_jobs: int | None,
    seed: int,
    failures: dict[str, str],
) -> tuple[dict[str, Floats], dict[str, Voter]]:
    """Each row's mean probabilities over the splits that test it, and with `keep` the members."""
    encoders = []

    def tasks() -> Iterable[tuple[Any, ...]]:
        for train_rows, test_rows in splits:  # lazily, so that few encoded folds exist at once
            fold = Fold(data, train_rows, test_rows, seed)
            encoders.append(fold.encoders)
            yield from (fold.task(candidate, keep) for candidate in candidates)

    total = len(splits) * len(candidates)
    outcomes = iter(run_tasks(train, tasks(), n_jobs, label="Judging the pool", total=total))
    sums = {candidate.name: np.zeros((len(data), data.n_classes)) for candidate in candidates}
    times_tested, fitted = np.zeros((len(data), 1)), {}
    for (_, test_rows), by_encoding in zip(splits, encoders, strict=True):
        times_tested[test_rows] += 1
        for candidate, outcome in zip(candidates, outcomes, strict=False):
            name = candidate.name
            if outcome.proba is None:
                report_failure(failures, name, outcome.error)
                continue
            sums[name][test_rows] += outcome.proba
            if outcome.member is not None:
                fitted[name] = Voter(name, outcome.member, by_encoding[candidate.encoding])
    return {name: total / np.maximum(times_tested, 1) for name, total in sums.items()}, fitted


def _judge_ensemble(frozen: Any, data: Dataset, n_jobs: int | None, seed: int) -> JudgedPool:
    data = with_classes_of(data, type(frozen.estimator).__name__, frozen)
    panel = Panel(Adapter(data).members_of(frozen), data.n_classes)
    judged = data if data.weight is None else data.take(np.flatnonzero(data.weight))
    proba = np.empty((len(panel.voters), len(judged), data.n_classes))

    def vote(rows: slice) -> None:
        proba[:, rows] = panel.predict_proba(judged.table.take(rows))

    map_blocks(vote, len(judged), 4096, n_jobs)
    fitted = dict(zip(panel.names, panel.voters, strict=True))
    folds = np.zeros(len(judged), dtype=np.intp)
    return JudgedPool(
        data, panel.names, votes_on(judged, proba), folds, {}, n_jobs, seed, fitted=fitted
    )
