"""Feed-forward networks: their layers, their training, and the ramps that can code their inputs."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import expit

from .._kernels.descent import Cells, Layers, descend
from .._runtime.deadline import NEVER, Deadline
from .._runtime.parallel import row_blocks
from .._runtime.storable import require, storable_dataclass
from .._runtime.types import Estimator, Floats, Ints, Matrix
from ..table.containers import dense
from .base import Average, Learner, Member, Rows, Softmax, per_class

_ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "identity": lambda x: x,
    "logistic": expit,
    "relu": lambda x: np.maximum(x, 0, out=x),
    "tanh": np.tanh,
}

_ROWS_IN_CACHE, _WARM_UP_STEPS = 512, 20
_MOST_STEPS, _MOST_CELLS = 32, 2**21  # of the batches that are laid out for one kernel call

_MOST_NETWORKS = 6  # each adds to the time of a prediction


@storable_dataclass("network")
class Network:
    weights: list[Floats]
    biases: list[Floats]
    activation: str

    def __post_init__(self) -> None:
        require(self.activation in _ACTIVATIONS, "unknown activation")

    @cached_property
    def _picked(self) -> Ints | None:
        """Each first unit's column, if it only copies one. Those of `Ramps` do, and are many."""
        first = self.weights[0]
        is_a_copy = (np.count_nonzero(first, axis=0) == 1) & (first.max(axis=0, initial=0) == 1)
        return first.argmax(axis=0) if is_a_copy.all() else None

    def scores(self, X: Matrix) -> Floats:
        require(X.shape[1] == len(self.weights[0]), "rows and weights differ in width")
        if X.shape[0] > _ROWS_IN_CACHE:
            return np.vstack(
                [self.scores(X[rows]) for rows in row_blocks(X.shape[0], _ROWS_IN_CACHE)]
            )
        for weights, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            is_picked = weights is self.weights[0] and self._picked is not None
            X = dense(X).T[self._picked].T.astype(float, copy=False) if is_picked else X @ weights
            X += bias
            X = _ACTIVATIONS[self.activation](X)
        return per_class(X @ self.weights[-1] + self.biases[-1])


def from_mlp(model: Estimator) -> Softmax:
    return Softmax(Network(list(model.coefs_), list(model.intercepts_), model.activation))


@dataclass(frozen=True)
class NetworkTrainer:
    """Minibatch Adam, with a learning rate that falls to zero.

    `decay` shrinks the weights, and `noise` is the spread of Gaussian noise on the inputs.
    """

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


class Ramps:
    """Codes each number by how far it fills each quantile bin (Gorishniy and others, 2022).

    A network or a linear model then learns a sharp or bent effect of one column as easily as a
    tree. Each ramp is the difference of two ReLUs, so the coding can be a network's first layer.
    """

    def __init__(self, X: Floats, n_ramps: int) -> None:
        """`X` is scaled. Knots are rounded to one decimal, so that none gives away a cell."""
        levels = np.linspace(0, 1, n_ramps + 1)
        quantiles = np.quantile(X, levels, axis=0, method="nearest").round(1)
        quantiles[-1] = np.maximum(quantiles[-1], quantiles[0] + 0.1)
        knots = [np.unique(of_column) for of_column in quantiles.T]
        column = np.repeat(np.arange(X.shape[1]), [len(one) for one in knots])
        self._knots, self._picks = np.concatenate(knots), np.eye(X.shape[1])[:, column]
        self._starts = starts = np.flatnonzero(np.diff(column) == 0)
        self.columns = column[starts]  # of each ramp
        self._widths = np.diff(self._knots)[starts]
        filled = np.clip((X[:, self.columns] - self._knots[starts]) / self._widths, 0, 1)
        self._means = filled.mean(axis=0).round(2)
        self.inputs = filled - self._means

    def before(self, network: Network) -> Softmax:
        """The member that answers for the numbers as `network` does for their ramps."""
        first, bias = network.weights[0], network.biases[0]
        of_relus = np.zeros((len(self._knots), first.shape[1]))
        of_relus[self._starts] += first / self._widths[:, None]
        of_relus[self._starts + 1] -= first / self._widths[:, None]
        weights = [self._picks, of_relus, *network.weights[1:]]
        biases = [-self._knots, bias - self._means @ first, *network.biases[1:]]
        return Softmax(Network(weights, biases, "relu"))


@dataclass(eq=False, repr=False)
class Networks(Learner):
    """The mean of a few ReLU networks that start from different weights, perhaps on `Ramps`."""

    hidden: tuple[int, ...] = (64, 64)
    n_networks: int = 3
    n_steps: int = 500
    batch_size: int = 64
    learning_rate: float = 0.01
    decay: float = 0.1
    noise: float = 0.0
    n_ramps: int = 0
    random_state: int | None = None

    def with_effort(self, effort: float) -> Self:
        n_networks = min(round(self.n_networks * effort), max(self.n_networks, _MOST_NETWORKS))
        return replace(self, n_networks=n_networks)

    def learn(self, rows: Rows, n_classes: int) -> Member:
        schedule = self.n_steps, self.batch_size, self.learning_rate
        trainer = NetworkTrainer(self.hidden, "relu", *schedule, self.decay, self.noise)
        weights = np.ones((self.n_networks, len(rows.y)))
        weights *= 1 if rows.weight is None else rows.weight
        random = np.random.default_rng(self.random_state)
        if not self.n_ramps:
            return trainer.train(rows.X, rows.y, weights, random, self.deadline)
        ramps = Ramps(rows.X, self.n_ramps)
        trained: Any = trainer.train(ramps.inputs, rows.y, weights, random, self.deadline)
        return Average([ramps.before(one.scorer) for one in trained.members])
