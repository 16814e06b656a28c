"""What both boosters share: running the loop, stopping it, and the weighted vote."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.metrics import accuracy_score
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_random_state

from ..._runtime.parallel import one_core, track
from ..._runtime.storable import storable
from ..._runtime.types import Estimator, Floats, Ints, Seed, TableLike
from ...errors import check_count, check_number, note
from ...members.calibration import fit_inverse_temperature
from ...table.dataset import Dataset
from ...table.schema import Table
from ...table.splits import Split, seed_from
from ..base import TableClassifier
from ..column_subsets import ColumnSubsets, subsets_for
from .loop import (
    USELESS,
    BoostingStep,
    Round,
    RoundTrainer,
    Update,
    Vote,
    boost,
    check_estimator,
    normalised,
    predictions,
)

_LOG_ODDS_IF_UNANIMOUS = 6
_MOST_ROWS_FOR_TEMPERATURE = 5_000
_LARGEST_LOG_ODDS = 12


def set_aside(data: Dataset, share: float, seed: int) -> Split:
    """Hold out about `share` of the rows, but never all of a class."""
    if not (splits := data.dependence.inner_splits(share, data.y, seed)):
        return np.arange(len(data)), np.arange(0)
    [(train, held)] = splits
    is_known = np.isin(data.y[held], data.y[train])
    train, held = data.dependence.apart((np.union1d(train, held[~is_known]), held[is_known]))
    return (train if len(held) else np.arange(len(data))), held


class Patience:
    """Follows the vote's squared error, which moves in rounds that change no prediction."""

    def __init__(self, X: TableLike, held: Dataset) -> None:
        self._X, self._weight = X, held.weight
        self._truth = np.arange(held.n_classes) == held.y[:, None]
        self._votes = np.zeros(self._truth.shape)
        self._losses: list[float] = []

    @property
    def best_length(self) -> int:
        return int(np.argmin(self._losses)) + 1

    def rounds_wasted(self, latest: Round) -> int:
        """Count one more round, and say how many have passed since the best."""
        votes = self._votes
        votes[np.arange(len(votes)), predictions(latest.member, self._X)] += latest.weight
        proba = softmax(_LOG_ODDS_IF_UNANIMOUS * votes / votes[0].sum(), axis=1)
        misses = ((proba - self._truth) ** 2).sum(axis=1)
        self._losses.append(float(np.average(misses, weights=self._weight)))
        return len(self._losses) - self.best_length


@storable(None, fitted=("stop_reason_", "_vote", "_subsets", "_columns", "_inverse_temperature"))
class BoostedClassifier(TableClassifier):
    """A subclass's `_fit` chooses the rows, their first weights and the update, for `_boost`."""

    estimator: Estimator
    n_estimators: int
    learning_rate: float
    early_stopping: bool
    validation_fraction: float
    n_iter_no_change: int
    warm_members: bool
    random_state: Seed

    stop_reason_: str
    _vote: Vote
    _subsets: ColumnSubsets
    _columns: Ints  # those that the members see
    _inverse_temperature: float

    @property
    def members_(self) -> list[str]:
        return [one.name for one in self._vote.rounds]

    @property
    def estimator_weights_(self) -> Floats:
        return np.array([one.weight for one in self._vote.rounds])

    @property
    def estimator_errors_(self) -> Floats:
        return np.array([one.error for one in self._vote.rounds])

    def staged_predict_proba(self, X: TableLike) -> Iterator[Floats]:
        """The probabilities after each round."""
        table = self.encode(X)
        for votes in self._vote.staged(self._read(table)):
            yield softmax(self._inverse_temperature * votes, axis=1)

    def staged_predict(self, X: TableLike) -> Iterator[Any]:
        """The predictions after each round."""
        for proba in self.staged_predict_proba(X):
            yield self.classes_[proba.argmax(axis=1)]

    def staged_score(self, X: TableLike, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """The accuracy after each round."""
        for predicted in self.staged_predict(X):
            yield accuracy_score(y, predicted, sample_weight=sample_weight)

    def _check_settings(self) -> None:
        check_count("n_estimators", self.n_estimators)
        check_count("n_iter_no_change", self.n_iter_no_change)
        check_number("learning_rate", self.learning_rate, 1e-6, 1e6)
        check_number("validation_fraction", self.validation_fraction, 0.001, 0.9)
        check_estimator(self._estimator(2), self.warm_members)

    def _estimator(self, n_classes: int) -> Estimator:
        if self.estimator is not None:
            return self.estimator
        # A stump can name only two classes.
        depth = 1 if n_classes == 2 else (n_classes - 1).bit_length() + 1
        return DecisionTreeClassifier(max_depth=depth)

    def _split(self, data: Dataset) -> tuple[Ints, Ints]:
        """The rows to train on, and those that early stopping watches."""
        rows = np.arange(len(data)) if data.weight is None else np.flatnonzero(data.weight)
        if not self.early_stopping:
            return rows, rows[:0]
        seed = seed_from(self.random_state)
        train, held = set_aside(data.take(rows), self.validation_fraction, seed)
        return rows[train], rows[held]

    def _boost(
        self, train: Dataset, held: Dataset, update: Update, columns: Ints, scale: str
    ) -> Floats:
        """Fit the rounds, from `train`'s weights, and return their votes on its rows."""
        estimator = self._estimator(train.n_classes)
        self._subsets, X = subsets_for(estimator, train, 0, fill_gaps=False, scale=scale)
        self._columns = columns
        seed = seed_from(None) if self.random_state is None else self.random_state
        trainer = RoundTrainer(
            estimator,
            train.classes,
            check_random_state(seed),
            warm=self.warm_members,
            mean_weight_one=scale != "none",
        )
        X, start = self._subsets.narrow(X, columns), first_weights(train)
        steps = boost(trainer, X, train.y, start, update, self.learning_rate)
        patience = Patience(self._read(held.table), held) if len(held) else None
        with one_core():
            votes = self._keep(islice(steps, self.n_estimators), train, patience)
        self._inverse_temperature = _inverse_temperature(
            votes, train.y, start, self.estimator_weights_.sum()
        )
        return votes

    def _keep(
        self, steps: Iterator[BoostingStep], train: Dataset, patience: Patience | None
    ) -> Floats:
        rounds: list[Round] = []
        votes, rows = np.zeros((len(train), train.n_classes)), np.arange(len(train))
        reason = "it reached n_estimators"
        for step in track(steps, "Boosting", self.n_estimators):
            reason = step.ending or reason
            if step.ending == USELESS:
                if rounds:
                    break
                note("The first member is no better than chance. Try a stronger estimator.")
            rounds.append(step.round)
            votes[rows, step.predicted] += step.round.weight
            if patience is not None and patience.rounds_wasted(step.round) >= self.n_iter_no_change:
                reason = "the held-out rows stopped improving"
                break
        kept = rounds if patience is None else rounds[: patience.best_length]
        self._vote, self.stop_reason_ = Vote(kept, train.n_classes), reason
        return votes if len(kept) == len(rounds) else self._votes(train.table)

    def _read(self, table: Table) -> TableLike:
        return self._subsets.narrow(self._subsets.read(table), self._columns)

    def _votes(self, table: Table) -> Floats:
        return self._vote.totals(self._read(table))

    def _proba(self, table: Table) -> Floats:
        return softmax(self._inverse_temperature * self._votes(table), axis=1)

    def _weights(self, table: Table) -> Floats:
        return np.tile(normalised(self.estimator_weights_), (len(table), 1))

    def _member_columns(self) -> dict[str, Any]:
        return {
            "weight": normalised(self.estimator_weights_),
            "weighted training error": self.estimator_errors_,
        }

    def facts(self) -> dict[str, str]:
        return {"Rounds": f"{len(self._vote.rounds):,}; stopped because {self.stop_reason_}"}


def first_weights(data: Dataset) -> Floats:
    return normalised(np.ones(len(data)) if data.weight is None else data.weight)


def _inverse_temperature(votes: Floats, y: Ints, weight: Floats, total: float) -> float:
    """The factor that turns votes into log odds.

    The best factor for the training rows is too bold where the rounds have learned them by
    heart, so it is tempered: even a unanimous vote stays below `_LARGEST_LOG_ODDS`.
    """
    some = slice(None, None, -(-len(y) // _MOST_ROWS_FOR_TEMPERATURE))
    temperature = 1 / fit_inverse_temperature(votes[some], y[some], weight[some])
    return 1 / (temperature + total / _LARGEST_LOG_ODDS)
