"""Which of a table's columns are summarised. Only events before the rows' dates have a say."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .._runtime.limits import FEWEST_PEOPLE
from .._runtime.types import Floats
from ..screening.identifiers import is_headed_as_key
from .codes import NO_CODE, first_spellings
from .periods import Period
from .recipe import TIME, Link, Recipe, Related
from .sampling import events_before
from .sources import EventReader, Events

_MOST_CATEGORIES, _LEAST_COVERED = 250, 0.5
_STICKY, _FEWEST_TEAMS = 0.6, 10


def with_contents(
    table: Related,
    recipe: Recipe,
    reader: EventReader,
    heads: dict[str, pd.DataFrame],
    as_of: Floats,
) -> Related:
    """Vocabularies come from before the middle date, where the backtest's rows begin."""
    if not table.links:
        return table
    last, middle = float(as_of.max()), float(np.sort(as_of)[(len(as_of) - 1) // 2])
    past, early = events_before(reader.chunks(table.name), table.links[0].column, [last, middle])
    cells = {name: heads[table.name].get(name) for name in table.codes}
    dates = [name for name in table.dates if name != table.clock]
    for join in table.joins:
        lender = recipe[join.table]
        cells |= {join.name_of(name): heads[join.table].get(name) for name in join.taken}
        dates += [join.name_of(name) for name in join.taken if name in lender.dates]
    links, times = table.links, past[TIME][np.isfinite(past[TIME])]
    owner = max((one.column for one in links), key=lambda name: len(pd.unique(past[name])))
    unsummarised = {
        TIME,
        table.clock,
        *dates,
        *({owner} if len({one.column for one in links}) == 1 else ()),
    }
    columns = [name for name in past if name not in unsummarised]
    hops = {link.key for one in recipe.tables for link in one.links if link.through == table.name}
    categories = {
        name: []
        if is_headed_as_key(name)
        else _common(early, name, owner, cells[name], recipe.is_exact)
        for name in past
        if name in hops
        or (name in columns and past[name].dtype.kind == "i" and (past[name] != NO_CODE).any())
    }
    is_single = len(past[TIME]) > 0 and all(pd.Index(past[one.column]).is_unique for one in links)
    if table.is_dated and not is_single and links[0].through is None:
        teams = [
            name
            for name in categories
            if name not in [one.column for one in links] and _is_a_team(early, name, owner)
        ]
        links = [*links, *(Link(name, name, table.name) for name in teams[:1] if len(links) == 1)]
    days = np.unique(np.floor(times))
    timed = [*[TIME] * table.is_dated, *dates] if recipe.clock.is_dated else []
    periods = {name: Period.of(past[name][past[name] < last], table.east(name)) for name in timed}
    return replace(
        table,
        links=links,
        numbers=[
            name
            for name in columns
            if past[name].dtype.kind == "f" and not np.isnan(past[name]).all()
        ],
        later_dates=[name for name in dates if (past[name] < last).any()],
        categories=categories,
        is_single=is_single,
        periods={name: period for name, period in periods.items() if period},
        first_time=float(days[0]) if len(days) else 0,
        longest_pause=float(np.diff(days).max(initial=0)),
    )


def _common(events: Events, name: str, owner: str, cells: pd.Series, is_exact: bool) -> list[str]:
    """The categories of at least five keys, the commonest first, if they cover most events."""
    owners = pd.Series(events[owner]).groupby(events[name]).agg(["size", "nunique"])
    owners = owners.drop(NO_CODE, errors="ignore").sort_values(
        "size", ascending=False, kind="stable"
    )
    common = owners[owners["nunique"] >= FEWEST_PEOPLE].head(_MOST_CATEGORIES)
    if not common["size"].sum() >= max(_LEAST_COVERED * owners["size"].sum(), 1):
        return []
    spellings = first_spellings(cells, is_exact)
    return [spellings[code] for code in common.index if code in spellings]


def _is_a_team(events: Events, name: str, owner: str) -> bool:
    """Whether keys mostly stay with one value, which they share with others."""
    rows = pd.DataFrame({"owner": events[owner], "time": events[TIME], "value": events[name]})
    rows = rows[rows["value"] != NO_CODE].sort_values([*rows]).drop_duplicates(["owner", "time"])
    stays = (rows["value"].diff() == 0)[rows["owner"].duplicated()]
    owners = rows.groupby("value")["owner"].nunique()
    return len(owners) >= _FEWEST_TEAMS and stays.mean() > _STICKY and owners.median() > 1
