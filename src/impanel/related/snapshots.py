"""Labelled rows from events: each entity at each date, and whether an outcome followed."""

from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.types import Bools, Floats, Ints
from ..errors import InputError, counted
from .building import keys_of
from .partitions import Partitions
from .recipe import TIME, Recipe
from .sources import EventReader, Events
from .summaries import first_times, outcomes, past_outcomes

_FEWEST_DATES, _MOST_DATES, _MOST_ROWS = 12, 60, 150_000
_FEWEST_REPEATS, _TIMES_FEWER = 3, 5
_STRAYS = 0.001  # the share of events whose dates may be mistyped


class Snapshots:
    """`known_since` is the time from which each entity's own row shows that it existed."""

    def __init__(
        self,
        recipe: Recipe,
        reader: EventReader,
        entities: pd.DataFrame,
        known_since: Floats,
        files: ExitStack,
    ) -> None:
        assert recipe.outcome is not None
        assert recipe.horizon is not None
        self._recipe, self._horizon, name = recipe, recipe.horizon, recipe.outcome.table
        self._label = f"{recipe[name].singular} within {recipe.horizon}"
        self._keys = keys_of(recipe, entities)[recipe.outcome.entity]
        self._since, never = known_since, np.full(len(entities), np.inf)
        for table in recipe.tables:
            for link in table.links:
                if table.is_dated and (link.key, link.through) == (recipe.outcome.entity, None):
                    wanted = [*recipe.outcome.where] * (table.name == name)
                    events = Partitions(
                        reader.chunks(table.name), link.column, wanted, self._keys, files
                    )
                    first = events.columns(first_times, self._keys, never, None, "")[TIME]
                    self._since = np.fmin(self._since, first)
                    if table.name == name:
                        self._events = events
        self.first_day, self.last_day = _span_of(self._events.days, self._horizon.length)

    @property
    def last_date(self) -> float:
        """The latest whose horizon the events cover. Their last day may not be whole."""
        return float(self._horizon.after(np.array([self.last_day]), -1)[0])

    def dates(self, last: float) -> Floats:
        """A horizon apart, or closer if that gives too few. The first has some history."""
        length = self._horizon.length
        span = last - self.first_day - min(length, (last - self.first_day) / 8)

        if span < 2 * length:
            raise InputError(
                f"The events span {counted(int(last + length - self.first_day), self._recipe.unit)}"
                f", too few to learn and test a horizon of {self._horizon}. That takes over three "
                "horizons: give older events, or a shorter --horizon."
            )
        # A step that divides the horizon wastes no date in the gap before a test.
        step = length / np.ceil(length * (_FEWEST_DATES - 1) / span)
        ages = step * np.arange(min(span // step + 1, _MOST_DATES))[::-1]
        return last - (np.unique(np.ceil(ages.round(6)))[::-1] if length >= 1 else ages)

    def _outcomes_before(self, date: Any) -> Events:
        dates = np.broadcast_to(date, len(self._keys)).astype(float)
        return self._events.columns(
            partial(past_outcomes, self._recipe), self._keys, dates, None, ""
        )

    def is_final(self, date: float) -> bool:
        """Whether far fewer have had the outcome on a second day than chance would give."""
        past = self._outcomes_before(date)
        n_once, n_twice = np.sum(past["first"] < date), np.sum(past["last"] >= past["first"] + 1)
        by_chance = n_once**2 / max(np.sum(self._since < date), 1) / 2
        return bool(by_chance >= _FEWEST_REPEATS and n_twice <= by_chance / _TIMES_FEWER)

    def have_ended(self, date: Any) -> Bools:
        """Which entities have had an outcome before this date, or each before its own."""
        return ~np.isnan(self._outcomes_before(date)["first"])

    def at(
        self, dates: Floats, is_final: bool, seed: int | None = None
    ) -> tuple[Ints, Floats, pd.Series]:
        """Each row's entity, date and label. Given a `seed`, very many are thinned at random."""
        if dates.max() > self.last_date:
            clock = self._recipe.clock
            raise InputError(
                f"The events end on {clock.text_of(self.last_day)}, so labels are known only up to "
                f"{clock.text_of(self.last_date)}. Give an earlier --as-of, or newer events."
            )
        until = self._outcomes_before(dates.max())["first"] if is_final else np.nan

        def exist(date: float) -> Bools:
            return (self._since < date) & ~np.less(until, date)

        share = 1 if seed is None else _MOST_ROWS / max(sum(exist(date).sum() for date in dates), 1)
        draw = np.random.default_rng(seed).random
        existing = [
            np.flatnonzero(exist(date) & (draw(len(self._since)) < share)) for date in dates
        ]
        rows, as_of = np.concatenate(existing), np.repeat(dates, [*map(len, existing)])
        if not len(rows):
            raise InputError("No row has an event before that date. Give a later --as-of.")
        follows = self._events.columns(
            partial(outcomes, self._recipe), self._keys[rows], as_of, None, ""
        )
        return rows, as_of, pd.Series(np.where(follows[TIME], "yes", "no"), name=self._label)


def _span_of(days: pd.Series, pause: float) -> tuple[float, float]:
    """The first and last day with events, without strays that lie a `pause` from the rest."""
    shares, times = days.cumsum().to_numpy() / days.sum(), days.index.to_numpy()
    breaks = np.flatnonzero(np.diff(times) > pause)
    start = max(breaks[shares[breaks] < _STRAYS] + 1, default=0)
    return float(times[start]), float(times[min(breaks[shares[breaks] > 1 - _STRAYS], default=-1)])
