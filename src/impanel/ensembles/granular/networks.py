"""The granules' default member: a few small networks, each on its own bootstrap sample."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from ..._storable import storable
from ..._typing import Floats, Matrix, Seed
from ...folds import seed_from
from ...members.network_trainer import NetworkTrainer


@storable("bagged_networks", fitted=("classes_", "networks_"))
class BaggedNetworks(ClassifierMixin, BaseEstimator):
    """Networks of one tanh layer, trained by back-propagation on standardised numbers.

    Steps are Adam's, on batches of about twice the square root of the rows, at a rate that falls
    from `learning_rate` to zero.
    """

    def __init__(
        self,
        n_networks: int = 8,
        *,
        n_units: int = 15,
        learning_rate: float = 0.1,
        n_epochs: int = 15,
        random_state: Seed = None,
    ) -> None:
        self.n_networks = n_networks
        self.n_units = n_units
        self.learning_rate = learning_rate
        self.n_epochs = n_epochs
        self.random_state = random_state

    def fit(self, X: Matrix, y: Any, sample_weight: Floats | None = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        n_rows, random = len(codes), np.random.default_rng(seed_from(self.random_state))
        draws = random.integers(n_rows, size=(self.n_networks, n_rows))
        bags = np.array([np.bincount(drawn, minlength=n_rows) for drawn in draws])
        batch_size = 16 * int(np.clip(np.sqrt(n_rows) / 8, 1, 32))  # fills whole vectors
        n_steps = -(-self.n_epochs * n_rows // batch_size)
        trainer = NetworkTrainer((self.n_units,), "tanh", n_steps, batch_size, self.learning_rate)
        weights = bags * (1.0 if sample_weight is None else sample_weight)
        self.networks_ = trainer.train(X, codes, weights, random)

        if (judged := (bags == 0).any(axis=0)).any():
            networks = zip(bags, self.networks_.members, strict=True)
            unbiased = sum((bag == 0)[:, None] * one.predict_proba(X) for bag, one in networks)
            right = np.argmax(unbiased, axis=1) == codes
            weight = None if sample_weight is None else sample_weight[judged]
            self.oob_score_ = float(np.average(right[judged], weights=weight))
        return self

    def predict_proba(self, X: Matrix) -> Floats:
        return self.networks_.predict_proba(X)

    def predict(self, X: Matrix) -> Any:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
