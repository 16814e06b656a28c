"""The granules' default member: a few small networks, each on its own bootstrap sample."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags

from ..._runtime.storable import storable
from ..._runtime.types import Floats, Ints, Matrix, Seed
from ...members.network import Network
from ...members.network_trainer import NetworkTrainer
from ...table.splits import seed_from


@dataclass(frozen=True)
class Start:
    """Networks that have learned the first `rows` rows, and were begun on the `first_rows`."""

    networks: list[Network]
    rows: int
    first_rows: int


@storable("bagged_networks", fitted=("classes_", "networks_"), defaults={"first_rows_": 0})
@dataclass(eq=False, repr=False)
class BaggedNetworks(ClassifierMixin, BaseEstimator):
    """Networks of one tanh layer, trained by back-propagation on standardised numbers.

    Steps are Adam's, on batches of about twice the square root of the rows, at a rate that falls
    from `learning_rate` to zero. From a `start` they go on over all rows, for as many steps as the
    new rows alone would get but at least one epoch, and the more gently the fewer are new.
    """

    n_networks: int = 8
    _: KW_ONLY
    n_units: int = 15
    learning_rate: float = 0.1
    n_epochs: int = 15
    start: Start | None = None
    random_state: Seed = None

    def fit(self, X: Matrix, y: Any, sample_weight: Floats | None = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        n_rows, random = len(codes), np.random.default_rng(seed_from(self.random_state))
        start = self.start or Start([], 0, n_rows)
        self.first_rows_, n_new = start.first_rows, n_rows - start.rows
        bags = self._bags(n_rows, random)
        batch_size = 16 * int(np.clip(np.sqrt(n_rows) / 8, 1, 32))  # fills whole vectors
        n_steps = -(-max(self.n_epochs * n_new, n_rows) // batch_size)
        rate = self.learning_rate * np.sqrt(n_new / n_rows)
        trainer = NetworkTrainer((self.n_units,), "tanh", n_steps, batch_size, rate)
        weights = bags * (1.0 if sample_weight is None else sample_weight)
        self.networks_ = trainer.train(X, codes, weights, random, start=start.networks)

        if (judged := (bags == 0).any(axis=0)).any():
            unbiased = np.zeros((n_rows, len(self.classes_)))
            for bag, network in zip(bags, self.networks_.members, strict=True):
                if len(unseen := np.flatnonzero(bag == 0)):
                    unbiased[unseen] += network.predict_proba(X[unseen])
            right = unbiased.argmax(axis=1) == codes
            weight = None if sample_weight is None else sample_weight[judged]
            self.oob_score_ = float(np.average(right[judged], weights=weight))
        return self

    def resumed(self, carry: Callable[[Network], Network], n_rows: int) -> Self:
        """An unfitted copy that starts from these networks, which learned `n_rows` rows."""
        members: list[Any] = self.networks_.members
        start = Start([carry(member.scorer) for member in members], n_rows, self.first_rows_)
        return clone(self).set_params(start=start)

    def _bags(self, n_rows: int, random: np.random.Generator) -> Ints:
        """How often each network holds each row. More rows never change an earlier row's counts."""
        draws = random.integers(self.first_rows_, size=(self.n_networks, self.first_rows_))
        first = [np.bincount(drawn, minlength=self.first_rows_) for drawn in draws]
        return np.hstack([first, random.poisson(size=(n_rows - self.first_rows_, len(first))).T])

    def predict_proba(self, X: Matrix) -> Floats:
        return self.networks_.predict_proba(X)

    def predict(self, X: Matrix) -> Any:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
