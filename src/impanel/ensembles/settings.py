"""Checks of the ensembles' parameters."""

from math import inf
from numbers import Real
from typing import Any

from ..errors import InputError


def check_number(setting: str, value: Any, least: float, most: float = inf) -> None:
    if not (isinstance(value, Real) and least <= float(value) <= most):
        span = f"of {least:g} or more" if most == inf else f"from {least:g} to {most:g}"
        raise InputError(f"{setting} must be a number {span}, not {value!r}.")


def check_classifier(estimator: Any) -> None:
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise InputError(f"estimator must be an instance of a classifier, not {estimator!r}.")
