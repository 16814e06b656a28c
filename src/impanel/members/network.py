"""Feed-forward networks as their layers."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from .._runtime.storable import require, storable_dataclass
from .._runtime.types import Estimator, Floats, Matrix
from .base import Softmax, per_class

_ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "identity": lambda x: x,
    "logistic": expit,
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
}


@storable_dataclass("network")
class Network:
    weights: list[Floats]
    biases: list[Floats]
    activation: str

    def __post_init__(self) -> None:
        require(self.activation in _ACTIVATIONS, "unknown activation")

    def scores(self, X: Matrix) -> Floats:
        for weights, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            X = _ACTIVATIONS[self.activation](X @ weights + bias)
        return per_class(X @ self.weights[-1] + self.biases[-1])


def from_mlp(model: Estimator) -> Softmax:
    return Softmax(Network(list(model.coefs_), list(model.intercepts_), model.activation))
