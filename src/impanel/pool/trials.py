"""Trains one candidate against the clock, as a task that any joblib backend can run."""

import time
from dataclasses import dataclass, replace

import numpy as np

from .._deadline import NEVER, Deadline
from .._typing import Floats, Ints
from ..folds import Split, stratified_sample
from ..members.fitting import fresh_copy
from ..members.learner import FoldLearner, Learner
from ..members.panel import Voter, checked_proba
from ..tables.dataset import Dataset
from .candidates import Candidate
from .training import Fold, Outcome, describe_error, train


@dataclass(frozen=True)
class Entrant:
    candidate: Candidate
    most_rows: int  # it trains on a sample of this size, which bounds its time and memory

    @property
    def name(self) -> str:
        return self.candidate.name

    def fold(self, data: Dataset, train: Ints, test: Ints | None, seed: int) -> Fold:
        return Fold(data, train[stratified_sample(data.y[train], self.most_rows, seed)], test, seed)


@dataclass(frozen=True)
class Trial:
    """What one pass over the folds gave."""

    entrant: Entrant  # with whatever the folds taught it about training
    proba: Floats  # for each tested row in order, the mean over the folds that tested it
    voters: list[Voter]  # one for each fold
    seconds_per_row: float  # of one fit


def run_trial(
    entrant: Entrant, data: Dataset, splits: list[Split], seed: int, deadline: Deadline, must: bool
) -> Trial | str | None:
    """A trial, or why the member failed, or None if time ran out and it was not a `must`."""
    started, candidate = time.perf_counter(), entrant.candidate
    if deadline.passed and not must:
        return None
    folds = [entrant.fold(data, train, test, seed) for train, test in splits]
    try:
        if isinstance(candidate.estimator, FoldLearner):
            learner = fresh_copy(candidate.estimator, seed).by(deadline.share(0.9))
            rows = [fold.rows(candidate.encoding) for fold in folds]
            members = learner.fit_folds(rows, data.n_classes)
            entrant = replace(entrant, candidate=replace(candidate, estimator=learner.by(NEVER)))
            answers = [checked_proba(m, test.X) for m, (_, test) in zip(members, rows, strict=True)]
        else:
            members, answers = [], []
            for done, fold in enumerate(folds):
                to_come = (time.perf_counter() - started) / max(done, 1) * (len(folds) - done)
                can_hurry = isinstance(candidate.estimator, Learner)
                if not must and deadline.left <= (0 if can_hurry else to_come):
                    return None
                outcome = _train(candidate, fold, deadline.share(0.9 / (len(folds) - done)))
                if outcome.member is None or outcome.proba is None:
                    return outcome.error
                members.append(outcome.member)
                answers.append(outcome.proba)
    except Exception as error:  # the race goes on without it
        return describe_error(error)
    _, place, times_tested = np.unique(
        np.concatenate([test for _, test in splits]), return_inverse=True, return_counts=True
    )
    proba = np.zeros((len(times_tested), data.n_classes))
    np.add.at(proba, place, np.vstack(answers))
    voters = [
        Voter(entrant.name, member, fold.encoders[candidate.encoding])
        for member, fold in zip(members, folds, strict=True)
    ]
    pace = (time.perf_counter() - started) / sum(len(fold.train) for fold in folds)
    return Trial(entrant, proba / times_tested[:, None], voters, pace)


def refit(
    entrant: Entrant, data: Dataset, seed: int, deadline: Deadline, expected_seconds: float
) -> Voter | None:
    """The member fitted on all rows; None if there is no time for that, or it fails."""
    if deadline.left < 1.3 * expected_seconds:
        return None
    if np.isfinite(deadline.left):  # one that had to hurry in its trial must not starve the rest
        deadline = Deadline(3 * expected_seconds + 1, within=deadline)
    fold = entrant.fold(data, np.arange(len(data)), None, seed)
    member = _train(entrant.candidate, fold, deadline).member
    if member is None:
        return None
    return Voter(entrant.name, member, fold.encoders[entrant.candidate.encoding])


def _train(candidate: Candidate, fold: Fold, deadline: Deadline) -> Outcome:
    estimator, *arguments = fold.task(candidate, keep=True)
    return train(
        estimator.by(deadline) if isinstance(estimator, Learner) else estimator, *arguments
    )
