"""The rows and columns that AutoClassifier learns from, with a note on each that it leaves."""

from typing import Any

import numpy as np

from .._typing import TableLike
from ..errors import note
from ..folds import stratified_sample
from ..tables.dataset import Dataset, encode_labels
from ..tables.schema import as_table, take
from ..tables.screening import useless_columns, warn_of_giveaways
from .sizing import affordable_rows


def take_in(
    X: TableLike, y: Any, weight: Any, groups: Any, seconds: float | None, seed: int
) -> tuple[Dataset, Any]:
    """The training data and its groups. Given `seconds`, only as many rows as they can pay for."""
    codes, classes = encode_labels(y)
    X = as_table(X)
    n_rows = X.shape[0]
    most = n_rows if seconds is None else affordable_rows(X, seconds)
    given = (one for one in (codes, weight, groups) if one is not None)
    if n_rows > 1.1 * most and all(np.shape(one) == (n_rows,) for one in given):
        rows = stratified_sample(codes, most, seed)
        note(
            f"{seconds:g} seconds pay for {len(rows):,} of the {n_rows:,} rows, drawn at random. "
            "A larger time budget uses more."
        )
        X, y = take(X, rows), take(y, rows) if hasattr(y, "iloc") else classes[codes[rows]]
        weight, groups = (None if a is None else np.asarray(a)[rows] for a in (weight, groups))
    data = Dataset.of(X, y, weight)
    if useless := useless_columns(data.table):
        data = Dataset.of(X, y, weight, ignore=useless)
    warn_of_giveaways(data)
    return data, groups
