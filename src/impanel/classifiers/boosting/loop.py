"""The boosting loop: each round's member, the updates of the rows' weights, and the vote."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any, Protocol

import numpy as np
from sklearn.pipeline import Pipeline

from ..._runtime.storable import require, storable_dataclass
from ..._runtime.types import Estimator, Floats, Ints, TableLike
from ...errors import InputError, check_classifier
from ...members.base import Member, Softmax
from ...members.fitting import encoding_for, fit_member, fresh_copy, takes_weights
from ...members.panel import checked_proba
from ...members.trees import Trees, join
from ...pool.training import describe_error

_LARGEST_COST = 0.2
PERFECT = "a member made no mistake"
USELESS = "a member was no better than chance"

_LIGHTEST = np.finfo(float).eps
_LARGEST_EXPONENT = 600  # e^709 overflows


@storable_dataclass("boosting_round")
class Round:
    name: str
    member: Member
    weight: float  # in the vote
    error: float  # on the training rows, as this round weighed them

    def __post_init__(self) -> None:
        require(0 < self.weight < np.inf, "a round's weight is not positive")


@storable_dataclass("boosting_vote")
class Vote:
    """Each round adds its weight to the class that its member predicts."""

    rounds: list[Round]
    n_classes: int

    def staged(self, X: TableLike) -> Iterator[Floats]:
        """The totals after each round, in one array that is added to in place."""
        totals, rows = np.zeros((X.shape[0], self.n_classes)), np.arange(X.shape[0])
        for one in self.rounds:
            totals[rows, predictions(one.member, X)] += one.weight
            yield totals

    def totals(self, X: TableLike) -> Floats:
        if self._forest is not None:
            return self._forest.sums(X)
        *_, totals = self.staged(X)
        return totals

    @cached_property
    def _forest(self) -> Trees | None:
        """Single trees joined for one kernel call, with the votes in their leaves."""
        parts = []
        for one in self.rounds:
            tree = one.member
            if not isinstance(tree, Trees) or len(tree.roots) > 1:
                return None
            chosen = tree.values.argmax(axis=1)[:, None] == np.arange(self.n_classes)
            parts.append(replace(tree, values=one.weight * chosen))
        return join(parts, [0] * len(parts), np.zeros(self.n_classes))


def predictions(member: Member, X: TableLike) -> Ints:
    if isinstance(member, Softmax):
        # Tiny row weights leave a linear member margins near 1e-17, which its softmax loses.
        scores = member.scorer.scores(X)
        if np.isfinite(scores).all():
            return scores.argmax(axis=1)
    return checked_proba(member, X).argmax(axis=1)


def check_estimator(estimator: Estimator, warm: bool) -> None:
    check_classifier(estimator)
    last = _last_step(estimator)
    name = type(last).__name__
    if not takes_weights(estimator):
        raise InputError(
            f"Boosting weighs rows, and {name} takes no sample_weight. Choose a member that "
            "does, such as a tree or logistic regression."
        )
    # A forest's warm start keeps its trees, and so would learn nothing from the new weights.
    if warm and (not hasattr(last, "warm_start") or hasattr(last, "n_estimators")):
        raise InputError(
            f"{name} cannot go on training from an earlier fit. Give a network or a linear "
            "model that has the parameter warm_start, or turn warm_members off."
        )


def _last_step(estimator: Estimator) -> Estimator:
    return _last_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


class RoundTrainer:
    """Fits members one after another on the same rows, each with a seed of its own."""

    def __init__(
        self,
        estimator: Estimator,
        classes: Any,
        random: np.random.RandomState,
        *,
        warm: bool,
        mean_weight_one: bool,
    ) -> None:
        self._labels = classes if encoding_for(estimator) is None else None
        self._template = fresh_copy(estimator, 0, classes if self._labels is None else None)
        settings = self._template.get_params()
        self._seeded = sorted(name for name in settings if name.endswith("random_state"))
        self._n_classes, self._random = len(classes), random
        self._warm, self._mean_weight_one = warm, mean_weight_one
        self._previous: Estimator = None

    def fit(self, X: TableLike, y: Ints, weight: Floats) -> tuple[Member, Ints]:
        """The next member, and its predictions for the rows that it trained on."""
        estimator = self._next_estimator()
        try:
            member = fit_member(
                estimator,
                X,
                y,
                self._n_classes,
                weight=weight * len(y) if self._mean_weight_one else weight,
                labels=self._labels,
                calibrate=False,
            )
            return member, predictions(member, X)
        except (TypeError, ValueError) as error:
            hint = " A pipeline gets the table as it is, so it has to encode and impute."
            raise InputError(
                f"The member cannot train on this table. {describe_error(error)}"
                + ("" if self._labels is None else hint)
            ) from error

    def _next_estimator(self) -> Estimator:
        # Unlike `clone` and `set_params`, this reads no signature: that would rival a stump's fit.
        estimator = deepcopy(self._template if self._previous is None else self._previous)
        if self._previous is not None:
            _last_step(estimator).warm_start = True
        if self._warm:
            self._previous = estimator
        # Drawn as scikit-learn's AdaBoost draws them, so that trees break their ties alike.
        seeds = {name: self._random.randint(2**31 - 1) for name in self._seeded}
        if list(seeds) == ["random_state"] and "random_state" in vars(estimator):
            estimator.random_state = seeds["random_state"]
            return estimator
        return estimator.set_params(**seeds)


class Update(Protocol):
    def log_factors(self, weight: Floats, y: Ints, predicted: Ints, alpha: float) -> Floats:
        """The logarithm of what each row's weight is multiplied by.

        `predicted` is the member's class for each row, and `alpha` its weight as in SAMME.
        """


@dataclass(frozen=True, eq=False)
class Damped:
    """AdaBoost's update, except that a wrong row that is already heavy loses weight."""

    caps: Floats  # for each row; infinite for plain AdaBoost

    def log_factors(self, weight: Floats, y: Ints, predicted: Ints, alpha: float) -> Floats:
        wrong = predicted != y
        logs = alpha * wrong
        if (capped := wrong & (weight > self.caps)).any():
            n_classes = max(y.max(), predicted.max()) + 1
            missed = np.bincount(y[wrong], minlength=n_classes)
            false_alarms = np.bincount(predicted[wrong], minlength=n_classes)
            # The logarithm of (min + 1) / (max + 1).
            logs[capped] = -np.abs(np.log1p(missed) - np.log1p(false_alarms))[y[capped]]
        return logs


@dataclass(frozen=True, eq=False)
class CostSensitive:
    """AdaCost's update: a costly row gains more when wrong, and loses less when right."""

    costs: Floats

    def log_factors(self, weight: Floats, y: Ints, predicted: Ints, alpha: float) -> Floats:
        costs = self.costs / self.costs.max() * _LARGEST_COST
        # AdaCost's own α is half of SAMME's, since it moves the right rows too.
        return alpha / 2 * np.where(predicted == y, -(0.5 - 0.5 * costs), 0.5 + 0.5 * costs)


@dataclass(frozen=True, eq=False)
class BoostingStep:
    """A round, with what only training knows of it."""

    round: Round
    predicted: Ints  # its predictions for the training rows
    ending: str = ""  # why no round can follow


def normalised(weight: Floats) -> Floats:
    weight = np.ldexp(weight, -np.frexp(weight.max())[1])  # exact, and the sum cannot overflow
    return weight / weight.sum()


def boost(
    trainer: RoundTrainer,
    X: TableLike,
    y: Ints,
    start: Floats,
    update: Update,
    learning_rate: float,
) -> Iterator[BoostingStep]:
    """Rounds of SAMME, without end unless a step names one.

    The arithmetic is ordered as scikit-learn's is: a last digit can decide between two splits.
    """
    n_classes = max(len(np.unique(y)), 2)
    weight = start
    for number in count(1):
        weight = np.maximum(weight, _LIGHTEST)
        member, predicted = trainer.fit(X, y, weight)
        error = float((weight * (predicted != y)).sum() / weight.sum())
        name = f"round {number}"
        odds = np.log((1 - error) / error) + np.log(n_classes - 1.0) if 0 < error < 1 else 0.0
        if odds <= 0 or error >= 1 - 1 / n_classes:
            ending = USELESS if error else PERFECT
            yield BoostingStep(Round(name, member, 1.0, error), predicted, ending)
            return
        alpha = float(learning_rate * odds)
        yield BoostingStep(Round(name, member, alpha, error), predicted)
        logs = np.log(weight) + update.log_factors(weight, y, predicted, alpha)
        top = logs.max()
        weight = normalised(np.exp(logs - top if abs(top) > _LARGEST_EXPONENT else logs))
