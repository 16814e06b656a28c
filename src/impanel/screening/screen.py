"""Which columns are learned from, which as text, and how the rows are held out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.limits import MAX_EMPTY_COLUMNS
from ..errors import InputError, did_you_mean, listed
from ..table.categories import Lookup
from ..table.containers import take_columns
from ..table.dataset import Dataset
from ..table.dependence import with_copies_together
from ..table.findings import Finding, Kind
from ..table.schema import Schema, Table
from .identifiers import (
    FEWEST_ROWS_TO_TELL,
    is_headed_as_key,
    kind_of_strings,
    kind_of_whole_numbers,
)
from .keys import key_of_people
from .leaks import filled_in_afterwards, find_giveaway
from .people import names_people
from .splitting import evidence_in, with_found_dependence

_TINY_CLASS = 5  # rows


@dataclass(frozen=True)
class Roles:
    """Where the user overrules what screening would find."""

    use: Any = ()  # columns to keep
    text: Any = ()  # columns to read as free text
    reads_text: bool = False  # whether the method can
    independent: bool = False  # whether to look for no groups and no time order


GUESSED = Roles()


def screened(data: Dataset, roles: Roles = GUESSED) -> Dataset:
    """The data as it should be learned from and split. Its findings say what was changed."""
    schema = data.table.schema
    use, free = _named(schema, roles.use, "use"), _named(schema, roles.text, "text")
    data = _with_tiny_classes(data)
    if schema.sparse:
        return with_copies_together(_without_many_empty_columns(data))
    kinds = _kinds_of_columns(data, free)

    def columns(*wanted: Kind) -> list[int]:
        names = (name for name, kind in kinds.items() if kind in wanted and name not in use)
        return [schema.index(name) for name in names]

    given = data.dependence
    is_searched = not roles.independent and given.times is None
    people = key_of_people(data, columns(Kind.PERSONAL), columns(Kind.IDENTIFIER))
    if people is not None:
        groups = people.groups if is_searched and given.groups is None else given.groups
        data = replace(
            data,
            dependence=replace(
                given, groups=groups, persons=people.groups, column=given.column or people.name
            ),
        )
    data = with_copies_together(_as_read(data, kinds, free, use, roles))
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
    data = data.with_findings(Finding(Kind.EMPTY, counts={"columns": n_empty}))
    return replace(data, table=data.table.of_columns(filled))


def _with_tiny_classes(data: Dataset) -> Dataset:
    counts = np.bincount(data.y, minlength=data.n_classes)
    tiny = [name for name, n in zip(data.class_names, counts, strict=True) if n < _TINY_CLASS]
    finding = Finding(Kind.TINY_CLASSES, tiny, {"rows": _TINY_CLASS})
    return data.with_findings(finding) if tiny else data


def _kinds_of_columns(data: Dataset, skip: list[str]) -> dict[str, Kind]:
    """What each column seems to be, if that is not plain numbers or categories."""
    schema, matrix = data.table.schema, data.table.matrix
    filled = np.nan_to_num(matrix, nan=np.inf)
    is_constant = (filled == filled[0]).all(axis=0)
    is_whole = (filled == np.rint(filled)).all(axis=0) & ~schema.dates
    kinds: dict[str, Kind | None] = {}
    for j in np.flatnonzero(is_constant | is_whole).tolist():
        if (name := schema.used_names[j]) in skip:
            continue
        if is_constant[j]:
            kinds[name] = Kind.HUGE if _differ_as_given(data.table, j) else Kind.CONSTANT
        elif names_people(data, j):
            kinds[name] = Kind.PERSONAL
        elif np.isfinite(filled[:, j]).sum() >= FEWEST_ROWS_TO_TELL:
            kinds[name] = (kind_of_strings if schema.categorical[j] else kind_of_whole_numbers)(
                data, j
            )
    return {name: kind for name, kind in kinds.items() if kind}


def _as_read(
    data: Dataset, kinds: dict[str, Kind], free: list[str], use: list[str], roles: Roles
) -> Dataset:
    """The data with its text marked, and without the columns that are no features."""
    also = [name for name, kind in kinds.items() if kind == Kind.DIRTY_STRINGS]
    if roles.reads_text:
        free = free + [name for name, kind in kinds.items() if kind == Kind.FREE_TEXT]
        keys = [name for name in kinds if name in free and is_headed_as_key(name)]
        data = data.with_findings(*(Finding(Kind.TEXT_HEADED_AS_KEY, [name]) for name in keys))
        if free or also:
            schema = data.table.schema.with_texts(free, also)
            data = replace(data, table=schema.encode(data.table.source))
    kept = {*use, *also, *(free if roles.reads_text else ())}
    return _without(data, {name: kind for name, kind in kinds.items() if name not in kept})


def _without_leaks(data: Dataset, use: list[str]) -> Dataset:
    names = data.table.schema.used_names
    leaks = [names[j] for j in filled_in_afterwards(data.take(evidence_in(data)))]
    rest = _without(data, {name: Kind.FILLED_AFTERWARDS for name in leaks if name not in use})
    return data if rest.table is data.table else with_copies_together(rest)


def _with_giveaways(data: Dataset) -> Dataset:
    entities = data.found(Kind.ENTITIES)
    skip = [data.table.schema.index(entities.names[0])] if entities else []
    found = find_giveaway(data.take(evidence_in(data)), skip)
    return data.with_findings(found) if found else data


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
