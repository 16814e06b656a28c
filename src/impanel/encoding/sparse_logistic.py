"""Logistic regression on n-grams and indicators.

With many classes, scikit-learn's solvers take minutes over every weight in every iteration.
"""

import numpy as np
from scipy import sparse

from .._kernels.descent import adagrad_epoch
from .._runtime.deadline import NEVER, Deadline
from .._runtime.types import Floats, Ints, Matrix

_FIRST_RATE, _FIRST_SQUARE = 1.5, 0.1
_FEWEST_STEPS, _MOST_CELLS_IN_THOSE = 5_000, 5_000_000  # a small table gets further epochs


def fit_sparse_logistic(
    X: Matrix,
    y: Ints,
    n_classes: int,
    weight: Floats | None,
    *,
    strength: float,
    n_epochs: int,
    seed: int,
    deadline: Deadline = NEVER,
) -> tuple[Floats, Floats]:
    """The weights and the intercepts, in one column for two classes. `strength` is as `C`."""
    n_rows = len(y)
    blocks = [sparse.csr_array(block) for block in (X, np.ones((n_rows, 1)))]
    X = sparse.hstack(blocks, format="csr", dtype=np.float32)
    penalties = 1 / (strength * np.maximum(np.bincount(X.indices, minlength=X.shape[1]), 1))
    penalties[-1] = 0
    row_weights = np.ones(n_rows) if weight is None else weight / (weight.mean() or 1)
    weights = np.zeros((X.shape[1], 1 if n_classes == 2 else n_classes), np.float32)
    prior = np.log(np.bincount(y, row_weights, n_classes) + 0.5)
    weights[-1] = prior[1] - prior[0] if n_classes == 2 else prior - prior.mean()

    rows = X.data, X.indices.astype(np.int32), X.indptr.astype(np.int64), y.astype(np.int64)
    state = penalties.astype(np.float32), np.full(X.shape[1], _FIRST_SQUARE, np.float32), weights
    n_epochs = max(n_epochs, min(_FEWEST_STEPS // n_rows, _MOST_CELLS_IN_THOSE // X.nnz))
    random = np.random.default_rng(seed)
    for epoch in range(n_epochs):
        is_last = epoch == n_epochs - 1 or deadline.passed
        left = (n_epochs - epoch) / n_epochs, 0 if is_last else (n_epochs - epoch - 1) / n_epochs
        rates = _FIRST_RATE * np.linspace(*left, n_rows, dtype=np.float32)
        order = random.permutation(n_rows)
        adagrad_epoch(*rows, row_weights.astype(np.float32), order, rates, *state)
        if is_last:
            break
    return weights[:-1], weights[-1]
