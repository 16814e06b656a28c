"""What AutoClassifier aims for: one of impanel's metrics, or a scikit-learn scorer."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from ..._runtime.types import Floats
from ...errors import InputError, check_choice
from ...metrics.metric import METRICS, Metric, selection_metric
from ...metrics.predictions import Predictions
from ...pool.training import describe_error

# Precision or recall alone would be won by naming a class hardly ever, or always.
GOALS = [name for name in METRICS if name not in ("precision", "recall")]


def goal_of(metric: Any, classes: Any) -> Metric:
    if not callable(metric):
        check_choice("metric", metric, GOALS)
        return selection_metric(metric)
    y = np.arange(2 * len(classes)) % len(classes)
    probe = _Replay(Predictions(y, (np.eye(len(classes))[y] + 1) / (len(classes) + 1)), classes)
    try:
        float(metric(probe, probe.rows.support, classes[y]))
    except Exception as error:
        raise InputError(
            "metric must be a name, or a scorer(model, X, y) such as make_scorer gives. This one "
            f"failed with {describe_error(error)}"
        ) from error
    return Metric("score", "score", partial(_score, metric, classes), not probe.gave_proba)


class _Replay(ClassifierMixin, BaseEstimator):
    """Stands in for a model, with predictions that were made already."""

    def __init__(self, rows: Predictions, classes: Any) -> None:
        self.rows = rows
        self.classes = self.classes_ = classes
        self.gave_proba = False

    def predict(self, X: Any) -> Any:
        return self.classes_[self.rows.predicted]

    def predict_proba(self, X: Any) -> Floats:
        self.gave_proba = True
        return self.rows.support


def _score(scorer: Any, classes: Any, rows: Predictions) -> float:
    weights = {} if rows.weight is None else {"sample_weight": rows.weight}
    try:
        return scorer(_Replay(rows, classes), rows.support, classes[rows.y], **weights)
    except ValueError:
        if rows.class_totals.all():
            raise
        return np.nan  # these rows lack a class
