"""A member that reads only the most telling columns of a wide table."""

from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import clone

from ..._runtime.types import Estimator, Floats, Ints, Matrix
from ...features import fisher_score
from ..base import Partial
from ..fitting import fit_member
from ..learner import Learner


class Screened(Learner):
    """Keeps the `n_columns` with the highest Fisher score on its own training rows."""

    def __init__(self, estimator: Estimator = None, n_columns: int = 100) -> None:
        self.estimator = estimator
        self.n_columns = n_columns

    def fit(self, X: Matrix, y: Ints, sample_weight: Floats | None = None) -> Self:
        classes, codes = np.unique(y, return_inverse=True)
        columns = np.sort(np.argsort(-fisher_score(X, codes), kind="stable")[: self.n_columns])
        estimator = clone(self.estimator)
        if isinstance(estimator, Learner):
            estimator.by(self.deadline)
        seen, n_classes = X[:, columns], len(classes)
        if sparse.issparse(seen):
            seen.sort_indices()
        member = fit_member(
            estimator, seen, codes, n_classes, weight=sample_weight, calibrate=False
        )
        self.member_ = Partial(member, np.arange(n_classes), n_classes, columns)
        return self
