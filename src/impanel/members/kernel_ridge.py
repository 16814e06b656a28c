"""Kernel ridge regression on the class indicators, with the exponential kernel."""

from dataclasses import dataclass

import numpy as np
from sklearn.utils.extmath import row_norms

from .._parallel import row_blocks
from .._storable import storable
from .._typing import Floats


@storable("kernel_ridge")
@dataclass(frozen=True, eq=False)
class KernelRidge:
    """Scores are `exp(-|X @ projection - rows|) @ coefficients + intercept`."""

    projection: Floats
    rows: Floats
    coefficients: Floats
    intercept: Floats

    def scores(self, X: Floats) -> Floats:
        projected, blocks = X @ self.projection, row_blocks(len(X), 2**20 // len(self.rows))
        sums = [np.exp(-distances(projected[b], self.rows)) @ self.coefficients for b in blocks]
        return np.vstack(sums) + self.intercept


def distances(a: Floats, b: Floats) -> Floats:
    squares = a @ b.T
    squares *= -2
    squares += row_norms(a, squared=True)[:, None]
    squares += row_norms(b, squared=True)
    # The floor hides rounding near zero, which the root would magnify.
    return np.sqrt(np.maximum(squares, 1e-10, out=squares), out=squares)
