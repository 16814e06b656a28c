"""How far the periods of a training table differed from the whole, so that seasons are no drift."""

from dataclasses import replace

import numpy as np

from .._runtime.types import Floats, Ints, TableLike
from ..screening.time_order import times_of_whole, times_or_dates
from ..table.containers import as_table, take
from ..table.dataset import Dataset
from ..table.schema import Table
from .profile import Profile
from .shifts import angle

_MOST_STRETCHES, _FEWEST_STRETCHES, _FEWEST_ROWS, _FEWEST_PEOPLE = 128, 8, 50, 20
_STRETCHES_IN_A_PERIOD = (1, 4, 16)
_PROFILES_COUNTED = 4  # so that a table costs a few times its profile, however long it is
_CHANCE = 2  # standard errors of a period's share, which are not put down to its time
_STEP = 0.02  # of a stored angle


def with_periods(
    profile: Profile, data: Dataset, X: TableLike, given: Ints | None, used: Ints
) -> Profile:
    """The profile with how far each share moved down and up in any period, if the rows have times.

    A week varies more than a quarter, so there are periods of several lengths. Only the rounded
    extremes are kept, and not when they occurred. `X` is the user's table, with the times `given`.
    The profile is of the columns that the model `used`, which may be fewer than `data` has.
    """
    if (times := times_or_dates(data)) is None:
        return profile
    rows = np.arange(len(data)) if data.weight is None else np.flatnonzero(data.weight)
    n_people = len(np.unique(data.people[rows]))
    # If only the newest rows were trained on, the older ones still show what is usual.
    is_of_newest = data.sampled_from is not None and data.dependence.times is not None
    if is_of_newest:
        times = times_of_whole(X := as_table(X), data) if given is None else given
        assert times is not None
        rows = np.arange(len(times))
    counted = np.random.default_rng(0).permutation(rows)[: _PROFILES_COUNTED * profile.counts.rows]
    counted = counted[np.argsort(times[counted], kind="stable")]
    n_stretches = min(_MOST_STRETCHES, len(counted) // _FEWEST_ROWS, n_people // _FEWEST_PEOPLE)
    if n_stretches < _FEWEST_STRETCHES:
        return profile
    table = data.table.schema.encode(take(X, counted)) if is_of_newest else data.table.take(counted)
    table = table.of_columns(np.searchsorted(table.schema.used, used))
    if is_of_newest:
        profile = profile.recounted(table)
    running = np.cumsum(_tallies_by_stretch(profile, table, n_stretches), axis=0)
    whole = np.concatenate(list(profile.tallies(profile.counts, table.schema).values()), axis=2)
    lengths = [n for n in _STRETCHES_IN_A_PERIOD if n * _FEWEST_STRETCHES <= n_stretches]
    return replace(
        profile,
        period_rows=np.array(lengths) * len(rows) // n_stretches,
        period_swings=np.array([_swings(running[n:] - running[:-n], whole) for n in lengths]),
    )


def _tallies_by_stretch(profile: Profile, table: Table, n_stretches: int) -> list[Floats]:
    """The profile's tallies side by side, of no rows and then of each stretch of the table."""
    # A later period's unseen categories are those that the first half of the rows lacks.
    is_new = np.zeros((len(table), len(profile.columns)), dtype=bool)
    for j in np.flatnonzero(table.schema.categorical[profile.columns]):
        codes = table.matrix[:, j]
        is_new[:, j] = ~np.isin(codes, codes[: len(table) // 2]) & ~np.isnan(codes)
    tallies = []
    for rows in np.array_split(np.arange(len(table)), n_stretches):
        kinds = profile.tallies(profile.count(table.take(rows)), table.schema)
        kinds["unseen"][0, :, 0] += is_new[rows].sum(axis=0)
        tallies.append(np.concatenate(list(kinds.values()), axis=2))
    return [0 * tallies[0], *tallies]


def _swings(periods: Floats, whole: Floats) -> Floats:
    """The farthest that any period's share lay below the whole's, and above it, as Cohen's h."""
    among = np.maximum(periods[:, 1], 1)
    moved = angle(periods[:, 0] / among) - angle(whole[0] / np.maximum(whole[1], 1))
    chance = np.where(periods[:, 1] > 0, _CHANCE / np.sqrt(among), np.inf)
    farthest = np.array([(side * moved - chance).max(axis=0) for side in (-1, 1)])
    return (np.rint(np.maximum(farthest, 0) / _STEP) * _STEP).astype(np.float32)
