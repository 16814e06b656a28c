"""Reads from a table which of its rows belong together, and in what order they came."""

from typing import Any

import numpy as np
import pandas as pd

from .._typing import Floats, Ints, TableLike
from ..errors import InputError, did_you_mean, listed
from ..folds import Dependence
from .schema import Schema

ROW_ORDER = "rows"


def dependence_in(X: TableLike, groups: Any, order: Any) -> tuple[TableLike, Dependence]:
    """The table without its column of groups, which is no feature, and how its rows depend.

    `groups` and `order` are each a column's name, a value for each row, or None.
    """
    codes = None if groups is None else _group_codes(X, groups)
    times = None if order is None else np.unique(_times(X, order), return_inverse=True)[1]
    return X.drop(columns=groups) if isinstance(groups, str) else X, Dependence(codes, times)


def _per_row(X: TableLike, given: Any, role: str) -> pd.Series:
    if isinstance(given, str):
        names = list(getattr(X, "columns", []))
        if given not in names:
            raise InputError(
                f"There is no column {given!r} for {role}.{did_you_mean(given, names)}"
            )
        values = X[given]
    elif np.shape(given) == X.shape[:1]:
        values = pd.Series(given)
    else:
        raise InputError(f"{role} must name a column, or give one value for each row.")
    if (missing := values.isna().to_numpy()).any():
        raise InputError(
            f"{role} has no value in {missing.sum():,} rows, the first of them row "
            f"{missing.argmax() + 1}. Fill those cells, or drop the rows."
        )
    return values


def _group_codes(X: TableLike, groups: Any) -> Ints:
    codes, names = pd.factorize(_per_row(X, groups, "groups"))
    if len(names) < 2:
        raise InputError("Every row is in the same group, so none can be held out.")
    return codes


def _times(X: TableLike, order: Any) -> Floats:
    if isinstance(order, str) and order == ROW_ORDER and order not in getattr(X, "columns", []):
        return np.arange(X.shape[0], dtype=float)
    column = _per_row(X, order, "order").to_frame()
    table = Schema.infer(column).encode(column)
    if table.schema.categorical[0] or table.n_missing:
        raise InputError(
            f"order has values such as {listed(column.iloc[:3, 0])}, which are not all numbers or "
            f"dates like 2024-12-31. Rewrite them, or sort the rows and order by {ROW_ORDER!r}."
        )
    return table.matrix[:, 0]
