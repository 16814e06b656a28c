"""The rows and columns that AutoClassifier learns from, with a note on each that it leaves."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from .._typing import TableLike
from ..errors import note
from ..folds import IN_TIME, Dependence, seed_from
from ..tables.dataset import Dataset, encode_labels
from ..tables.schema import as_table, take
from ..tables.screening import Roles, screened
from .sizing import affordable_rows


def is_in_folds(cv: Any) -> bool:
    return cv == IN_TIME if isinstance(cv, str) else isinstance(cv, Integral) and int(cv) > 1


def training_data(model: Any, X: TableLike, y: Any, weight: Any, dependence: Dependence) -> Dataset:
    """Only as many rows as the model's time budget can pay for, unless its `cv` names rows."""
    may_sample = is_in_folds(model.cv) or isinstance(model.cv, float)
    seconds, seed = model.time_budget if may_sample else None, seed_from(model.random_state)
    codes, classes = encode_labels(y)
    X = as_table(X)
    n_rows = X.shape[0]
    rows, most = np.arange(n_rows), n_rows if seconds is None else affordable_rows(X, seconds)
    given = (one for one in (codes, weight, dependence.groups) if one is not None)
    if n_rows > 1.1 * most and all(np.shape(one) == (n_rows,) for one in given):
        weight = None if weight is None else np.asarray(weight, dtype=float)
        rows, weight = dependence.sample(codes, weight, most, seed)
        which = "drawn at random" if dependence.times is None else "the newest"
        note(
            f"{seconds:g} seconds pay for {len(rows):,} of the {n_rows:,} rows, {which}. "
            "A larger time budget uses more."
        )
        X, y = take(X, rows), take(y, rows) if hasattr(y, "iloc") else classes[codes[rows]]
        dependence = dependence.take(rows)
    data = replace(Dataset.of(X, y, weight, dependence), rows=rows, sampled_from=np.bincount(codes))
    return screened(data, Roles(model.use, model.text, reads_text=True))
