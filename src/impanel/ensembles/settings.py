"""Checks of the ensembles' parameters."""

from math import inf
from numbers import Integral, Real
from typing import Any

from ..errors import InputError


def check_number(
    name: str, value: Any, least: float, most: float = inf, *, whole: bool = False
) -> None:
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and least <= value <= most):
        span = f"of at least {least:g}" if most == inf else f"from {least:g} to {most:g}"
        raise InputError(f"{name} must be a {'whole ' * whole}number {span}, not {value!r}.")


def check_classifier(estimator: Any) -> None:
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise InputError(f"estimator must be an instance of a classifier, not {estimator!r}.")
