"""95% intervals that respect the rows' weights, groups and order."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from .._runtime.types import Floats, Ints
from .estimate import Estimate

LEVEL = 0.05  # of significance


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    def plain(self) -> dict[str, Any]:
        return {"value": self.value, "interval": [self.low, self.high]}


def effective_rows(weight: Floats) -> float:
    """How many rows of equal weight would tell as much (Kish)."""
    return float(weight.sum() ** 2 / (weight @ weight))


def of_score(
    estimate: Estimate, score: Callable[[Ints], float], widening: float = 1, level: float = LEVEL
) -> Interval:
    """For any function of some of the estimate's rows."""
    value = score(np.arange(len(estimate.rows)))
    margin = widening * _quantile(estimate, level) * estimate.standard_error(score)
    return Interval(value, value - margin, value + margin)


def of_share(
    estimate: Estimate, holds: Any, among: Any = True, widening: float = 1
) -> Interval | None:
    """The share of the rows `among` for which something `holds`. None if there are none."""
    if not (weight := estimate.panel.row_weights * among).any():
        return None
    share = float(np.average(holds, weights=weight))
    influence = weight * (holds - share) / weight.sum()
    return of_proportion(estimate, share, influence, effective_rows(weight), widening)


def of_proportion(
    estimate: Estimate, value: float, influence: Floats, most_rows: float, widening: float = 1
) -> Interval:
    """Wilson's interval, with as many rows as give the jackknife's error (Korn and Graubard).

    `influence` is each row's part in the value's deviation. `most_rows` keeps the interval open
    where a few rows happen to agree.
    """
    error = estimate.standard_error(lambda rest: influence[rest].mean() * len(influence))
    n_rows = (
        min(most_rows, value * (1 - value) / error**2)
        if 1e-9 < value < 1 - 1e-9 and error
        else most_rows
    )
    pull = (widening * _quantile(estimate)) ** 2 / n_rows
    middle = (value + pull / 2) / (1 + pull)
    margin = np.sqrt(pull * max(value * (1 - value), 0) + pull**2 / 4) / (1 + pull)
    low, high = np.clip([min(middle - margin, value), max(middle + margin, value)], 0, 1).tolist()
    return Interval(float(np.clip(value, 0, 1)), low, high)


def _quantile(estimate: Estimate, level: float = LEVEL) -> float:
    return float(stdtrit(estimate.degrees_of_freedom, 1 - level / 2))
