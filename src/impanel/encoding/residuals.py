"""What a small booster gets wrong on held-out rows, and how much of it a new column explains."""

from dataclasses import dataclass

import numpy as np

from .._runtime.types import Floats
from ..screening.quick_model import QuickModel
from ..table.dataset import Dataset

_BITS_FOR_THE_ROW = 12
MOST_ROWS = 2**_BITS_FOR_THE_ROW
_SETTINGS = {"num_leaves": 8, "learning_rate": 0.2, "feature_fraction": 0.5}
_PRIOR_ROWS = 20  # keeps a cut that parts off a few rows from seeming clear


@dataclass(frozen=True, eq=False)
class Residuals:
    errors: Floats  # (classes, rows), of which two classes need only one
    variances: Floats  # of each row's errors together
    importance: Floats  # how much the booster used each column

    @classmethod
    def of(cls, data: Dataset, seed: int) -> "Residuals":
        """`data` has at most `MOST_ROWS` rows."""
        matrix, n_classes = data.table.matrix, data.n_classes
        weight = np.ones(len(data)) if data.weight is None else data.weight / data.weight.mean()
        truth = np.eye(n_classes)[int(n_classes == 2) :, data.y]
        proba, importance = truth.copy(), np.zeros(matrix.shape[1])
        for train, test in data.dependence.cross_fitting(data.y, 3, seed):
            if weight[train].any():
                model = QuickModel(_SETTINGS, int(np.clip(np.sqrt(len(train)), 10, 40)), n_classes)
                model.fit(matrix[train], data.y[train], weight[train], categorical=[])
                proba[:, test] = model.proba(matrix[test]).T[-len(truth) :]
                importance += model.booster.feature_importance("gain")
        errors = (truth - proba) * weight
        errors -= errors.mean(axis=1, keepdims=True)
        # The mean of what the booster expects and of what came, since it may be miscalibrated.
        variances = (proba * (1 - proba) * weight**2 + errors**2).sum(axis=0) / 2 + 1e-9
        return cls(errors.astype(np.float32), variances.astype(np.float32), importance)

    def gains(self, values: Floats) -> Floats:
        """For each row of `values`, the largest squared z-score of the errors below a cut."""
        # A value's leading bits and its row's number make one integer, which sorts far faster.
        bits = (values + 0.0).astype(np.float32, order="C").view(np.int32)
        keys = (bits ^ ((bits >> 31) & 0x7FFFFFFF)) & -MOST_ROWS
        keys |= np.arange(values.shape[1], dtype=np.int32)
        keys.sort(axis=1)
        order = (keys[:, :-1] & (MOST_ROWS - 1)).astype(np.intp)
        below, total = self.variances.take(order).cumsum(axis=1), self.variances.sum()
        squares = sum(np.square(of_class.take(order).cumsum(axis=1)) for of_class in self.errors)
        gains = squares / (below * (1 - below / total) + _PRIOR_ROWS * self.variances.mean())
        keys >>= _BITS_FOR_THE_ROW
        return (gains * (keys[:, 1:] > keys[:, :-1])).max(axis=1, initial=0)
