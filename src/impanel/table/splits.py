"""Splits that never fail on a rare class, and part no rows that belong together."""

from dataclasses import replace
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from .._runtime.limits import FEWEST_PEOPLE
from .._runtime.storable import storable_dataclass
from .._runtime.types import Bools, Floats, Ints, Matrix, Seed, TableLike
from ..errors import InputError
from .clock import Clock, Horizon
from .keys import Key
from .privacy import is_shared

Split = tuple[Ints, Ints]

IN_TIME = "time"  # as `cv`: the rows are oldest first
_FOLDS_IN_TIME, _PERIODS, _FEWEST_PERIODS, _FEWEST_IN_A_PERIOD = 4, 8, 3, 25
_MOST_NESTED_SPLITS = 10
_MOMENTS_SAMPLED, _HORIZONS_SAMPLED = 12, 6
_FEWEST_SAMPLED, _PLENTY_SAMPLED = 3, 100  # rows of a class


def seed_from(random_state: Seed) -> int:
    """One seed for a whole fit. None draws from the system, leaving NumPy's global state alone."""
    source = np.random.RandomState() if random_state is None else check_random_state(random_state)
    return int(source.randint(2**31 - 1))


def _shuffled_by_class(y: Ints, seed: int) -> Ints:
    order = np.random.default_rng(seed).permutation(len(y))
    return order[np.argsort(y[order], kind="stable")]


def stratified_folds(y: Ints, n_folds: int, seed: int) -> list[Split]:
    return each_against_the_rest(_dealt(y, n_folds, seed))


def _dealt(y: Ints, n_folds: int, seed: int) -> Ints:
    """Deal each class's rows round the folds. Fewer rows than folds give fewer folds."""
    fold = np.empty(len(y), dtype=np.intp)
    fold[_shuffled_by_class(y, seed)] = np.arange(len(y)) % n_folds
    return fold


def each_against_the_rest(fold: Ints) -> list[Split]:
    return [(np.flatnonzero(fold != i), np.flatnonzero(fold == i)) for i in np.unique(fold)]


def stratified_holdout(y: Ints, share: float, seed: int) -> Split:
    """Hold out `share` of each class, and at least one row on either side."""
    n_held = int(np.clip(round(share * len(y)), 1, len(y) - 1))
    held = np.zeros(len(y), dtype=bool)
    evenly_spaced = ((np.arange(n_held) + 0.5) * len(y) / n_held).astype(np.intp)
    held[_shuffled_by_class(y, seed)[evenly_spaced]] = True
    return np.flatnonzero(~held), np.flatnonzero(held)


def stratified_sample(y: Ints, size: int, seed: int) -> Ints:
    """About `size` rows, in their order, with each class's share and a few of the rarest."""
    if size >= len(y):
        return np.arange(len(y))
    counts = np.bincount(y)
    wanted = np.maximum(np.round(counts * size / len(y)), _FEWEST_SAMPLED)
    return _first_of_each_class(_shuffled_by_class(y, seed), counts, wanted)


def _first_of_each_class(by_class: Ints, counts: Ints, wanted: Floats) -> Ints:
    place_in_class = np.arange(len(by_class)) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.sort(by_class[place_in_class < np.repeat(wanted, counts)])


def _forward_splits(times: Floats, n_folds: int, tested_share: float | None = None) -> list[Split]:
    """Each fold trains on all that is strictly earlier than its test rows.

    The folds test the latest `tested_share` of the rows; with None, all but the first part.
    """
    counts = np.unique(times, return_counts=True)[1]
    if len(counts) <= n_folds:
        raise InputError(
            f"The order has {len(counts)} different values, and {n_folds} folds need at least "
            f"{n_folds + 1}. Ask for fewer folds, or order by a finer column."
        )
    ends, by_time = np.cumsum(counts), np.argsort(times, kind="stable")
    if tested_share is None:
        last_trained = len(counts) - 1 - len(counts) // (n_folds + 1) * np.arange(n_folds, 0, -1)
    else:
        wanted = np.linspace(1 - tested_share, 1, n_folds, endpoint=False) * len(times)
        last_trained = np.minimum(np.searchsorted(ends, wanted), len(ends) - 2)
    cuts = [*np.unique(ends[last_trained]), len(times)]
    return [(by_time[:start], by_time[start:stop]) for start, stop in pairwise(cuts)]


@storable_dataclass("dependence")
class Dependence:
    """Which rows are not independent. Every split of them is made here, so that all respect it."""

    groups: Ints | None = None  # a group is never on both sides of a split
    times: Floats | None = None  # a row is tested only by a model of earlier rows
    joined: Ints | None = None  # the groups, or single rows, joined wherever a row has a copy
    persons: Ints | None = None  # whose each row is, even where the user calls them independent
    new_entities: Ints | None = None  # numbers each entity that is tested as new, and else is -1
    test_units: Ints | None = None  # what testing keeps whole, where it parts some of the copies
    key: Key | None = None  # that the groups, people or entities were read from
    fewest_people: int = 1  # on whom anything that is learned must rest
    clock: Clock | None = None  # that the times were read from
    horizon: Horizon | None = None  # and is learned from only once this has passed

    @classmethod
    def of(cls, groups: Any, cv: Any, X: TableLike) -> "Dependence":
        """What an estimator's `groups` and `cv` say of its rows. `groups` may be a `Dependence`."""
        if isinstance(groups, Dependence):
            return groups
        name = getattr(groups, "name", None)
        if groups is not None:
            if np.ndim(groups) != 1:
                raise InputError("groups must give one value for each row.")
            groups = pd.factorize(pd.Series(groups), use_na_sentinel=False)[0]
        in_time = isinstance(cv, str) and cv == IN_TIME
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X) if in_time else 0
        times = np.arange(n_rows, dtype=float) if in_time else None
        return cls(groups, times, key=Key(name) if isinstance(name, str) else None)

    @property
    def is_independent(self) -> bool:
        """Whether the rows have neither groups nor an order in time. They may have copies."""
        return self.groups is None and self.times is None

    @property
    def units(self) -> Ints | None:
        """The sets of rows that impanel's own splits keep whole."""
        return self.groups if self.joined is None else self.joined

    def people(self, n_rows: int) -> Ints:
        """A number for the person behind each row. A group is one person, and so are copies.

        A handful of groups, such as hospitals, give way to the `persons` within them.
        """
        if self.persons is not None and (
            self.groups is None or len(pd.unique(self.groups)) < 2 * FEWEST_PEOPLE
        ):
            return self.persons
        return np.arange(n_rows) if self.units is None else self.units

    def is_shared(self, values: Ints | Floats, more: int = 0) -> Bools:
        """For each row, whether enough people have its value for a model to learn from that."""
        if self.fewest_people == 1:
            return np.ones(len(values), dtype=bool)
        return is_shared(values, self.people(len(values)), self.fewest_people + more)

    @property
    def kind(self) -> str:
        """How the rows are split, as an estimate names it."""
        return "shuffled" if self.is_independent else "groups" if self.times is None else "time"

    def for_testing(self) -> "Dependence":
        """With each new entity kept whole. Inside a fit it is not, so that entities are learned."""
        if self.test_units is not None:
            return replace(self, joined=self.test_units)
        if (entities := self.new_entities) is None:
            return self
        units = np.arange(len(entities)) if self.units is None else self.units
        return replace(self, joined=np.where(entities < 0, units, units.max() + 1 + entities))

    def check_length(self, n_rows: int) -> None:
        if self.groups is not None and len(self.groups) != n_rows:
            raise InputError(f"groups has {len(self.groups)} entries, but there are {n_rows} rows.")

    def take(self, rows: Ints) -> "Dependence":
        by_row: Any = {name: of for name, of in vars(self).items() if isinstance(of, np.ndarray)}
        return replace(self, **{name: of[rows] for name, of in by_row.items()})

    @property
    def start_of_the_present(self) -> float:
        """From this time on all rows count as equally new, so that a sample can be backtested."""
        assert self.times is not None
        start = np.unique(self.times)[-_MOMENTS_SAMPLED:][0]
        reach = _HORIZONS_SAMPLED * self.horizon.length if self.horizon else 0
        return float(min(start, self.times.max() - reach))

    def sample(
        self, y: Ints, weight: Floats | None, size: int, seed: int
    ) -> tuple[Ints, Floats | None]:
        """About `size` rows to train on, in their order, and their weights.

        They are the newest, or else random. A rare class gets more rows than its share, and those
        weigh less, so that it does not seem commoner than it is.
        """
        if size >= len(y):
            return np.arange(len(y)), weight
        counts = np.bincount(y)
        due = counts * size / len(y)
        if self.times is None:
            by_class = _shuffled_by_class(y, seed)
        else:
            shuffled = np.random.default_rng(seed).permutation(len(y))
            ages = -np.minimum(self.times, self.start_of_the_present)[shuffled]
            newest = shuffled[np.argsort(ages, kind="stable")]
            by_class = newest[np.argsort(y[newest], kind="stable")]
            due = np.maximum(np.bincount(y[newest[:size]], minlength=len(counts)), due.clip(max=1))
        fewest = np.clip(size // (20 * len(counts)), _FEWEST_SAMPLED, _PLENTY_SAMPLED)
        rows = _first_of_each_class(by_class, counts, np.maximum(due.round(), fewest))
        weight = None if weight is None else weight[rows]
        if not (is_rare := (due < fewest) & (counts > 0)).any():
            return rows, weight
        lowered = np.where(is_rare, due / counts.clip(1, fewest), 1)[y[rows]]
        return rows, lowered if weight is None else lowered * weight

    def splits(self, cv: Any, X: Matrix, y: Ints, seed: int) -> list[Split]:
        """Training and test rows for a number of folds, a share to hold out, or any splitter."""
        if isinstance(cv, str) and cv == IN_TIME and self.times is not None:
            cv = _FOLDS_IN_TIME
        if isinstance(cv, Integral) and int(cv) >= 2:
            return self._tested_at_all(self.folds(y, int(cv), seed))
        if isinstance(cv, Real) and 0 < float(cv) < 1:
            return self._tested_at_all([self.holdout(y, float(cv), seed)])
        if cv is None or isinstance(cv, str | Real):
            raise InputError(
                "cv must be two or more folds, a share between 0 and 1, a splitter or "
                f"{IN_TIME!r}, not {cv!r}."
            )
        from sklearn.model_selection import check_cv  # which a loaded model does without

        rows, parts = np.arange(len(y)), check_cv(cv).split(X, y, self.groups)
        splits = [(rows[train], rows[test]) for train, test in parts if len(test)]
        if any(len(Dependence(self.groups).apart(split)[1]) < len(split[1]) for split in splits):
            raise InputError(
                "cv puts a group on both sides of a split. Give a number of folds, or a splitter "
                "that takes groups, such as GroupKFold."
            )
        if self.horizon is None:
            return splits
        if not any(len(self._known(split)[0]) for split in splits):
            raise InputError(
                f"No split of cv trains on rows that are {self.horizon} before its test rows, as "
                "the horizon needs. Give a number of folds, or a splitter in time order."
            )
        return self._tested_at_all([*map(self._known, splits)])

    def inner_splits(self, cv: float, y: Ints, seed: int) -> list[Split]:
        """Folds or a held-out share for a method's own tuning: none if the rows allow none."""
        try:
            return self.splits(cv, None, y, seed)
        except InputError:
            return []

    def folds(self, y: Ints, n_folds: int, seed: int) -> list[Split]:
        """In time order they test the later half, so that none trains on too few rows."""
        if self.times is None:
            return self.blocks(y, n_folds, seed)
        return self.backtest(n_folds, 0.5)

    def backtest(self, n_folds: int, tested_share: float | None = None) -> list[Split]:
        """Folds in time order that test the latest share of the rows, or all but a first part."""
        assert self.times is not None
        if tested_share is not None:
            n_folds = max(min(n_folds, len(np.unique(self.times)) - 1), 1)
        splits = _forward_splits(self.times, n_folds, tested_share)
        return self._tested_at_all([*map(self.apart, splits)])

    def holdout(self, y: Ints, share: float, seed: int) -> Split:
        if self.times is not None:
            return self.apart(_forward_splits(self.times, 1, share)[0])
        if self.units is None:
            return stratified_holdout(y, share, seed)
        group, labels = self._by_group(y)
        if len(labels) == 1:
            return np.arange(len(y)), np.arange(0)
        held = np.isin(group, stratified_holdout(labels, share, seed)[1])
        return np.flatnonzero(~held), np.flatnonzero(held)

    def blocks(self, y: Ints, n_blocks: int, seed: int) -> list[Split]:
        """Every row once, against all the rest: by whole groups, or by stretches of time."""
        return each_against_the_rest(self.block_numbers(y, n_blocks, seed))

    def block_numbers(self, y: Ints, n_blocks: int, seed: int) -> Ints:
        if self.times is not None:
            earlier = np.searchsorted(np.sort(self.times), self.times)
            return np.unique(earlier * n_blocks // len(y), return_inverse=True)[1]
        if self.units is None:
            return _dealt(y, n_blocks, seed)
        group, labels = self._by_group(y)
        order = _shuffled_by_class(labels, seed)
        order = order[np.lexsort((-np.bincount(group)[order], labels[order]))]  # the large first
        return (np.argsort(order) % n_blocks)[group]

    def cross_fitting(self, y: Ints, n_blocks: int, seed: int) -> list[Split]:
        """As `blocks`, but no block learns from the labels whose horizon overlaps its own."""
        splits = self.blocks(y, n_blocks, seed)
        if self.horizon is None or (times := self.times) is None:
            return splits
        known = self.horizon.after(times)

        def distant(rest: Ints, block: Ints) -> Ints:
            is_distant = (known[rest] <= times[block].min()) | (times[rest] >= known[block].max())
            return rest[is_distant] if is_distant.any() else rest

        return [(distant(rest, block), block) for rest, block in splits]

    def nested(self, y: Ints, folds: Ints, seed: int) -> list[Split]:
        """Splits of out-of-fold rows, to judge what is learned from them. `folds` tested them.

        In time order the first periods have nothing to learn from. They are left out, unless too
        few others remain.
        """
        numbers, folds = np.unique(folds, return_inverse=True)
        if self.times is not None:
            periods = self.periods(folds)
            forward = [
                self._known((np.flatnonzero(periods < i), np.flatnonzero(periods == i)))
                for i in range(periods.max() + 1)
            ]
            later = [split for split in forward if len(split[0])]
            return later if len(later) >= _FEWEST_PERIODS else forward
        if len(numbers) > 1:
            return each_against_the_rest(folds % _MOST_NESTED_SPLITS)
        splits = self.blocks(y, 5, seed)
        return splits if len(splits) > 1 else stratified_folds(y, 5, seed)

    def periods(self, folds: Ints) -> Ints:
        """Each tested row's period, from 0 up. A period is a fold in time, or a part of one."""
        assert self.times is not None
        n_periods = np.clip(len(folds) // _FEWEST_IN_A_PERIOD, 2, _PERIODS)
        n_parts = max(n_periods // len(np.unique(folds)), 1)
        by_fold = pd.Series(self.times).groupby(folds)
        parts = (by_fold.rank(method="min") - 1) * n_parts // by_fold.transform("size")
        starts = by_fold.obj.groupby([folds, parts]).transform("min")
        return np.unique(starts, return_inverse=True)[1]

    def _by_group(self, y: Ints) -> tuple[Ints, Ints]:
        """Each row's group from 0 up, and each group's rarest class, by its rank in size."""
        assert self.units is not None
        names, group = np.unique(self.units, return_inverse=True)
        rank, labels = np.argsort(np.argsort(np.bincount(y))), np.full(len(names), len(y))
        np.minimum.at(labels, group, rank[y])
        return group, labels

    def apart(self, split: Split) -> Split:
        """Without the test rows that share a group with a training row, or are no later.

        Nor is a row trained on if its label is not yet known when the test rows begin.
        """
        train, test = split
        if self.units is not None:
            test = test[~np.isin(self.units[test], self.units[train])]
        if self.times is not None and len(train):
            test = test[self.times[test] > self.times[train].max()]
        return self._known((train, test))

    def _known(self, split: Split) -> Split:
        train, test = split
        if self.horizon is None or self.times is None or not len(test):
            return split
        return train[self.horizon.after(self.times[train]) <= self.times[test].min()], test

    def _tested_at_all(self, splits: list[Split]) -> list[Split]:
        if splits := [(train, test) for train, test in splits if len(train) and len(test)]:
            return splits
        if self.times is None:
            raise InputError("Every row is in the same group, so none can be held out.")
        if self.horizon is not None:
            raise InputError(
                f"With a horizon of {self.horizon}, no label is known when the later rows begin, "
                "so none can be tested. Give rows that span a longer time, or check --horizon."
            )
        raise InputError(
            "Every group of the later rows also has earlier ones, so none can be held out. Give "
            "either the groups or the order."
        )


INDEPENDENT = Dependence()


def fold_numbers(splits: list[Split], n_rows: int) -> Ints:
    """For each row the first split that tests it, or -1."""
    numbers = np.full(n_rows, -1)
    for number, (_, test) in reversed(list(enumerate(splits))):
        numbers[test] = number
    return numbers
