"""Kernel ridge regression that learns its own distance.

Each pass stretches the directions along which the last fit changed most. This is the recursive
feature machine of Radhakrishnan and others (2024).
"""

from typing import Self

import numpy as np
from scipy import linalg

from ..._typing import Floats, Ints
from ...members.base import Softmax
from ...members.kernel_ridge import KernelRidge, distances
from ...members.learner import Learner


class AdaptiveKernel(Learner):
    """With `rotate` the distance can mix columns; without, it only weighs them."""

    def __init__(
        self, ridge: float = 0.1, width: float = 2.0, n_passes: int = 1, rotate: bool = False
    ) -> None:
        self.ridge = ridge
        self.width = width
        self.n_passes = n_passes
        self.rotate = rotate

    def fit(self, X: Floats, y: Ints, sample_weight: Floats | None = None) -> Self:
        weight = np.ones(len(y)) if sample_weight is None else sample_weight / sample_weight.mean()
        indicators = (y[:, None] == np.unique(y)).astype(float)
        prior = np.average(indicators, axis=0, weights=weight)
        projection = np.eye(X.shape[1])
        for passes_left in reversed(range(self.n_passes + 1)):
            spread = np.sqrt(2 * (X @ projection).var(axis=0).sum()) or 1.0
            projection = projection / (self.width * spread)
            rows = X @ projection
            apart = distances(rows, rows)
            kernel = np.exp(-apart)
            regularised = kernel.copy()
            regularised[np.diag_indices(len(y))] += self.ridge / weight
            factor = linalg.cho_factor(regularised.T, overwrite_a=True, check_finite=False)
            coefficients = linalg.cho_solve(factor, indicators - prior, check_finite=False)
            if not passes_left or self.deadline.passed:
                break
            pull = np.where(apart > 1e-4, kernel / apart, 0)
            projection = self._stretched(projection, rows, pull, coefficients)
        self.member_ = Softmax(KernelRidge(projection, rows, coefficients, prior), 4.0)
        return self

    def _stretched(
        self, projection: Floats, rows: Floats, pull: Floats, coefficients: Floats
    ) -> Floats:
        """The square root of the mean outer product of the fit's gradients."""
        outer = np.zeros_like(projection)
        for column in coefficients.T[1:] if coefficients.shape[1] == 2 else coefficients.T:
            slopes = pull @ (column[:, None] * rows) - (pull @ column)[:, None] * rows
            gradients = slopes @ projection.T
            outer += gradients.T @ gradients
        if not self.rotate:
            return np.diag(np.sqrt(np.diag(outer)))
        values, vectors = np.linalg.eigh(outer)
        return vectors * np.sqrt(np.maximum(values, 0))
