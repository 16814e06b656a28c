"""Finds the column whose repeated values are people or things with several rows each."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .._runtime.types import Floats, Ints
from ..table.dataset import Dataset
from ..table.dependence import groups_of
from ..table.splits import Dependence
from .identifiers import is_headed_as_key, is_headed_as_time, words_of
from .quick_model import CLEAR, N_FOLDS, centred_labels, centred_ranks, most_rows, quick_predictions

_FEWEST_PEOPLE, _FEWEST_THINGS = 5, 8
_LEAST_GAIN = 0.03  # the share of the loss that a thing's other rows must explain to matter
_THINGS = {"product", "item", "sku", "article", "device", "machine", "sensor", "vehicle", "store"}
_THINGS |= {"shop", "site", "school", "hospital", "company", "supplier", "vendor", "merchant"}
_THINGS |= {"manager", "doctor", "agent", "session", "batch", "lot", "case", "family", "group"}
# Kinds, of which new rows bring no new ones however many there are.
_KINDS = {"country", "state", "province", "region", "type", "category", "class", "grade", "status"}
_KINDS |= {"title", "job", "occupation", "language", "age"}


class Key(NamedTuple):
    name: str
    groups: Ints
    gain: float  # see `_gain`
    hides_order: bool = False  # whether the runs of its rows could pass for a change over time


def agreement_within(data: Dataset, groups: Ints) -> float:
    """The share of the labels' variation that the other rows of a row's group explain."""
    labels, has_others = centred_labels(data.y), np.bincount(groups)[groups] > 1
    if not has_others.any():
        return 0.0
    return _gain(labels - labels[has_others].mean(axis=0), groups)  # as such rows may be unusual


def key_of_people(data: Dataset, personal: list[int], identifiers: list[int]) -> Key | None:
    """Of the columns that are left out and repeat, the one whose rows agree most."""
    keys = []
    for column in personal + identifiers:
        groups = groups_of(data.table.matrix[:, column])
        sizes = np.bincount(groups)
        if len(sizes) < _FEWEST_PEOPLE or sizes.max() > len(data) / 2:
            continue
        gain = agreement_within(data, groups)
        # A few people who each handle many rows, or a few namesakes, matter only if it shows.
        if gain or (column in personal and 2 * _FEWEST_PEOPLE <= len(sizes) <= 0.95 * len(data)):
            keys.append(Key(data.table.schema[column].name, groups, gain))
    return max(keys, key=lambda key: (round(key.gain, 2), key.groups.max()), default=None)


def key_of_things(data: Dataset, evidence: Ints) -> Key | None:
    """The column whose rows share most of what the other columns cannot explain.

    `evidence` are the rows to judge by: one for each person, or each set of copies.
    """
    judged, schema = data.take(evidence), data.table.schema
    labels, gains = centred_labels(judged.y), {}
    for column in np.flatnonzero(~schema.free_text)[:200].tolist():
        groups = groups_of(judged.table.matrix[:, column])
        # A few values that stand out, such as a zero, do not make the others things.
        usual = ~np.isin(groups, np.argsort(-np.bincount(groups))[: groups.max() // 20])
        if _may_be_a_key(judged, column, groups):
            gain = _gain(labels[usual] - labels[usual].mean(axis=0), groups[usual])
            if gain > _LEAST_GAIN and _smooth_gain(labels, judged, column) < gain / 3:
                gains[column] = gain

    def standing(column: int) -> float:
        """A thing's weight or birthday repeats with it, but its name is the better word for it."""
        is_named = _is_thing(schema[column].name)
        return gains[column] * (1 + 0.2 * schema.categorical[column] + 0.2 * is_named)

    suspects = sorted(gains, key=standing, reverse=True)[:3]
    gains = {column: _unexplained_gain(judged, column) for column in suspects}
    if not gains or gains[column := max(gains, key=standing)] <= _LEAST_GAIN:
        return None
    groups, gain = groups_of(data.table.matrix[:, column]), gains[column]
    hides_order = (gain >= 0.5 or _stand_together(groups)) and not schema.dates[column]
    return Key(schema[column].name, groups, gain, hides_order)


def _stand_together(groups: Ints) -> bool:
    return bool(np.count_nonzero(np.diff(groups)) < 1.5 * groups.max())


def _is_thing(heading: str) -> bool:
    return is_headed_as_key(heading) or not _THINGS.isdisjoint(words_of(heading)[-2:])


def _may_be_a_key(data: Dataset, column: int, groups: Ints) -> bool:
    """Whether new rows can be expected to bring new values, as they cannot of a kind or a count."""
    heading, sizes = data.table.schema[column].name, np.bincount(groups)
    n_values = len(pd.unique(data.table.matrix[:, column]))
    if n_values < _FEWEST_THINGS or not 1 < sizes.max() <= 0.3 * len(data):
        return False
    if not _KINDS.isdisjoint(words_of(heading)[-2:]):
        return False
    if n_values >= 100 or n_values >= len(data) / 10 or _is_thing(heading):
        return not is_headed_as_time(heading) or data.table.schema.dates[column]
    if is_headed_as_time(heading) or n_values < len(data) / 100:
        return False
    # Values that many rows share are things if their rows stand together or have like numbers.
    numbers = np.setdiff1d(np.flatnonzero(~data.table.schema.categorical)[:30], [column])
    ranks = centred_ranks(data.table.matrix[:3_000, numbers])
    own = centred_ranks(data.table.matrix[:3_000, [column]])
    ranks -= own * (own.T @ ranks) / (own.T @ own + 1e-12)  # two measurements may just correlate
    n_alike = sum(_gain(one[:, None], groups[:3_000]) > 0.4 for one in ranks.T)
    return _stand_together(groups) or n_alike >= min(2, max(len(numbers), 1))


def _gain(errors: Floats, groups: Ints) -> float:
    """The share of the squared errors that the other rows of each row's group would take away.

    It is zero unless the rows of a group agree beyond chance.
    """
    sizes = np.bincount(groups)
    sums = np.column_stack([np.bincount(groups, column) for column in errors.T])
    squares = np.square(errors).sum(axis=1)
    n_others = np.maximum(sizes[groups] - 1, 1)
    others = (sums[groups] - errors) / (n_others + 1)[:, None]
    # Twice the sum over a group's pairs, and its variance where errors are independent.
    agreement = (errors * others).sum()
    pairs = np.square(np.bincount(groups, squares)) - np.bincount(groups, np.square(squares))
    if agreement <= CLEAR * np.sqrt(2 * (pairs / np.square(np.maximum(sizes, 2))).sum()) + 1e-9:
        return 0.0
    return float(agreement**2 / np.square(others).sum() / squares.sum())


def _smooth_gain(labels: Floats, data: Dataset, column: int) -> float:
    """The gain from the next lower and higher numbers: a measurement has one, a key has none."""
    schema = data.table.schema
    if schema.categorical[column] or _is_thing(schema[column].name):
        return 0.0
    places = np.unique(data.table.matrix[:, column], return_inverse=True)[1]
    totals = pd.DataFrame(np.c_[np.ones(len(labels)), labels]).groupby(places).sum()
    gains = []
    for width in (3, 7):
        around = (totals.rolling(width, center=True, min_periods=1).sum() - totals).to_numpy()
        trend = (around[:, 1:] / around[:, :1])[places]
        gains.append(max((trend * labels).sum(), 0) ** 2 / (np.square(trend).sum() + 1e-12))
    return float(max(gains) / np.square(labels).sum())


def _unexplained_gain(data: Dataset, column: int) -> float:
    """The gain on the errors that a quick model makes for things that it has not seen."""
    groups = groups_of(data.table.matrix[:, column])
    shuffled = np.random.default_rng(0).permutation(groups.max() + 1)
    rows = np.sort(np.argsort(shuffled[groups], kind="stable")[: most_rows(data)])
    data, groups = data.take(rows), pd.factorize(groups[rows])[0]
    if groups.max() < N_FOLDS:
        return 0.0
    errors = quick_predictions(data, Dependence(groups).blocks(data.y, N_FOLDS, 0)).residuals
    return _gain(errors - errors.mean(axis=0), groups)
