"""Support vector machines as their support vectors and one coefficient matrix."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from .._parallel import row_blocks
from .._storable import require, storable
from .._typing import Estimator, Floats, Matrix

KERNELS = ("linear", "poly", "rbf", "sigmoid")
_BLOCK_CELLS = 2**20


@storable("kernel_machine")
@dataclass(frozen=True, eq=False)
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

    @cached_property
    def _squared_norms(self) -> Floats:
        return row_norms(self.support, squared=True)

    def margins(self, X: Matrix) -> Floats:
        blocks = row_blocks(X.shape[0], max(64, _BLOCK_CELLS // max(self.support.shape[0], 1)))
        sums = [self._similarities(X[rows]) @ self.coefficients for rows in blocks]
        return np.vstack(sums) + self.intercept

    def _similarities(self, X: Matrix) -> Floats:
        products = safe_sparse_dot(X, self.support.T, dense_output=True)
        if self.kernel == "linear":
            return products
        if self.kernel == "rbf":
            products *= 2
            products -= self._squared_norms
            products -= row_norms(X, squared=True)[:, None]
            products *= self.gamma
            return np.exp(np.minimum(products, 0, out=products), out=products)
        products = self.gamma * products + self.coef0
        return products**self.degree if self.kernel == "poly" else np.tanh(products)


@storable("one_against_one")
@dataclass(frozen=True, eq=False)
class OneAgainstOne:
    """A margin for each pair of classes, positive for the earlier. A class scores its worst."""

    machine: KernelMachine
    n_classes: int

    def scores(self, X: Matrix) -> Floats:
        margins = self.machine.margins(X)
        worst = np.full((len(margins), self.n_classes), np.inf)
        pairs = zip(*np.triu_indices(self.n_classes, 1), margins.T, strict=True)
        for earlier, later, margin in pairs:
            np.minimum(worst[:, earlier], margin, out=worst[:, earlier])
            np.minimum(worst[:, later], -margin, out=worst[:, later])
        return worst / 2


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
    dual = model.dual_coef_.toarray() if sparse.issparse(model.dual_coef_) else model.dual_coef_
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
    return OneAgainstOne(machine, n_classes)
