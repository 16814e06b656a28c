"""Members that stay the estimator they were. A model file holds only impanel's own."""

import numpy as np

from .._storable import storable_dataclass
from .._typing import Estimator, Floats, Ints, TableLike
from .base import led_by, per_class


@storable_dataclass("estimator")
class EstimatorMember:
    estimator: Estimator

    def predict_proba(self, X: TableLike) -> Floats:
        if hasattr(self.estimator, "predict_proba"):
            return np.asarray(self.estimator.predict_proba(X), dtype=float)
        return np.eye(len(self.estimator.classes_))[self.labels(X)]

    def scores(self, X: TableLike) -> Floats:
        """Its own prediction leads, which its margins do not promise: an SVM's votes can tie."""
        return led_by(self.labels(X), self.margins(X))

    def margins(self, X: TableLike) -> Floats:
        return per_class(np.asarray(self.estimator.decision_function(X), dtype=float))

    def labels(self, X: TableLike) -> Ints:
        matches = np.reshape(self.estimator.predict(X), (-1, 1)) == self.estimator.classes_
        if not matches.any(axis=1).all():
            raise ValueError("it predicts a label that is not among its classes")
        return matches.argmax(axis=1)
