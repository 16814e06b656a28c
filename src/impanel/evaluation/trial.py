"""One table, checked and cut into the folds that every method shares."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import TimeSeriesSplit

from .._typing import Floats, Ints, TableLike
from ..errors import InputError, check_count, did_you_mean, listed
from ..folds import Split, make_splits
from ..tables.cells import spelling
from ..tables.dataset import Dataset
from ..tables.schema import Schema, as_table

ROW_ORDER = "rows"


@dataclass(frozen=True)
class Protocol:
    """How to split. `groups` and `order` are each a column's name, or a value for each row."""

    cv: Any
    repeats: int
    groups: Any
    order: Any
    seed: int

    def __post_init__(self) -> None:
        check_count("repeats", self.repeats)
        if self.order is not None and self.groups is not None:
            raise InputError("Folds are either grouped or in order. Give only one of the two.")
        if self.order is not None and not (isinstance(self.cv, Integral) and int(self.cv) >= 2):
            raise InputError(f"Folds in order need cv to be 2 or more, not {self.cv!r}.")
        if self.repeats > 1 and (self.order is not None or not isinstance(self.cv, Real)):
            raise InputError(
                "Folds in order, or from a splitter, would be the same in every repeat. "
                "Leave repeats at 1."
            )

    def __str__(self) -> str:
        if self.order is not None:
            return f"{self.cv} folds in order, each trained on the rows before it"
        if not isinstance(self.cv, Real):
            return "the given splits"
        kind = "stratified" if self.groups is None else "grouped"
        once = f"{kind} {self.cv}-fold cross-validation"
        if not isinstance(self.cv, Integral):
            once = f"a {kind} holdout of {self.cv:.0%}"
        return once if self.repeats == 1 else f"{self.repeats} repeats of {once}"


@dataclass(frozen=True, eq=False)
class Trial:
    """What a fold's task needs of a table."""

    data: Dataset
    groups: Ints | None

    @property
    def classes(self) -> list[str]:
        return [spelling(label) for label in self.data.classes.tolist()]


def prepare(X: TableLike, y: Any, protocol: Protocol) -> tuple[Trial, dict[tuple[int, int], Split]]:
    """The checked table, and its training and test rows by repeat and fold."""
    X = as_table(X)
    groups = None if protocol.groups is None else _group_codes(X, protocol.groups)
    if isinstance(protocol.groups, str):
        X = X.drop(columns=protocol.groups)
    data = Dataset.of(X, y)

    if protocol.order is not None:
        repeats = [_ordered_splits(_times(X, protocol.order), protocol.cv)]
    else:
        seeds = np.random.default_rng(protocol.seed).integers(2**31, size=protocol.repeats)
        matrix = data.table.matrix
        repeats = [make_splits(protocol.cv, matrix, data.y, groups, s) for s in seeds.tolist()]
    splits = {
        (repeat, fold): split
        for repeat, folds in enumerate(repeats, 1)
        for fold, split in enumerate(folds, 1)
    }
    if not splits or any(np.isin(test, train).any() for train, test in splits.values()):
        raise InputError("cv must give test rows, and none that is also a training row.")
    return Trial(data, groups), splits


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


def _ordered_splits(times: Floats, n_folds: int) -> list[Split]:
    """Rows of one moment stay together, so that training is strictly earlier than testing."""
    moments, moment = np.unique(times, return_inverse=True)
    if len(moments) <= n_folds:
        raise InputError(
            f"order has {len(moments)} different values, and {n_folds} folds need at least "
            f"{n_folds + 1}. Ask for fewer folds."
        )
    by_time = np.argsort(moment, kind="stable")
    return [
        (by_time[moment[by_time] <= before[-1]], by_time[np.isin(moment[by_time], during)])
        for before, during in TimeSeriesSplit(n_folds).split(moments)
    ]
