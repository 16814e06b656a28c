"""The rows and columns that AutoClassifier learns from, with a note on each that it leaves."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from ..._runtime.types import Ints, TableLike
from ...errors import note, without_notes
from ...screening.screen import Roles, screened
from ...screening.time_order import times_of_whole
from ...table.containers import as_table, take
from ...table.dataset import Dataset, encode_labels
from ...table.dependence import with_recurring_rows
from ...table.splits import IN_TIME, Dependence, seed_from, stratified_sample
from .sizing import affordable_rows

_PILOT_ROWS = 10_000  # which tell whether a table that must be sampled is in time order


def is_in_folds(cv: Any) -> bool:
    return cv == IN_TIME if isinstance(cv, str) else isinstance(cv, Integral) and int(cv) > 1


def training_data(model: Any, X: TableLike, y: Any, weight: Any, dependence: Dependence) -> Dataset:
    """Only as many rows as the model's time budget can pay for, unless its `cv` names rows."""
    may_sample = is_in_folds(model.cv) or isinstance(model.cv, float)
    seconds, seed = model.time_budget if may_sample else None, seed_from(model.random_state)
    codes, classes = encode_labels(y)
    X = as_table(X)
    n_rows = X.shape[0]
    most = n_rows if seconds is None else affordable_rows(X, seconds)
    roles = Roles(model.use, model.text, True, independent=model.independent or not may_sample)

    def screened_rows(rows: Ints, weight: Any) -> Dataset:
        labels = take(y, rows) if hasattr(y, "iloc") else classes[codes[rows]]
        data = Dataset.of(take(X, rows), labels, weight, dependence.take(rows))
        return screened(replace(data, rows=rows, sampled_from=np.bincount(codes)), roles)

    given = (one for one in (codes, weight, dependence.groups) if one is not None)
    if n_rows <= 1.1 * most or any(np.shape(one) != (n_rows,) for one in given):
        data = screened(Dataset.of(X, y, weight, dependence), roles)
        return with_recurring_rows(data) if may_sample else data
    order = dependence
    if dependence.times is None and not roles.independent:
        with without_notes():
            pilot = screened_rows(stratified_sample(codes, min(most, _PILOT_ROWS), seed), None)
        order = replace(dependence, times=times_of_whole(X, pilot))
    weight = None if weight is None else np.asarray(weight, dtype=float)
    rows, weight = order.sample(codes, weight, most, seed)
    which = "drawn at random" if order.times is None else "the newest"
    note(
        f"{seconds:g} seconds pay for {len(rows):,} of the {n_rows:,} rows, {which}. "
        "A larger time budget uses more."
    )
    data = screened_rows(rows, weight)
    if data.dependence.is_independent and order.times is not None:  # the newest may show no change
        dependence = replace(data.dependence, times=order.times[rows], new_things=None)
        return replace(data, dependence=dependence)
    return data
