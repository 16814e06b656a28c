"""What carries forward: the columns that only stand for a period, and how fast a model ages."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from .._runtime.types import Floats
from ..table.clock import DAYS, STEPS, Horizon
from ..table.dataset import Dataset
from ..table.findings import Finding, Kind
from .quick_model import N_FOLDS, affordable, centred_ranks, quick_predictions, tested

_N_STRETCHES, _MOST_ASKED, _MOST_COLUMNS, _FEWEST_ROWS = 40, 5, 500, 300
_FOLLOWS_TIME = 0.75  # the share of a column's variance that lies between stretches of time
_LEAST_GAIN = 0.003  # as a share of the loss


def stand_ins(data: Dataset, without: Collection[str], kept: Collection[str]) -> list[str]:
    """The columns that follow the time, and do not help a quick model on later rows.

    A model would learn each period's luck from them, and carry it into periods of its own choice.
    """
    if data.dependence.times is None or len(data) < _FEWEST_ROWS:
        return []
    data, schema = data.take(affordable(data, times=2)), data.table.schema
    shares = pd.Series(_share_between_stretches(data), schema.used_names[:_MOST_COLUMNS])
    shares = shares.drop([*without, *kept], errors="ignore").sort_values(ascending=False)
    asked = shares.index[shares > _FOLLOWS_TIME].tolist()[:_MOST_ASKED]
    # Every later row is tested, since a model is used for longer than the next few days.
    times = data.dependence.times
    assert times is not None
    splits = [
        (train, np.flatnonzero(times >= times[test].min()))
        for train, test in data.dependence.inner_splits(N_FOLDS, data.y, 0)
    ]
    if not (asked and splits) or len(asked) + len({*without}) >= len(schema):
        return []

    def losses(unused: Collection[str]) -> Floats:
        tests = (tested(quick_predictions(data, [one], [*without, *unused])) for one in splits)
        return np.array([rows.squared_errors.mean() for rows in tests])

    def carries_forward(with_it: Floats, otherwise: Floats) -> bool:
        gains = 1 - with_it / (otherwise + 1e-12)
        return bool(min(gains.mean(), np.median(gains)) > _LEAST_GAIN)

    bare = losses(asked)
    idle = [name for name in asked if not carries_forward(losses({*asked} - {name}), bare)]
    if len(asked) > 1 and idle and carries_forward(losses(()), losses(idle)):  # only together
        return []
    return idle


def _share_between_stretches(data: Dataset) -> Floats:
    """For each column, how much of its variance the time explains. A category is its indicators."""
    times, matrix = data.dependence.times, data.table.matrix[:, :_MOST_COLUMNS]
    assert times is not None
    n_stretches = min(_N_STRETCHES, len(data) // 20)
    stretch = np.searchsorted(np.sort(times), times) * n_stretches // len(data)
    ranks = pd.DataFrame(centred_ranks(matrix))
    shares = (ranks.groupby(stretch).transform("mean").var() / (ranks.var() + 1e-12)).to_numpy(
        copy=True
    )
    for j in np.flatnonzero(data.table.schema.categorical[:_MOST_COLUMNS]):
        cells = pd.DataFrame({"stretch": stretch, "code": np.nan_to_num(matrix[:, j], nan=-1)})
        counts = cells.value_counts()
        same = (counts**2 / counts.groupby("stretch").transform("sum")).sum() / len(data)
        by_chance = np.square(cells["code"].value_counts(normalize=True)).sum()
        shares[j] = (same - by_chance) / (1 - by_chance + 1e-12)
    return shares


def with_ageing(data: Dataset, without: Collection[str]) -> Dataset:
    """With the scores of a fresh and of an older quick model on the same latest rows.

    Both learn from equally many rows, so that only their age differs.
    """
    if data.dependence.times is None or len(data) < _FEWEST_ROWS:
        return data
    some = data.take(affordable(data, times=2))
    times, clock = some.dependence.times, some.dependence.clock
    if len(splits := some.dependence.inner_splits(2, some.y, 0)) < 2 or times is None:
        return data
    (old, _), (fresh, test) = splits
    fresh = fresh[np.argsort(times[fresh], kind="stable")[-len(old) :]]
    if not 0 < (age := times[fresh].max() - times[old].max()) < np.inf:
        return data
    evidence = {
        name: tested(quick_predictions(some, [(train, test)], without))
        for name, train in (("fresh", fresh), ("stale", old))
    }
    if clock is None or not (clock.is_dated or clock.columns):
        older = f"{age:,.0f} rows"
    else:
        older = str(Horizon(round(age) or age, DAYS if clock.is_dated else STEPS))
    return data.with_findings(Finding(Kind.AGEING, evidence=evidence, words={"age": older}))
