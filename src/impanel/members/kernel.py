"""Kernel members: SVMs as their support vectors, and ridge regression on Fourier features."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from .._kernels.features import fill_waves
from .._kernels.svm import add_product, to_gaussian
from .._runtime.parallel import row_blocks
from .._runtime.storable import require, storable_dataclass
from .._runtime.types import Estimator, Floats, Ints, Matrix
from ..table.containers import dense
from .base import Learner, Member, Rows, Softmax, led_by
from .linear import Linear

KERNELS = ("linear", "poly", "rbf", "sigmoid")
_ROWS, _SUPPORT_ROWS = 128, 384  # a tile of similarities stays in the level 2 cache
_MOST_DENSE_CELLS = 2**23  # of the rows that are written out in full at one time
_SPARSE_BELOW = 0.2  # the share of non-zeros under which skipping the rest beats BLAS

MOST_PERIODS = 100.0  # a phase is clipped to this, which only a wild outlier reaches
_PHASES_IN_CACHE = 2**15

_SHARPNESS = 4.3  # times the logarithm of the number of classes; calibration refines it


@dataclass(frozen=True)
class Kernel:
    name: str
    gamma: float
    coef0: float = 0.0
    degree: int = 3

    def of_products(self, products: Floats, norms: Floats, column_norms: Floats) -> Floats:
        """Similarities from dot products, which may be overwritten. The norms are squared."""
        if self.name == "rbf":
            to_gaussian(products, norms, column_norms, float(self.gamma))
        if self.name in ("rbf", "linear"):
            return products
        products = self.gamma * products + self.coef0
        return products**self.degree if self.name == "poly" else np.tanh(products)

    def gram(self, X: Matrix, room: Floats | None = None) -> Floats:
        """The similarity of every two rows, rounded to float32 as libsvm rounds it.

        It is written into the flat array `room`, if that is given.
        """
        rows, n = _TiledRows(X), X.shape[0]
        gram = np.empty((n, n), np.float32) if room is None else room[: n * n].reshape(n, n)
        for part, across, similarities in rows.tiles(self, X):
            gram[rows.parts[part], across] = similarities
        return gram


class _TiledRows:
    """Rows cut into parts, each in the layout that multiplies fastest."""

    def __init__(self, X: Matrix) -> None:
        self.norms = _squared_norms(X)
        self.used: Ints | slice = slice(None)
        if sparse.issparse(X):  # the other columns add nothing to a product
            self.used = np.unique(X.indices)
            X = X[:, self.used]
        self.width = X.shape[1]
        self.parts = row_blocks(X.shape[0], _SUPPORT_ROWS)
        self.blocks = [_fastest_layout(X[part]) for part in self.parts]

    def tiles(self, kernel: Kernel, X: Matrix) -> Iterator[tuple[int, slice, Floats]]:
        """The similarities of each part (down) to a few rows of X (across) at a time.

        Every tile is written over the last: fresh memory costs more than the arithmetic.
        """
        norms = _squared_norms(X)
        X, room = X[:, self.used], np.empty(_SUPPORT_ROWS * min(_ROWS, X.shape[0]))
        for rows in row_blocks(X.shape[0], min(_ROWS, _MOST_DENSE_CELLS // max(self.width, 1))):
            cells = dense(X[rows])
            columns = np.ascontiguousarray(cells.T, dtype=float)
            for i, (part, block) in enumerate(zip(self.parts, self.blocks, strict=True)):
                tile = room[: block.shape[0] * len(cells)].reshape(-1, len(cells))
                if isinstance(block, np.ndarray):
                    np.matmul(block, columns, out=tile)
                else:
                    tile.fill(0)
                    _add_product(block, columns, tile)
                yield i, rows, kernel.of_products(tile, self.norms[part], norms[rows])


def _squared_norms(X: Matrix) -> Floats:
    norms = X.multiply(X).sum(axis=1) if sparse.issparse(X) else np.einsum("ij,ij->i", X, X)
    return np.asarray(norms, dtype=float).ravel()


def _fastest_layout(X: Matrix) -> Matrix:
    n_values = X.nnz if sparse.issparse(X) else np.count_nonzero(X)
    if n_values < _SPARSE_BELOW * X.shape[0] * X.shape[1]:
        return sparse.csr_array(X, dtype=float)
    return np.asarray(dense(X), dtype=float)


def _add_product(left: Matrix, right: Floats, sums: Floats) -> None:
    if isinstance(left, np.ndarray):
        sums += left @ right
    else:
        add_product(left.indptr, left.indices, left.data, right, sums)


@storable_dataclass("kernel_machine")
class KernelMachine:
    """`kernel(X, support) @ coefficients + intercept`: any number of margins at once."""

    support: Matrix
    coefficients: Matrix  # (support vectors, margins)
    intercept: Floats
    kernel: str
    gamma: float
    coef0: float = 0.0
    degree: int = 3

    def __post_init__(self) -> None:
        require(self.kernel in KERNELS, "unknown kernel")
        shape = self.support.shape[0], len(self.intercept)
        require(self.coefficients.shape == shape, "support vectors and coefficients disagree")

    @cached_property
    def _plan(self) -> tuple[_TiledRows, list[Matrix]]:
        support = _TiledRows(self.support)
        return support, [_fastest_layout(self.coefficients[part].T) for part in support.parts]

    def margins(self, X: Matrix) -> Floats:
        require(X.shape[1] == self.support.shape[1], "rows and support vectors differ in width")
        kernel = Kernel(self.kernel, self.gamma, self.coef0, self.degree)
        support, coefficients = self._plan
        margins = np.zeros((X.shape[0], 1)) + self.intercept
        for part, rows, similarities in support.tiles(kernel, X):
            if part == 0:
                sums = np.zeros((len(self.intercept), similarities.shape[1]))
            _add_product(coefficients[part], similarities, sums)
            if part == len(coefficients) - 1:
                margins[rows] += sums.T
        return margins


@storable_dataclass("one_against_one")
class OneAgainstOne:
    """A margin for each pair of classes, positive for the earlier. A class scores its worst.

    Where no class beats all the others, `winner` says which is to lead: the one with the best
    score, the first of those that win the most pairs, or of those the one with the greatest
    sum of margins.
    """

    machine: KernelMachine
    n_classes: int
    winner: str = "score"

    def __post_init__(self) -> None:
        require(self.winner in ("score", "votes", "votes_and_margins"), "unknown rule for ties")

    @cached_property
    def _pairs(self) -> Ints:
        return np.column_stack(np.triu_indices(self.n_classes, 1))

    def scores(self, X: Matrix) -> Floats:
        pairs, margins = self._pairs, self.machine.margins(X)
        scores = worst_margins(margins, pairs, self.n_classes) / 2
        if self.winner != "score" and (unclear := scores.max(axis=1) <= 0).any():
            scores[unclear] = led_by(self._voted(margins[unclear], pairs), scores[unclear])
        return scores

    def _voted(self, margins: Floats, pairs: Ints) -> Ints:
        votes, sums = np.zeros((2, len(margins), self.n_classes))
        rows = np.arange(len(margins))[:, None]
        np.add.at(votes, (rows, np.where(margins > 0, *pairs.T)), 1)
        if self.winner == "votes_and_margins":
            np.add.at(sums, (rows, pairs[:, 0]), margins)
            np.add.at(sums, (rows, pairs[:, 1]), -margins)
        return np.where(votes == votes.max(axis=1, keepdims=True), sums, -np.inf).argmax(axis=1)


def worst_margins(margins: Floats, pairs: Ints, n_classes: int) -> Floats:
    """Each class's least margin over another. A pair's margin is positive for its first class."""
    worst = np.full((len(margins), n_classes), np.inf)
    for (first, second), margin in zip(pairs.tolist(), margins.T, strict=True):
        np.minimum(worst[:, first], margin, out=worst[:, first])
        np.minimum(worst[:, second], -margin, out=worst[:, second])
    return worst


def resolved_gamma(gamma: float | str, X: Matrix) -> float:
    """The number behind "scale" and "auto", which a fitted SVC keeps private."""
    if not isinstance(gamma, str):
        return float(gamma)
    variance = X.multiply(X).mean() - X.mean() ** 2 if sparse.issparse(X) else X.var()
    if gamma == "auto":
        return 1 / X.shape[1]
    return float(1 / (X.shape[1] * variance)) if variance > 0 else 1.0


def from_svc(model: Estimator) -> OneAgainstOne | None:
    unknown_gamma = isinstance(model.gamma, str) and model.kernel != "linear"
    if model.kernel not in KERNELS or unknown_gamma:
        return None
    n_classes = len(model.classes_)
    dual = dense(model.dual_coef_)
    owner = np.repeat(np.arange(n_classes), model.n_support_)
    # libsvm keeps, for each support vector, one coefficient against each other class.
    coefficients = np.column_stack(
        [
            dual[later - 1] * (owner == earlier) + dual[earlier] * (owner == later)
            for earlier, later in zip(*np.triu_indices(n_classes, 1), strict=True)
        ]
    )
    sign = -1 if n_classes == 2 else 1  # scikit-learn flips the margin of two classes
    support = model.support_vectors_
    machine = KernelMachine(
        sparse.csr_array(support) if sparse.issparse(support) else support,
        sign * coefficients,
        sign * model.intercept_,
        model.kernel,
        0.0 if model.kernel == "linear" else float(model.gamma),
        float(model.coef0),
        int(model.degree),
    )
    return OneAgainstOne(machine, n_classes, "votes_and_margins" if model.break_ties else "votes")


@storable_dataclass("fourier_model")
class FourierModel:
    """A linear model of `fourier_features`: a Gaussian kernel model with no support vectors."""

    frequencies: Floats  # (columns, frequencies); drawn at random, so they reveal no row
    linear: Linear

    @cached_property
    def _frequencies(self) -> Floats:
        return self.frequencies.astype(float)

    @cached_property
    def _linear(self) -> Linear:
        """Of two classes only the margin counts, and one column is far quicker to multiply."""
        if len((own := self.linear).intercept) != 2:
            return own
        return Linear(np.diff(own.weights), np.diff(own.intercept))

    def scores(self, X: Matrix) -> Floats:
        frequencies = self._frequencies
        blocks = (
            X[rows] for rows in row_blocks(X.shape[0], _PHASES_IN_CACHE // frequencies.shape[1])
        )
        return np.vstack([self._linear.scores(fourier_features(x, frequencies)) for x in blocks])


def fourier_features(X: Matrix, frequencies: Floats) -> Floats:
    """For each row, the sine of its phase at each frequency, and then the cosine.

    These are the random features of Rahimi and Recht (2007), but each half period is a
    parabola. That is within 6% of the sine, and takes a seventh of the time.
    """
    periods = np.ascontiguousarray(X @ frequencies)
    features = np.empty((len(periods), 2 * periods.shape[1]), periods.dtype)
    fill_waves(periods, MOST_PERIODS, features)
    return features


@dataclass(eq=False, repr=False)
class FourierRidge(Learner):
    """Ridge regression of the classes on random Fourier features, in place of a Gaussian SVM.

    `strength` is like an SVM's `C`, and `gamma` is a multiple of scikit-learn's "scale".
    """

    strength: float = 1.0
    gamma: float = 1.0
    n_frequencies: int = 512
    random_state: int | None = None

    def learn(self, rows: Rows, n_classes: int) -> Member:
        from sklearn.linear_model import Ridge

        X, random = rows.X, np.random.default_rng(self.random_state)
        gamma = self.gamma * resolved_gamma("scale", X)
        normals = _orthogonal_normals(X.shape[1], self.n_frequencies, random)
        frequencies = (np.sqrt(2 * gamma) / (2 * np.pi) * normals).astype(np.float32)
        ridge = Ridge(alpha=self.n_frequencies / self.strength, solver="cholesky", copy_X=False)
        features = fourier_features(X.astype(np.float32), frequencies)  # twice as fast as doubles
        ridge.fit(features, np.eye(n_classes)[rows.y], rows.unit_weight)
        linear = Linear(ridge.coef_.T.astype(float), ridge.intercept_.astype(float))
        return Softmax(FourierModel(frequencies, linear), _SHARPNESS * np.log(n_classes))


def _orthogonal_normals(width: int, count: int, random: np.random.Generator) -> Floats:
    """Normal vectors in blocks at right angles, which match the kernel better (Yu et al., 2016)."""
    size = min(width, count)
    blocks = np.linalg.qr(random.normal(size=(-(-count // size), width, size)))[0]
    return np.hstack(list(blocks))[:, :count] * np.sqrt(random.chisquare(width, count))
