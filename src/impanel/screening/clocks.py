"""Proposes orders in time: dates, numbers that are written as dates are, and the file's order."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri

from .._runtime.types import Floats
from ..table.clock import NEARLY_ALL, Clock, month_numbers
from ..table.dataset import Dataset
from .identifiers import heading_words
from .quick_model import affordable, centred_labels, centred_ranks
from .ties import Tie, agreement

_FEWEST_ROWS, _FEWEST_MOMENTS, _MOST_CLOCKS, _N_STRETCHES = 150, 6, 3, 12
_LONGEST_SPAN = 30  # years. A date that spans more describes someone, as a date of birth does
# Where the cells could be a clock's or not, a heading breaks the tie.
_OF_TIME = {"time", "timestamp", "date", "year", "month", "week", "day", "period", "step", "t"}
_OF_NO_EVENT = {"birth", "birthday", "birthdate", "born", "dob", "hired", "built", "founded"}


def dated_ties(data: Dataset, fewest_moments: int = _FEWEST_MOMENTS) -> list[Tie]:
    """The columns that may say when a row came about, those that sort the file first."""
    table, schema, ties = data.table, data.table.schema, []
    if schema.sparse:
        return []
    some = table.matrix[:: 1 + len(table) // 2_000, :500]
    numbers = np.flatnonzero(~(schema.categorical | schema.free_text)[:500]).tolist()
    months = [j for j in range(some.shape[1]) if month_numbers(schema[j], some[:, j]) is not None]
    for j in numbers:
        name, values = schema[j].name, some[~np.isnan(some[:, j]), j]
        words, clock = set(heading_words(name)), Clock.of(table, [name])
        if len(values) < len(some) / 2 or words & _OF_NO_EVENT:
            continue
        if not (clock.is_dated or words & _OF_TIME):
            continue
        if clock.is_a_year and months:
            clock = replace(clock, columns=[name, schema[months[0]].name])
        times, sorts = clock.times(table), _sortedness(values) > NEARLY_ALL
        is_an_event = clock.is_dated and not describes_someone(name, times)
        is_an_event &= not clock.is_a_year or bool(months or words & _OF_TIME)
        if (sorts or is_an_event) and len(np.unique(times)) >= fewest_moments:
            ties.append(Tie(clock.columns, times=times, clock=clock, is_readable=True, lead=sorts))
    return sorted(ties, key=lambda tie: -tie.lead)[:_MOST_CLOCKS]


def _sortedness(values: Floats) -> float:
    """The share of pairs of rows, near or far, that are in rising order."""
    steps = np.concatenate([values[lag:] - values[:-lag] for lag in (1, 1 + len(values) // 20)])
    return float(np.sum(steps > 0) / max(int(np.count_nonzero(steps)), 1))


def file_order(data: Dataset, without: Collection[str] = ()) -> list[Tie]:
    """The rows' own order, unless the label or a column that is no counter explains it."""
    y, schema = data.y, data.table.schema
    starts = np.flatnonzero(np.diff(y, prepend=-1))
    lengths, counts = np.diff(starts, append=len(y)), np.bincount(y)
    is_unlikely = lengths * -np.log(counts[y[starts]] / len(y)) > 20
    is_a_block = is_unlikely & (lengths >= np.minimum(0.2 * len(y), 0.5 * counts[y[starts]]))
    if lengths[is_a_block].sum() >= 0.2 * len(y):
        return []
    # A sensor's long spells look like batches of each class, but for its slow readings.
    if lengths[is_unlikely].sum() >= 0.8 * len(y) and not has_a_slow_column(data):
        return []
    columns = [j for j, name in enumerate(schema.used_names[:200]) if name not in without]
    if any(_sorts_the_file(data.table.matrix[:, j], schema.categorical[j]) for j in columns):
        return []
    return [Tie([], times=np.arange(len(y), dtype=float), clock=Clock([]))]


def has_a_slow_column(data: Dataset) -> bool:
    """Whether some number moves slowly from row to row, and so tells which rows are neighbours."""
    numbers = np.flatnonzero(~data.table.schema.categorical)[:50]
    ranks = pd.DataFrame(centred_ranks(data.table.matrix[:20_000, numbers]))
    ranks = (ranks - ranks.groupby(data.y[:20_000]).transform("mean")).to_numpy()
    return bool(np.any((ranks[1:] * ranks[:-1]).sum(axis=0) > 0.5 * np.square(ranks).sum(axis=0)))


def change_along(data: Dataset, times: Floats) -> float:
    """A z-score of how much the labels, or their relation to a column, change with time.

    This costs next to nothing, and spares independent rows the quick models.
    """
    if len(data) < _FEWEST_ROWS:
        return 0
    rows = np.random.default_rng(0).permutation(len(data))  # so that one day's rows have no order
    data = data.take(rows[np.argsort(times[rows], kind="stable")])
    if np.count_nonzero(np.diff(data.y)) < 2 * data.n_classes:  # the date was set by the label
        return 0
    in_runs = agreement(centred_labels(data.y), np.arange(len(data)) // 4)[1]
    data = data.take(affordable(data))
    ranks = np.c_[np.ones(len(data)), centred_ranks(data.table.matrix[:, :50])]
    series = (centred_labels(data.y)[:, :4, None] * ranks[:, None, :]).reshape(len(data), -1)
    stretches = np.array_split(series - series.mean(axis=0), _N_STRETCHES)
    between = sum(len(part) * np.square(part.mean(axis=0)) for part in stretches)
    p_value = chdtrc(_N_STRETCHES - 1, (between / (series.var(axis=0) + 1e-12)).max())
    return max(in_runs, -ndtri(min(p_value * series.shape[1], 0.5)))


def _sorts_the_file(values: Floats, is_category: bool) -> bool:
    """Whether nearly all rows are in the order of this column, which is no steady counter."""
    if len(present := values[~np.isnan(values)]) < len(values) / 2:
        return False
    if is_category:  # in the order in which the categories mostly come
        places = pd.Series(np.arange(len(present)))
        present = places.groupby(present).transform("median").to_numpy()
    steps = np.diff(present)
    if min(np.mean(steps < 0), np.mean(steps > 0)) > (1 - NEARLY_ALL) / 2:
        return False
    ranks, places = centred_ranks(present[:, None])[:, 0], np.linspace(-1, 1, len(present))
    gaps = np.diff(np.quantile(present, np.linspace(0, 1, 11)))
    is_a_counter = not is_category and ranks @ places > 0 and gaps.min() > gaps.max() / 2
    return bool(abs(ranks @ places) > 0.85 * np.sort(ranks) @ places and not is_a_counter)


def is_headed_as_time(heading: str) -> bool:
    return not _OF_TIME.isdisjoint(heading_words(heading))


def describes_someone(heading: str, days: Floats) -> bool:
    """Whether a date is like one of birth, and so says nothing of when its row came about."""
    known = days[np.isfinite(days)]
    span = np.ptp(np.quantile(known, [0.05, 0.95])) if len(known) else 0
    return bool(span > 365 * _LONGEST_SPAN) or not _OF_NO_EVENT.isdisjoint(heading_words(heading))
