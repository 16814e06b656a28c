"""The linear member for n-grams and indicators."""

from typing import Self

import numpy as np

from ..._runtime.types import Floats, Ints, Matrix
from ...encoding.sparse_logistic import fit_sparse_logistic
from ..base import Softmax
from ..learner import Learner
from ..linear import Linear


class SparseLinear(Learner):
    def __init__(self, strength: float = 1.0, n_epochs: int = 6, random_state: int = 0) -> None:
        self.strength = strength
        self.n_epochs = n_epochs
        self.random_state = random_state

    def fit(self, X: Matrix, y: Ints, sample_weight: Floats | None = None) -> Self:
        classes, codes = np.unique(y, return_inverse=True)
        fitted = fit_sparse_logistic(
            X,
            codes,
            len(classes),
            sample_weight,
            strength=self.strength,
            n_epochs=self.n_epochs,
            seed=self.random_state,
            deadline=self.deadline,
        )
        self.member_ = Softmax(Linear(*fitted))
        return self
