"""Trains the modules' SVMs. A module is small enough for its whole kernel matrix to be at hand."""

import numpy as np
from sklearn.base import clone
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from ..._kernels.svm import MOST_ROWS, subtract_rows, take_steps
from ..._runtime.types import Estimator, Floats, Ints, Matrix
from ...members.kernel import Kernel
from ...table.containers import dense

_MOST_ROUNDS = 100
_STEPS_PER_ROW = 20  # in a round

# The places of the support vectors, their coefficients, and the intercept.
Solution = tuple[Ints, Floats, float]


def fit_svms(
    svm: Estimator, kernel: Kernel, X: Matrix, y: Ints, weight: Floats | None, modules: list[Ints]
) -> list[Solution]:
    """One SVM on each module's rows, with labels of 0 and 1."""
    room = np.empty(min(max(map(len, modules)), MOST_ROWS) ** 2, dtype=np.float32)
    return [
        _fit(svm, kernel, X[rows], y[rows], None if weight is None else weight[rows], room)
        for rows in modules
    ]


def _fit(
    svm: Estimator, kernel: Kernel, X: Matrix, y: Ints, weight: Floats | None, room: Floats
) -> Solution:
    """What `solve` is not made for, or cannot finish, goes to libsvm."""
    if type(svm) is SVC and svm.max_iter == -1 and len(y) <= MOST_ROWS:
        cost = np.full(len(y), float(svm.C)) * (1 if weight is None else weight)
        if svm.class_weight is not None:
            cost *= compute_sample_weight(svm.class_weight, y)
        if (solution := solve(kernel.gram(X, room), y, cost, float(svm.tol))) is not None:
            return solution
    svm = clone(svm).set_params(gamma=kernel.gamma).fit(X, y, sample_weight=weight)
    dual = dense(svm.dual_coef_)
    return svm.support_, dual[0], float(svm.intercept_[0])


def solve(gram: Floats, y: Ints, cost: Floats, tol: float) -> Solution | None:
    """The dual problem of `SVC`, to the same tolerance, with a cost of error for each row."""
    low, high = np.where(y, 0, -cost), np.where(y, cost, 0)
    dual, residual = np.zeros(len(y)), 2.0 * y - 1
    for _ in range(_MOST_ROUNDS):
        is_optimal = take_steps(gram, low, high, dual, residual, tol, len(y))
        may_rise, may_fall = dual < high, dual > low
        greatest = residual.max(where=may_rise, initial=-np.inf)
        least = residual.min(where=may_fall, initial=np.inf)
        if not np.isfinite(greatest - least):
            return None
        if is_optimal:
            free, support = may_rise & may_fall, np.flatnonzero(dual)
            intercept = residual[free].mean() if free.any() else (greatest + least) / 2
            return support, dual[support], float(intercept)
        # Most rows have settled on a bound by now, and steps among the others are cheaper.
        rows = np.flatnonzero(
            (may_rise & (residual >= least)) | (may_fall & (residual <= greatest))
        )
        moved, change = dual[rows], np.zeros(len(y))
        part, most = gram[rows].take(rows, axis=1), _STEPS_PER_ROW * len(y)
        take_steps(part, low[rows], high[rows], moved, residual[rows], tol, most)
        change[rows], dual[rows] = moved - dual[rows], moved
        subtract_rows(gram, change, residual)
    return None
