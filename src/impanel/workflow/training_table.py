"""The labelled table that a model learns from, read from files or taken from memory."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from .._runtime.types import Floats
from ..io.raw import FILE_WEIGHT
from ..io.table import read_training_table
from ..screening.screen import refuse_continuous
from ..table.names import columns_of_file, find_columns, target_column
from .inputs import (
    as_frame,
    columns_named,
    is_path,
    labels_in,
    read_options,
    weights_in,
    with_categories,
)


def read_labelled(
    table: Any,
    target: Any,
    reading: dict[str, Any],
    weight: Any = None,
    seed: int = 0,
    in_order: bool = False,
) -> tuple[pd.DataFrame, pd.Series, Floats | None]:
    """Return the features, the labels and any weights, of the rows that have a label.

    The features and labels are indexed by position among the table's rows. `seed` draws the
    sample, if a file is too large to train on. If its rows are `in_order`, the newest are kept.
    """
    return read_grouped(table, target, reading, weight, seed, in_order, by=())[:3]


def read_grouped(
    table: Any,
    target: Any,
    reading: dict[str, Any],
    weight: Any,
    seed: int,
    in_order: bool,
    by: Sequence[str | int],
) -> tuple[pd.DataFrame, pd.Series, Floats | None, pd.DataFrame]:
    """As `read_labelled`, and last the columns `by`, which are read even if they are dropped."""
    options = read_options(reading, table)
    if is_path(table):
        whole = read_training_table(table, target, options, seed, in_order, spared=by)
        X = whole.drop(columns=FILE_WEIGHT, errors="ignore")
        weight = target_column(X, weight) if isinstance(weight, str | int) else weight
        label, names = target_column(X, target), columns_of_file(X)
        grouping, y = X[find_columns(names, by)], X.pop(label)
        X = X.drop(columns=find_columns(names, options.drop), errors="ignore")
    else:
        whole = as_frame(table).reset_index(drop=True)
        y = labels_in(whole, target, options)
        X = with_categories(whole, options)
        grouping = X.loc[y.index, columns_named(whole, by)]
        X = X.drop(columns=[*columns_named(whole, options.drop), y.name], errors="ignore")
        X = X.loc[y.index]
    refuse_continuous(y.astype(str))
    if (weights := weights_in(whole, weight, y.index)) is None:
        return X, y, None, grouping
    return X.drop(columns=weights.name, errors="ignore"), y, weights.to_numpy(), grouping
