"""Entities that recur in time, as customers do in snapshots, and their labels' overlap."""

from collections.abc import Collection
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from .._runtime.types import Floats, Ints
from ..errors import InputError, listed
from ..table.clock import DAYS, STEPS, Horizon
from ..table.dataset import Dataset
from ..table.findings import Finding, Kind
from .clocks import dated_ties
from .keys import named_ties, typical_size
from .quick_model import centred_labels
from .splitting import PURE, with_figure_for_new, with_people
from .ties import Tie, agreement, is_clear

_FEWEST_MOMENTS, _FEWEST_CLASHES, _MOST_CLASHES = 3, 15, 0.1
_OFFSETS = np.unique(np.geomspace(1, 400, 40).round().astype(int))  # of a row from a later one
_MOST_ROWS, _FEWEST_PAIRS, _N_BLOCKS = 100_000, 30, 20
# Correlations: what a fitted overlap adds at no distance, and what it must then reach in all.
_LEAST_OVERLAP, _LEAST_AT_NO_DISTANCE = 0.2, 0.5


def with_snapshots(data: Dataset, kinds: dict[str, Kind], without: Collection[str]) -> Dataset:
    """The data in time order, if it has a row for each entity and date.

    Later rows are then mostly of known entities, so those are not held out, and the quick model
    gives the figure for new ones. Entities that never change their label are left as groups.
    """
    given = data.dependence
    clocks = [Tie([], times=given.times, clock=given.clock)]
    if not (clocks := dated_ties(data, _FEWEST_MOMENTS) if given.times is None else clocks):
        return data
    keys = [Tie([given.key.column] if given.key else [], given.groups, key=given.key)]
    if given.groups is None:
        keys = [tie for tie in named_ties(data, kinds) if tie.key and not tie.key.is_a_part]
    for clock, key in product(clocks, keys):
        assert clock.times is not None
        assert key.groups is not None
        is_stated = given.times is not None and given.groups is not None
        is_stated = is_stated and (bool(given.horizon) or _mostly_recur(key.groups, clock.times))
        if not (is_stated or _never_clash(key.groups, clock.times)):
            continue
        if agreement(centred_labels(data.y), key.groups)[0] > PURE:
            return with_people(data, key, without, is_pure=True) if given.groups is None else data
        if given.times is None:
            data = replace(data, dependence=clock.applied(given))
            data = data.with_findings(Finding(Kind.SNAPSHOTS, clock.names, words=_of(key)))
        if given.groups is None and typical_size(key.groups) > key.groups.max():
            return data  # a few shops on many days are a column to learn from, and no people
        recurring = replace(
            data.dependence, groups=None, joined=None, persons=key.groups, key=key.key
        )
        return with_figure_for_new(replace(data, dependence=recurring), key, without)
    return data


def _of(key: Tie) -> dict[str, str]:
    return {"entity": listed(key.names) or "group"}


def _mostly_recur(groups: Ints, times: Floats) -> bool:
    """Whether most of the later rows are of groups that have earlier ones."""
    is_late = times > np.quantile(times, 0.75, method="lower")
    return bool(2 * np.isin(groups[is_late], groups[~is_late]).sum() > is_late.sum())


def _never_clash(groups: Ints, times: Floats) -> bool:
    """Whether an entity has two rows at one time far more seldom than chance would have it."""
    moments = pd.factorize(times)[0]

    def clashes(moments: Ints) -> int:
        return len(groups) - len(pd.unique(groups * (moments.max() + 1) + moments))

    by_chance = clashes(np.random.default_rng(0).permutation(moments))
    return by_chance >= _FEWEST_CLASHES and clashes(moments) <= _MOST_CLASHES * by_chance


def with_a_clock(data: Dataset, suspects: Collection[str]) -> Dataset:
    """A horizon counts from each row's time, so with one the only date must be the clock."""
    dependence = data.dependence
    if (horizon := dependence.horizon) is None:
        return data
    if dependence.times is None:
        ties = [tie for tie in dated_ties(data, 2) if tie.names[0] not in suspects]
        if len(sorting := [tie for tie in ties if tie.lead] or ties) != 1:
            names = listed(tie.names[0] for tie in ties)
            raise InputError(
                "--horizon counts from each row's date, and "
                f"{f'that could be any of {names}' if ties else 'no column seems to hold one'}. "
                "Name the column with --order (in Python, order=)."
            )
        dependence = sorting[0].applied(dependence)
        data = replace(data, dependence=dependence).with_findings(
            Finding(Kind.CLOCK, sorting[0].names)
        )
    is_dated = dependence.clock is not None and dependence.clock.is_dated
    if is_dated and horizon.unit == STEPS:
        raise InputError(f"--horizon needs a unit, such as {horizon.amount:g}d for days.")
    if not is_dated and horizon.unit != STEPS:
        raise InputError(
            f"A horizon of {horizon} needs dates, and the rows' order has none. Name a column of "
            "dates with --order, or give --horizon as a bare number of that order's steps."
        )
    return data


def with_found_horizon(data: Dataset) -> Dataset:
    """The data with the distance from which an entity's labels no longer overlap, if they do."""
    found = data.dependence
    entities = found.groups if found.persons is None else found.persons
    if found.horizon or entities is None or found.times is None or found.clock is None:
        return data
    is_drawn = np.random.default_rng(0).random(entities.max() + 1) < _MOST_ROWS / len(data)
    rows = np.flatnonzero(is_drawn[entities] & np.isfinite(found.times))
    rows = rows[np.lexsort((found.times[rows], entities[rows]))]
    labels = centred_labels(data.y)[rows]
    if not found.clock.columns or not (gap := _overlap(entities[rows], found.times[rows], labels)):
        return data
    horizon = Horizon(gap, DAYS if found.clock.is_dated else STEPS)
    words = {"entity": repr(found.key.column) if found.key else "group", "horizon": str(horizon)}
    data = replace(data, dependence=replace(found, horizon=horizon))
    return data.with_findings(Finding(Kind.OVERLAP, words=words))


def _overlap(entities: Ints, times: Floats, labels: Floats) -> float:
    """The horizon, from centred labels that are sorted by entity and time. Without any, 0.

    Labels that look `h` ahead share the part `1 - d / h` of their window at a distance `d`. So
    their correlation falls in a line to `h`, and beyond it only as slowly as entities change.
    """
    firsts = [np.flatnonzero(entities[k:] == entities[:-k]) for k in _OFFSETS]
    first = np.concatenate(firsts)
    second = first + np.repeat(_OFFSETS, [*map(len, firsts)])
    distance = times[second] - times[first]
    if not len(gaps := distance[(second == first + 1) & (distance > 0)]):
        return 0
    pairs = pd.DataFrame({"distance": distance, "block": entities[first] % _N_BLOCKS})
    pairs["lag"] = np.rint(distance / np.median(gaps))
    # Half the squared difference ignores how common the class is among those who stay longer.
    unlike = np.square(labels[first] - labels[second]).sum(axis=1) / 2
    pairs["alike"] = 1 - unlike / max(labels.var(axis=0).sum(), 1e-12)
    pairs = pairs[(pairs["lag"] > 0) & (distance <= np.ptp(times) / 2 + np.median(gaps))]
    pairs = pairs[pairs.groupby("lag")["lag"].transform("size") >= _FEWEST_PAIRS]
    by_block = pairs.pivot_table("alike", "lag", "block", ["sum", "count"], fill_value=0)
    if len(lags := by_block.index.to_numpy()) < 4:
        return 0
    sums, counts = by_block["sum"].to_numpy(), by_block["count"].to_numpy()
    roots = np.sqrt(counts.sum(axis=1, keepdims=True))

    def fitted(end: float) -> tuple[float, float, Floats]:
        """The misfit, the end, and each block's part in the level, the slope and the overlap."""
        terms = roots * np.column_stack([0 * lags + 1, lags, (1 - lags / end).clip(0)])
        inverse, means = np.linalg.pinv(terms), sums.sum(axis=1, keepdims=True) / roots
        return (
            float(np.square(terms @ inverse @ means - means).sum()),
            end,
            inverse @ (sums / roots),
        )

    _, end, parts = min(map(fitted, lags[1:-1]), key=lambda fit: fit[0])
    level, _, overlap = parts.sum(axis=1)
    z = overlap / (parts[2].std() * np.sqrt(parts.shape[1]) + 1e-12)
    if overlap < _LEAST_OVERLAP or level + overlap < _LEAST_AT_NO_DISTANCE or not is_clear(z, 1):
        return 0
    return float(pairs["distance"][pairs["lag"] == end].quantile(0.05, interpolation="lower"))
