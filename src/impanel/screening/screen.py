"""Which columns are learned from, which as text, and how the rows are held out."""

import shlex
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.limits import MAX_EMPTY_COLUMNS
from ..errors import InputError, did_you_mean, listed, note
from ..table.categories import Lookup
from ..table.containers import take_columns
from ..table.dataset import Dataset
from ..table.dependence import with_copies_together
from ..table.schema import Schema, Table
from .headings import is_headed_as_key
from .identifiers import (
    DIRTY,
    FEWEST_ROWS_TO_TELL,
    FREE_TEXT,
    IDENTIFIER,
    ROW_NUMBER,
    kind_of_strings,
    kind_of_whole_numbers,
)
from .keys import key_of_people
from .leaks import filled_in_afterwards, find_giveaway
from .people import names_people
from .splitting import evidence_in, with_found_dependence

_TINY_CLASS = 5  # rows
_CONSTANT, _HUGE, _PERSONAL, _LEAK = "constant", "huge", "personal", "leak"
_TO_KEEP = " To keep one, add --use {first} (in Python, use=)."
_WHY_LEFT_OUT = {
    _CONSTANT: "Left out as constant: {names}.",
    _PERSONAL: "Left out, since they name people: {names}." + _TO_KEEP,
    ROW_NUMBER: "Left out as identifiers that only number the rows: {names}." + _TO_KEEP,
    IDENTIFIER: "Left out as identifiers, since they differ in most rows and say nothing of the "
    "label: {names}." + _TO_KEEP,
    FREE_TEXT: "Left out as free text, which only the method auto reads: {names}.",
    _HUGE: "Left out, since their numbers are too large to be told apart: {names}. Subtract or "
    "divide to bring them under 15 digits.",
    _LEAK: "Left out, since being filled in gives the label away, as if the cells were written "
    "afterwards: {names}. If one is known when you predict, add --use {first} (in Python, use=).",
}


@dataclass(frozen=True)
class Roles:
    """Where the user overrules what screening would find."""

    use: Any = ()  # columns to keep
    text: Any = ()  # columns to read as free text
    reads_text: bool = False  # whether the method can
    independent: bool = False  # whether to look for no groups and no time order


GUESSED = Roles()


def screened(data: Dataset, roles: Roles = GUESSED) -> Dataset:
    """The data as it should be learned from and split. Notes say what was changed, and why."""
    schema = data.table.schema
    use, free = _named(schema, roles.use, "use"), _named(schema, roles.text, "text")
    _note_tiny_classes(data)
    if schema.sparse:
        return with_copies_together(_without_many_empty_columns(data))
    kinds = _kinds_of_columns(data, free)

    def columns(*wanted: str) -> list[int]:
        names = (name for name, kind in kinds.items() if kind in wanted and name not in use)
        return [schema.index(name) for name in names]

    given = data.dependence
    is_searched = not roles.independent and given.times is None
    people = key_of_people(data, columns(_PERSONAL), columns(IDENTIFIER))
    if people is not None:
        groups = people.groups if is_searched and given.groups is None else given.groups
        data = replace(data, dependence=replace(given, groups=groups, persons=people.groups))
    data = with_copies_together(replace(data, table=_as_read(data.table, kinds, free, use, roles)))
    data = _without_leaks(data, use)
    if is_searched:
        data = with_found_dependence(data, people if given.groups is None else None)
    return _with_giveaways(data)


def _without_many_empty_columns(data: Dataset) -> Dataset:
    """Narrow a sparse table of mostly empty columns, on each of which members would spend time."""
    filled = np.unique(data.table.matrix.indices)
    n_empty = data.table.matrix.shape[1] - len(filled)
    if not len(filled) or n_empty <= MAX_EMPTY_COLUMNS:
        return data
    note(f"Left out {n_empty:,} columns that are zero in every row.")
    return replace(data, table=data.table.of_columns(filled))


def _note_tiny_classes(data: Dataset) -> None:
    counts = np.bincount(data.y, minlength=data.n_classes)
    if tiny := [name for name, n in zip(data.class_names, counts, strict=True) if n < _TINY_CLASS]:
        note(
            f"Under {_TINY_CLASS} rows have the class {listed(tiny)}, too few to learn or score. "
            "Check the spelling, add rows, or merge classes."
        )


def _kinds_of_columns(data: Dataset, skip: list[str]) -> dict[str, str]:
    """What each column seems to be, if that is not plain numbers or categories."""
    schema, matrix = data.table.schema, data.table.matrix
    filled = np.nan_to_num(matrix, nan=np.inf)
    is_constant = (filled == filled[0]).all(axis=0)
    is_whole = (filled == np.rint(filled)).all(axis=0) & ~schema.dates
    kinds: dict[str, str | None] = {}
    for j in np.flatnonzero(is_constant | is_whole).tolist():
        if (name := schema.used_names[j]) in skip:
            continue
        if is_constant[j]:
            kinds[name] = _HUGE if _differ_as_given(data.table, j) else _CONSTANT
        elif names_people(data, j):
            kinds[name] = _PERSONAL
        elif np.isfinite(filled[:, j]).sum() >= FEWEST_ROWS_TO_TELL:
            kinds[name] = (kind_of_strings if schema.categorical[j] else kind_of_whole_numbers)(
                data, j
            )
    return {name: kind for name, kind in kinds.items() if kind}


def _as_read(
    table: Table, kinds: dict[str, str], free: list[str], use: list[str], roles: Roles
) -> Table:
    """The table with its text marked, and without the columns that are no features."""
    also = [name for name, kind in kinds.items() if kind == DIRTY]
    if roles.reads_text:
        free = free + [name for name, kind in kinds.items() if kind == FREE_TEXT]
        for name in (name for name in kinds if name in free and is_headed_as_key(name)):
            note(
                f"{name!r} is headed like an identifier, but is read as text since it tells of the "
                f"label. If it is given out only later, add --drop {shlex.quote(name)}."
            )
        if free or also:
            table = table.schema.with_texts(free, also).encode(table.source)
    kept = {*use, *also, *(free if roles.reads_text else ())}
    return _without(table, {name: kind for name, kind in kinds.items() if name not in kept})


def _without_leaks(data: Dataset, use: list[str]) -> Dataset:
    names = data.table.schema.used_names
    leaks = [names[j] for j in filled_in_afterwards(data.take(evidence_in(data)))]
    table = _without(data.table, {name: _LEAK for name in leaks if name not in use})
    return data if table is data.table else with_copies_together(replace(data, table=table))


def _with_giveaways(data: Dataset) -> Dataset:
    names, findings = data.table.schema.used_names, data.findings
    skip = [names.index(findings.things)] if findings.things else []
    if (found := find_giveaway(data.take(evidence_in(data)), skip)) is None:
        return data
    findings = replace(
        findings,
        giveaways=[names[j] for j in found.columns],
        gives_away_part=found.is_partial,
        quick=findings.quick | {"without": found.without},
    )
    return replace(data, findings=findings)


def _without(table: Table, left_out: dict[str, str]) -> Table:
    """The table without these columns, each of which has its reason. One column is always left."""
    if len(left_out) == len(table.schema):
        if texts := [name for name, kind in left_out.items() if kind == FREE_TEXT]:
            note(f"Only the method auto reads free text, such as {listed(texts)}.")
        return table
    for reason, why in _WHY_LEFT_OUT.items():
        if names := [name for name, kind in left_out.items() if kind == reason]:
            note(why.format(names=listed(names), first=shlex.quote(names[0])))
    return table.of_columns(np.flatnonzero([n not in left_out for n in table.schema.used_names]))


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
