"""Trains a candidate on folds, as a task that any joblib backend can run."""

import time
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._runtime.deadline import NEVER, Deadline
from .._runtime.types import Estimator, Floats, Ints
from ..encoding.encoder import Encoder, StepCache
from ..encoding.step import Encoding
from ..members.base import Member, Rows, own_learner
from ..members.fitting import fit_member, fresh_copy, takes_weights
from ..members.panel import checked_proba
from ..table.dataset import Dataset
from ..table.splits import Split
from .candidates import Candidate

_NEARLY_LATE = 0.05  # seconds. A network shortens its schedule to end just in time
_WEIGHT_OF_THE_OLDEST = 0.01  # so that they still teach what the newest rows have no case of


@dataclass(frozen=True)
class EncodedFold:
    """A fold as one member sees it."""

    train: Rows
    test: Rows | None
    classes: Any
    own_labels: bool  # whether the member gets the user's labels, and not their codes
    drawn: Ints | None = None  # how often its bag holds each training row

    def load(self) -> "EncodedFold":
        return self


class Fold:
    """Some training rows and perhaps test rows, encoded once for each encoding in use."""

    def __init__(self, data: Dataset, split: Split | None, max_rows: int | None, seed: int) -> None:
        train, test = split or (np.arange(len(data)), None)
        weight, dependence = (
            None if data.weight is None else data.weight[train],
            data.dependence.take(train),
        )
        rows, weight = dependence.sample(data.y[train], weight, max_rows or len(train), seed)
        self.train, self._n_rows = train[rows], len(data)
        self._train = replace(data.take(self.train), weight=weight)
        self._test = None if test is None else data.take(test)
        self._steps = StepCache(self._train, None if self._test is None else self._test.table, seed)

    def encoder(self, encoding: Encoding | None) -> Encoder | None:
        return None if encoding is None else self._steps.encode(encoding)[0]

    def encoded(self, candidate: Candidate) -> EncodedFold:
        train, test, bag = self._train, self._test, candidate.bag
        if candidate.encoding is None:
            X, X_test = train.table.source, None if test is None else test.table.source
        else:
            _, X, X_test = self._steps.encode(candidate.encoding)
        weight, times = train.weight, train.dependence.times
        if candidate.half_life and times is not None:
            age = 1 - np.searchsorted(np.sort(times), times, "right") / len(times)
            recency = 0.5 ** (age / candidate.half_life) + _WEIGHT_OF_THE_OLDEST
            weight = recency / recency.mean() * (1 if weight is None else weight)
        return EncodedFold(
            Rows(X, train.y, weight, train.dependence),
            None if test is None else Rows(X_test, test.y, test.weight),
            train.classes,
            own_labels=candidate.encoding is None,
            drawn=None if bag is None else bag.counts(self._n_rows)[self.train],
        )


@dataclass(frozen=True)
class LazyFold:
    """A thread encodes the fold when its task runs. Another process is sent it encoded."""

    fold: Fold
    candidate: Candidate

    def load(self) -> EncodedFold:
        return self.fold.encoded(self.candidate)

    def __reduce__(self) -> tuple[Any, ...]:
        return EncodedFold, tuple(vars(self.load()).values())


@dataclass(frozen=True)
class Outcome:
    """What training on one fold gave. With neither seconds nor an error, time had run out."""

    member: Member | None = None
    proba: Floats | None = None  # on the fold's test rows
    seconds: float | None = None
    seconds_to_encode: float = 0  # of those
    error: str = ""
    tuned: Estimator = None  # the estimator, if the folds told it how to train on all rows
    out_of_bag: float = np.nan  # the member's own estimate of its accuracy
    is_hurried: bool = True  # the clock had a say
    is_cut_short: bool = False  # time ran out before it had learned most of what it should


def train(
    candidate: Candidate,
    folds: Sequence[EncodedFold | LazyFold],
    seed: int,
    deadline: Deadline = NEVER,
    keep: bool = True,
    is_required: bool = False,
    start_by: Deadline = NEVER,
) -> list[Outcome]:
    """An outcome for each fold, by the `deadline` if the member can be hurried.

    After either deadline only a member that `is_required` starts. Without `keep` none is sent back.
    """
    if (deadline.passed or start_by.passed) and not is_required:
        return [Outcome()] * len(folds)
    started = time.perf_counter()
    try:
        loaded, encoded = [fold.load() for fold in folds], time.perf_counter()
        classes = None if loaded[0].own_labels else loaded[0].classes
        estimator, tuned = fresh_copy(candidate.estimator, seed, classes), None
        if learner := own_learner(estimator):
            learner.by(deadline := deadline.share(0.9))
        pairs = [(fold.train, fold.test) for fold in loaded if fold.test is not None]
        if candidate.fits_folds_together and pairs:
            members = estimator.fit_folds(pairs, len(loaded[0].classes))
            tuned = estimator.by(NEVER)
        else:
            copies = [estimator, *(deepcopy(estimator) for _ in loaded[1:])]
            members = [
                _fit(one, candidate, fold, seed) for one, fold in zip(copies, loaded, strict=True)
            ]
        # On one row at least, since k-NN fits too few rows and fails only when it is asked.
        asked = [fold.test or fold.train.take(np.arange(1)) for fold in loaded]
        answers = [checked_proba(one, rows.X) for one, rows in zip(members, asked, strict=True)]
    except Exception as error:  # a member is anyone's code, and the others go on without it
        return [Outcome(error=describe_error(error), is_hurried=False)] * len(folds)
    shared = Outcome(
        seconds=(time.perf_counter() - started) / len(folds),
        seconds_to_encode=(encoded - started) / len(folds),
        tuned=tuned,
        is_hurried=learner is not None and deadline.left < _NEARLY_LATE,
        out_of_bag=getattr(estimator, "oob_score_", np.nan),
        is_cut_short=learner is not None and learner.is_cut_short_,
    )
    return [
        replace(shared, member=member if keep and not i else None, proba=proba)
        for i, (member, proba) in enumerate(zip(members, answers, strict=True))
    ]


def _fit(estimator: Estimator, candidate: Candidate, fold: EncodedFold, seed: int) -> Member:
    rows, bag = fold.train, candidate.bag
    if fold.drawn is not None and takes_weights(estimator):
        rows = replace(rows, weight=fold.drawn * (1.0 if rows.weight is None else rows.weight))
    elif fold.drawn is not None:
        rows = rows.take(np.repeat(np.arange(len(rows.y)), fold.drawn))
    return fit_member(
        estimator,
        rows.X,
        rows.y,
        len(fold.classes),
        weight=rows.weight,
        seed=seed,
        labels=fold.classes if fold.own_labels else None,
        columns=None if bag is None else bag.columns(rows.X.shape[1]),
        calibrate=candidate.calibrate,
        dependence=rows.dependence,
    )


def out_of_fold(outcomes: Sequence[Outcome], splits: Sequence[Split]) -> Floats:
    """For each row that is tested, in their order, the mean of the folds that tested it."""
    tested = np.concatenate([test for _, test in splits])
    _, place, times_tested = np.unique(tested, return_inverse=True, return_counts=True)
    answers = np.vstack([outcome.proba for outcome in outcomes if outcome.proba is not None])
    proba = np.zeros((len(times_tested), answers.shape[1]))
    np.add.at(proba, place, answers)
    return proba / times_tested[:, None]


def describe_error(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"
