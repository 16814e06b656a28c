"""What each row learns of its key's events: only of those strictly before its date."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._kernels.history import places_before, running_summaries
from .._runtime.types import Bools, Floats, Ints
from ..table.cells import TRUTHS
from .codes import NO_CODE, codes_of_texts
from .partitions import KEY
from .periods import Period
from .recipe import TIME, Link, Outcome, Recipe, Related
from .sources import Events, of_rows

Named = Iterator[tuple[str, Any]]

LAST = "\0last "  # before a column's name: the code in a row's last event
_MOST_IN_FULL, _MOST_COUNTED = 10, 6  # numbers with every summary, and categories of a column


@dataclass(frozen=True)
class Timeline:
    """Events in the order of key and time, and where each row's begin and end among them."""

    events: Events
    starts: Ints
    ends: Ints  # (cuts, rows): before the row's date, and then before each window

    @classmethod
    def of(cls, events: Events, keys: Ints, cuts: Floats) -> "Timeline":
        events = of_rows(events, np.lexsort((events[TIME], events[KEY])))
        starts, stops = (np.searchsorted(events[KEY], keys, side) for side in ("left", "right"))
        return cls(events, starts, places_before(events[TIME], starts, stops, cuts))

    def where(self, holds: Bools) -> "Timeline":
        """With only these events, and only their times."""
        before = np.append(0, np.cumsum(holds))
        return Timeline({TIME: self.events[TIME][holds]}, before[self.starts], before[self.ends])

    @property
    def counts(self) -> Floats:
        """Of all time, and then of each window."""
        return np.vstack([self.ends[0] - self.starts, self.ends[0] - self.ends[1:]]).astype(float)

    def at(self, values: Any, ends: Ints, otherwise: Any = np.nan) -> Any:
        """For each row, the value of its last event before `ends`."""
        if not len(values):
            return np.full(ends.shape, otherwise)
        return np.where(ends > self.starts, values[np.minimum(ends, len(values)) - 1], otherwise)

    @property
    def first_time(self) -> Floats:
        return self.at(self.events[TIME], np.minimum(self.starts + 1, self.ends[0]))

    @property
    def last_time(self) -> Floats:
        return self.at(self.events[TIME], self.ends[0])

    @cached_property
    def is_a_new_moment(self) -> Bools:
        keys, times = self.events[KEY], self.events[TIME]
        return np.append(True, (keys[1:] != keys[:-1]) | (times[1:] != times[:-1]))[: len(keys)]

    def last(self, values: Any) -> Any:
        """Of several at the last moment, the mean or the highest code, in any order."""
        moment, begins = np.cumsum(self.is_a_new_moment) - 1, np.flatnonzero(self.is_a_new_moment)
        if values.dtype.kind == "i":
            return self.at(np.maximum.reduceat(values, begins)[moment], self.ends[0], NO_CODE)
        is_known = ~np.isnan(values)
        means = np.bincount(moment, np.where(is_known, values, 0)) / np.bincount(moment, is_known)
        return self.at(means[moment], self.ends[0])

    def summaries(self, values: Floats) -> dict[str, Floats]:
        """Each has a line for all time, and a sum or a mean has one more for each window."""
        running = running_summaries(self.events[KEY], np.ascontiguousarray(values, float)).T
        counts, sums = (self.at(one, self.ends, 0.0) for one in running[:2])
        counts, sums = (np.vstack([one[0], one[0] - one[1:]]) for one in (counts, sums))
        squares, least, greatest = (self.at(one, self.ends[:1]) for one in running[2:])
        return {
            "mean": sums / counts,
            "sum of": sums,
            "spread of": np.sqrt(squares / np.where(counts[0] > 1, counts[0] - 1, np.nan)),
            "lowest": least,
            "highest": greatest,
        }


def summarise(
    recipe: Recipe, table: Related, link: Link, events: Events, keys: Ints, as_of: Floats
) -> Events:
    """One link's columns for some rows, and the codes of their last events."""
    period = table.periods.get(TIME)
    end = period.start(as_of) if period else as_of  # the row's own day or month is not yet over
    if table.is_delayed and recipe.horizon:  # a label is known from the end of its horizon on
        end = np.nextafter(recipe.horizon.after(end, -1), np.inf)
    cuts = np.array([end, *(window.after(end, -1) for window in recipe.windows)])
    timeline = Timeline.of(events, keys, cuts)
    writer = _Columns(recipe, table, timeline, as_of)
    with np.errstate(all="ignore"):
        columns = [*writer.last_values(), *(writer.aggregates() if not table.is_single else ())]
        for name in table.later_dates:
            columns += writer.later_date(name, keys, cuts)
    codes = {LAST + name: timeline.last(timeline.events[name]) for name in table.categories}
    return {name + table.by(link): values for name, values in columns} | codes


@dataclass(frozen=True)
class _Columns:
    recipe: Recipe
    table: Related
    timeline: Timeline
    as_of: Floats

    @property
    def _periods(self) -> list[str]:
        windows = self.recipe.windows if self.table.is_dated else []
        return ["", *(f" in the last {window}" for window in windows)]

    def _since(self, what: str, times: Floats) -> tuple[str, Floats]:
        return f"{self.recipe.unit}s since {what}", self.as_of - times

    def _counts(self, timeline: Timeline, which: str = "") -> Named:
        for period, counts in zip(self._periods, timeline.counts, strict=False):
            yield f"number of {self.table.name}{which}{period}", counts
        if self.table.is_dated:
            yield self._since(f"last {self.table.singular}{which}", timeline.last_time)

    def last_values(self) -> Named:
        table, timeline = self.table, self.timeline
        if table.is_single and table.is_dated:
            yield f"number of {table.name}", timeline.counts[0]
            yield self._since(f"the {table.singular}", timeline.last_time)
        if not (table.is_single or table.is_dated):
            return
        whose = table.singular if table.is_single else f"last {table.singular}"
        for name in table.numbers:
            yield f"{name} of {whose}", timeline.last(timeline.events[name])
        for name, common in table.categories.items():
            if common:
                codes = timeline.last(timeline.events[name])
                places = pd.Index(codes_of_texts(common, self.recipe.is_exact)).get_indexer(codes)
                texts = np.array([*common, "(other)"], dtype=object)[places]
                yield f"{name} of {whose}", np.where(codes == NO_CODE, None, texts)

    def aggregates(self) -> Named:
        table, timeline, outcome = self.table, self.timeline, self.recipe.outcome
        yield from self._counts(timeline)
        if table.is_dated:
            yield from self._rhythm()
        if outcome is not None and outcome.table == table.name and outcome.where:
            holds = is_outcome(timeline.events, outcome, self.recipe.is_exact)
            yield from self._counts(timeline.where(holds), outcome.condition)
        for place, name in enumerate(table.numbers):
            for how, lines in timeline.summaries(timeline.events[name]).items():
                periods = self._periods if place < _MOST_IN_FULL else [""] * (how == "mean")
                for period, values in zip(periods, lines, strict=False):
                    yield f"{how} {name} of {table.name}{period}", values
        for name, common in table.categories.items():
            yield from self._category(name, common[:_MOST_COUNTED])

    def _rhythm(self) -> Named:
        table, timeline, units = self.table, self.timeline, f"{self.recipe.unit}s"
        keys, times = timeline.events[KEY], timeline.events[TIME]
        has_a_gap = timeline.is_a_new_moment & (np.diff(keys, prepend=-1) == 0)
        gaps = np.where(has_a_gap, np.diff(times, prepend=np.nan), np.nan)
        summaries, age = timeline.summaries(gaps), self.as_of - timeline.first_time
        yield f"{units} since first {table.singular}", age
        yield f"{table.name} per {self.recipe.unit} since the first", timeline.counts[0] / (age + 1)
        yield f"{units} between the last two {table.name}", timeline.last(gaps)
        for how in ("mean", "spread of", "highest"):
            yield f"{how} {units} between {table.name}", summaries[how][0]
        overdue = (self.as_of - timeline.last_time) / (summaries["mean"][0] + 1)
        yield f"usual gaps since last {table.singular}", overdue

    def _category(self, name: str, common: list[str]) -> Named:
        table, timeline = self.table, self.timeline
        codes, all_counts = timeline.events[name], timeline.counts
        is_new = ~pd.DataFrame({KEY: timeline.events[KEY], name: codes}).duplicated().to_numpy()
        different = timeline.where(is_new & (codes != NO_CODE)).counts[0]
        yield f"number of different {name} in {table.name}", different
        for text, code in zip(common, codes_of_texts(common, self.recipe.is_exact), strict=True):
            some, which = timeline.where(codes == code), f" with {name} = {text}"
            yield f"number of {table.name}{which}", (counts := some.counts)[0]
            for period, shares in zip(self._periods, counts / all_counts, strict=False):
                yield f"share of {table.name}{which}{period}", shares
            if table.is_dated:
                yield self._since(f"last {table.singular}{which}", some.last_time)

    def later_date(self, name: str, keys: Ints, cuts: Floats) -> Named:
        """Such a date is an event of its own. One that is still to come is as good as missing."""
        table, events, times = self.table, self.timeline.events, self.timeline.events[name]
        named = table.periods.get(name)
        is_vague = ((times % 1 == 0) & self.recipe.clock.is_dated) | bool(named)
        ends = np.nextafter((named or Period()).start(times, 1), times)  # it may be any moment
        over = np.maximum(events[TIME], np.where(is_vague, ends, times))
        own = {KEY: events[KEY], TIME: over, "date": times, "delay": times - events[TIME]}
        known = Timeline.of(of_rows(own, ~np.isnan(times)), keys, cuts)
        latest = known.summaries(known.events["date"])["highest"][0]
        yield self._since(f"{name} of {table.singular}", latest)
        if table.is_single:
            return
        for period, counts in zip(self._periods, known.counts, strict=False):
            yield f"number of {table.name} with a past {name}{period}", counts
        yield (
            f"number of {table.name} without a past {name}",
            (self.timeline.counts - known.counts)[0],
        )
        if table.is_dated:
            delays = known.summaries(known.events["delay"])["mean"][0]
            yield f"mean {self.recipe.unit}s to {name} of {table.name}", delays


def is_outcome(events: Events, outcome: Outcome, is_exact: bool) -> Bools:
    holds = np.ones(len(events[TIME]), dtype=bool)
    for name, texts in outcome.where.items():
        if events[name].dtype.kind == "i":
            holds &= np.isin(events[name], codes_of_texts(texts, is_exact))
        else:
            holds &= np.isin(
                events[name],
                [TRUTHS.get(text.lower(), pd.to_numeric(text, "coerce")) for text in texts],
            )
    return holds


def outcomes(recipe: Recipe, events: Events, keys: Ints, as_of: Floats) -> Events:
    """Whether an outcome follows each row within the horizon, its own date included."""
    assert recipe.outcome is not None
    assert recipe.horizon is not None
    events = of_rows(events, is_outcome(events, recipe.outcome, recipe.is_exact))
    timeline = Timeline.of(events, keys, np.array([recipe.horizon.after(as_of), as_of]))
    return {TIME: timeline.counts[1] > 0}


def past_outcomes(recipe: Recipe, events: Events, keys: Ints, as_of: Floats) -> Events:
    """The times of each row's first and last outcome before its date."""
    assert recipe.outcome is not None
    events = of_rows(events, is_outcome(events, recipe.outcome, recipe.is_exact))
    timeline = Timeline.of(events, keys, as_of[None])
    return {"first": timeline.first_time, "last": timeline.last_time}


def first_times(events: Events, keys: Ints, as_of: Floats) -> Events:
    return {TIME: Timeline.of(events, keys, as_of[None]).first_time}
