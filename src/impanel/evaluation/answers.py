"""A model's answers on labelled rows, and every score of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._typing import Estimator, Floats, Ints, TableLike
from ..errors import InputError, check_choice, did_you_mean, listed
from ..members.base import per_class
from ..metrics.confusion import confusion, entropy_of, g_mean_of, recalls
from ..metrics.losses import auc_loss, log_loss
from ..tables.cells import Lookup, spelling
from .predictions import labelled_proba

SCORES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "auc": "AUC",
    "log_loss": "log loss",
    "g_mean": "G-mean",
    "mcc": "MCC",
    "cen": "CEN",
}
TIMES = {"fit_seconds": "fit seconds", "predict_seconds": "predict seconds"}
TITLES = SCORES | TIMES
LOWER_IS_BETTER = {"log_loss", "cen", *TIMES}


def metric_name(typed: str, known: Any = TITLES) -> str:
    name = str(typed).strip().lower().replace("-", "_").replace(" ", "_")
    check_choice("The metric", name, known)
    return name


def find_class(classes: list[str], label: Any) -> int | None:
    """The position of the positive class, if one is named."""
    if label is None:
        return None
    if (position := Lookup(classes).find(spelling(label))) < 0:
        raise InputError(
            f"The positive class must be one of {listed(classes)}, not {str(label)!r}."
            + did_you_mean(label, classes)
        )
    return position


@dataclass(frozen=True, eq=False)
class Answers:
    classes: list[str]
    y: Ints  # the truth, as positions in `classes`
    predicted: Ints
    support: Floats  # for each row and class; the more, the likelier
    is_proba: bool = True  # or else `support` only ranks

    @classmethod
    def of_proba(cls, classes: list[str], y: Ints, proba: Floats) -> "Answers":
        return cls(classes, y, proba.argmax(axis=1), proba)

    @classmethod
    def of_model(cls, model: Estimator, X: TableLike, y: Any) -> "Answers":
        return cls.of_proba(*labelled_proba(model, X, y))

    @classmethod
    def joined(cls, parts: Sequence["Answers"]) -> "Answers":
        y, predicted, support = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("y", "predicted", "support")
        )
        return cls(parts[0].classes, y, predicted, support, parts[0].is_proba)

    @property
    def matrix(self) -> Floats:
        return confusion(self.y, self.predicted, len(self.classes))

    def scores(self, positive: int | None = None) -> dict[str, float]:
        """Each of `SCORES`, or NaN where these rows or this model leave it undefined."""
        matrix = self.matrix
        return {
            "accuracy": float(np.trace(matrix) / len(self.y)),
            "balanced_accuracy": float(recalls(matrix).mean()),
            **_retrieval_scores(matrix, positive),
            "auc": self._auc(positive),
            "log_loss": log_loss(self.y, self.support) if self.is_proba else np.nan,
            "g_mean": g_mean_of(matrix),
            "mcc": _matthews(matrix),
            "cen": entropy_of(matrix),
        }

    def _auc(self, positive: int | None) -> float:
        y, support = self.y, self.support
        if positive is not None:
            y, support = (y == positive).astype(int), per_class(support[:, positive])
        return 1 - auc_loss(y, support) if y.min() < y.max() else np.nan


def _retrieval_scores(matrix: Floats, positive: int | None) -> dict[str, float]:
    """Of the positive class, or the mean over the classes that occur or are predicted."""
    right, actual, predicted = np.diag(matrix), matrix.sum(axis=1), matrix.sum(axis=0)
    ratios = {
        "precision": right / np.maximum(predicted, 1),
        "recall": right / np.maximum(actual, 1),
        "f1": 2 * right / np.maximum(actual + predicted, 1),
    }
    if positive is None:
        return {name: float(of[actual + predicted > 0].mean()) for name, of in ratios.items()}
    return {
        name: float(of[positive]) if actual[positive] else np.nan for name, of in ratios.items()
    }


def _matthews(matrix: Floats) -> float:
    actual, predicted, n = matrix.sum(axis=1), matrix.sum(axis=0), matrix.sum()
    spread = (n**2 - actual @ actual) * (n**2 - predicted @ predicted)
    return float((n * np.trace(matrix) - actual @ predicted) / np.sqrt(spread)) if spread else 0.0
