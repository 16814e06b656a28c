"""The logistic baseline. An untuned penalty would flatter whatever it is compared with."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.utils import Tags

from .._runtime.types import Floats
from ..members.linear import with_strength
from ..metrics.metric import LOG_LOSS
from ..table.splits import Dependence

_STRENGTHS = np.logspace(-4, 4, 17)  # of C, from the strongest penalty to the weakest
_PATIENCE = 3


class TunedLogistic(ClassifierMixin, BaseEstimator):
    """Logistic regression with the L2 penalty of the least log loss in the folds `cv`.

    scikit-learn's searches fail where a fold lacks a class, as folds by group or time often do.
    """

    def __init__(self, cv: Any = 5) -> None:
        self.cv = cv

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Floats | None = None) -> Self:
        self.classes_, y = np.unique(y, return_inverse=True)
        weight = np.ones(len(y)) if sample_weight is None else sample_weight
        splits = Dependence().folds(y, self.cv, 0) if isinstance(self.cv, int) else self.cv
        model = LogisticRegression(max_iter=1000, warm_start=True)
        folds = [(clone(model), *split) for split in splits if len(np.unique(y[split[0]])) > 1]
        tested = np.concatenate([test for *_, test in folds] or [y[:0]])
        losses: list[float] = []
        for C in _STRENGTHS if weight[tested].any() else ():
            proba = [np.zeros((len(test), len(self.classes_))) for *_, test in folds]
            for own, (one, train, test) in zip(proba, folds, strict=True):
                with_strength(one, C).fit(X[train], y[train], weight[train])
                own[:, one.classes_] = one.predict_proba(X[test])
            losses.append(LOG_LOSS.loss(y[tested], np.vstack(proba), weight[tested]))
            if len(losses) - np.argmin(losses) > _PATIENCE:  # weak penalties are the slow ones
                break
        self.C_ = _STRENGTHS[np.argmin(losses)] if losses else 1.0
        self.model_ = with_strength(model, self.C_).fit(X, y, weight)
        return self

    def predict_proba(self, X: Any) -> Floats:
        return self.model_.predict_proba(X)

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.model_.predict(X)]
