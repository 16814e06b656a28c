"""Splits of the training rows that never fail on a rare class."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.model_selection import GroupShuffleSplit, StratifiedGroupKFold, check_cv
from sklearn.utils import check_random_state

from ._typing import Ints, Matrix, Seed
from .errors import InputError

Split = tuple[Ints, Ints]


def seed_from(random_state: Seed) -> int:
    """One seed for a whole fit. None draws from the system, leaving NumPy's global state alone."""
    source = np.random.RandomState() if random_state is None else check_random_state(random_state)
    return int(source.randint(2**31 - 1))


def _shuffled_by_class(y: Ints, seed: int) -> Ints:
    order = np.random.default_rng(seed).permutation(len(y))
    return order[np.argsort(y[order], kind="stable")]


def stratified_folds(y: Ints, n_folds: int, seed: int) -> list[Split]:
    """Deal each class's rows round the folds. Fewer rows than folds give fewer folds."""
    n_folds = min(n_folds, len(y))
    fold = np.empty(len(y), dtype=np.intp)
    fold[_shuffled_by_class(y, seed)] = np.arange(len(y)) % n_folds
    return [(np.flatnonzero(fold != i), np.flatnonzero(fold == i)) for i in range(n_folds)]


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
    wanted = np.maximum(np.round(counts * size / len(y)), 3)
    by_class = _shuffled_by_class(y, seed)
    place_in_class = np.arange(len(y)) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.sort(by_class[place_in_class < np.repeat(wanted, counts)])


def make_splits(cv: Any, X: Matrix, y: Ints, groups: Any, seed: int) -> list[Split]:
    """Training and test rows for a number of folds, a share to hold out, or any splitter."""
    if groups is not None and len(groups) != len(y):
        raise InputError(f"groups has {len(groups)} entries, but there are {len(y)} rows.")
    if isinstance(cv, Integral) and int(cv) >= 2:
        if groups is None:
            return stratified_folds(y, int(cv), seed)
        n_folds = min(int(cv), len(set(groups)))
        cv = StratifiedGroupKFold(n_folds, shuffle=True, random_state=seed)
    elif isinstance(cv, Real) and 0 < float(cv) < 1:
        if groups is None:
            return [stratified_holdout(y, float(cv), seed)]
        cv = GroupShuffleSplit(1, test_size=cv, random_state=seed)
    elif cv is None or isinstance(cv, str | Real):
        raise InputError(
            f"cv must be two or more folds, a share between 0 and 1, or a splitter, not {cv!r}."
        )
    rows, parts = np.arange(len(y)), check_cv(cv).split(X, y, groups)
    splits = [(rows[train], rows[test]) for train, test in parts if len(test)]
    if groups is not None:
        codes = np.unique(groups, return_inverse=True)[1]
        if any(np.isin(codes[test], codes[train]).any() for train, test in splits):
            raise InputError(
                "cv puts a group on both sides of a split. Give a number of folds, or a splitter "
                "that takes groups, such as GroupKFold."
            )
    return splits


def fold_numbers(splits: list[Split], n_rows: int) -> Ints:
    """For each row the first split that tests it, or -1."""
    numbers = np.full(n_rows, -1)
    for number, (_, test) in reversed(list(enumerate(splits))):
        numbers[test] = number
    return numbers
