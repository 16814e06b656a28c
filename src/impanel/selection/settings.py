"""Checks on selectors' parameters."""

from numbers import Integral
from typing import Any

import numpy as np

from ..errors import InputError


def check_count(setting: str, value: Any, least: int = 1) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{setting} must be a whole number of {least} or more, not {value!r}.")


def check_share(setting: str, value: Any) -> None:
    if not isinstance(value, int | float | np.number) or not 0 <= value <= 1:
        raise InputError(f"{setting} must be a number from 0 to 1, not {value!r}.")
