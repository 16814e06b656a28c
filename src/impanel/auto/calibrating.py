"""Fits a calibration to out-of-fold probabilities: first their confidence, then class weights."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._typing import Floats, Ints
from ..members.calibrated import Calibration
from ..metrics.confusion import confusion, recalls
from ..metrics.losses import CONFUSION_LOSSES

_LEAST_SHARPNESS, _MOST_SHARPNESS = 0.1, 20.0
_MOST_CLASSES_TUNED = 12
_SHIFTS = np.linspace(-3, 3, 31)  # of one class's log weight

LABEL_LOSSES: dict[str, Callable[[Floats], float]] = {
    "accuracy": lambda matrix: 1 - np.trace(matrix) / matrix.sum(),
    "balanced_accuracy": CONFUSION_LOSSES["balanced_error"],
    **{name: CONFUSION_LOSSES[name] for name in ("f1", "g_mean", "cen")},
}


def fit_confidence(proba: Floats, y: Ints, weight: Floats | None, doubt: float) -> Calibration:
    """The sharpness with the least log loss, under a normal prior on its logarithm.

    `doubt` is that prior's spread. It keeps a few rows, or rows without an error, from deciding.
    """
    # A forest's or a neighbourhood's zero means less than one of its votes, not impossible.
    floor = max(min(proba[proba > 0].min() / 2, 1e-3), 1e-15) if not proba.all() else 1e-15
    logs = np.log(np.ascontiguousarray(proba.T) + floor)
    logs -= logs.max(axis=0)
    weight = np.ones(len(y)) if weight is None else weight / weight.mean()
    on_truth = logs[y, np.arange(len(y))] @ weight
    sharpness = 1.0
    for _ in range(20):  # Newton's method on the logarithm
        shares = np.exp(sharpness * logs)
        shares /= shares.sum(axis=0)
        mean = np.einsum("kn,kn->n", shares, logs)
        variance = np.einsum("kn,kn,kn->n", shares, logs, logs) - mean**2
        slope = sharpness * (mean @ weight - on_truth) + np.log(sharpness) / doubt**2
        curvature = sharpness**2 * (variance @ weight) + doubt**-2
        previous, step = sharpness, np.clip(slope / curvature, -0.7, 0.7)
        sharpness = float(np.clip(sharpness * np.exp(-step), _LEAST_SHARPNESS, _MOST_SHARPNESS))
        if abs(sharpness / previous - 1) < 5e-3:
            break
    return Calibration(sharpness, float(floor))


def with_class_weights(
    calibration: Calibration, proba: Floats, y: Ints, weight: Floats | None, metric: str
) -> Calibration:
    """The calibration with the class weights that suit `metric`, if it judges labels.

    The search starts from what theory gives for calibrated probabilities, and pays for distance.
    """
    if metric not in LABEL_LOSSES:
        return calibration
    n_classes = proba.shape[1]
    support = np.bincount(y, weight, n_classes)
    scores = np.log(np.maximum(calibration.apply(proba), 1e-300))
    start = np.zeros(n_classes)
    if metric in ("balanced_accuracy", "g_mean"):
        start = -np.log(np.where(support > 0, support, support.max()))
    loss = _guarded(
        LABEL_LOSSES[metric], confusion(y, (scores + start).argmax(1), n_classes, weight)
    )
    # Skewed classes make every metric but accuracy noisier, and worth moving further for.
    price = (0.5 if metric == "accuracy" else 0.25) / np.sqrt(len(y))
    bias = start.copy()
    by_size = np.argsort(-support, kind="stable")[: np.count_nonzero(support)]
    for label in by_size[1:_MOST_CLASSES_TUNED]:
        others = scores + np.where(np.arange(n_classes) == label, -np.inf, bias)
        rival, lead = others.argmax(axis=1), scores[:, label] + start[label] - others.max(axis=1)
        answers = (np.where(lead + shift > 0, label, rival) for shift in _SHIFTS)
        losses = [loss(confusion(y, answer, n_classes, weight)) for answer in answers]
        smoothed = np.convolve(np.pad(losses, 1, mode="edge"), [0.25, 0.5, 0.25], mode="valid")
        bias[label] += _SHIFTS[np.argmin(smoothed + price * _SHIFTS**2)]
    if not bias.any():
        return calibration
    return replace(calibration, class_weights=np.exp(bias - bias.min()))


def _guarded(loss: Callable[[Floats], float], untuned: Floats) -> Callable[[Floats], float]:
    """Bars giving up most of the lead over chance: CEN rewards always naming one class."""
    rates = recalls(untuned)
    least = (rates.mean() + 1 / len(rates)) / 2
    return lambda matrix: loss(matrix) + (recalls(matrix).mean() < least)
