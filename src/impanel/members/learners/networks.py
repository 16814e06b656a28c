"""The networks of the automatic portfolio."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone

from ..._runtime.types import Floats, Ints, Matrix
from ..base import Average
from ..learner import Learner
from ..network_trainer import NetworkTrainer
from .ramps import Ramps

_MOST_NETWORKS = 6  # each adds to the time of a prediction


class Networks(Learner):
    """The mean of a few ReLU networks that start from different weights, perhaps on `Ramps`."""

    def __init__(
        self,
        hidden: tuple[int, ...] = (64, 64),
        n_networks: int = 3,
        n_steps: int = 500,
        batch_size: int = 64,
        learning_rate: float = 0.01,
        decay: float = 0.1,
        noise: float = 0.0,
        n_ramps: int = 0,
        random_state: int | None = None,
    ) -> None:
        self.hidden = hidden
        self.n_networks = n_networks
        self.n_steps = n_steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.decay = decay
        self.noise = noise
        self.n_ramps = n_ramps
        self.random_state = random_state

    def with_effort(self, effort: float) -> Self:
        n_networks = min(round(self.n_networks * effort), max(self.n_networks, _MOST_NETWORKS))
        return clone(self).set_params(n_networks=n_networks)

    def fit(self, X: Matrix, y: Ints, sample_weight: Floats | None = None) -> Self:
        trainer = NetworkTrainer(
            self.hidden,
            "relu",
            self.n_steps,
            self.batch_size,
            self.learning_rate,
            self.decay,
            self.noise,
        )
        weights = np.ones((self.n_networks, len(y)))
        weights *= 1 if sample_weight is None else sample_weight
        codes, random = (
            np.unique(y, return_inverse=True)[1],
            np.random.default_rng(self.random_state),
        )
        ramps = Ramps(X, self.n_ramps) if self.n_ramps else None
        trained: Any = trainer.train(
            ramps.inputs if ramps else X, codes, weights, random, self.deadline
        )
        self.member_ = (
            Average([ramps.before(one.scorer) for one in trained.members]) if ramps else trained
        )
        return self
