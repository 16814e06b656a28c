"""Chooses how rows are held out: shuffled, by people, in time order, or by new and known things."""

import shlex
from dataclasses import replace

import numpy as np
import pandas as pd

from .._runtime.types import Ints
from ..errors import note
from ..metrics.metric import AUC
from ..metrics.predictions import Predictions
from ..table.dataset import Dataset
from ..table.dependence import with_copies_together
from ..table.splits import INDEPENDENT, Dependence
from .keys import Key, agreement_within, key_of_things
from .quick_model import N_FOLDS, affordable, one_row_each, quick_predictions
from .time_order import TimeOrder, find_time_order

_STRONG_AGREEMENT = 0.2  # from here on, a group's rows tell little more than one of them
_OVERRULE = "add --independent (in Python, independent=True)"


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
        note(
            f"{_evidence_of(order)} Most groups have both early and late rows, so the estimate "
            "holds out whole groups and ignores time. For later rows of known groups, fit with "
            "--order or --in-order alone."
        )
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
    note(
        f"The {len(data):,} rows have {people.groups.max() + 1:,} different values of "
        f"{people.name!r}. Rows that share one are held out together, so the scores are for "
        f"new ones. If the rows have nothing to do with each other, {_OVERRULE}."
    )
    data = replace(data, findings=replace(data.findings, people=people.name))
    sample = affordable(replace(data, dependence=INDEPENDENT))
    return _with_shuffled(data, quick_predictions(sample, sample.splits(N_FOLDS, 0)))


def _in_time_order(data: Dataset, order: TimeOrder) -> Dataset:
    note(
        f"{_evidence_of(order)} So the scores are of later rows than were learned from. If new "
        f"rows will be like a random draw from this table, {_OVERRULE}."
    )
    dependence = replace(data.dependence, times=order.times)
    data = replace(data, dependence=dependence, findings=replace(data.findings, order=order.column))
    return _with_shuffled(data, order.shuffled)


def _evidence_of(order: TimeOrder) -> str:
    along = "the file's order" if order.column is None else repr(order.column)
    shuffled, later = (
        f"{np.mean(rows.predicted == rows.y):.0%} right (AUC {AUC.score(rows):.2f})"
        for rows in (order.shuffled, order.later)
    )
    return (
        f"The rows change along {along}: a quick model gets {shuffled} when they are shuffled, "
        f"but {later} of later ones."
    )


def _with_shuffled(data: Dataset, shuffled: Predictions) -> Dataset:
    quick = data.findings.quick | {"shuffled": shuffled}
    return replace(data, findings=replace(data.findings, quick=quick))


def _with_things(data: Dataset, things: Key) -> Dataset:
    """Some of the things are held out whole, so that one fit is tested on new and on known ones."""
    units = data.people
    groups = pd.Series(things.groups).groupby(units).transform("first").to_numpy()
    if data.dependence.groups is not None and np.mean(groups != things.groups) > 0.05:
        note(
            f"The estimate is for rows whose {things.name!r} is known, since each group has "
            f"several. For new ones it is too good: add --groups {shlex.quote(things.name)} (in "
            "Python, give fit groups=)."
        )
        return data
    held = Dependence(groups).holdout(data.y, np.clip(1_000 / len(data), 0.15, 0.5), 0)[1]
    new_things = np.full(len(data), -1)
    new_things[held] = groups[held]
    dependence = replace(data.dependence, new_things=new_things)
    return replace(data, dependence=dependence, findings=replace(data.findings, things=things.name))
