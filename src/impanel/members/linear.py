"""Linear models as a weight matrix."""

import numpy as np
from scipy import sparse

from .._runtime.storable import storable_dataclass
from .._runtime.types import Estimator, Floats, Matrix
from .base import Softmax, per_class


@storable_dataclass("linear")
class Linear:
    weights: Floats  # (columns, classes), or (columns, 1) for two classes
    intercept: Floats

    def scores(self, X: Matrix) -> Floats:
        return per_class(X @ self.weights + self.intercept)


def from_margins(model: Estimator) -> Linear:
    coef = model.coef_.toarray() if sparse.issparse(model.coef_) else np.atleast_2d(model.coef_)
    return Linear(np.ascontiguousarray(coef.T, dtype=float), np.array(model.intercept_, ndmin=1))


def from_logits(model: Estimator) -> Softmax:
    return Softmax(from_margins(model))
