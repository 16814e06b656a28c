"""Chooses how rows are held out: shuffled, by people, in time order, or by new and known things."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .._runtime.types import Ints
from ..table.dataset import Dataset
from ..table.dependence import with_copies_together
from ..table.findings import Finding, Kind
from ..table.splits import INDEPENDENT, Dependence
from .keys import Key, agreement_within, key_of_things
from .quick_model import N_FOLDS, affordable, one_row_each, quick_predictions
from .time_order import TimeOrder, find_time_order

_STRONG_AGREEMENT = 0.2  # from here on, a group's rows tell little more than one of them


def evidence_in(data: Dataset) -> Ints:
    """The rows that count as separate evidence: one of each set of copies, or of each group."""
    positions = replace(data, rows=np.arange(len(data)))
    if (groups := data.dependence.groups) is None:
        return one_row_each(positions, data.dependence.units).rows
    if agreement_within(data, groups) >= _STRONG_AGREEMENT:
        return one_row_each(positions, data.dependence.units).rows
    copies = with_copies_together(replace(data, dependence=INDEPENDENT)).dependence.units
    return one_row_each(positions, copies).rows


def with_found_dependence(data: Dataset, people: Key | None) -> Dataset:
    """The data with the order and the things that it shows. `people` are its groups, if found."""
    evidence = evidence_in(data)
    things = key_of_things(data, evidence)
    judged = data
    if things is not None and things.hides_order:
        judged = replace(data, dependence=Dependence(things.groups))
        evidence = np.intersect1d(evidence, evidence_in(judged))
    if order := find_time_order(judged, evidence):
        if _tests_enough(data, order.times):
            return _in_time_order(_with_people(data, people), order)
        if people is not None and not people.gain:
            ungrouped = replace(data.dependence, groups=None, joined=None)
            return _in_time_order(with_copies_together(replace(data, dependence=ungrouped)), order)
        data = data.with_findings(_finding(Kind.ORDER_ACROSS_GROUPS, order))
    data = _with_people(data, people)
    return data if things is None else _with_things(data, things)


def _tests_enough(data: Dataset, times: Ints) -> bool:
    """Whether enough of the later rows are of groups that have no earlier ones."""
    if data.dependence.groups is None:
        return True
    splits = replace(data.dependence, times=times).folds(data.y, N_FOLDS, 0)
    return sum(len(test) for _, test in splits) >= len(data) / 4


def _with_people(data: Dataset, people: Key | None) -> Dataset:
    if people is None:
        return data
    sample = affordable(replace(data, dependence=INDEPENDENT))
    evidence = {"shuffled": quick_predictions(sample, sample.splits(N_FOLDS, 0))}
    counts = {"rows": len(data), "values": int(people.groups.max()) + 1}
    return data.with_findings(Finding(Kind.PEOPLE, [people.name], counts, evidence))


def _in_time_order(data: Dataset, order: TimeOrder) -> Dataset:
    data = replace(data, dependence=replace(data.dependence, times=order.times))
    return data.with_findings(_finding(Kind.TIME_ORDER, order))


def _finding(kind: Kind, order: TimeOrder) -> Finding:
    names = [] if order.column is None else [order.column]
    return Finding(kind, names, evidence={"shuffled": order.shuffled, "later": order.later})


def _with_things(data: Dataset, things: Key) -> Dataset:
    """Some of the things are held out whole, so that one fit is tested on new and on known ones."""
    units = data.people
    groups = pd.Series(things.groups).groupby(units).transform("first").to_numpy()
    if data.dependence.groups is not None and np.mean(groups != things.groups) > 0.05:
        return data.with_findings(Finding(Kind.ENTITIES_ACROSS_GROUPS, [things.name]))
    held = Dependence(groups).holdout(data.y, np.clip(1_000 / len(data), 0.15, 0.5), 0)[1]
    new_entities = np.full(len(data), -1)
    new_entities[held] = groups[held]
    dependence = replace(data.dependence, new_entities=new_entities)
    dependence = replace(dependence, column=dependence.column or things.name)
    return replace(data, dependence=dependence).with_findings(Finding(Kind.ENTITIES, [things.name]))
