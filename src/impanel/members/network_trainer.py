"""Trains small networks: minibatch Adam, with a learning rate that falls to zero."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from .._kernels.descent import Cells, Layers, descend
from .._runtime.deadline import NEVER, Deadline
from .._runtime.types import Floats, Ints, Matrix
from ..table.containers import dense
from .base import Average, Softmax
from .network import Network

_WARM_UP_STEPS = 20
_MOST_STEPS, _MOST_CELLS = 32, 2**21  # of the batches that are laid out for one kernel call


@dataclass(frozen=True)
class NetworkTrainer:
    """`decay` shrinks the weights, and `noise` is the spread of Gaussian noise on the inputs."""

    hidden: tuple[int, ...]
    activation: str  # "relu" or "tanh"
    n_steps: int
    batch_size: int
    learning_rate: float
    decay: float = 0.0
    noise: float = 0.0

    def train(
        self,
        X: Matrix,
        y: Ints,
        weights: Floats,
        random: np.random.Generator,
        deadline: Deadline = NEVER,
        start: Sequence[Network] = (),
    ) -> Average:
        """A network for each row of `weights` (networks, rows), on the class codes `y`.

        They see the same batches, and go on from the networks `start` if those are given. A near
        deadline shortens the schedule rather than cutting it off.
        """
        if X.shape[0] != len(y):
            raise ValueError("y needs a label for each row of X")
        X = sparse.csr_array(X, dtype="f4") if sparse.issparse(X) else np.asarray(X, "f4", "C")
        y, shares = y.astype(np.int32), (weights / weights.mean() / self.batch_size).astype("f4")
        widths = [X.shape[1], *self.hidden, int(y.max()) + 1]
        networks = [_Parameters(widths, random) for _ in weights]
        for network, earlier in zip(networks, start, strict=False):
            network.resume(earlier)
        signals, errors = (
            tuple(np.ones((width + 1, self.batch_size), "f4") for width in widths[1:])
            for _ in range(2)
        )
        row_cells = X.nnz // len(y) if self._stays_sparse(X) else X.shape[1]
        per_call = int(np.clip(_MOST_CELLS // (self.batch_size * (row_cells + 1)), 1, _MOST_STEPS))
        settings = float(self.decay), self.activation == "tanh"
        draws = _shuffled_rows(len(y), (per_call, self.batch_size), random)
        for rates, rows in zip(self._rates(per_call, deadline), draws, strict=False):
            rows = rows[: len(rates)]
            batches = *self._laid_out(X, rows, random), y[rows]
            for network, share in zip(networks, shares.take(rows, axis=1), strict=True):
                descend(*batches, share, rates, *settings, *network.arrays, signals, errors)
        return Average([Softmax(network.trained(self.activation)) for network in networks])

    def _rates(self, per_call: int, deadline: Deadline) -> Iterator[Floats]:
        started = time.time()
        for first in range(0, self.n_steps, per_call):
            spent = time.time() - started
            time_done = spent / (spent + max(deadline.left, 0) + 1e-9)
            if time_done > 0.999 and first:
                return
            steps = np.arange(first, min(first + per_call, self.n_steps))
            rising = np.minimum((steps + 1) / _WARM_UP_STEPS, 1)
            falling = 1.5 * (1 - np.maximum(steps / self.n_steps, time_done))
            yield self.learning_rate * np.minimum(rising, falling)

    def _stays_sparse(self, X: Matrix) -> bool:
        """Noise fills every cell, and BLAS is faster unless nearly all are zero."""
        return sparse.issparse(X) and not self.noise and X.nnz < 0.03 * X.shape[0] * X.shape[1]

    def _laid_out(
        self, X: Matrix, rows: Ints, random: np.random.Generator
    ) -> tuple[Floats, Cells | None]:
        """These rows (steps, batch) as the kernel takes them, with a last input of 1."""
        cells = X[rows.ravel()] if sparse.issparse(X) else X.take(rows.ravel(), axis=0)
        if self._stays_sparse(X):
            ones = sparse.csr_array(np.ones((rows.size, 1), "f4"))
            cells = sparse.hstack([cells, ones], format="csr")
            return np.empty((0, 0, 0), "f4"), (cells.indptr, cells.indices, cells.data)
        cells = dense(cells)
        if self.noise:
            cells += np.float32(self.noise) * random.standard_normal(cells.shape, np.float32)
        batches = np.ones((len(rows), X.shape[1] + 1, self.batch_size), "f4")
        batches[:, :-1] = cells.reshape(*rows.shape, X.shape[1]).mT
        return batches, None


def _shuffled_rows(
    n_rows: int, shape: tuple[int, int], random: np.random.Generator
) -> Iterator[Ints]:
    """Endless arrays of row numbers, in which each epoch visits every row once."""
    size, waiting = shape[0] * shape[1], np.empty(0, dtype=np.intp)
    while True:
        if len(waiting) < size:
            epochs = np.tile(np.arange(n_rows), (1 + size // n_rows, 1))
            waiting = np.append(waiting, random.permuted(epochs, axis=1))
        yield waiting[:size].reshape(shape)
        waiting = waiting[size:]


class _Parameters:
    """One network's weights, their gradient and Adam's two moments, as the rows of one array."""

    def __init__(self, widths: list[int], random: np.random.Generator) -> None:
        self._shapes = [(n_in + 1, n_out) for n_in, n_out in pairwise(widths)]
        self._ends = np.cumsum([n_in * n_out for n_in, n_out in self._shapes])
        state = np.zeros((4, self._ends[-1]), "f4")
        self._layers = self._as_layers(state[0])
        self.arrays = self._layers, self._as_layers(state[1]), state
        for layer in self._layers:
            layer[:] = random.uniform(-1, 1, layer.shape) / np.sqrt(len(layer))

    def _as_layers(self, flat: Floats) -> Layers:
        return tuple(map(np.reshape, np.split(flat, self._ends[:-1]), self._shapes))

    def resume(self, network: Network) -> None:
        for layer, weights, bias in zip(self._layers, network.weights, network.biases, strict=True):
            layer[:-1], layer[-1] = weights, bias

    def trained(self, activation: str) -> Network:
        layers = [layer.astype(float) for layer in self._layers]
        return Network([one[:-1] for one in layers], [one[-1] for one in layers], activation)
