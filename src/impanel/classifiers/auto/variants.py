"""New members for a long budget: random variations on those of the portfolio that lead."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from ...members.learner import Learner
from ...pool.candidates import Candidate

# For each setting that may vary: the spread of its logarithm, and its least and greatest value.
_RANGES = {
    "num_leaves": (0.7, 2, 255),
    "min_data_in_leaf": (1.0, 1, 200),
    "feature_fraction": (0.5, 0.1, 1.0),
    "lambda_l2": (1.5, 0.001, 50.0),
    "depth": (0.25, 2, 8),
    "penalty": (0.9, 0.3, 50.0),
    "n_bins": (0.6, 8, 120),
    "column_share": (0.4, 0.1, 1.0),
    "noise": (0.6, 0.01, 3.0),
    "n_steps": (0.7, 30, 100_000),
    "decay": (0.9, 0.01, 5.0),
    "n_ramps": (0.5, 3, 32),
    "strength": (1.0, 0.001, 300.0),
    "gamma": (0.8, 0.05, 10.0),
}


def variant_of(
    candidate: Candidate, name: str, effort: float, random: np.random.Generator
) -> Candidate | None:
    """The candidate with its settings drawn anew around their values, if it has any that vary."""

    def varied(settings: dict[str, Any]) -> dict[str, Any]:
        changes = {}
        for key in sorted(settings.keys() & _RANGES.keys()):
            spread, least, most = _RANGES[key]
            if settings[key]:
                value = np.clip(settings[key] * random.lognormal(0, spread), least, most)
                changes[key] = round(value) if isinstance(most, int) else float(value)
        return changes

    if not isinstance(candidate.estimator, Learner):
        return None
    own = candidate.estimator.get_params(deep=False)
    settings = own.get("settings")
    changes = varied(own) if settings is None else {"settings": settings | varied(settings)}
    estimator = clone(candidate.estimator).set_params(**changes).with_effort(effort)
    return replace(candidate, name=name, estimator=estimator) if changes else None
