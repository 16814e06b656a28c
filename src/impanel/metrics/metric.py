"""Every metric, as one object that knows its name, its direction and the class that it is of."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from .._runtime.types import Floats, Ints, Row
from ..errors import check_choice, choice_meant
from .calibration import SMALLEST_PROBABILITY, calibration_intercept, calibration_slope
from .confusion import (
    entropy_of,
    g_mean_of,
    kappa_of,
    matthews_of,
    mean_distance_of,
    quadratic_kappa_of,
    recalls,
)
from .predictions import Predictions, Ranking

COST = "cost"
RARER = -1  # as the positive class: the rarer of two, or the mean over more


@dataclass(frozen=True)
class Metric:
    """Rows always count by their weights. A score is NaN where the rows leave it undefined."""

    name: str
    title: str
    measure: Any  # a function of `Predictions`, and the positive class if `per_class`
    judges_labels: bool = True  # or else probabilities
    higher_is_better: bool = True
    per_class: bool = False
    positive: int | None = None  # None for the mean over the classes
    costs: list[list[float]] | None = None  # where it is a mean cost

    def of_class(self, positive: int | None) -> Self:
        return replace(self, positive=positive) if self.per_class else self

    def positive_in(self, rows: Predictions) -> int | None:
        return rows.rarer_of_two if self.positive == RARER else self.positive

    def title_for(self, rows: Predictions) -> str:
        """The title with the class that it is of, wherever that changes the score."""
        if not self.per_class or (self.measure is _auc and len(rows.classes) == 2):
            return self.title
        if (positive := self.positive_in(rows)) is None:
            return f"mean {self.title} over the classes"
        return f"{self.title} of {rows.classes[positive]!r}"

    def score(self, rows: Predictions) -> float:
        positive = [self.positive_in(rows)] if self.per_class else []
        return float(self.measure(rows, *positive))

    def as_loss(self, score: float) -> float:
        return 1 - score if self.higher_is_better else score

    def loss(self, y: Ints, proba: Floats, weight: Floats | None = None) -> float:
        """What a selection lowers. Rows that leave it undefined favour no member."""
        loss = self.as_loss(self.score(Predictions(y, proba, weight)))
        return 0.5 if np.isnan(loss) else loss


def _log_loss(rows: Predictions) -> float:
    if not rows.is_proba:
        return np.nan
    on_truth = np.maximum(rows.support[np.arange(len(rows.y)), rows.y], SMALLEST_PROBABILITY)
    return np.average(-np.log(on_truth), weights=rows.weight)


def _brier(rows: Predictions) -> float:
    """Summed over the classes, but of one alone where there are two, as in scikit-learn."""
    if not rows.is_proba:
        return np.nan
    mean = float(np.average(rows.squared_errors, weights=rows.weight))
    return mean / 2 if rows.support.shape[1] == 2 else mean


def _area(area: Callable[[Ranking], float], rows: Predictions, positive: int | None) -> float:
    """The area under a curve of the `positive` class, or its mean over the classes."""
    present = np.flatnonzero(rows.class_totals).tolist()
    if len(present) < 2 or positive not in (None, *present):
        return np.nan
    labels = present if positive is None else [positive]
    return float(np.mean([area(rows.ranking(label)) for label in labels]))


def _auc(rows: Predictions, positive: int | None) -> float:
    is_pair = positive is None and rows.support.shape[1] == 2  # both classes have one area
    return _area(Ranking.roc_area, rows, 1 if is_pair else positive)


def _retrieval(precision_part: float, rows: Predictions, positive: int | None) -> float:
    """A class's hits over a blend of its predicted and its true rows."""
    actual, predicted = rows.matrix.sum(axis=1), rows.matrix.sum(axis=0)
    blend = precision_part * predicted + (1 - precision_part) * actual
    rates = np.diag(rows.matrix) / np.where(blend > 0, blend, 1)
    if positive is None:
        return rates[actual + predicted > 0].mean()
    return rates[positive] if actual[positive] else np.nan


def _accuracy(rows: Predictions) -> float:
    return np.average(rows.predicted == rows.y, weights=rows.weight)


def _balanced_accuracy(rows: Predictions) -> float:
    return recalls(rows.matrix).mean()


def _of_matrix(function: Callable[[Floats], float], rows: Predictions) -> float:
    return function(rows.matrix)


def _of_levels(function: Callable[[Floats, Floats], float], rows: Predictions) -> float:
    return function(rows.matrix, rows.level_places)


def _mean_cost(costs: Floats, rows: Predictions) -> float:
    return float(np.average(costs[rows.y, rows.predicted], weights=rows.weight))


def _own_loss(loss: Callable[..., float], rows: Predictions) -> float:
    weights = {} if rows.weight is None else {"sample_weight": rows.weight}
    return np.nan_to_num(loss(rows.y, rows.support, **weights), nan=np.inf)


ACCURACY = Metric("accuracy", "accuracy", _accuracy)
BALANCED_ACCURACY = Metric("balanced_accuracy", "balanced accuracy", _balanced_accuracy)
AUC = Metric("auc", "AUC", _auc, judges_labels=False, per_class=True)
AVERAGE_PRECISION = Metric(
    "average_precision",
    "average precision",
    partial(_area, Ranking.average_precision),
    judges_labels=False,
    per_class=True,
)
LOG_LOSS = Metric("log_loss", "log loss", _log_loss, judges_labels=False, higher_is_better=False)
BRIER = Metric("brier", "Brier", _brier, judges_labels=False, higher_is_better=False)
# These are best at 1 and at 0, so nothing is selected or compared by them.
SLOPE = Metric("calibration_slope", "calibration slope", calibration_slope)
INTERCEPT = Metric(
    "calibration_intercept", "calibration intercept", calibration_intercept, per_class=True
)

METRICS = {
    metric.name: metric
    for metric in (
        ACCURACY,
        BALANCED_ACCURACY,
        Metric("precision", "precision", partial(_retrieval, 1), per_class=True),
        Metric("recall", "recall", partial(_retrieval, 0), per_class=True),
        Metric("f1", "F1", partial(_retrieval, 0.5), per_class=True),
        AUC,
        AVERAGE_PRECISION,
        LOG_LOSS,
        BRIER,
        Metric("g_mean", "G-mean", partial(_of_matrix, g_mean_of)),
        Metric("mcc", "MCC", partial(_of_matrix, matthews_of)),
        Metric("kappa", "Cohen's kappa", partial(_of_matrix, kappa_of)),
        Metric("cen", "CEN", partial(_of_matrix, entropy_of), higher_is_better=False),
    )
}
MEAN_DISTANCE = Metric(
    "mean_distance", "mean distance", partial(_of_levels, mean_distance_of), higher_is_better=False
)
QUADRATIC_KAPPA = Metric(
    "quadratic_kappa", "quadratic kappa", partial(_of_levels, quadratic_kappa_of)
)
LEVEL_METRICS = {metric.name: metric for metric in (MEAN_DISTANCE, QUADRATIC_KAPPA)}
_LOSS_NAMES = {"error": "accuracy", "balanced_error": "balanced_accuracy"}


def metric_named(typed: str, known: Collection[str] = METRICS) -> str:
    return choice_meant("The metric", typed, known)


def selection_metric(metric: Any) -> Metric:
    """What a selector's `metric` means: a name, or a user's loss of class codes and probabilities.

    A metric of one class is of the rarer of two.
    """
    if isinstance(metric, Metric):
        return metric
    if not callable(metric):
        check_choice("metric", metric, [*METRICS, *_LOSS_NAMES])
        return METRICS[_LOSS_NAMES.get(metric, metric)].of_class(RARER)
    measure = partial(_own_loss, metric)
    return Metric("loss", "loss", measure, judges_labels=False, higher_is_better=False)


def cost_metric(costs: Floats) -> Metric:
    """The mean of `costs`, whose rows are true classes and columns predicted ones."""
    measure = partial(_mean_cost, costs)
    return Metric(COST, "cost per row", measure, higher_is_better=False, costs=costs.tolist())


def metrics_for(order: Ints | None) -> dict[str, Metric]:
    """Return every metric that applies: those of levels only where the classes have an order."""
    return METRICS if order is None else LEVEL_METRICS | METRICS


def calibration_metrics(rows: Predictions, positive: int | None) -> list[Metric]:
    """The slope and the intercept, where there are two classes."""
    if rows.support.shape[1] != 2 or not rows.is_proba:
        return []
    return [SLOPE, INTERCEPT.of_class(1 if positive is None else positive)]


def all_scores(rows: Predictions, positive: int | None = None) -> dict[str, float]:
    metrics = metrics_for(rows.order).values()
    return {metric.name: metric.of_class(positive).score(rows) for metric in metrics}


def scores_of(rows: Predictions, metrics: Iterable[Metric]) -> dict[str, float | None]:
    """Each score by its name, with None for one that the rows leave undefined."""
    scores = {metric.name: metric.score(rows) for metric in metrics}
    return {name: None if np.isnan(score) else score for name, score in scores.items()}


def scores_by_class(rows: Predictions) -> list[Row]:
    """Each class's rows, precision, recall and F1, with None for what the rows leave undefined."""
    totals, is_predicted = rows.class_totals, rows.matrix.sum(axis=0) > 0
    counts, names = np.bincount(rows.y, minlength=len(totals)), ("precision", "recall", "f1")

    def score(metric: str, label: int) -> float | None:
        if not totals[label]:  # then any row that is given this class is wrong
            return 0.0 if is_predicted[label] and metric != "recall" else None
        is_undefined = metric == "precision" and not is_predicted[label]
        return None if is_undefined else METRICS[metric].of_class(label).score(rows)

    return [
        {"class": label, "rows": int(counts[i])} | {name: score(name, i) for name in names}
        for i, label in enumerate(rows.classes)
    ]


def confused_pairs(rows: Predictions, most: int = 10) -> list[Row]:
    """The commonest mistakes: a true class, what it was taken for, and how often."""
    mistakes = rows.matrix * (1 - np.eye(len(rows.matrix)))
    commonest = np.argsort(-mistakes, axis=None, kind="stable")[:most]
    return [
        {
            "class": rows.classes[true],
            "taken_for": rows.classes[said],
            "rows": int(np.count_nonzero((rows.y == true) & (rows.predicted == said))),
            "share_of_class": float(mistakes[true, said] / rows.class_totals[true]),
        }
        for true, said in zip(*np.unravel_index(commonest, mistakes.shape), strict=True)
        if mistakes[true, said]
    ]
