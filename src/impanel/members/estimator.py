"""Members that stay the estimator they were. A model file holds only impanel's own."""

from dataclasses import dataclass

import numpy as np

from .._storable import storable
from .._typing import Estimator, Floats, TableLike
from .base import per_class


@storable("estimator")
@dataclass(frozen=True, eq=False)
class EstimatorMember:
    estimator: Estimator

    def predict_proba(self, X: TableLike) -> Floats:
        if hasattr(self.estimator, "predict_proba"):
            return np.asarray(self.estimator.predict_proba(X), dtype=float)
        labels = np.asarray(self.estimator.predict(X))
        return (labels.reshape(-1, 1) == self.estimator.classes_).astype(float)

    def scores(self, X: TableLike) -> Floats:
        return per_class(np.asarray(self.estimator.decision_function(X), dtype=float))
