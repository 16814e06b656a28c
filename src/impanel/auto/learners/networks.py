"""The networks of the automatic portfolio."""

from typing import Self

import numpy as np

from ..._typing import Floats, Ints, Matrix
from ...members.base import Average, Softmax
from ...members.learner import Learner
from ...members.network import Network
from ...members.network_trainer import NetworkTrainer


class Networks(Learner):
    """The mean of a few ReLU networks that start from different weights."""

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
        self.member_ = trainer.train(ramps.inputs if ramps else X, codes, weights, random, self.deadline)
        if ramps:
            networks = [Softmax(ramps.before(one.scorer)) for one in self.member_.members]
            self.member_ = Average(networks)
        return self


class Ramps:
    """Codes each number by how far it fills each of some bins (Gorishniy and others, 2022).

    A network then learns a sharp or bent effect of one column as easily as a tree does. Each ramp
    is the difference of two ReLUs, so the coding becomes the trained network's first layer.
    """

    def __init__(self, X: Floats, n_ramps: int) -> None:
        shares = np.linspace(0, 1, n_ramps + 1)
        knots = [np.unique(one) for one in np.quantile(X, shares, axis=0, method="nearest").round(1).T]
        self._column = np.repeat(np.arange(X.shape[1]), [len(one) for one in knots])
        self._knots = np.concatenate(knots)
        starts = np.flatnonzero(np.diff(self._column) == 0)
        rise = np.diff(self._knots)[starts]
        filled = np.clip((X[:, self._column[starts]] - self._knots[starts]) / rise, 0, 1)
        self._mean, self._starts, self._rise = filled.mean(axis=0).round(2), starts, rise
        self.inputs, self._width = filled - self._mean, X.shape[1]

    def before(self, network: Network) -> Network:
        """The network on the numbers themselves that answers as `network` does on their ramps."""
        first, bias = network.weights[0], network.biases[0]
        of_relus = np.zeros((len(self._knots), first.shape[1]))
        of_relus[self._starts] += first / self._rise[:, None]
        of_relus[self._starts + 1] -= first / self._rise[:, None]
        return Network(
            [np.eye(self._width)[:, self._column], of_relus, *network.weights[1:]],
            [-self._knots, bias - self._mean @ first, *network.biases[1:]],
            network.activation,
        )
