"""Chooses how rows are held out, by asking the one question of the most promising ties."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from .._runtime.types import Ints
from ..metrics.predictions import Predictions
from ..table.dataset import Dataset
from ..table.findings import Finding, Kind
from ..table.splits import INDEPENDENT, Dependence
from .clocks import change_along, has_a_slow_column
from .keys import FEW_ROWS, FEWEST_GROUPS, MANY_VALUES, has_traits, is_whole, named_ties
from .linkage import linked_tie
from .quick_model import (
    N_FOLDS,
    affordable,
    centred_labels,
    one_row_each,
    quick_predictions,
    tested,
)
from .ties import Tie, agreement, flattery, is_clear

_MOST_ASKED = 3
PURE = 0.9  # the agreement from which a group's rows count as sharing one label
_FEWEST_PURE, _STRETCHES = 10, 20
_LEAST_FOR_A_MEASURE = 0.5  # an agreement. A number with decimals seldom names anything
_SOLVED = 0.01  # a Brier loss
_LEAST_FOR_A_CATEGORY = 0.15  # a flattery. Any useful category has some


def with_found_order(
    data: Dataset, ties: list[Tie], useless: Collection[str], suspects: dict[str, float]
) -> Dataset:
    """The data in the order of the clock that flatters most, if any does.

    A suspect may be the column that changes, or a leak that hides the change. So both are tried.
    """
    asked = [
        tie
        for tie in ties
        if tie.times is not None
        and (tie.lead or not any(map(suspects.get, tie.names)))  # a date that the label sets
        and _tests_enough(tie.applied(data.dependence), data.y)
        and is_clear(change_along(data, tie.times), len(ties))
    ]
    for without in [useless, [*useless, *suspects]][: 1 + bool(suspects)]:
        sizes = [flattery(data, tie, without, len(ties)) for tie in asked]
        if any(sizes):
            break
    else:
        return data
    tie = asked[int(np.argmax(sizes))]
    ordered = replace(data, dependence=tie.applied(data.dependence))
    shuffled = quick_score(data, without)
    # Where the columns decide the label, and none moves slowly, the rows only list the cases.
    if not tie.names and shuffled.squared_errors.mean() < _SOLVED and not has_a_slow_column(data):
        return data
    evidence = {"shuffled": shuffled, "later": quick_score(ordered, without)}
    counts = {"suspects": len(without) - len(useless)}
    return ordered.with_findings(Finding(Kind.TIME_ORDER, tie.names, counts, evidence))


def with_found_groups(
    data: Dataset, kinds: dict[str, Kind], without: Collection[str], use: Collection[str]
) -> Dataset:
    """The data with the people that it shows as its groups, and with its entities marked."""
    ties = [*named_ties(data, kinds)]
    unlinked = [*without, *(name for name, kind in kinds.items() if kind != Kind.DIRTY_STRINGS)]
    if data.dependence.groups is None and (linked := linked_tie(data, unlinked)):
        ties.append(linked)
    n_proposed, has_entities = len(ties), False
    for _ in range(_MOST_ASKED):
        if not (ties := _promising(data, ties, n_proposed)):
            break
        tie, *ties = ties
        assert tie.groups is not None
        is_kept = bool(tie.key) and tie.names[0] in use
        is_pure = tie.lead > PURE and int(np.sum(np.bincount(tie.groups) > 1)) >= _FEWEST_PURE
        has_few_rows = tie.groups.max() + 1 >= MANY_VALUES and tie.group_size <= FEW_ROWS
        is_unread = not tie.is_readable and bool(tie.key or not tie.names)  # a part, or the file
        are_people = not is_kept and (is_pure or has_few_rows or is_unread)
        is_too_coarse = len(data) < FEWEST_GROUPS * tie.group_size  # for a figure on new values
        if (data.dependence.groups is not None) if are_people else has_entities or is_too_coarse:
            continue
        timeless = replace(data, dependence=replace(data.dependence, times=None))
        is_a_list = is_pure and tie.is_readable  # a model would list who has which label
        if not (size := is_a_list or flattery(timeless, tie, without, n_proposed)):
            continue

        if are_people:
            data = with_people(data, tie, without, is_pure)
        elif is_kept or _are_individuals(data, tie):
            data, has_entities = _with_entities(data, tie, without), True
        elif size > _LEAST_FOR_A_CATEGORY:
            data, has_entities = with_figure_for_new(data, tie, without), True
    return data


def _promising(data: Dataset, ties: list[Tie], n_proposed: int) -> list[Tie]:
    """The ties whose rows agree in their labels beyond chance, those that agree most first.

    What the rows of one known group or of one stretch of time share is no news, and counts once.
    """
    numbered, times = replace(data, rows=np.arange(len(data))), data.dependence.times
    evidence = one_row_each(numbered, data.dependence.units).rows
    labels, found = centred_labels(data.y), []
    for tie in ties:
        assert tie.groups is not None
        lead, z = agreement(labels[evidence], tie.groups[evidence])
        if times is not None and is_clear(z, n_proposed):
            stretches = np.searchsorted(np.sort(times), times) * _STRETCHES // len(data)
            rows = np.unique(tie.groups * _STRETCHES + stretches, return_index=True)[1]
            z = agreement(labels[rows], tie.groups[rows])[1]
        is_a_measure = tie.key and not is_whole(data.table, data.table.schema.index(tie.key.column))
        if is_clear(z, n_proposed) and not (is_a_measure and lead < _LEAST_FOR_A_MEASURE):
            found.append(replace(tie, lead=lead * (0.9 if tie.names and not tie.key else 1)))
    return sorted(found, key=lambda tie: (-round(tie.lead, 2), -tie.group_size))


def _are_individuals(data: Dataset, tie: Tie) -> bool:
    """A few large clusters of like rows may be no more than the shape of the classes."""
    assert tie.groups is not None
    if not (are_many := len(data) / tie.group_size >= MANY_VALUES) or not tie.key:
        return are_many
    rows = affordable(data, tie.groups)
    groups, column = tie.groups[rows], data.table.schema.index(tie.names[0])
    return has_traits(
        data.take(rows),
        lambda ranks: np.array([agreement(one[:, None], groups)[0] for one in ranks.T]),
        column,
    )


def with_people(data: Dataset, tie: Tie, without: Collection[str], is_pure: bool) -> Dataset:
    """People are held out whole.

    If they recur in time, the headline is for later rows, unless those repeat their labels."""
    assert tie.groups is not None
    dependence = tie.applied(replace(data.dependence, persons=tie.groups))
    kind = Kind.PEOPLE if tie.key else Kind.LINKED if tie.names else Kind.FILES
    counts = {"rows": len(data), "values": int(tie.groups.max()) + 1}
    if (dependence.horizon and not is_pure) or not _tests_enough(dependence, data.y):
        if not is_pure or not data.found(Kind.TIME_ORDER):
            data = replace(
                data, dependence=replace(data.dependence, persons=tie.groups, key=tie.key)
            )
            return with_figure_for_new(data, tie, without)
        dependence = replace(dependence, times=None)
        data = replace(
            data, findings=tuple(one for one in data.findings if one.kind != Kind.TIME_ORDER)
        )
    shuffled = quick_score(
        replace(data, dependence=INDEPENDENT),
        [*without, *(tie.names if tie.key else ())],
        tie.groups,
    )
    return replace(data, dependence=dependence).with_findings(
        Finding(kind, tie.names, counts, {"shuffled": shuffled})
    )


def with_figure_for_new(data: Dataset, tie: Tie, without: Collection[str]) -> Dataset:
    """The headline stays that of known values, and the quick model gives the one for new ones."""
    assert tie.groups is not None
    rows = affordable(data, tie.groups, 1 if data.dependence.times is None else 3)
    sample, without = (
        data.take(rows),
        [*without, *(data.table.schema[j].name for j in data.passing)],
    )
    splits = Dependence(tie.groups[rows]).blocks(sample.y, N_FOLDS, 0)
    if (times := sample.dependence.times) is not None:
        is_early = times <= np.quantile(times, 0.6)
        splits = [(train[is_early[train]], test[~is_early[test]]) for train, test in splits]
    splits = [split for split in map(sample.dependence.apart, splits) if min(map(len, split))]
    if not splits:
        return data
    new = tested(quick_predictions(sample, splits, [*without, *(tie.names if tie.key else ())]))
    return data.with_findings(
        Finding(Kind.KNOWN_VALUES, tie.names * bool(tie.key), evidence={"groups": new})
    )


def _with_entities(data: Dataset, tie: Tie, without: Collection[str]) -> Dataset:
    """Some entities are held out whole, so that one fit is tested on new and on known ones."""
    assert tie.groups is not None
    groups = pd.Series(tie.groups).groupby(data.people).transform("first").to_numpy()
    if data.dependence.times is not None or np.mean(groups != tie.groups) > 0.05:
        return with_figure_for_new(data, tie, without)
    held = Dependence(groups).holdout(data.y, np.clip(1_000 / len(data), 0.3, 0.5), 0)[1]
    new_entities = np.full(len(data), -1)
    new_entities[held] = groups[held]
    dependence = replace(
        data.dependence, new_entities=new_entities, key=data.dependence.key or tie.key
    )
    return replace(data, dependence=dependence).with_findings(
        Finding(Kind.ENTITIES, tie.names * bool(tie.key))
    )


def quick_score(
    data: Dataset, without: Collection[str], groups: Ints | None = None, times: int = 1
) -> Predictions:
    """The quick model's held-out rows under the data's own split, from whole `groups`."""
    data = data.take(affordable(data, data.dependence.units if groups is None else groups, times))
    splits = data.dependence.inner_splits(N_FOLDS, data.y, 0)
    return tested(quick_predictions(data, splits, without))


def _tests_enough(dependence: Dependence, y: Ints) -> bool:
    """Whether enough of the later rows are of groups that have no earlier ones."""
    if dependence.groups is None or dependence.times is None:
        return True
    return sum(len(test) for _, test in dependence.inner_splits(N_FOLDS, y, 0)) >= len(y) / 4
