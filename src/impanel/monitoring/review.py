"""For whom a model fails: its figures within each group of rows, and its weak slices.

A weak slice is a condition under which the model is wrong more often than its probabilities
promise. Among thousands of conditions some always look bad by chance. So half of the rows search,
and the other half test what was found and give its figures.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pandas as pd
from scipy.special import ndtri

from .._runtime.types import Bools, Floats, Ints
from ..errors import note
from ..heldout.rows import LEVEL, HeldOut, Interval
from ..metrics.predictions import Predictions
from ..table.privacy import is_shared
from ..table.schema import Schema, Table
from .bands import Bands

_RANGES_OF_GROUPS = 5
_STANDARD_ERRORS = float(ndtri(1 - LEVEL / 2))  # from a value to an end of its interval

_MOST_SLICES, _RANGES, _COLUMNS_PAIRED = 2, 20, 5
_FEWEST_ROWS, _MOST_ROWS, _MOST_COLUMNS, _MOST_CELLS = 200, 30_000, 200, 2_000_000
_FEWEST_PEOPLE_IN_A_SLICE, _LARGEST_SHARE = 20, 2 / 3  # in each half
_TO_FIND, _TO_CONFIRM = 2.5, 2.33  # standard errors; the second is one-sided at 1%
_COST_OF_A_SECOND_COLUMN = 9  # in squared standard errors, which is about what chance gains
_TIMES_AS_WRONG, _POINTS_MORE_WRONG = 1.2, 0.02  # a smaller shortfall is not worth naming


Group = dict[str, Any]  # its column, value and rows; and by name, each figure and its interval


class ColumnGaps(TypedDict):
    column: str
    used: bool  # whether the model reads the column
    rows_not_shown: int
    beyond_chance: dict[str, list[str]]  # by figure, the lowest and the highest group


class GroupReview(TypedDict):
    groups: list[Group]
    gaps: list[ColumnGaps]
    positive: str | None
    rule: str | None  # the decision in words, as a copy of the model may be given another


class Slice(TypedDict):
    columns: list[str]
    values: list[str]
    share: float
    rows: int
    accuracy: float
    interval: list[float]
    promised_accuracy: float


def by_group(
    rows: HeldOut, columns: pd.DataFrame, schema: Schema, positive: int | None, rule: str | None
) -> GroupReview:
    """The figures of each group of each of the `columns`, and the gaps between those groups.

    The `rows` are predicted by the `rule`, and by a model that has this `schema`.
    """
    counted = np.flatnonzero(rows.row_weights)
    rows, columns = rows.take(counted), columns.iloc[counted]
    table, people = Schema.infer(columns).encode(columns), rows.people
    compared = ["accuracy"] if positive is None else ["flagged", "recall", "precision"]
    compared += ["auc", "calibration"]
    level = LEVEL / (len(compared) * columns.shape[1])  # all the tests together err at `LEVEL`
    used, groups = schema.find_in(table.schema.names).values(), []
    gaps: list[ColumnGaps] = []
    for column, name in enumerate(table.schema.names):
        bands = Bands.of(table, column, people, _RANGES_OF_GROUPS)
        is_shown = is_shared(bands.of_rows, people)
        if len(shown := np.unique(bands.of_rows[is_shown]).tolist()) < 2:
            note(f"--by has nothing to compare in {name!r}: it has no two groups of enough people.")
        own = [
            {"column": name, "value": bands.text(band, band)}
            | _figures(rows.take(np.flatnonzero(bands.of_rows == band)), positive)
            for band in shown
        ]
        groups += own
        gaps.append(
            {
                "column": name,
                "used": name in used,
                "rows_not_shown": int((~is_shown).sum()),
                "beyond_chance": {
                    x: pair for x in compared if (pair := _widest_gap(own, x, level))
                },
            }
        )
    label = None if positive is None else rows.classes[positive]
    return {"groups": groups, "gaps": gaps, "positive": label, "rule": rule}


def _figures(rows: HeldOut, positive: int | None) -> Group:
    """A figure is None if these rows leave it undefined, or if it needs a `positive` class."""
    found: dict[str, Interval | None] = dict.fromkeys(
        ["base_rate", "flagged", "recall", "precision"]
    )
    said, happened = rows.support.max(axis=1), rows.support.argmax(axis=1) == rows.y
    if positive is not None:
        said, happened = rows.support[:, positive], rows.y == positive
        flags = rows.flags(positive)
        found = {"base_rate": rows.share(happened), "flagged": flags.pop("share"), **flags}
    found["accuracy"] = rows.share(rows.predicted == rows.y)
    present = np.flatnonzero(rows.class_totals).tolist()
    is_ranked = len(present) > 1 and positive in (None, *present)
    found["auc"] = rows.auc(present if positive is None else [positive]) if is_ranked else None
    weight = rows.row_weights / rows.row_weights.sum()
    too_high = weight * (said - happened)
    gap = rows.interval(lambda some: too_high[some].sum() / weight[some].sum())
    # Where a group's rows happen to agree, its probabilities still say how much they could vary.
    margin = max(
        gap.high - gap.value, _STANDARD_ERRORS * np.sqrt(weight**2 @ (said * (1 - said)).clip(0))
    )
    found["calibration"] = Interval(
        *np.clip(gap.value + np.array([0, -margin, margin]), -1, 1).tolist()
    )
    return {
        "rows": len(rows.y),
        **{name: one and one.value for name, one in found.items()},
        "intervals": {name: [one.low, one.high] for name, one in found.items() if one},
    }


def _widest_gap(groups: list[Group], figure: str, level: float) -> list[str] | None:
    """The lowest and the highest group, of the pairs that differ by more than chance.

    A difference's error comes from the two intervals' near sides (Newcombe, 1998). Each pair is
    tested at its share of `level`.
    """
    if len(groups := [group for group in groups if figure in group["intervals"]]) < 2:
        return None
    value, low, high = np.array([[one[figure], *one["intervals"][figure]] for one in groups]).T
    rises = value - value[:, None]  # from the group of each row to that of each column
    errors = np.hypot((high - value)[:, None], value - low) / _STANDARD_ERRORS
    is_clear = rises > -ndtri(level / (len(groups) * (len(groups) - 1))) * errors + 1e-9
    if not is_clear.any():
        return None
    return [groups[i]["value"] for i in np.unravel_index((rises * is_clear).argmax(), rises.shape)]


class _Condition(NamedTuple):
    bands: Bands
    first: int
    last: int

    @property
    def holds(self) -> Bools:
        return (self.bands.of_rows >= self.first) & (self.bands.of_rows <= self.last)


def weak_slices(rows: HeldOut, table: Table, places: Ints) -> list[Slice] | None:
    """At most two slices, weakest first, or None if the rows are too few to tell.

    The rows are at `places` in `table`.
    """
    schema, counted = table.schema, np.flatnonzero(rows.row_weights)
    if len(counted) < _FEWEST_ROWS:
        return None
    columns = table.fullest_columns(_MOST_COLUMNS)
    columns = columns[~schema.free_text[columns]][:_MOST_COLUMNS]
    most = min(_MOST_ROWS, _MOST_CELLS // max(len(columns), 1))
    kept = np.sort(np.random.default_rng(0).permutation(counted)[:most])
    rows, table = rows.take(kept), table.take(places[kept])
    people = rows.people
    bands = [Bands.of(table, column, people, _RANGES) for column in columns.tolist()]
    searches = rows.block_numbers % 2 == 0  # whole groups, or every other stretch of time
    found, unexplained = [], np.ones(len(kept), dtype=bool)
    for _ in range(_MOST_SLICES):
        searched, tested = (np.flatnonzero(unexplained & half) for half in (searches, ~searches))
        if not (conditions := _Shortfall(rows, searched).worst(bands)):
            break
        holds = np.logical_and.reduce([condition.holds for condition in conditions])
        if not _is_confirmed(rows.take(tested), holds[tested]):
            break
        found.append(_described(conditions, rows.take(np.flatnonzero(holds & ~searches)), holds))
        unexplained &= ~holds
    return sorted(found, key=lambda one: one["accuracy"] - one["promised_accuracy"])


@dataclass(frozen=True, eq=False)
class _Shortfall:
    """How much worse the Brier score of some rows is than their probabilities expect it to be."""

    predictions: Predictions
    rows: Ints

    @cached_property
    def terms(self) -> Floats:
        """Each row's shortfall, its variance as promised and as seen, and a one to count it."""
        some = self.predictions.take(self.rows)
        proba, weight = some.support, some.row_weights
        squares = np.square(proba).sum(axis=1)
        excess = squares - proba[np.arange(len(proba)), some.y]
        # A model that is too sure everywhere has that fault, and no weak slice.
        excess = weight * (excess - max(np.average(excess, weights=weight), 0))
        promised = weight**2 * ((proba**3).sum(axis=1) - squares**2)
        return np.array([excess, promised, excess**2, np.ones(len(proba))])

    def in_errors(self, sums: Floats) -> Floats:
        """The shortfall in standard errors, from sums of `terms`. Zero if too small or large."""
        excess, promised, seen, n_rows = sums
        fits = (n_rows >= _FEWEST_PEOPLE_IN_A_SLICE) & (n_rows <= _LARGEST_SHARE * len(self.rows))
        return np.where(fits, excess / np.sqrt(np.maximum(promised, seen) + 1e-300), 0)

    def worst(self, columns: list[Bands]) -> list[_Condition]:
        """The one or two conditions with the clearest shortfall, or none if that is slight."""
        if not (columns and len(self.rows)):
            return []
        singles = sorted(self._worst_of_each(columns, slice(None)), key=lambda one: -one[0])
        candidates = [(singles[0][0], [singles[0][1]])]
        for _, first in singles[:_COLUMNS_PAIRED]:
            others = [bands for bands in columns if bands is not first.bands]
            for size, second in self._worst_of_each(others, first.holds[self.rows]):
                size = np.sqrt(max(max(size, 0) ** 2 - _COST_OF_A_SECOND_COLUMN, 0))
                candidates.append((size, [first, second]))
        size, conditions = max(candidates, key=lambda one: one[0])
        return conditions if size >= _TO_FIND else []

    def _worst_of_each(
        self, columns: list[Bands], among: Bools | slice
    ) -> Iterator[tuple[float, _Condition]]:
        rows, terms = self.rows[among], self.terms[:, among]
        for bands in columns:
            first, last = bands.runs
            after = bands.of_rows[rows] + 1
            totals = np.cumsum([np.bincount(after, term, len(bands) + 1) for term in terms], axis=1)
            sizes = self.in_errors(totals[:, last + 1] - totals[:, first])
            yield float(sizes.max()), _Condition(bands, *bands.runs[:, sizes.argmax()].tolist())


def _is_confirmed(rows: HeldOut, holds: Bools) -> bool:
    people = rows.people
    if len(np.unique(people[holds])) < min(_FEWEST_PEOPLE_IN_A_SLICE, len(np.unique(people))):
        return False
    shortfall = _Shortfall(rows, np.arange(len(holds)))
    if not holds.any() or shortfall.in_errors(shortfall.terms[:, holds].sum(axis=1)) < _TO_CONFIRM:
        return False
    (right, promised), (right_of_all, promised_of_all) = map(_accuracies, (rows.take(holds), rows))
    due = 1 - promised + max(promised_of_all - right_of_all, 0)
    if 1 - right < max(_TIMES_AS_WRONG * due, due + _POINTS_MORE_WRONG):
        return False
    # Rows that depend on each other tell less than their number.
    excess = shortfall.terms[0] * holds
    return rows.interval(lambda some: excess[some].mean()).low > 0


def _accuracies(rows: Predictions) -> tuple[float, float]:
    """How often the likeliest class is right, and how often its probability says that it is."""
    is_right, promised = rows.support.argmax(axis=1) == rows.y, rows.support.max(axis=1)
    return tuple(np.average([is_right, promised], axis=1, weights=rows.weight).tolist())


def _described(conditions: list[_Condition], rows: HeldOut, holds: Bools) -> Slice:
    accuracy = rows.share(rows.support.argmax(axis=1) == rows.y)
    assert accuracy is not None
    return {
        "columns": [one.bands.column.name for one in conditions],
        "values": [one.bands.text(one.first, one.last) for one in conditions],
        "share": float(holds.mean()),
        "rows": len(rows.y),
        "accuracy": accuracy.value,
        "interval": [accuracy.low, accuracy.high],
        "promised_accuracy": _accuracies(rows)[1],
    }
