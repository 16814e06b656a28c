"""The related tables that a verb is given: a recipe is learned from them, or applied to them."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._runtime.types import Bools, Floats, Ints
from ..errors import InputError, counted, note
from ..io.options import ReadOptions
from ..related.building import built_columns
from ..related.dating import AS_OF, dated, known_since, without_later_dates
from ..related.planning import planned, with_all_contents
from ..related.recipe import Recipe
from ..related.snapshots import Snapshots
from ..related.sources import EventReader, as_in_recipe, drops_in, listed_drops, related_sources
from ..reports.history import note_recipe, on_classes
from ..table.clock import Horizon
from ..table.column import as_dates


class History(NamedTuple):
    rows: pd.DataFrame  # with the built columns. Snapshots are indexed anew
    recipe: Recipe
    labels: pd.Series | None  # if they were made from events
    places: Ints | None = None  # among the given rows: each snapshot's, or those that a fit has too
    have_ended: Bools | None = None  # of new rows, those that have had a final outcome


@dataclass(frozen=True)
class HistoryRequest:
    related: Any
    as_of: Any = None
    horizon: Any = None
    link: Any = None
    event: str | None = None
    where: Any = None

    def __post_init__(self) -> None:
        if not isinstance(self.related, Mapping | list | tuple | None):
            related_sources(self.related, ReadOptions())  # which refuses a frame without a name
        flags = {"--as-of": self.as_of, "--link": self.link, "--event": self.event}
        if not self.related and (given := [name for name, one in flags.items() if one is not None]):
            raise InputError(f"{given[0]} goes with --related, such as --related invoices.csv.")
        if self.where is not None and self.event is None:
            raise InputError("--where goes with --event, such as --event invoices.")
        if self.event is not None and self.horizon is None:
            raise InputError(
                "--event needs --horizon, such as --horizon 90d: how soon it must follow."
            )

    def of_rows(self, options: ReadOptions) -> ReadOptions:
        """Without the columns to drop that are a related table's."""
        theirs = drops_in(options, [*related_sources(self.related or [], options)])
        return replace(options, drop=[one for one in listed_drops(options) if one not in theirs])

    def learn(
        self, rows: pd.DataFrame, options: ReadOptions, target: Any, seed: int, n_jobs: int
    ) -> History:
        """Find a recipe for these rows, and build its columns."""
        sources, labels, places = related_sources(self.related, options), None, None
        horizon = Horizon.of(self.horizon)
        recipe = planned(
            rows, sources, self.as_of, horizon, self.link, self.event, self.where, target
        )
        with ExitStack() as files:
            reader = EventReader(sources, recipe, files)
            if recipe.outcome is None:
                rows, as_of = dated(recipe, rows, self.as_of)
            else:
                (rows, recipe, labels, places, _), as_of = _snapshots(
                    recipe, reader, rows, self.as_of, seed
                )
            recipe = with_all_contents(recipe, reader, sources, as_of)
            built = built_columns(recipe, reader, rows, as_of, n_jobs)
        recipe = replace(recipe, built=list(built))
        note_recipe(recipe)
        if recipe.outcome is not None:
            first, last = map(recipe.clock.text_of, (as_of.min(), as_of.max()))
            note(
                f"Made {len(rows):,} rows: each {recipe.outcome.entity!r} that existed by then, at "
                f"{counted(len(np.unique(as_of)), 'date')} from {first} to {last}. "
                f"{on_classes(recipe)}"
            )
        return History(_beside(rows, built), recipe, labels, places)

    def apply(
        self, recipe: Recipe, rows: pd.DataFrame, options: ReadOptions, with_labels: bool = False
    ) -> History:
        """Build a model's columns. A model of events can label its rows too."""
        sources = as_in_recipe(related_sources(self.related or [], options), recipe)
        reader, labels = EventReader(sources, recipe), None
        if recipe.outcome is not None and with_labels:
            (rows, _, labels, *_), as_of = _snapshots(recipe, reader, rows, self.as_of, None)
        else:
            rows, as_of = dated(recipe, rows, self.as_of)
            rows = without_later_dates(recipe, rows, as_of)
        built = built_columns(recipe, reader, rows, as_of, -1)
        if recipe.outcome is None or with_labels:
            return History(_beside(rows, built), recipe, labels)
        note(on_classes(recipe))
        is_new = built.filter(regex=f"^{recipe.unit}s since ").isna().all(axis=1).to_numpy()
        if is_new.any():
            note(
                f"{is_new.sum():,} of the rows have no event before their date, so little is known "
                "of them."
            )
        since, have_ended = known_since(recipe, rows), np.zeros(len(rows), dtype=bool)
        if recipe.outcome.is_final:
            with ExitStack() as files:
                have_ended = Snapshots(recipe, reader, rows, since, files).have_ended(as_of)
        existing = np.flatnonzero((~is_new | (since < as_of)) & ~have_ended)
        return History(_beside(rows, built), recipe, None, existing, have_ended)


def _snapshots(
    recipe: Recipe, reader: EventReader, entities: pd.DataFrame, date: Any, seed: int | None
) -> tuple[History, Floats]:
    """With a `seed`, at dates to learn from up to `date`. Without, at that one or the latest."""
    with ExitStack() as files:
        snapshots = Snapshots(recipe, reader, entities, known_since(recipe, entities), files)
        given = snapshots.last_date if date is None else dated(recipe, entities, date)[1]
        last, *others = np.unique(given)
        if others:
            raise InputError(
                f"Where events make the labels, --as-of takes one date for all rows, and {date!r} "
                "has several. Give one of them."
            )
        if date is None and seed is None:
            note(
                f"The rows are as of {recipe.clock.text_of(last)}, the latest date with known "
                "labels. For another, add --as-of."
            )
        assert recipe.outcome is not None
        dates, is_final = np.array([last]), recipe.outcome.is_final
        if seed is not None:
            dates, is_final = snapshots.dates(last), snapshots.is_final(last)
        places, as_of, labels = snapshots.at(dates, is_final, seed)
    recipe = replace(recipe, outcome=replace(recipe.outcome, is_final=is_final))
    rows = entities.iloc[places].reset_index(drop=True).assign(**{AS_OF: as_dates(as_of)})
    return History(without_later_dates(recipe, rows, as_of), recipe, labels, places), as_of


def _beside(rows: pd.DataFrame, built: pd.DataFrame) -> pd.DataFrame:
    both = pd.concat([rows, built], axis=1)
    both.attrs = rows.attrs
    return both
