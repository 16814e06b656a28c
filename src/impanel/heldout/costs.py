"""From the ways in which a user states costs to the rule that lowers them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.types import Floats
from ..errors import InputError, listed
from ..members.calibration import Calibration
from ..metrics.metric import cost_metric
from ..table.classes import class_position
from .rows import HeldOut

_FORMS = (
    "Give a table with a row for each true class and a column for each predicted one, or what it "
    "costs to miss each class."
)


def cost_matrix(costs: Any, classes: Sequence[str]) -> Floats:
    """By true class (down) and predicted class (across). Unless stated, a mistake costs 1."""
    matrix = 1 - np.eye(len(classes))
    try:
        if isinstance(costs, pd.DataFrame):
            down, across = (_each_class(names, classes) for names in (costs.index, costs.columns))
            matrix[np.ix_(down, across)] = costs.to_numpy(dtype=float)
        elif isinstance(costs, Mapping | pd.Series):
            for key, cost in costs.items():
                if isinstance(key, tuple):
                    truth, said = (_position(name, classes) for name in key)
                    matrix[truth, said] = cost
                elif isinstance(cost, Mapping):
                    said_as = [_position(name, classes) for name in cost]
                    matrix[_position(key, classes), said_as] = list(cost.values())
                else:
                    truth = _position(key, classes)
                    matrix[truth, np.arange(len(classes)) != truth] = cost
        else:
            matrix = np.array(costs, dtype=float)
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError(f"The costs must be numbers. {_FORMS}") from None
    if matrix.shape != (len(classes),) * 2:
        raise InputError(
            f"The costs have shape {matrix.shape}, but the classes are {listed(classes)}. {_FORMS}"
        )
    if len(gaps := np.argwhere(~np.isfinite(matrix))):
        truth, said = (classes[i] for i in gaps[0])
        raise InputError(f"The cost of predicting {said!r} for {truth!r} is missing or infinite.")
    if (np.diag(matrix) >= matrix.max(axis=1)).all():
        raise InputError(
            "No mistake costs more than the right answer. If these numbers are gains, put a minus "
            "before each."
        )
    return matrix


def _position(name: Any, classes: Sequence[str]) -> int:
    return class_position(classes, name, "Each class in the costs")


def _each_class(names: Any, classes: Sequence[str]) -> list[int]:
    positions = [_position(name, classes) for name in names]
    if sorted(positions) != list(range(len(classes))):
        raise InputError(
            f"The costs need one row and one column for each of {listed(classes)}, and have "
            f"{listed(names)}."
        )
    return positions


def payoffs_for(costs: Floats, rows: HeldOut | None) -> Floats:
    """What each prediction saves beside the dearest one.

    That is the best rule for calibrated probabilities, and tuning it would only add noise. It is
    tuned where the held-out rows clearly do better so, as for a model that leans to one class.
    """
    payoffs = costs.max(axis=1, keepdims=True) - costs
    if rows is None:
        return payoffs
    regrets = costs - costs.min(axis=1, keepdims=True)
    without_model = (rows.class_totals @ regrets).min() / rows.class_totals.sum()
    if not without_model:
        return payoffs
    metric = cost_metric(regrets / without_model)
    saved = replace(rows, support=rows.support @ payoffs + np.finfo(float).tiny)
    if (weights := Calibration(floor=1e-300).tuned_for(metric, saved).class_weights) is None:
        return payoffs
    tuned = replace(saved, support=saved.support * weights)

    return payoffs * weights if saved.gap_to(tuned, metric).low > 0 else payoffs
