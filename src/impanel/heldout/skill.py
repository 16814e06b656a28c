"""Whether a model knows more than the class shares, as plain data.

The test is of ranking. Accuracy would miss a model that ranks a rare class well and never names
it, and log loss one that ranks well but is too sure of itself.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from .._runtime.types import Floats
from ..metrics.metric import AUC, AVERAGE_PRECISION, COST, MEAN_DISTANCE, QUADRATIC_KAPPA
from ..metrics.predictions import Predictions
from .estimate import MAJORITY, Estimate
from .intervals import Interval, of_proportion, of_score, of_share

TOP_SHARE = 0.1
_RARE_SHARE = 0.2
_FEWEST_ROWS_OF_A_CLASS = 10  # a smaller class would only add noise to the mean over classes
# Each held-out row trained the other folds' models, which a jackknife cannot see. Without any
# signal that can double the variance, and with a strong one it adds little.
_WIDENING_FOR_FOLDS = 1.25


def skill(estimate: Estimate, positive: int | None = None) -> dict[str, Any]:
    """The AUC, or the cost if that is the model's aim, and the scores that put it in words."""
    rows = estimate.panel
    widening = 1 if estimate.of_one_model else _WIDENING_FOR_FOLDS
    if not (labels := _ranked_classes(rows)):
        return {
            "metric": AUC.name,
            "value": None,
            "interval": [0.0, 1.0],
            "baseline": 0.5,
            "significant": False,
        }
    auc = _auc(estimate, labels, widening)
    # Where the shares drift, knowing them ranks rows of different times.
    shares = estimate.predictions[MAJORITY]
    chance = max(float(np.mean([AUC.of_class(c).score(shares) for c in labels[:20]])), 0.5)
    ranking = {
        "metric": AUC.name,
        **auc.plain(),
        "baseline": chance,
        "significant": auc.low > chance,
    }
    details = {"accuracy": _accuracy(estimate, widening)}
    if (rare := _rare_class(rows, positive)) is not None:
        details["rare_class"] = _ranking_of(estimate, rare)
    if rows.order is not None:
        details["levels"] = _distance(estimate, widening)
    if estimate.metric.name != COST:
        return ranking | details
    cost = _cost(estimate, widening)
    cost["significant"] &= ranking["significant"]
    return cost | {"auc": ranking} | details


def ranks_better_than_chance(found: dict[str, Any]) -> bool:
    """Whether the result of `skill` shows any knowledge, even if too little to lower a cost."""
    return found.get("auc", found)["significant"]


def auc_of(estimate: Estimate, positive: int | None) -> Interval | None:
    """Of the `positive` class against the rest, or else the mean of all. None for one class."""
    present = np.flatnonzero(estimate.panel.class_totals).tolist()
    if len(present) < 2 or positive not in (None, *present):
        return None
    return _auc(estimate, present if positive is None else [positive], 1)


def _ranked_classes(rows: Predictions) -> list[int]:
    counts = np.bincount(rows.y[rows.row_weights > 0], minlength=rows.support.shape[1])
    if len(labels := np.flatnonzero(counts >= _FEWEST_ROWS_OF_A_CLASS)) < 2:
        labels = np.flatnonzero(counts)
    if len(labels) < 2:
        return []
    return [1] if len(counts) == 2 else labels.tolist()


def _auc(estimate: Estimate, labels: list[int], widening: float) -> Interval:
    """The mean over classes of each against the rest, with DeLong's influence of each row."""
    rows, groups = estimate.panel, estimate.dependence.groups
    weight, influence = rows.row_weights, np.zeros(len(rows.y))
    areas, chance_variances = [], []
    for label in labels:
        is_own = rows.y == label
        own, other = (side / side.sum() for side in (weight * is_own, weight * ~is_own))
        ranking = rows.ranking(label)
        outranks = ranking.outranked[ranking.level]
        own_above = (ranking.recall - ranking.own / (2 * ranking.own.sum()))[ranking.level]
        areas.append(area := ranking.roc_area())
        influence += own * (outranks - area) + other * (own_above - area)
        variance = np.square(own - other).sum() / 12
        if groups is not None:  # a few groups of one class each are easily ranked right by luck
            sizes = np.bincount(groups)
            ranks = np.bincount(groups, outranks)[sizes > 0] / sizes[sizes > 0]
            variance = max(
                variance, ranks.var() * np.square(np.bincount(groups, own - other)).sum()
            )
        chance_variances.append(variance)
    most_rows = 0.25 * max(len(labels) - 1, 1) / float(np.mean(chance_variances))
    area = float(np.mean(areas))
    return of_proportion(estimate, area, influence / len(labels), most_rows, widening)


def _accuracy(estimate: Estimate, widening: float) -> dict[str, Any]:
    rows, totals = estimate.panel, estimate.panel.class_totals
    accuracy = of_share(estimate, rows.predicted == rows.y, widening=widening)
    assert accuracy is not None
    baseline = float(totals.max() / totals.sum())
    return accuracy.plain() | {
        "baseline": baseline,
        "always": rows.classes[int(totals.argmax())],
        "significant": accuracy.low > baseline,
    }


def _distance(estimate: Estimate, widening: float) -> dict[str, Any]:
    """The mean distance between ordered classes, beside that of the best level for every row."""
    distance, baseline, always = cost_against_constant(
        replace(estimate, metric=MEAN_DISTANCE), widening
    )
    kappa = float(np.nan_to_num(QUADRATIC_KAPPA.score(estimate.panel)))
    return distance.plain() | {"baseline": baseline, "always": always, "quadratic_kappa": kappa}


def _cost(estimate: Estimate, widening: float) -> dict[str, Any]:
    cost, baseline, always = cost_against_constant(estimate, widening)
    return {
        "metric": COST,
        "costs": estimate.metric.costs,
        **cost.plain(),
        "baseline": baseline,
        "always": always,
        "significant": cost.high < baseline,
    }


def cost_against_constant(estimate: Estimate, widening: float = 1) -> tuple[Interval, float, str]:
    """The mean cost, and that of the cheapest class to give every row, with its name."""
    rows, metric = estimate.panel, estimate.metric
    cost = of_score(estimate, lambda some: metric.score(rows.take(some)), widening)
    known = rows.classes if rows.order is None else rows.order  # without labels new to the model
    constants = [metric.score(rows.always(label)) for label in range(len(known))]
    if cost.low < 0 <= min(cost.value, *constants):
        cost = cost._replace(low=0.0)
    return cost, min(constants), rows.classes[int(np.argmin(constants))]


def _rare_class(rows: Predictions, positive: int | None) -> int | None:
    """The positive class if it is rare; unnamed, the runner-up to a class that has most rows."""
    shares = rows.class_totals / rows.class_totals.sum()
    if positive is None:
        return int(np.argsort(shares)[-2]) if shares.max() > 1 - _RARE_SHARE else None
    is_rare = 0 < shares[positive] < min(_RARE_SHARE, shares.max() / 2)
    return positive if is_rare else _rare_class(rows, None)


def _ranking_of(estimate: Estimate, label: int) -> dict[str, Any]:
    rows = estimate.panel
    is_own = rows.y == label
    top = of_share(estimate, in_top(rows, label, TOP_SHARE), among=is_own)
    assert top is not None
    return {
        "class": rows.classes[label],
        "share": float(np.average(is_own, weights=rows.weight)),
        "average_precision": AVERAGE_PRECISION.of_class(label).score(rows),
        "top_tenth": top.plain(),
        "rows": int(is_own.sum()),
        "caught": int((rows.predicted[is_own] == label).sum()),
    }


def in_top(rows: Predictions, label: int, share: float) -> Floats:
    """How much of each row is in the `share` ranked highest for a class. Tied rows divide it."""
    ranking = rows.ranking(label)
    at_level, flagged = ranking.own + ranking.others, ranking.flagged
    room = share * flagged[-1] - (flagged - at_level)
    return np.clip(room / np.where(at_level > 0, at_level, 1), 0, 1)[ranking.level]
