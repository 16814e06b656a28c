"""Builds a recipe's columns for some rows, and says where the tables seem not to fit it."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from .._runtime.types import Floats
from ..errors import InputError, counted, listed, note
from ..screening.identifiers import is_headed_as_key
from ..table.names import match_names
from .codes import codes_of, refuse_rounded
from .partitions import Partitions
from .recipe import Recipe, Related
from .sources import EventReader, Events
from .summaries import LAST, summarise

_FEWEST_TO_MATCH = 20


def built_columns(
    recipe: Recipe, reader: EventReader, rows: pd.DataFrame, as_of: Floats, n_jobs: int | None
) -> pd.DataFrame:
    columns: Events = {}
    last_codes: dict[str | None, Events] = {None: keys_of(recipe, rows)}
    for table in recipe.tables:
        wanted = [*table.numbers, *table.later_dates, *table.categories]
        if recipe.outcome and recipe.outcome.table == table.name:
            wanted += recipe.outcome.where
        for link in table.links:
            keys = last_codes[link.through][link.key]
            with ExitStack() as files:
                events = Partitions(reader.chunks(table.name), link.column, wanted, keys, files)
                task = partial(summarise, recipe, _in_full(table, reader), link)
                found = events.columns(task, keys, as_of, n_jobs, f"Summarising {table.name}")
            codes = {name: found.pop(LAST + name) for name in table.categories}
            last_codes.setdefault(table.name, codes)
            columns |= found
            if not events.n_matched and len(rows) >= _FEWEST_TO_MATCH:
                note(
                    f"No row's {link.key!r} occurs in {table.name!r}. Check that they are written "
                    "alike."
                )
        if table.links:
            _note_gaps(recipe, table, events, as_of)
    if clashes := [name for name in columns if name in rows]:
        raise InputError(
            f"The rows already have {listed(clashes, 3)}, which is built from the related tables. "
            "Give the rows without those columns."
        )
    return pd.DataFrame(columns, rows.index, copy=False)


def _in_full(table: Related, reader: EventReader) -> Related:
    """A table of attributes gives all its categories, and the fit pools the rare as it does any."""
    if table.is_dated or not table.is_single:
        return table
    own = reader.categories(table.name)
    shown = {
        name: own[name] for name in table.categories if name in own and not is_headed_as_key(name)
    }
    return replace(table, categories=table.categories | shown)


def keys_of(recipe: Recipe, rows: pd.DataFrame) -> Events:
    found = match_names([*map(str, rows)], recipe.keys)
    if absent := [key for key in recipe.keys if key not in found]:
        raise InputError(f"The rows lack {listed(absent)}, which links them to the related tables.")
    for name in found.values():
        refuse_rounded(rows[name], "the rows")
    return {key: codes_of(rows[name], recipe.is_exact) for key, name in found.items()}


def _note_gaps(recipe: Recipe, table: Related, events: Partitions, as_of: Floats) -> None:
    if events.n_undated:
        note(f"Left out {counted(int(events.n_undated), 'row')} of {table.name!r} without a date.")
    days, text_of = events.days.index, recipe.clock.text_of
    if not table.is_dated or table.is_single or not len(days):
        return
    window = recipe.windows[0].length
    allowed = max(2 * table.longest_pause, window / 4) + 1 + window * table.is_delayed
    latest = max(days[days < as_of.max()], default=-np.inf)
    if as_of.max() - latest > allowed and latest == days[-1]:
        note(
            f"{table.name!r} ends on {text_of(latest)}, long before {text_of(as_of.max())}. "
            "Everyone will seem to have gone quiet: give newer events, or an earlier --as-of."
        )
    if days[0] > table.first_time + allowed + window and recipe.built:
        note(
            f"{table.name!r} begins on {text_of(days[0])}, and in training it began on "
            f"{text_of(table.first_time)}. Counts and totals will be too low: give all its events."
        )
