"""Whether a model knows more than the class shares.

The test is of ranking. Accuracy would miss a model that ranks a rare class well and never names
it, and log loss one that ranks well but is too sure of itself.
"""

from typing import Any, NotRequired, TypedDict, cast

import numpy as np

from .._runtime.types import Floats, Ints
from ..metrics.metric import AUC, AVERAGE_PRECISION, COST, MEAN_DISTANCE, QUADRATIC_KAPPA, Metric
from ..metrics.predictions import Predictions
from .periods import accuracy_outlook, auc_outlook
from .rows import Bounds, HeldOut

TOP_SHARE = 0.1

RARE_SHARE = 0.2

_FEWEST_ROWS_OF_A_CLASS = 10  # a smaller class would only add noise to the mean over classes

# Each held-out row trained the other folds' models, which a jackknife cannot see. Without any
# signal that can double the variance, and with a strong one it adds little.
_WIDENING_FOR_FOLDS = 1.25


class AgainstConstant(Bounds):
    """A score beside the `baseline` of `always` naming one class."""

    baseline: float
    always: str
    significant: NotRequired[bool]
    quadratic_kappa: NotRequired[float]


RareClass = TypedDict(
    "RareClass",
    {
        "class": str,
        "share": float,
        "average_precision": float,
        "top_tenth": Bounds,
        "rows": int,
        "caught": int,
    },
)


class Skill(TypedDict, total=False):
    """The AUC, or else the cost with the AUC under `auc`; and the scores that explain it."""

    metric: str
    value: Any  # None if the rows are all of one class
    interval: list[float]
    baseline: float
    significant: bool
    is_for_next_period: bool  # whether the interval is
    costs: list[list[float]] | None
    n_classes: int  # over which the AUC is a mean, if there are more than two
    always: str
    auc: "Skill"
    accuracy: AgainstConstant
    rare_class: RareClass
    levels: AgainstConstant


def skill(
    rows: HeldOut,
    aim: Metric,
    positive: int | None = None,
    shares: Predictions | None = None,
    periods: Ints | None = None,
) -> Skill:
    """`shares` are the training folds' class shares, if the rows come from cross-validation.

    Given the `periods` of a backtest, the intervals of AUC and accuracy are for the next period.
    """
    if not (labels := _ranked_classes(rows)):
        return Skill(
            metric=AUC.name, value=None, interval=[0.0, 1.0], baseline=0.5, significant=False
        )
    widening, chance = 1.0, 0.5
    if shares is not None:  # where they drift, knowing them ranks rows of different times
        by_shares = float(np.mean([AUC.of_class(label).score(shares) for label in labels[:20]]))
        widening, chance = _WIDENING_FOR_FOLDS, max(by_shares, chance)
    auc = rows.auc(labels, widening)
    found = Skill(metric=AUC.name, **auc.as_dict(), baseline=chance, significant=auc.low > chance)
    if len(labels) > 1:
        found["n_classes"] = len(labels)
    if periods is not None and (outlook := auc_outlook(rows, periods, labels)):
        is_ranked = outlook.least_mean > 0.5
        found |= Skill(
            **outlook.next_period.as_dict(),
            baseline=0.5,
            significant=is_ranked,
            is_for_next_period=True,
        )
    if aim.name == COST:
        cost = cost_against_constant(rows, aim, widening)
        is_cheaper = cost["interval"][1] < cost["baseline"] and found["significant"]
        found = cast(Skill, {"metric": COST, "costs": aim.costs, **cost, "auc": found})
        found["significant"] = is_cheaper
    found["accuracy"] = _accuracy(rows, widening)
    if periods is not None:
        ends = [*found["accuracy"]["interval"], *accuracy_outlook(rows, periods).next_period]
        found["accuracy"]["interval"] = [min(ends), max(ends)]
    if (rare := _rare_class(rows, positive)) is not None:
        found["rare_class"] = _ranking_of(rows, rare)
    if rows.order is not None:
        found["levels"] = cost_against_constant(rows, MEAN_DISTANCE, widening)
        found["levels"]["quadratic_kappa"] = float(np.nan_to_num(QUADRATIC_KAPPA.score(rows)))
    return found


def ranks_better_than_chance(found: Skill) -> bool:
    """Whether the result of `skill` shows any knowledge, even if too little to lower a cost."""
    return found.get("auc", found)["significant"]


def _ranked_classes(rows: Predictions) -> list[int]:
    counts = np.bincount(rows.y[rows.row_weights > 0], minlength=rows.support.shape[1])
    if len(labels := np.flatnonzero(counts >= _FEWEST_ROWS_OF_A_CLASS)) < 2:
        labels = np.flatnonzero(counts)
    if len(labels) < 2:
        return []
    return [1] if len(counts) == 2 else labels.tolist()


def _accuracy(rows: HeldOut, widening: float) -> AgainstConstant:
    accuracy, totals = rows.share(rows.predicted == rows.y, widening=widening), rows.class_totals
    assert accuracy is not None
    baseline = float(totals.max() / totals.sum())
    return {
        **accuracy.as_dict(),
        "baseline": baseline,
        "always": rows.classes[int(totals.argmax())],
        "significant": accuracy.low > baseline,
    }


def cost_against_constant(rows: HeldOut, metric: Metric, widening: float = 1) -> AgainstConstant:
    """A mean cost, beside that of the cheapest class to give every row."""
    cost = rows.score(metric, widening)
    constants = [metric.score(rows.always(label)) for label in range(len(rows.classes))]
    constants = np.nan_to_num(constants, nan=np.inf).tolist()  # a label that is no level
    if cost.low < 0 <= min(cost.value, *constants):
        cost = cost._replace(low=0.0)
    always = rows.classes[int(np.argmin(constants))]
    return {**cost.as_dict(), "baseline": min(constants), "always": always}


def _rare_class(rows: Predictions, positive: int | None) -> int | None:
    """The positive class if it is rare; unnamed, the runner-up to a class that has most rows."""
    shares = rows.class_totals / rows.class_totals.sum()
    if positive is None:
        return int(np.argsort(shares)[-2]) if shares.max() > 1 - RARE_SHARE else None
    is_rare = 0 < shares[positive] < min(RARE_SHARE, shares.max() / 2)
    return positive if is_rare else _rare_class(rows, None)


def _ranking_of(rows: HeldOut, label: int) -> RareClass:
    is_own = rows.y == label
    top = rows.share(in_top(rows, label, TOP_SHARE), among=is_own)
    assert top is not None
    return {
        "class": rows.classes[label],
        "share": float(np.average(is_own, weights=rows.weight)),
        "average_precision": AVERAGE_PRECISION.of_class(label).score(rows),
        "top_tenth": top.as_dict(),
        "rows": int(is_own.sum()),
        "caught": int((rows.predicted[is_own] == label).sum()),
    }


def in_top(rows: Predictions, label: int, share: float) -> Floats:
    """How much of each row is in the `share` ranked highest for a class. Tied rows divide it."""
    ranking = rows.ranking(label)
    at_level, flagged = ranking.own + ranking.others, ranking.flagged
    room = share * flagged[-1] - (flagged - at_level)
    return np.clip(room / np.where(at_level > 0, at_level, 1), 0, 1)[ranking.level]
