"""Compares new rows with a profile, a chunk at a time, and says what has changed."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.limits import FEWEST_PEOPLE
from .._runtime.types import Bools, Floats, Ints
from ..table.cells import distinct
from ..table.column import are_unseen
from ..table.privacy import is_shared
from ..table.schema import Schema, Table
from .expected import ExpectedScores
from .profile import LEVELS, Counts, Profile
from .shifts import Shifts, angle, rank_test

PREDICTIONS = "(predicted class)"
_RELIANCE_ON_DATES = 0.05
_FALSE_ALARMS = 0.02  # the most that chance may raise in one check, over all its columns
_SMALLEST_SIZE_OF_RANKS = 0.1  # the largest gap between the two cumulative shares
_ROOM = 0.5  # by which a new period may pass training's most extreme, as a share of their range
_MOST_ROOM_OUT_OF_RANGE = 0.5  # as Cohen's h: about 6% of the rows
_MOST_UNSEEN_COUNTED = 1_000


class DriftCheck:
    """`predicted` counts the classes that the model gave to rows like the profile's, if known.

    It answers its own training rows otherwise than new ones. So unless those rows are known to
    have been `held_out`, and the checked rows are new, the predicted classes cannot drift alone.
    """

    def __init__(
        self, schema: Schema, profile: Profile, predicted: Any = None, held_out: bool = True
    ) -> None:
        self.schema, self.profile, self.predicted_before = schema, profile, predicted
        self.held_out = held_out
        self.expected: ExpectedScores | None = None
        self.has_training_rows = False
        self.counts: Counts | None = None
        self.predicted: Any = 0
        self.elapsed = 0.0  # since training, summed over the rows
        self.outgrown: Any = 0
        self.unseen: dict[
            int, Counter[str]
        ] = {}  # by column, the rows of the commonest that many share

    def add(
        self,
        table: Table,
        predicted: Any = 0,
        whose: Callable[[], Ints | None] = lambda: None,
        times: Floats | None = None,
    ) -> None:
        """`predicted` counts the rows by predicted class, and `whose` may give their people."""
        elapsed = self.profile.elapsed(np.full(len(table), np.nan) if times is None else times)
        self.elapsed += elapsed.sum()
        self.outgrown = self.outgrown + self.profile.outgrown(table, elapsed)
        counts = self.profile.count(table)
        self.counts = counts if self.counts is None else self.counts + counts
        self.predicted = self.predicted + predicted
        if not counts.unseen.any() or (people := whose()) is None:
            return
        for j in np.flatnonzero(counts.unseen).tolist():
            is_unseen = are_unseen(table.matrix[:, j])
            places, names = distinct(table.cells(j)[is_unseen])
            places = places[is_shared(places, people[is_unseen], FEWEST_PEOPLE)]
            rows = self.unseen.get(j, Counter()) + Counter(names[i] for i in places if i >= 0)
            self.unseen[j] = Counter(dict(rows.most_common(_MOST_UNSEEN_COUNTED)))


class DriftFindings:
    """What a finished check shows. Its arrays have an entry for each column of the profile.

    Where training spanned time, a change must go beyond its periods, unless not `by_periods`.
    """

    def __init__(self, check: DriftCheck, by_periods: bool = True) -> None:
        assert check.counts is not None
        self.check, self.before, self.now = check, check.profile.counts, check.counts
        schema, self.columns, self.marks = check.schema, check.profile.columns, check.profile.marks
        self.names = [schema.used_names[j] for j in self.columns.tolist()]
        self._categorical = schema.categorical[self.columns, None]
        self._dates = schema.dates[self.columns, None]
        self._level = _FALSE_ALARMS / (len(self.columns) + 1)
        # Half of a column's level goes to its ranks, and the other half to its many shares.
        n_marks = (np.diff(np.sort(self.marks), axis=1) > 0).sum(axis=1) + 1
        self._n_tests = 2 * (n_marks + 3 + len(LEVELS) * schema.free_text[self.columns])
        self._is_continuous = n_marks > len(LEVELS) / 2
        self._swings = check.profile.swings(self.now.rows) if by_periods else None
        self.kinds = dict(self._shifts())

    def _shifts(self) -> Iterator[tuple[str, Shifts]]:
        check, start = self.check, 0
        earlier = check.profile.tallies(self.before, check.schema)
        for kind, (now, of_now) in check.profile.tallies(self.now, check.schema).items():
            before, of_before = earlier[kind]
            valid, risen = np.True_, now * of_before > before * of_now
            if kind == "unseen":
                valid = risen
            elif kind == "number":  # dates are meant to move on
                valid = ~self._categorical & (risen | ~self._dates)
            shifts = Shifts.of(before, of_before, now, of_now, valid)
            if self._swings is not None:
                swings = self._swings[:, :, start : (start := start + now.shape[1])]
                swings, room = self._allowed(kind, shifts, swings)
                shifts = shifts.beyond(swings, room, of_before, of_now)
            yield kind, shifts

    def _allowed(self, kind: str, shifts: Shifts, swings: Floats) -> tuple[Floats, Floats]:
        """The periods' swings with their trends carried on to the new rows, and room beyond."""
        profile, now = self.check.profile, shifts.now
        room = _room(swings, self._is_continuous & (kind == "number"))
        has_many = ~np.isnan(self.marks[:, -1])
        has_room = (now > 0) & (now < 1)  # none or all of the rows is how a broken column looks
        if kind == "missing":  # all blank is broken, even if it once was so in training
            swings = swings * (now < 1)
        elif profile.growth is None or profile.turnover is None:
            pass
        elif kind == "number":
            grown = now + self.check.outgrown / np.maximum(self.now.present, 1)[:, None]
            gap = angle(grown) - angle(now)
            swings = swings + np.maximum([gap, -gap], 0)
            has_room |= np.tile(profile.growth != 0, 2)  # all rows leave a mark behind in the end
        elif kind == "unseen":
            still_known = np.exp(-profile.turnover[:, None] * self.check.elapsed / self.now.rows)
            gap = angle(1 - (1 - shifts.before) * still_known) - angle(shifts.before)
            # Many categories are not all replaced at once, even if they were in the long run.
            swings = np.maximum(swings * ((now < 1) | ~has_many[:, None]), gap)
            room = _ROOM * swings[1]
        elif kind == "category":  # of many or changing ones, any may be the next to come or go
            is_open = (profile.turnover > 0) | has_many
            swings = np.maximum(swings, (is_open * swings[:, :, :-1].max(axis=(0, 2)))[:, None])
            # In a column that is mostly blank, a share of the values is few of the rows.
            filled = np.maximum(self.before.present, 1) / self.before.rows
            room = _ROOM * swings.sum(axis=0) / np.sqrt(filled)[:, None]
        return swings, room * has_room

    @property
    def is_far_ahead(self) -> bool:
        """Whether more time has passed since training than training spanned."""
        span = self.check.profile.span
        return span is not None and self.check.elapsed / self.now.rows > span[1] - span[0]

    @cached_property
    def outside(self) -> Floats:
        """The share of the rows, beyond training's own, with a cell of a sort that it never had."""
        before, now = (
            np.array([one.missing, one.unseen, *_out_of_range(one) * ~self._categorical.T])
            / one.rows
            for one in (self.before, self.now)
        )
        return np.maximum(now - before, 0).sum(axis=0)

    @cached_property
    def _ranks(self) -> tuple[Floats, Bools]:
        """The p-value of a shift of all the values, and whether that is large enough."""
        risen, p_value = rank_test(_in_bins(self.before), _in_bins(self.now))
        numbers = self.kinds["number"]
        gaps = np.abs(numbers.now - numbers.before) * (numbers.size > 0)
        is_tested = ~self._categorical[:, 0] & ~(self._dates[:, 0] & risen)
        return np.where(is_tested, 2 * p_value, 1.0), gaps.max(axis=1) >= _SMALLEST_SIZE_OF_RANKS

    @cached_property
    def shown_by(self) -> dict[str, Bools]:
        """For each kind of change, the columns where it is both significant and large enough."""
        shown = {k: s.evidence * self._n_tests <= self._level for k, s in self.kinds.items()}
        shown["number"] |= (self._ranks[0] <= self._level) & self._ranks[1]
        return shown

    @cached_property
    def drifted(self) -> Bools:
        return np.logical_or.reduce(list(self.shown_by.values()))

    @cached_property
    def usual(self) -> Bools:
        """The columns that differ from training as a whole, but no more than its periods did."""
        as_a_whole = self if self._swings is None else DriftFindings(self.check, by_periods=False)
        return as_a_whole.drifted & ~self.drifted

    @cached_property
    def size(self) -> Floats:
        """Of the largest shift of a kind that was found, or else of the largest of any."""
        largest = np.array([shifts.size.max(axis=1) for shifts in self.kinds.values()])
        found = largest * np.array(list(self.shown_by.values()))
        return np.where(self.drifted, found.max(axis=0), largest.max(axis=0))

    def frame(self, reliance: Floats, changes: list[str], of_predictions: str) -> pd.DataFrame:
        """Drifted columns first, and within those and the others, by the model's reliance.

        `changes` describe each column's drift, and `of_predictions` that of the predicted class.
        """
        least = np.min([shifts.p_value.min(axis=1) for shifts in self.kinds.values()], axis=0)
        p_value = np.minimum(least * self._n_tests, self._ranks[0]) * (len(self.columns) + 1)
        columns = pd.DataFrame(
            {
                "column": self.names,
                "drifted": self.drifted,
                "usual_change": self.usual,
                "reliance": reliance[self.columns],
                "change": changes,
                "size": self.size,
                "p_value": np.minimum(p_value, 1),
                "missing_before": self.before.missing / self.before.rows,
                "missing": self.now.missing / self.now.rows,
                "unseen": self.now.unseen / self.now.rows,
            }
        ).sort_values("reliance", ascending=False, kind="stable")
        if self.check.predicted_before is not None:
            is_seasonal = float(reliance[self.columns] @ self._dates[:, 0]) > _RELIANCE_ON_DATES
            columns = pd.concat([columns, self._predictions(of_predictions, is_seasonal)])
        return columns.sort_values("drifted", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def predicted(self) -> Shifts:
        """How the share of each predicted class has moved."""
        before, now = np.array([[self.check.predicted_before], [self.check.predicted]])
        return Shifts.of(before, before.sum(), now, now.sum())

    def _predictions(self, change: str, is_seasonal: bool) -> pd.DataFrame:
        """A model that `is_seasonal` is meant to predict otherwise as the date moves on."""
        shifts = self.predicted
        n_tests = shifts.now.shape[1] * (len(self.columns) + 1)
        drifted = shifts.evidence * n_tests <= _FALSE_ALARMS
        is_usual = drifted & ((is_seasonal or self.usual.any()) and not self.drifted.any())
        is_comparable = self.check.held_out and not self.check.has_training_rows
        drifted &= ~is_usual & (is_comparable or self.drifted.any())
        return pd.DataFrame(
            {
                "column": PREDICTIONS,
                "drifted": drifted,
                "usual_change": is_usual,
                "change": change if drifted else "",
                "size": shifts.size.max(),
                "p_value": min(shifts.p_value.min() * n_tests, 1),
            }
        )


def _room(swings: Floats, is_continuous: Bools) -> Floats:
    """How much farther than any of training's periods each share may go, as trends do go on.

    A continuous number that has wandered, such as a price, may next wander in any part of its
    range, but not far out of it.
    """
    room = _ROOM * swings.sum(axis=0)
    anywhere = np.broadcast_to(room.max(axis=1, keepdims=True), room.shape).copy()
    anywhere[:, [0, -1]] = np.minimum(anywhere[:, [0, -1]], _MOST_ROOM_OUT_OF_RANGE)
    return np.where(is_continuous[:, None], np.maximum(anywhere, room), room)


def _out_of_range(counts: Counts) -> Ints:
    return np.array([counts.below[:, 0], counts.present - counts.at_most[:, -1]])


def _in_bins(counts: Counts) -> Ints:
    """Rows before the first mark, on it, between it and the next, and so on."""
    limits = np.sort(np.hstack([counts.below, counts.at_most]), axis=1)
    return np.diff(limits, axis=1, prepend=0, append=counts.present[:, None])
