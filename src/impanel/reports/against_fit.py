"""Sets a model's scores on new rows beside those that its fit estimated."""

from typing import Any

import numpy as np

from ..classifiers.base import TableClassifier
from ..heldout.estimate import MAJORITY, PANEL, Estimate
from ..heldout.intervals import Interval, of_score
from ..metrics.metric import ACCURACY, LOG_LOSS, Metric
from .verdict import percent

_NEGLIGIBLE = 0.01  # as a share of the loss from knowing only the class shares


def negligible_gap(estimate: Estimate, metric: Metric) -> float:
    """The gap that does not count on any number of rows, since another seed brings as much."""
    return _NEGLIGIBLE * abs(metric.as_loss(metric.score(estimate.predictions[MAJORITY])))


def against_fit(model: TableClassifier, today: Estimate) -> dict[str, dict[str, Any]]:
    """For log loss and accuracy: the `value` now, the `estimate`, and the `standing` between them.

    A gap must pass the chance variation of both. The fit's accuracy is of the likeliest class, so
    it is left out where the model decides otherwise.
    """
    if model.estimate_ is None or (held_out := model.record_.held_out) is None:
        return {}
    found, estimated = {}, model.estimate_["scores"][PANEL]
    for metric in (LOG_LOSS, ACCURACY) if model.decision_ is None else (LOG_LOSS,):
        if (promised := estimated.get(metric.name)) is None:
            continue
        now, then = (
            _interval(one, metric) for one in (today, held_out.estimate(model.class_names_))
        )
        chance = np.hypot(now.high - now.value, then.high - then.value)
        least = max(chance, negligible_gap(today, metric))
        behind = metric.as_loss(now.value) - metric.as_loss(promised)
        standing = "as estimated" if abs(behind) <= least else "worse" if behind > 0 else "better"
        found[metric.name] = {"value": now.value, "estimate": promised, "standing": standing}
    return found


def _interval(estimate: Estimate, metric: Metric) -> Interval:
    return of_score(estimate, lambda rows: metric.score(estimate.panel.take(rows)))


def is_worse(found: dict[str, dict[str, Any]]) -> bool:
    return any(score["standing"] == "worse" for score in found.values())


def against_fit_text(found: dict[str, dict[str, Any]]) -> str:
    """Such as "It does worse here than its fit estimated: log loss 0.553 against 0.476."."""
    if not found:
        return ""
    standings = {score["standing"] for score in found.values()}
    lead = "It does about as well here as"
    if "worse" in standings:
        lead = f"It does {'partly ' * ('better' in standings)}worse here than"
    elif "better" in standings:
        lead = "It does better here than"
    scores = (
        f"accuracy {percent(x['value'], 1)} against {percent(x['estimate'], 1)}"
        if name == ACCURACY.name
        else f"log loss {x['value']:.3f} against {x['estimate']:.3f}"
        for name, x in found.items()
    )
    return f"{lead} its fit estimated: {', and '.join(scores)}."
