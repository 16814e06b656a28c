"""From the ways in which a user states costs to a cost for each row."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..._typing import Floats, Ints
from ...errors import InputError, check_choice, listed
from ...members.fitting import by_class
from ...tables.dataset import Dataset


def stated_costs(costs: Any, data: Dataset) -> Floats:
    """What the parameter `costs` says of each row. "balanced" is left to `balancing`."""
    if isinstance(costs, str):
        check_choice("costs", costs, ["balanced"])
    if costs is None or isinstance(costs, str):
        return np.ones(len(data))
    classes = data.classes.tolist()
    if isinstance(costs, pd.Series) and len(costs) != len(data):
        costs = costs.to_dict()  # its index says whose each cost is, and its order does not
    if isinstance(costs, Mapping):
        return positive("costs", by_class("costs", costs, classes))[data.y]
    values = positive("costs", costs)
    if values.shape == (len(data),):
        return values
    if values.shape == (len(classes),):
        return values[data.y]
    raise InputError(
        f"costs has shape {values.shape}. Give one for each of the classes {listed(classes)}, or "
        f"for each of the {len(data):,} rows. In cross-validation, pass rows' costs to fit as "
        "sample_cost."
    )


def positive(name: str, costs: Any) -> Floats:
    """The costs as shares of the largest."""
    try:
        values = np.asarray(costs, dtype=float)
    except (TypeError, ValueError):
        values = np.array(np.nan)
    if not (values.size and np.all(np.isfinite(values) & (values > 0))):
        raise InputError(f"{name} must be finite numbers above zero.")
    return values / values.max()


def balancing(y: Ints, weight: Floats) -> Floats:
    """The costs that give every class the same total."""
    return 1 / np.bincount(y, weight)[y]
