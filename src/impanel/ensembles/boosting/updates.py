"""How a round changes the rows' weights: the one part in which the boosters differ."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..._typing import Floats, Ints

_LARGEST_COST = 0.2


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
