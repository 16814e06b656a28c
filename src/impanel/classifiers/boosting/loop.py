"""The boosting loop, and the updates of the rows' weights in which the boosters differ."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Protocol

import numpy as np

from ..._runtime.types import Floats, Ints, TableLike
from .trainer import RoundTrainer
from .vote import Round

_LARGEST_COST = 0.2
PERFECT = "a member made no mistake"
USELESS = "a member was no better than chance"

_LIGHTEST = np.finfo(float).eps
_LARGEST_EXPONENT = 600  # e^709 overflows


class Update(Protocol):
    def log_factors(self, weight: Floats, y: Ints, said: Ints, alpha: float) -> Floats:
        """The logarithm of what each row's weight is multiplied by.

        `said` is the member's prediction for each row, and `alpha` its say as in SAMME.
        """


@dataclass(frozen=True, eq=False)
class Damped:
    """AdaBoost's update, except that a wrong row that is already heavy loses weight."""

    caps: Floats  # for each row; infinite for plain AdaBoost

    def log_factors(self, weight: Floats, y: Ints, said: Ints, alpha: float) -> Floats:
        wrong = said != y
        logs = alpha * wrong
        if (capped := wrong & (weight > self.caps)).any():
            n_classes = max(y.max(), said.max()) + 1
            missed = np.bincount(y[wrong], minlength=n_classes)
            false_alarms = np.bincount(said[wrong], minlength=n_classes)
            # The logarithm of (min + 1) / (max + 1).
            logs[capped] = -np.abs(np.log1p(missed) - np.log1p(false_alarms))[y[capped]]
        return logs


@dataclass(frozen=True, eq=False)
class CostSensitive:
    """AdaCost's update: a costly row gains more when wrong, and loses less when right."""

    costs: Floats

    def log_factors(self, weight: Floats, y: Ints, said: Ints, alpha: float) -> Floats:
        costs = self.costs / self.costs.max() * _LARGEST_COST
        # AdaCost's own α is half of SAMME's, since it moves the right rows too.
        return alpha / 2 * np.where(said == y, -(0.5 - 0.5 * costs), 0.5 + 0.5 * costs)


@dataclass(frozen=True, eq=False)
class BoostingStep:
    """A round, with what only training knows of it."""

    round: Round
    said: Ints  # its predictions for the training rows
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
        member, said = trainer.fit(X, y, weight)
        error = float((weight * (said != y)).sum() / weight.sum())
        name = f"round {number}"
        odds = np.log((1 - error) / error) + np.log(n_classes - 1.0) if 0 < error < 1 else 0.0
        if odds <= 0 or error >= 1 - 1 / n_classes:
            ending = USELESS if error else PERFECT
            yield BoostingStep(Round(name, member, 1.0, error), said, ending)
            return
        alpha = float(learning_rate * odds)
        yield BoostingStep(Round(name, member, alpha, error), said)
        logs = np.log(weight) + update.log_factors(weight, y, said, alpha)
        top = logs.max()
        weight = normalised(np.exp(logs - top if abs(top) > _LARGEST_EXPONENT else logs))
