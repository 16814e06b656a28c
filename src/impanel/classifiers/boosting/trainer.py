"""Trains each round's member from the user's estimator."""

from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from ..._runtime.types import Estimator, Floats, Ints, TableLike
from ...errors import InputError, check_classifier
from ...members.base import Member
from ...members.fitting import encoding_for, fit_member, fresh_copy, takes_weights
from ...pool.training import describe_error
from .vote import predictions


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
