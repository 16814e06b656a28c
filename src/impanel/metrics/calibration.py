"""The calibration slope and intercept of two classes, as clinical prediction papers give them."""

import numpy as np
from scipy.special import expit

from .._runtime.types import Floats
from .predictions import Predictions

SMALLEST_PROBABILITY = np.finfo(float).eps  # the floor of scikit-learn's log loss


def calibration_slope(rows: Predictions) -> float:
    """Of a logistic fit of the label on the logit. It has none if a cut parts the classes."""
    logit, is_own, weight = _logits(rows, 1)
    own, others = logit[is_own], logit[~is_own]
    if not (len(own) and len(others) and own.min() < others.max() and others.min() < own.max()):
        return np.nan
    terms = np.column_stack([(logit - logit.mean()) / logit.std(), np.ones(len(logit))])
    return float(_logistic_fit(terms, 0 * logit, is_own, weight)[0] / logit.std())


def calibration_intercept(rows: Predictions, positive: int | None) -> float:
    """Of a logistic fit with the logit as its offset: calibration in the large."""
    logit, is_own, weight = _logits(rows, 1 if positive is None else positive)
    if is_own.all() or not is_own.any():
        return np.nan
    return float(_logistic_fit(np.ones((len(logit), 1)), logit, is_own, weight)[0])


def _logits(rows: Predictions, label: int) -> tuple[Floats, np.ndarray, Floats]:
    counts = rows.row_weights > 0
    logs = np.log(np.maximum(rows.support[counts].astype(float), SMALLEST_PROBABILITY))
    weight = rows.row_weights[counts]
    return logs[:, label] - logs[:, 1 - label], rows.y[counts] == label, weight / weight.sum()


def _logistic_fit(terms: Floats, offset: Floats, y: np.ndarray, weight: Floats) -> Floats:
    """Newton's method, with steps that are capped and halved since sure rows have no curvature."""

    def loss(at: Floats) -> float:
        return float(weight @ np.logaddexp(0, np.where(y, -1, 1) * (offset + terms @ at)))

    found = np.zeros(terms.shape[1])
    for _ in range(100):
        logit = offset + terms @ found
        gradient = terms.T @ (weight * (y - expit(logit)))
        if np.abs(gradient).max() < 1e-11:
            break
        curvature = (terms.T * (weight * expit(logit) * expit(-logit))) @ terms
        step, before = np.linalg.lstsq(curvature, gradient, rcond=None)[0], loss(found)
        step /= max(np.abs(step).max() / (5 + np.abs(found).max()), 1)
        while loss(found + step) > before + 1e-13:
            step /= 2
        found += step
    return found
