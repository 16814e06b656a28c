"""Training one candidate on one fold, as a task that any joblib backend can run."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._typing import Estimator, Floats, Ints, Matrix
from ..members.base import Member
from ..members.fitting import fit_member, fresh_copy, takes_weights
from ..members.learner import Rows
from ..members.panel import checked_proba, view
from ..tables.dataset import Dataset
from ..tables.encoder import Encoder, Encoding
from ..tables.schema import take
from .candidates import Candidate


@dataclass(frozen=True)
class Outcome:
    member: Member | None = None
    proba: Floats | None = None  # on the fold's test rows
    error: str = ""


class Fold:
    """Some training rows and perhaps test rows, encoded once for each encoding in use."""

    def __init__(self, data: Dataset, train: Ints, test: Ints | None, seed: int) -> None:
        self.train, self.test = train, test
        self._n_rows, self._seed = len(data), seed
        self._data = data.take(train)
        self._tested = None if test is None else data.take(test)
        self.encoders: dict[Encoding | None, Encoder | None] = {}
        self._views: dict[Encoding | None, tuple[Matrix, Matrix]] = {}

    def views(self, encoding: Encoding | None) -> tuple[Matrix, Matrix]:
        """What a member with this encoding sees of the training and of the test rows."""
        if encoding not in self._views:
            if encoding is None:
                encoder, X = None, self._data.table.source
            else:
                encoder, X = Encoder.fit_transform(self._data, encoding, self._seed)
            X_test = None if self._tested is None else view(self._tested.table, encoder)
            self.encoders[encoding], self._views[encoding] = encoder, (X, X_test)
        return self._views[encoding]

    def rows(self, encoding: Encoding | None) -> tuple[Rows, Rows]:
        """The encoded training and test rows, each with its labels and weights."""
        X, X_test = self.views(encoding)
        assert self._tested is not None
        return (
            Rows(X, self._data.y, self._data.weight),
            Rows(X_test, self._tested.y, self._tested.weight),
        )

    def task(self, candidate: Candidate, keep: bool) -> tuple[Any, ...]:
        """The arguments of `train`."""
        X, X_test = self.views(candidate.encoding)
        data, bag, own_labels = self._data, candidate.bag, candidate.encoding is None
        estimator = fresh_copy(
            candidate.estimator, self._seed, None if own_labels else data.classes
        )
        options = {
            "n_classes": data.n_classes,
            "seed": self._seed,
            "calibrate": candidate.calibrate,
            "labels": data.classes if own_labels else None,
            "columns": None if bag is None else bag.columns(X.shape[1]),
        }
        counts = None if bag is None else bag.counts(self._n_rows)[self.train]
        return estimator, X, data.y, data.weight, counts, options, X_test, keep


def train(
    estimator: Estimator,
    X: Matrix,
    y: Ints,
    weight: Floats | None,
    counts: Ints | None,
    options: dict[str, Any],
    X_test: Matrix,
    keep: bool,
) -> Outcome:
    if counts is not None and takes_weights(estimator):
        weight = counts * (1.0 if weight is None else weight)
    elif counts is not None:
        rows = np.repeat(np.arange(len(y)), counts)
        X, y, weight = take(X, rows), y[rows], None if weight is None else weight[rows]
    try:
        member = fit_member(estimator, X, y, weight=weight, **options)
        proba = None if X_test is None else checked_proba(member, X_test)
    except Exception as error:  # a member is anyone's code, and the pool goes on without it
        return Outcome(error=describe_error(error))
    return Outcome(member if keep else None, proba)


def describe_error(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"
