"""Compares new rows with a profile, a chunk at a time, and says what has changed."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Bools, Floats, Ints
from ..errors import listed
from ..estimation.verdict import percent
from ..limits import FEWEST_PEOPLE
from ..tables.cells import distinct
from ..tables.schema import Schema, Table
from .profile import LEVELS, Counts, Profile, source_column
from .shifts import Shifts, rank_test
from .wording import value_text

PREDICTIONS = "(predicted class)"
_FALSE_ALARMS = 0.02  # the most that chance may raise in one check, over all its columns
_SMALLEST_SIZE_OF_RANKS = 0.1  # the largest gap between the two cumulative shares
_FEWEST_TO_POOL = 30  # rarer categories may be among the commonest by luck
_EXAMPLES, _MOST_UNSEEN_COUNTED = 3, 1_000


class DriftCheck:
    """`predicted` counts the classes that the model gave to rows like the profile's, if known.

    It answers its own training rows otherwise than new ones. So unless those rows are known to
    have been `held_out`, the predicted classes cannot drift alone.
    """

    def __init__(
        self, schema: Schema, profile: Profile, predicted: Any = None, held_out: bool = True
    ) -> None:
        self.schema, self.profile, self.predicted_before = schema, profile, predicted
        self.held_out = held_out
        self.counts: Counts | None = None
        self.predicted: Any = 0
        self.unseen: dict[int, Counter[str]] = {}  # by column, the rows of the commonest

    def add(self, table: Table, predicted: Any = 0) -> None:
        """`predicted` counts the table's rows by predicted class."""
        counts = self.profile.count(table)
        self.counts = counts if self.counts is None else self.counts + counts
        self.predicted = self.predicted + predicted
        for j in np.flatnonzero(counts.unseen).tolist():
            places, names = distinct(source_column(table, j)[np.isnan(table.matrix[:, j])])
            rows = self.unseen.get(j, Counter()) + Counter(names[i] for i in places if i >= 0)
            self.unseen[j] = Counter(dict(rows.most_common(_MOST_UNSEEN_COUNTED)))


class Findings:
    """What a finished check shows. Its arrays have an entry for each column of the profile."""

    def __init__(self, check: DriftCheck) -> None:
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
        self.kinds = {
            "missing": self._missing(),
            "unseen": self._unseen(),
            "category": self._categories(),
            "number": self._numbers(),
            "word": self._words(),
        }

    def _shifts(self, before: Any, now: Any, valid: Any) -> Shifts:
        present = self.before.present[:, None], self.now.present[:, None]
        return Shifts.of(before, present[0], now, present[1], valid)

    def _missing(self) -> Shifts:
        before, now = self.before, self.now
        return Shifts.of(before.missing[:, None], before.rows, now.missing[:, None], now.rows)

    def _unseen(self) -> Shifts:
        before, now = self.before.unseen, self.now.unseen
        risen = now * self.before.present > before * self.now.present
        return self._shifts(before[:, None], now[:, None], risen[:, None])

    def _categories(self) -> Shifts:
        """Each common category, and last all the rare ones that training knew."""
        known = self._categorical & ~np.isnan(self.marks)
        before, now = ((c.at_most - c.below) * known for c in (self.before, self.now))
        frequent = before >= _FEWEST_TO_POOL
        rare = [
            np.column_stack([rows, counts.present - counts.unseen - (rows * frequent).sum(axis=1)])
            for rows, counts in [(before, self.before), (now, self.now)]
        ]
        return self._shifts(rare[0], rare[1], np.column_stack([known, frequent.any(axis=1)]))

    def _numbers(self) -> Shifts:
        """Values below each mark, and then those at most at it. Dates are meant to move on."""
        before, now = (np.hstack([c.below, c.at_most]) for c in (self.before, self.now))
        earlier = now * self.before.present[:, None] > before * self.now.present[:, None]
        return self._shifts(before, now, ~self._categorical & (earlier | ~self._dates))

    def _words(self) -> Shifts:
        before, now = np.zeros((2, *self.marks.shape))
        texts = list(self.check.profile.words)
        before[texts], now[texts] = self.before.with_word, self.now.with_word
        return self._shifts(before, now, before > 0)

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
    def size(self) -> Floats:
        """Of the largest shift of a kind that was found, or else of the largest of any."""
        largest = np.array([shifts.size.max(axis=1) for shifts in self.kinds.values()])
        found = largest * np.array(list(self.shown_by.values()))
        return np.where(self.drifted, found.max(axis=0), largest.max(axis=0))

    def frame(self, reliance: Floats, classes: Any) -> pd.DataFrame:
        """Drifted columns first, and within those and the others, by the model's reliance."""
        least = np.min([shifts.p_value.min(axis=1) for shifts in self.kinds.values()], axis=0)
        p_value = np.minimum(least * self._n_tests, self._ranks[0]) * (len(self.columns) + 1)
        columns = pd.DataFrame(
            {
                "column": self.names,
                "drifted": self.drifted,
                "reliance": reliance[self.columns],
                "change": [self.change(i) if yes else "" for i, yes in enumerate(self.drifted)],
                "size": self.size,
                "p_value": np.minimum(p_value, 1),
                "missing_before": self.before.missing / self.before.rows,
                "missing": self.now.missing / self.now.rows,
                "unseen": self.now.unseen / self.now.rows,
            }
        ).sort_values("reliance", ascending=False, kind="stable")
        if self.check.predicted_before is not None:
            columns = pd.concat([columns, self._predictions(classes)])
        return columns.sort_values("drifted", ascending=False, kind="stable", ignore_index=True)

    def _predictions(self, classes: Any) -> pd.DataFrame:
        before, now = np.array([[self.check.predicted_before], [self.check.predicted]])
        shifts = Shifts.of(before, before.sum(), now, now.sum())
        n_tests = len(classes) * (len(self.columns) + 1)
        drifted = shifts.evidence * n_tests <= _FALSE_ALARMS
        drifted &= self.check.held_out or self.drifted.any()
        # Two classes move alike, so name the one that has grown.
        i = int((shifts.now - shifts.before).argmax()) if len(classes) == 2 else shifts.clearest(0)
        shares = _of_rows(shifts.now[0, i], shifts.before[0, i], "rows")
        return pd.DataFrame(
            {
                "column": PREDICTIONS,
                "drifted": drifted,
                "change": f"{listed([classes[i]])} for {shares}" if drifted else "",
                "size": shifts.size.max(),
                "p_value": min(shifts.p_value.min() * n_tests, 1),
            }
        )

    def change(self, column: int) -> str:
        """What happened to a drifted column, which is given by its place in the profile."""
        return "; ".join(self._changes(column))

    def _changes(self, column: int) -> Iterator[str]:
        schema, j = self.check.schema, int(self.columns[column])
        noun = "values" if self.before.missing[column] or self.now.missing[column] else "rows"
        for kind in (kind for kind, shown in self.shown_by.items() if shown[column]):
            shifts = self.kinds[kind]
            i = shifts.clearest(column)
            now, before = shifts.now[column, i], shifts.before[column, i]
            if kind == "missing":
                yield f"missing in {_of_rows(now, before, 'rows')}"
            elif kind == "unseen":
                commonest = self.check.unseen[j].most_common(_EXAMPLES)
                examples = listed(name for name, rows in commonest if rows >= FEWEST_PEOPLE)
                such_as = f", such as {examples}," if examples else ""
                yield f"unseen categories{such_as} in {percent(now)} of {noun}"
            elif kind == "word":
                word = listed([self.check.profile.words[j][i]])
                yield f"the word {word} in {_of_rows(now, before, noun)}"
            elif kind == "category" and i == len(LEVELS):
                yield f"rare categories in {_of_rows(now, before, noun)}"
            elif kind == "category":
                name = listed([value_text(schema, j, self.marks[column, i])])
                yield f"{name} in {_of_rows(now, before, noun)}"
            else:
                side = [["at least", "above"], ["below", "at most"]][int(now > before)]
                mark = value_text(schema, j, self.marks[column, i % len(LEVELS)])
                mark += " characters" * bool(schema.free_text[j])
                shares = (now, before) if now > before else (1 - now, 1 - before)
                yield f"{side[i // len(LEVELS)]} {mark} in {_of_rows(*shares, noun)}"


def _in_bins(counts: Counts) -> Ints:
    """Rows before the first mark, on it, between it and the next, and so on."""
    limits = np.sort(np.hstack([counts.below, counts.at_most]), axis=1)
    return np.diff(limits, axis=1, prepend=0, append=counts.present[:, None])


def _of_rows(now: float, before: float, noun: str) -> str:
    return f"{percent(now)} of {noun} ({percent(before)} before)"
