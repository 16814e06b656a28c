"""Which columns are learned from, which as text, and how the rows are held out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.limits import MAX_EMPTY_COLUMNS
from .._runtime.types import Ints
from ..errors import InputError, did_you_mean, listed
from ..metrics.predictions import Predictions
from ..table.categories import Lookup
from ..table.containers import take_columns
from ..table.dataset import Dataset
from ..table.dependence import with_copies_together
from ..table.findings import Finding, Kind
from ..table.keys import Key, groups_of
from ..table.schema import Schema, Table
from ..table.splits import Dependence
from ..table.unseen import rare_codes
from .ageing import stand_ins, with_ageing
from .clocks import dated_ties, file_order
from .identifiers import (
    FEWEST_ROWS_TO_TELL,
    has_sentences,
    is_a_quantity,
    is_headed_as_key,
    kind_of_column,
)
from .keys import has_few_rows_each, is_whole, may_be_groups
from .leaks import confirmed, filled_in_afterwards, suspects_in
from .quick_model import one_row_each
from .snapshots import with_a_clock, with_found_horizon, with_snapshots
from .splitting import quick_score, with_found_groups, with_found_order
from .ties import is_clear

_TINY_CLASS = 5  # rows
_TEXTS = {Kind.FREE_TEXT, Kind.DIRTY_STRINGS}
_MANY_RARE = 0.05  # of a column's cells
_KEYS = {Kind.PERSONAL, Kind.IDENTIFIER, Kind.ROW_NUMBER}
_WORTH_A_FIGURE = 0.9  # times the loss without the columns that are left out


@dataclass(frozen=True)
class Roles:
    """Where the user overrules what screening would find."""

    use: Any = ()  # columns to keep
    text: Any = ()  # columns to read as free text
    reads_text: bool = False  # whether the method can
    built: Sequence[str] = ()  # columns from related tables, which identify nobody and are timely
    reads_dates: bool = False  # whether it makes sure itself that a date carries forward
    independent: bool = False  # whether to look for no groups and no time order
    keeps_rows: bool = False  # whether the privacy rule is lifted
    is_timeless: bool = False  # whether the search for an order has been made already
    embeds: bool = False  # whether sentences are read by meaning, even if they repeat


def screened(data: Dataset, roles: Roles) -> Dataset:
    """The data as it should be learned from and split. Its findings say what was changed.

    Leaks are suspected first, since a leak scores well under any split and so would hide a tie.
    They are confirmed last, under the split that was chosen.
    """
    table, schema = data.table, data.table.schema
    use, free = _named(schema, roles.use, "use"), _named(schema, roles.text, "text")
    data = _with_tiny_classes(data)
    if schema.sparse:
        return with_copies_together(_without_many_empty_columns(with_a_clock(data, ())))
    kinds = _as_given(_kinds_of_columns(data), free, roles)
    useless = [name for name, kind in kinds.items() if kind not in _TEXTS and name not in use]
    copies = with_copies_together(_without(data, {name: kinds[name] for name in useless}))
    texts = [one for one in kinds if kinds[one] == Kind.FREE_TEXT and schema[one].categories]
    # The audit reads a text's words off its categories, so that no table is encoded for it.
    audited = replace(table, schema=schema.with_texts((), texts))
    data = replace(data, table=audited, dependence=copies.dependence)
    suspects = suspects_in(one_row_each(data, data.dependence.units), useless)
    data = _with_dependence(data, kinds, useless, suspects, use, roles)
    if suspects and data.dependence.persons is not None:  # no one person makes a column a suspect
        suspects = suspects_in(one_row_each(data, data.dependence.persons, or_up_to=4), useless)
    kinds = _as_given(_among_people(data, kinds), free, roles)
    filled = filled_in_afterwards(one_row_each(data, data.dependence.units))
    kinds |= {name: Kind.FILLED_AFTERWARDS for name in filled if name not in (*free, *roles.built)}
    kept = _TEXTS if roles.reads_text else {Kind.DIRTY_STRINGS}
    left_out = {name: kind for name, kind in kinds.items() if kind not in kept and name not in use}
    data = _with_second_figures(_with_persons(data, left_out), left_out, suspects)
    passing = [schema[j].name for j in data.passing if roles.reads_dates]
    left_out |= dict.fromkeys(stand_ins(data, [*left_out, *passing], use), Kind.STAND_IN)
    data = with_ageing(data, [*left_out, *passing])
    keys = [name for name in use if kinds.get(name) in _KEYS or _is_a_key(table, name)]
    data = replace(data, table=table, kept_keys=keys)
    data = with_copies_together(_without(_with_texts(data, kinds, roles), left_out))
    return replace(data, findings=tuple(_without_built(data.findings, roles.built)))


def _without_built(findings: Iterable[Finding], built: Sequence[str]) -> Iterator[Finding]:
    """Nobody need hear that a column which they never made is of no use."""
    for one in findings:
        if one.kind not in (Kind.CONSTANT, Kind.STAND_IN):
            yield one
        elif names := [name for name in one.names if name not in built]:
            yield replace(one, names=names)


def _as_given(kinds: dict[str, Kind], free: list[str], roles: Roles) -> dict[str, Kind]:
    found = {n: kind for n, kind in kinds.items() if n not in roles.built or kind == Kind.CONSTANT}
    return found | dict.fromkeys(free, Kind.FREE_TEXT)


def in_found_order(data: Dataset) -> Dataset:
    """Only the search for an order in time, by which a large table's newest rows are chosen."""
    if data.table.schema.sparse:
        return data
    kinds = _kinds_of_columns(data)
    without = [name for name, kind in kinds.items() if kind != Kind.DIRTY_STRINGS]
    suspects, data = suspects_in(data, without), with_snapshots(data, kinds, without)
    if data.dependence.times is None:
        ties = dated_ties(data) + ([] if data.dependence.horizon else file_order(data, without))
        data = with_a_clock(with_found_order(data, ties, without, suspects), suspects)
    of_order = (Kind.TIME_ORDER, Kind.SNAPSHOTS, Kind.CLOCK)
    return replace(data, findings=tuple(one for one in data.findings if one.kind in of_order))


def _with_dependence(
    data: Dataset,
    kinds: dict[str, Kind],
    useless: list[str],
    suspects: dict[str, float],
    use: list[str],
    roles: Roles,
) -> Dataset:
    """Dates are tried first. The file's order is last, since groups may stand together in it."""
    without, kinds = [*useless, *suspects], kinds | dict.fromkeys(roles.built, Kind.BUILT)
    if roles.independent:  # people are still found, as no model should learn who is who
        data = with_a_clock(data, suspects)
        found = with_found_groups(data, kinds, without, use).dependence
        return replace(
            data, dependence=replace(data.dependence, persons=found.persons, key=found.key)
        )
    if data.dependence.times is not None or not roles.is_timeless:
        data = with_snapshots(data, kinds, without)
    seeks_order = data.dependence.times is None and not roles.is_timeless
    if seeks_order:
        data = with_found_order(data, dated_ties(data), useless, suspects)
    if (data := with_a_clock(data, suspects)).dependence.persons is None:
        data = with_found_groups(data, kinds, without, use)
    if seeks_order and data.dependence.times is None:
        data = with_found_order(data, file_order(data, useless), useless, suspects)
    return with_found_horizon(data)


def _is_a_key(table: Table, name: str) -> bool:
    return has_few_rows_each(groups_of(table.values(table.schema.index(name))))


def _among_people(data: Dataset, kinds: dict[str, Kind]) -> dict[str, Kind]:
    """The kinds again, now that a person's rows count once. Their own key is no feature."""
    dependence, schema = data.dependence, data.table.schema
    if dependence.persons is None and dependence.groups is None:
        return kinds
    groups = dependence.groups if dependence.persons is None else dependence.persons
    grouped = replace(data, dependence=Dependence(groups))
    kinds = _kinds_of_columns(grouped)
    if (
        dependence.persons is not None
        and (key := dependence.key)
        and key.column in schema.used_names
    ):
        j = schema.index(key.column)
        stays = kinds.get(key.column) == Kind.FREE_TEXT
        if not schema.categorical[j]:
            stays = not is_whole(data.table, j) or is_a_quantity(grouped, j)
        if key.is_a_part or not stays:
            kinds[key.column] = Kind.PERSONAL
    return kinds


def _with_persons(data: Dataset, left_out: dict[str, Kind]) -> Dataset:
    """An identifier that repeats says whose each row is, even where that flatters no score."""
    if data.dependence.persons is not None:
        return data
    if not (keys := _repeating_identifiers(data, left_out)):
        return data
    name = max(keys, key=lambda name: keys[name].max())
    key = data.dependence.key or Key(name)
    return replace(data, dependence=replace(data.dependence, persons=keys[name], key=key))


def _with_second_figures(
    data: Dataset, left_out: dict[str, Kind], suspects: dict[str, float]
) -> Dataset:
    """With the score without every suspect, and the score with what was left out but predicts."""
    if len(left_out) == len(data.table.schema):
        return data
    tied = (Kind.ENTITIES, Kind.KNOWN_VALUES, Kind.TIME_ORDER)
    explained = {*left_out, *(n for one in data.findings if one.kind in tied for n in one.names)}
    if leak := confirmed(data, {n: x for n, x in suspects.items() if n not in explained}, left_out):
        data = data.with_findings(leak)
    return _with_figure_for_left_out(data, left_out)


def _with_figure_for_left_out(data: Dataset, left_out: dict[str, Kind]) -> Dataset:
    """With the quick model's score with the left-out columns that may predict, if they do."""
    key, persons = data.dependence.key, data.dependence.persons
    is_a_key = bool(key and not key.is_a_part and left_out.get(key.column) == Kind.PERSONAL)
    repeating = list(_repeating_identifiers(data, left_out))
    filled = [name for name, kind in left_out.items() if kind == Kind.FILLED_AFTERWARDS]
    if not (names := [*repeating, *filled, *([key.column] if key and is_a_key else [])]):
        return data
    others = {name: kind for name, kind in left_out.items() if name not in names}
    times = 3 if repeating else 1  # as many rows, so that a value recurs among them
    known = data
    if is_a_key:  # it can only help for people who were learned from
        in_time = Dependence(times=data.dependence.times, horizon=data.dependence.horizon)
        known = replace(data, dependence=in_time)
    elif data.dependence.groups is None:  # with these columns, fewer rows are copies
        apart = replace(data, dependence=replace(data.dependence, joined=None))
        known = replace(data, dependence=with_copies_together(_without(apart, others)).dependence)
    with_them = quick_score(known, others, persons, times)
    without = quick_score(data if is_a_key else known, left_out, persons, times)
    if is_a_key:
        kind, helps = Kind.TELLS_IF_KNOWN, _loss(with_them) < _WORTH_A_FIGURE * _loss(without)
    else:
        kind, helps = Kind.TELLS, _is_clearly_better(with_them, without)
    return data.with_findings(Finding(kind, names, evidence={"with": with_them})) if helps else data


def _loss(rows: Predictions) -> float:
    return float(rows.squared_errors.mean())


def _is_clearly_better(one: Predictions, other: Predictions) -> bool:
    """On the same rows."""
    gains = other.squared_errors - one.squared_errors
    return bool(is_clear(gains.sum() / (np.linalg.norm(gains) + 1e-12), 1))


def _repeating_identifiers(data: Dataset, left_out: dict[str, Kind]) -> dict[str, Ints]:
    names = [name for name, kind in left_out.items() if kind == Kind.IDENTIFIER]
    keys = {name: groups_of(data.table.values(data.table.schema.index(name))) for name in names}
    return {name: groups for name, groups in keys.items() if may_be_groups(groups)}


def _without_many_empty_columns(data: Dataset) -> Dataset:
    """Narrow a sparse table of mostly empty columns, on each of which members would spend time."""
    filled = np.unique(data.table.matrix.indices)
    n_empty = data.table.matrix.shape[1] - len(filled)
    if not len(filled) or n_empty <= MAX_EMPTY_COLUMNS:
        return data
    data = data.with_findings(Finding(Kind.EMPTY, counts={"columns": n_empty}))
    return replace(data, table=data.table.of_columns(filled))


def _with_tiny_classes(data: Dataset) -> Dataset:
    counts = np.bincount(data.y, minlength=data.n_classes)
    tiny = [name for name, n in zip(data.class_names, counts, strict=True) if n < _TINY_CLASS]
    finding = Finding(Kind.TINY_CLASSES, tiny, {"rows": _TINY_CLASS})
    return data.with_findings(finding) if tiny else data


def _kinds_of_columns(data: Dataset) -> dict[str, Kind]:
    """What each column seems to be, if that is not plain numbers or categories."""
    schema, matrix = data.table.schema, data.table.matrix
    some = np.nan_to_num(matrix[:: 1 + len(matrix) // 200], nan=np.inf)
    kinds: dict[str, Kind | None] = {}
    may_be_odd = (some == some[0]).all(axis=0) | (some == np.rint(some)).all(axis=0)
    for j in np.flatnonzero(may_be_odd).tolist():
        if len(pd.unique(matrix[:, j])) == 1:
            kinds[schema[j].name] = Kind.HUGE if _differ_as_given(data.table, j) else Kind.CONSTANT
        elif is_whole(data.table, j):
            kinds[schema[j].name] = kind_of_column(data, j)
    return {name: kind for name, kind in kinds.items() if kind}


def _with_texts(data: Dataset, kinds: dict[str, Kind], roles: Roles) -> Dataset:
    free = [name for name, kind in kinds.items() if kind == Kind.FREE_TEXT]
    also = [name for name, kind in kinds.items() if kind == Kind.DIRTY_STRINGS]
    if roles.embeds:
        also += [c.name for c in data.table.schema if c.name not in kinds and has_sentences(c)]
    if not (roles.reads_text and (free or also)):
        return data
    keys = [Finding(Kind.TEXT_HEADED_AS_KEY, [name]) for name in free if is_headed_as_key(name)]
    table = data.table.schema.with_texts(free, also).encode(data.table.source)
    return replace(data, table=table).with_findings(*keys)


def _without(data: Dataset, left_out: dict[str, Kind]) -> Dataset:
    """The data without these columns, each of which has its reason. One column is always left."""
    names = {kind: [name for name in left_out if left_out[name] == kind] for kind in Kind}
    if len(left_out) == len(data.table.schema):
        texts = names[Kind.FREE_TEXT]
        return data.with_findings(Finding(Kind.TEXT_UNREAD, texts)) if texts else data
    kept = np.flatnonzero([name not in left_out for name in data.table.schema.used_names])
    data = replace(data, table=data.table.of_columns(kept))
    return data.with_findings(*(Finding(kind, some) for kind, some in names.items() if some))


def _named(schema: Schema, wanted: Any, setting: str) -> list[str]:
    """The columns that were meant, by name or by position."""
    wanted = [wanted] if isinstance(wanted, str) else [] if wanted is None else list(wanted)
    names, known = [], Lookup(schema.names if wanted else [])  # a sparse table may have millions
    for one in wanted:
        position = known.find(str(one))
        if position < 0 and isinstance(one, int) and 0 <= one < len(schema.names):
            position = one
        if position < 0:
            raise InputError(
                f"There is no column {one!r} for {setting}.{did_you_mean(one, schema.names)}"
            )
        names.append(schema.names[position])
    return list(dict.fromkeys(names))


def _differ_as_given(table: Table, column: int) -> bool:
    if not abs(table.matrix[0, column]) >= 2**53:
        return False
    return len(pd.unique(np.ravel(take_columns(table.source, np.array([column]))))) > 1


def refuse_continuous(labels: pd.Series) -> None:
    """Stop where labels read from a file as text are measurements or identifiers."""
    distinct = pd.Series(labels.unique())
    numbers = pd.to_numeric(distinct.str.replace(",", "."), errors="coerce")
    mostly_distinct = len(distinct) > max(FEWEST_ROWS_TO_TELL, len(labels) / 2)
    if numbers.notna().mean() > 0.9:
        fractional = (numbers.dropna() % 1 != 0).any()
        # Numbered classes are consecutive and each has many rows; ages and prices are not.
        scattered = len(distinct) > 30 and labels.value_counts().quantile(0.1) < 5
        if mostly_distinct or scattered or (fractional and len(distinct) > 12):
            raise InputError(
                f"The target {labels.name!r} looks continuous: it has {len(distinct):,} different "
                f"numbers, such as {listed(distinct[:3])}. impanel predicts classes, so cut it "
                "into ranges or choose another column."
            )
    elif mostly_distinct:
        raise InputError(
            f"The target {labels.name!r} has {len(distinct):,} different values in "
            f"{len(labels):,} rows, so it looks like a name and not a class. Choose another column."
        )


def with_cost_of_privacy(data: Dataset, private: Dataset) -> Dataset:
    """`private`, with what its rare categories would gain, if that is clear."""
    pooled = rare_codes(private.table.schema).items()
    shares = {
        data.table.schema[j].name: np.mean(private.table.matrix[:, j] == c) for j, c in pooled
    }
    if not (names := [name for name, share in shares.items() if share > _MANY_RARE]):
        return private
    with_them, without = (quick_score(one, (), times=3) for one in (data, private))
    if _loss(with_them) > _WORTH_A_FIGURE * _loss(without) or not _is_clearly_better(
        with_them, without
    ):
        return private
    evidence = {"lifted": with_them, "private": without}
    return private.with_findings(Finding(Kind.RARE, names, {}, evidence))
