"""Finds a date, or the file's order, along which shuffled folds flatter a model."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from .._runtime.types import Floats, Ints, TableLike
from ..metrics.predictions import Predictions
from ..table.dataset import Dataset
from ..table.findings import Kind
from ..table.splits import forward_splits
from .identifiers import is_headed_as_key, is_headed_as_time, words_of
from .quick_model import (
    CLEAR,
    N_FOLDS,
    affordable,
    centred_labels,
    centred_ranks,
    is_clearly_positive,
    quick_predictions,
)

_FEWEST_ROWS, _N_STRETCHES = 150, 10
_LEAST_FLATTERY = 0.08  # as a share of the loss on later rows
_SOLVED = 0.005  # a Brier loss
# Dates that describe a person or a thing, and do not say when the row came about.
_NO_EVENT = {"birth", "birthday", "birthdate", "born", "dob", "hired", "founded", "built", "since"}
_LONGEST_SPAN = 30 * 365  # days. A longer one, in a file that it does not sort, is of that kind too


class TimeOrder(NamedTuple):
    column: str | None  # None for the file's order
    times: Ints
    shuffled: Predictions  # the quick model's
    later: Predictions


def find_time_order(data: Dataset, evidence: Ints) -> TimeOrder | None:
    """`evidence` are the rows to judge by: one for each person, or each set of copies."""
    if len(evidence) < _FEWEST_ROWS:
        return None
    for column, times in _orders(data):
        # Shuffled first, or the file's order would stand in for the date's within one day.
        rows = np.random.default_rng(0).permutation(evidence)
        in_order = data.take(rows[np.argsort(times[rows], kind="stable")])
        if _is_sorted_by_label(in_order) or not _changes(in_order):
            continue
        found = _flattery(affordable(in_order))
        # Where the columns decide the label, and none is a clock, the rows only list the cases.
        if found and (found[0].squared_errors.mean() > _SOLVED or _has_a_clock(in_order)):
            return TimeOrder(column, times, *found)
    return None


def times_of_whole(X: TableLike, sample: Dataset) -> Ints | None:
    """The order that screening found in a sample, for all rows of the table that it came from."""
    if sample.dependence.times is None:
        return None
    if not (order := sample.found(Kind.TIME_ORDER)) or not order.names:
        return np.arange(X.shape[0])
    schema = sample.table.schema
    dates = schema.of_columns(np.array([schema.index(order.names[0])]))
    return _ranks(dates.encode(X).matrix[:, 0])


def times_or_dates(data: Dataset) -> Ints | None:
    """Each row's rank in time: by the fit's order, or else by a date that says when it arose."""
    if data.dependence.times is not None or not data.table.schema.dates.any():
        return data.dependence.times
    return next((times for column, times in _orders(data) if column is not None), None)


def _orders(data: Dataset) -> Iterator[tuple[str | None, Ints]]:
    """Each order that may be time's, as every row's rank in it."""
    schema, matrix = data.table.schema, data.table.matrix
    dates = {
        schema.used_names[j]: matrix[:, j]
        for j in np.flatnonzero(schema.dates)
        if np.isnan(matrix[:, j]).mean() <= 0.05 and len(pd.unique(matrix[:, j])) > N_FOLDS + 2
    }
    for name, days in dates.items():
        if (
            _NO_EVENT.isdisjoint(words_of(name))
            and pd.Series(days).dropna().is_monotonic_increasing
        ):
            is_fine = len(pd.unique(days)) >= 100  # so that a split seldom falls within one date
            yield name, np.arange(len(data)) if is_fine else _ranks(days)
            return
    for name, days in list(dates.items())[:4]:
        if _NO_EVENT.isdisjoint(words_of(name)) and np.ptp(days[~np.isnan(days)]) < _LONGEST_SPAN:
            yield name, _ranks(days)
    if not _is_sorted_by_a_column(data):
        yield None, np.arange(len(data))


def _ranks(days: Floats) -> Ints:
    """A row without a date counts as the oldest, so that it is learned from and never tested."""
    return np.unique(np.nan_to_num(days, nan=-np.inf), return_inverse=True)[1]


def _is_sorted_by_a_column(data: Dataset) -> bool:
    """Whether a column that is no clock or counter, such as a price, explains the order."""
    schema = data.table.schema
    for j, name in enumerate(schema.used_names[:200]):
        values = data.table.matrix[:, j]
        values = values[~np.isnan(values)]
        steps = np.diff(pd.factorize(values)[0] if schema.categorical[j] else values)
        if len(values) < len(data) / 2 or steps.min() < 0 < steps.max():
            continue
        if schema.dates[j]:
            return True  # newest first, or by a date of birth
        is_counter = np.all(steps > 0) and steps.std() < 0.7 * steps.mean()
        is_clock = is_counter or is_headed_as_time(name) or is_headed_as_key(name)
        # A setting that was changed once or twice on the way does not sort the rows.
        if not is_clock and np.count_nonzero(steps) >= 2:
            return True
    return False


def _is_sorted_by_label(data: Dataset) -> bool:
    """Whether the classes come in blocks: throughout, in a large part, or batch by batch."""
    y = data.y
    starts = np.flatnonzero(np.diff(y, prepend=-1))
    lengths, counts = np.diff(starts, append=len(y)), np.bincount(y)
    if len(starts) <= 3 * np.count_nonzero(counts):
        return True
    # A long run of a class that nearly all rows have is no block.
    is_block = lengths * -np.log(counts[y[starts]] / len(y)) > 20
    is_large = lengths >= np.minimum(0.2 * len(y), 0.5 * counts[y[starts]])
    if lengths[is_block & is_large].sum() >= 0.2 * len(y):
        return True
    # Long spells of one state, as a sensor records them, look like batches but for the clock.
    return bool(lengths[is_block].sum() >= 0.8 * len(y)) and not _has_a_clock(data)


def _has_a_clock(data: Dataset) -> bool:
    """Whether some number moves slowly from row to row, and so tells which rows are neighbours."""
    numbers = np.flatnonzero(~data.table.schema.categorical)[:50]
    ranks = pd.DataFrame(centred_ranks(data.table.matrix[:20_000, numbers]))
    ranks = (ranks - ranks.groupby(data.y[:20_000]).transform("mean")).to_numpy()
    return bool(np.any((ranks[1:] * ranks[:-1]).sum(axis=0) > 0.5 * np.square(ranks).sum(axis=0)))


def _changes(data: Dataset) -> bool:
    """Whether labels come in runs, or their shares or their relation to a column change.

    This costs next to nothing, and spares independent rows the quick models.
    """
    labels = centred_labels(data.y)
    if is_clearly_positive((labels[1:] * labels[:-1]).sum(axis=1)):
        return True
    data = affordable(data)
    ranks = centred_ranks(data.table.matrix[:, :50])
    series = centred_labels(data.y)[:, :4, None] * np.c_[np.ones(len(data)), ranks][:, None, :]
    series = series.reshape(len(data), -1)
    stretches = np.array_split(series - series.mean(axis=0), _N_STRETCHES)
    between = sum(len(part) * np.square(part.mean(axis=0)) for part in stretches)
    chi_squared = between / (series.var(axis=0) + 1e-12)
    return bool(chdtrc(_N_STRETCHES - 1, chi_squared.max()) * len(chi_squared) < 1e-3)


def _flattery(data: Dataset) -> tuple[Predictions, Predictions] | None:
    """The quick model's shuffled and later rows, if the shuffled ones score clearly better."""
    shuffled = quick_predictions(data, data.dependence.blocks(data.y, N_FOLDS, 0))
    later = quick_predictions(data, forward_splits(np.arange(len(data)), 2, 0.5))
    of_shuffled, of_later = shuffled.squared_errors, later.squared_errors
    least = _LEAST_FLATTERY * of_later.mean()
    # Either the later rows need their neighbours, or they are harder than the average row.
    lost = of_later - of_shuffled[-len(of_later) :]
    harder = of_later.mean() - of_shuffled.mean()
    error = np.sqrt(of_later.var() / len(of_later))
    if (lost.mean() > least and is_clearly_positive(lost)) or harder > max(least, CLEAR * error):
        return shuffled, later
    return None
