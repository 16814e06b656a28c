"""Several small networks trained side by side, which spreads Python's overhead over them."""

import time
from collections.abc import Iterator
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse

from ..._kernels.adam import adam_step
from ..._typing import Floats, Ints, Matrix
from ...members.base import Average, Softmax
from ...members.learner import Learner
from ...members.network import Network


class Networks(Learner):
    """ReLU networks under Adam, with a learning rate that falls to zero by the last step.

    `noise` is the spread of Gaussian noise on the inputs. A near deadline shortens the schedule
    rather than cutting it off.
    """

    def __init__(
        self,
        hidden: tuple[int, ...] = (64, 64),
        n_networks: int = 3,
        n_steps: int = 500,
        batch_size: int = 64,
        learning_rate: float = 0.01,
        decay: float = 0.1,
        noise: float = 0.0,
        random_state: int | None = None,
    ) -> None:
        self.hidden = hidden
        self.n_networks = n_networks
        self.n_steps = n_steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.decay = decay
        self.noise = noise
        self.random_state = random_state

    def fit(self, X: Matrix, y: Ints, sample_weight: Floats | None = None) -> Self:
        random = np.random.default_rng(self.random_state)
        classes, codes = np.unique(y, return_inverse=True)
        X = X.astype(np.float32)
        share = np.ones(len(y)) if sample_weight is None else sample_weight / sample_weight.mean()
        share = (share / self.batch_size).astype(np.float32)[:, None]
        truth = np.eye(len(classes), dtype=np.float32)
        stack = Stack([X.shape[1], *self.hidden, len(classes)], self.n_networks, random)
        mean, square = np.zeros_like(stack.flat), np.zeros_like(stack.flat)
        for rate in self._rates():
            rows = random.integers(len(y), size=(self.n_networks, self.batch_size))
            batch = X[rows.ravel()]
            batch = (batch.toarray() if sparse.issparse(batch) else batch).reshape(*rows.shape, -1)
            if self.noise:
                batch += np.float32(self.noise) * random.standard_normal(batch.shape, np.float32)
            stack.backpropagate(batch, truth[codes[rows]], share[rows])
            adam_step(stack.flat, stack.gradient, mean, square, rate, rate * self.decay)
        self.member_ = Average([Softmax(stack.network(i)) for i in range(self.n_networks)])
        return self

    def _rates(self) -> Iterator[float]:
        started = time.time()
        for step in range(self.n_steps):
            spent = time.time() - started
            done = max(step / self.n_steps, spent / (spent + max(self.deadline.left, 0) + 1e-9))
            if done > 0.999 and step:
                return
            yield self.learning_rate * min((step + 1) / 20, 1, 1.5 * (1 - done))


class Stack:
    """The layers of several networks, as views of one flat array and of its gradient."""

    def __init__(self, widths: list[int], n_networks: int, random: np.random.Generator) -> None:
        shapes = [(n_networks, n_in + 1, n_out) for n_in, n_out in pairwise(widths)]
        ends = np.cumsum([np.prod(shape) for shape in shapes])
        self.flat = np.zeros(ends[-1], dtype=np.float32)
        self.gradient = np.zeros_like(self.flat)

        def views(flat: Floats) -> list[Floats]:  # a layer's last row is its bias
            return [part.reshape(s) for part, s in zip(np.split(flat, ends), shapes, strict=False)]

        self.layers, self._slopes = views(self.flat), views(self.gradient)
        for layer in self.layers:
            layer[:] = random.uniform(-1, 1, layer.shape) / np.sqrt(layer.shape[1])

    def backpropagate(self, batch: Floats, truth: Floats, share: Floats) -> None:
        """Set `gradient` to that of the log loss, in which each row counts by its `share`."""
        inputs = [batch]
        for layer in self.layers[:-1]:
            hidden = inputs[-1] @ layer[:, :-1]
            hidden += layer[:, -1:]
            inputs.append(np.maximum(hidden, 0, out=hidden))
        scores = inputs[-1] @ self.layers[-1][:, :-1] + self.layers[-1][:, -1:]
        proba = np.exp(np.maximum(scores - scores.max(axis=2, keepdims=True), -30))
        error = (proba / proba.sum(axis=2, keepdims=True) - truth) * share
        for depth in reversed(range(len(self.layers))):
            np.matmul(inputs[depth].mT, error, out=self._slopes[depth][:, :-1])
            self._slopes[depth][:, -1] = error.sum(axis=1)
            if depth:
                error = error @ self.layers[depth][:, :-1].mT
                error *= inputs[depth] > 0

    def network(self, index: int) -> Network:
        layers = [layer[index].astype(float) for layer in self.layers]
        return Network([layer[:-1] for layer in layers], [layer[-1] for layer in layers], "relu")
