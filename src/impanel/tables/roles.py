"""From the columns that a command's flags name, to what a fit takes."""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .dependence import dependence_in
from .names import find_column, find_columns


def columns_by_role(
    X: pd.DataFrame,
    groups: str | None,
    order: str | None,
    in_order: bool,
    text: list[str] | None,
    use: list[str] | None,
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The features, and their `dependence` with the columns for `text` and to `use`."""
    if in_order and order is not None:
        raise InputError("Give either --order or --in-order, not both.")
    names = list(X.columns)
    when: Any = np.arange(len(X)) if in_order else order and find_column(names, order)
    X, dependence = dependence_in(X, groups and find_column(names, groups), when)
    text, use = (find_columns(list(X.columns), typed) if typed else None for typed in (text, use))
    return X, {"dependence": dependence, "text": text, "use": use}
