"""The labelled table that a model learns from, read from files or taken from memory."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from .._runtime.types import Floats
from ..io.sources import open_source, read_options
from ..screening.screen import refuse_continuous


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
    source = open_source(table, read_options(reading, table))
    X, y, weights, grouping = source.for_training(target, weight, by, seed, in_order)
    refuse_continuous(y.astype(str))
    return X, y, None if weights is None else weights.to_numpy(), grouping
