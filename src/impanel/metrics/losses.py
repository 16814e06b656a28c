"""Losses on class codes and probabilities, light enough for a selector's inner loop."""

from collections.abc import Callable

import numpy as np

from .._typing import Floats, Ints
from ..errors import check_choice
from .confusion import confusion, entropy_of, f1_of, g_mean_of, recalls

Loss = Callable[[Ints, Floats, Floats | None], float]

SMALLEST_PROBABILITY = np.finfo(float).eps  # the floor of scikit-learn's log loss


def log_loss(y: Ints, proba: Floats, weight: Floats | None = None) -> float:
    on_truth = np.maximum(proba[np.arange(len(y)), y], SMALLEST_PROBABILITY)
    return float(np.average(-np.log(on_truth), weights=weight))


def error(y: Ints, proba: Floats, weight: Floats | None = None) -> float:
    return float(np.average(proba.argmax(axis=1) != y, weights=weight))


def auc_loss(y: Ints, proba: Floats, weight: Floats | None = None) -> float:
    """One minus the AUC; with many classes, the mean of each against the rest."""
    weight = np.ones(len(y)) if weight is None else weight
    present = np.unique(y[weight > 0])
    if len(present) < 2:
        return 0.5
    areas = []
    for label in present[1:] if proba.shape[1] == 2 else present:
        _, level = np.unique(proba[:, label], return_inverse=True)
        positives = np.bincount(level, weight * (y == label))
        negatives = np.bincount(level, weight * (y != label))
        outranked = np.cumsum(negatives) - negatives / 2  # a tie counts half
        areas.append(positives @ outranked / (positives.sum() * negatives.sum()))
    return 1 - float(np.mean(areas))


def _of_confusion(loss: Callable[[Floats], float]) -> Loss:
    def on_rows(y: Ints, proba: Floats, weight: Floats | None = None) -> float:
        return loss(confusion(y, proba.argmax(axis=1), proba.shape[1], weight))

    return on_rows


CONFUSION_LOSSES: dict[str, Callable[[Floats], float]] = {
    "balanced_error": lambda matrix: 1 - float(recalls(matrix).mean()),
    "f1": lambda matrix: 1 - f1_of(matrix),
    "g_mean": lambda matrix: 1 - g_mean_of(matrix),
    "cen": entropy_of,
}

LOSSES: dict[str, Loss] = {
    "log_loss": log_loss,
    "error": error,
    "auc": auc_loss,
    **{name: _of_confusion(loss) for name, loss in CONFUSION_LOSSES.items()},
}
LOSSES |= {"accuracy": error, "balanced_accuracy": LOSSES["balanced_error"]}


def as_loss(metric: str | Callable[..., float]) -> Loss:
    """The loss of that name, or a user's `metric(y, proba)` given weights only if there are any."""
    if not callable(metric):
        check_choice("metric", metric, LOSSES)
        return LOSSES[metric]
    return lambda y, proba, weight: (
        metric(y, proba) if weight is None else metric(y, proba, sample_weight=weight)
    )
