"""From the rows, the related tables and the user's wishes to a recipe."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.types import Floats
from ..errors import InputError, choice_meant, listed, note, percent
from ..io.options import several
from ..table.cells import spelling
from ..table.clock import NEARLY_ALL, STEPS, Clock, Horizon
from ..table.column import Column
from ..table.names import find_column, match_names
from ..table.notation.base import DATE
from .contents import with_contents
from .dating import AS_OF, column_named
from .heads import Head
from .links import HARDLY, Linker, hardly_matching
from .recipe import Outcome, Recipe, Related
from .sources import HEAD_ROWS, EventReader, RelatedSource


def planned(
    rows: pd.DataFrame,
    sources: dict[str, RelatedSource],
    as_of: Any,
    horizon: Horizon | None,
    link: Any,
    event: str | None,
    where: Any,
    target: Any,
) -> Recipe:
    """The links and clocks. `rows` do not have the `target`, which a related table may."""
    own = Head("row", rows.rename(columns=str))
    column = None if event else column_named(rows, as_of)
    if as_of is None and not event and len(own.dates) == 1:
        [column] = own.dates
    if column is not None and own.is_text(column):
        raise InputError(f"--as-of {column} holds no dates. Write them like 2024-12-31.")
    clock = Clock([AS_OF], DATE) if column is None else own.clock_of(column)
    heads = {name: Head(name, one.head, not clock.is_dated) for name, one in sources.items()}
    linker = Linker(own, heads, several(link), clock.columns)
    tables = [_delayed(one, heads[one.name], own, target, horizon) for one in linker.tables()]
    zone = _zone_of_the_rows(own, column, as_of)
    tables = [_in_zone(table, zone) for table in tables]
    for table in tables:
        _check_keys(table, heads[table.name], own)
    if column is None and as_of is None and not event:
        if timed := [one.name for one in tables if one.dates]:
            raise InputError(
                f"{listed(timed)} has dates, so each row needs its own, from which on nothing is "
                "seen. Name that column, or a date for all, with --as-of (in Python, as_of=)."
            )
        clock = Clock([], DATE)
    for table in tables if clock.columns else ():
        _note_if_undated(table, heads[table.name])
    if horizon is not None and clock.is_dated == (horizon.unit == STEPS):
        needs = (
            "a unit, such as 90d"
            if clock.is_dated
            else f"a bare number, as {column!r} has no dates"
        )
        raise InputError(f"--horizon needs {needs}.")
    dates = {name: one for name, one in own.dates.items() if event and name != AS_OF}
    if column is None:
        own = Head("row", own.frame[[*dates]].assign(**{AS_OF: pd.Timestamp(0)}))
    schema = own.schema([*clock.columns, *dates])
    recipe = Recipe(tables, schema, clock, horizon, is_exact=linker.is_exact, own_dates=dates)
    return recipe if event is None else _with_outcome(recipe, linker.rows, event, where)


def _delayed(
    table: Related, head: Head, rows: Head, target: Any, horizon: Horizon | None
) -> Related:
    """A table with the label's column, or with all the rows' own, tells of labels."""
    if target is None:
        has_labels = len(rows.columns) > 2 and {*rows.columns} <= {*head.columns}
    else:
        has_labels = bool(match_names([*head.columns], [str(target)]))
    if has_labels and not (horizon and table.is_dated):
        raise InputError(
            f"{table.name!r} has the label's column, which needs a date and --horizon to say when "
            "each label was known. If it is no label, add --drop "
            f"{table.name}.{target or 'COLUMN'}."
        )
    return replace(table, is_delayed=has_labels)


def _zone_of_the_rows(rows: Head, column: str | None, as_of: Any) -> float | None:
    own = rows.columns[column] if column else Column.infer(AS_OF, pd.Series([as_of]))
    return own.notation.zone


def _in_zone(table: Related, zone: float | None) -> Related:
    """Where only one side states its time zone, the other is taken to be in that one too."""
    zones = {name: table.schema[name].notation.zone for name in table.dates}
    shifts = {
        name: ((own or 0) - (zone or 0)) / 24
        for name, own in zones.items()
        if (own is None) != (zone is None)
    }
    return replace(table, shifts=shifts)


def _check_keys(table: Related, head: Head, rows: Head) -> None:
    for link in table.links:
        if link.through is None and link.column in head.columns and len(head.frame) < HEAD_ROWS:
            keys, own = rows.values(link.key), head.values(link.column)
            if (share := len(keys.intersection(own)) / max(min(len(keys), len(own)), 1)) < HARDLY:
                raise hardly_matching(
                    table.name, link, share, rows.frame[link.key], head.frame[link.column]
                )
            cells = head.frame[link.column]
            lost = cells[~pd.Index(head.codes(link.column)).isin(keys)].dropna()
            if table.is_dated and (share := len(lost) / len(cells)) > 1 - NEARLY_ALL:
                note(
                    f"{percent(share)} of {table.name!r} has a {link.column!r} that no row has, "
                    f"such as {listed(lost.unique()[:2])}. That part is not used. If it should be, "
                    "write the keys alike."
                )


def _note_if_undated(table: Related, head: Head) -> None:
    own = [one.column for one in table.links if one.column in head.columns]
    if not table.is_dated and not all(map(head.is_unique, own)):
        note(
            f"{table.name!r} has several rows for a key, but no date was found in it. If they are "
            "events, the model sees the future and its estimate is too good: give the table a "
            "column of dates like 2024-12-31."
        )


def _with_outcome(recipe: Recipe, entities: Head, event: str, where: Any) -> Recipe:
    table = recipe[choice_meant("--event", event, [one.name for one in recipe.tables])]
    links = [one for one in table.links if one.through is None and entities.is_unique(one.key)]
    if not (links and table.is_dated):
        raise InputError(
            f"--event needs {table.name!r} to have dates, and to be linked by a key that has one "
            "row in the first table. If that table has a row for each date, give it a --target."
        )
    if len({one.key for one in links}) < len(links):
        raise InputError(
            f"{table.name!r} is linked in two ways. Give only the one whose events count."
        )
    conditions: dict[str, list[str]] = {}
    if isinstance(where, Mapping):
        where = [f"{name}={spelling(one)}" for name in where for one in several(where[name])]
    for text in several(where):
        name, sign, value = (part.strip() for part in str(text).partition("="))
        if not (sign and value) or name.endswith(("!", "<", ">")):
            raise InputError(f"--where takes COLUMN=VALUE, such as kind=sale, and not {text!r}.")
        name = find_column([*table.schema.names, *table.codes], name.removeprefix(f"{table.name}."))
        conditions.setdefault(name, []).append(value)
    return replace(recipe, outcome=Outcome(table.name, links[0].key, conditions))


def with_all_contents(
    recipe: Recipe, reader: EventReader, sources: dict[str, RelatedSource], as_of: Floats
) -> Recipe:
    heads = {name: source.head for name, source in sources.items()}
    tables = [
        with_contents(table, recipe, reader, heads, np.asarray(as_of)) for table in recipe.tables
    ]
    return replace(recipe, tables=tables)
