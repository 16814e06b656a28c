"""Finds the conditions under which a model is wrong more often than its probabilities promise.

Among thousands of conditions some always look bad by chance. So half of the rows search, and the
other half test what was found and give its figures.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._runtime.types import Bools, Floats, Ints
from ..heldout.estimate import Estimate
from ..heldout.intervals import of_score, of_share
from ..metrics.predictions import Predictions
from ..table.schema import Table
from .bands import Bands

_MOST_SLICES, _RANGES, _COLUMNS_PAIRED = 2, 20, 5
_FEWEST_ROWS, _MOST_ROWS, _MOST_COLUMNS, _MOST_CELLS = 200, 30_000, 200, 2_000_000
_FEWEST_PEOPLE_IN_A_SLICE, _LARGEST_SHARE = 20, 2 / 3  # in each half
_TO_FIND, _TO_CONFIRM = 2.5, 2.33  # standard errors; the second is one-sided at 1%
_COST_OF_A_SECOND_COLUMN = 9  # in squared standard errors, which is about what chance gains
_TIMES_AS_WRONG, _POINTS_MORE_WRONG = 1.2, 0.02  # a smaller shortfall is not worth naming


class _Condition(NamedTuple):
    bands: Bands
    first: int
    last: int

    @property
    def holds(self) -> Bools:
        return (self.bands.of_rows >= self.first) & (self.bands.of_rows <= self.last)


def weak_slices(estimate: Estimate, table: Table, places: Ints) -> list[dict[str, Any]] | None:
    """At most two slices as plain data, weakest first, or None if the rows are too few to tell.

    The estimate's rows are at `places` in `table`.
    """
    schema, counted = table.schema, np.flatnonzero(estimate.panel.row_weights)
    if len(counted) < _FEWEST_ROWS:
        return None
    columns = table.fullest_columns(_MOST_COLUMNS)
    columns = columns[~schema.free_text[columns]][:_MOST_COLUMNS]
    most = min(_MOST_ROWS, _MOST_CELLS // max(len(columns), 1))
    kept = np.sort(np.random.default_rng(0).permutation(counted)[:most])
    estimate, table = estimate.take(kept), table.take(places[kept])
    people = estimate.dependence.people(len(kept))
    bands = [Bands.of(table, column, people, _RANGES) for column in columns.tolist()]
    searches = estimate.block_numbers % 2 == 0  # whole groups, or every other stretch of time
    found, unexplained = [], np.ones(len(kept), dtype=bool)
    for _ in range(_MOST_SLICES):
        searched, tested = (np.flatnonzero(unexplained & half) for half in (searches, ~searches))
        if not (conditions := _Shortfall(estimate.panel, searched).worst(bands)):
            break
        holds = np.logical_and.reduce([condition.holds for condition in conditions])
        if not _is_confirmed(estimate.take(tested), holds[tested]):
            break
        found.append(
            _described(conditions, estimate.take(np.flatnonzero(holds & ~searches)), holds)
        )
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


def _is_confirmed(estimate: Estimate, holds: Bools) -> bool:
    rows, people = estimate.panel, estimate.dependence.people(len(holds))
    if len(np.unique(people[holds])) < min(_FEWEST_PEOPLE_IN_A_SLICE, len(np.unique(people))):
        return False
    shortfall = _Shortfall(rows, np.arange(len(holds)))
    if not holds.any() or shortfall.in_errors(shortfall.terms[:, holds].sum(axis=1)) < _TO_CONFIRM:
        return False
    (right, promised), (right_of_all, promised_of_all) = map(_accuracies, (rows.take(holds), rows))
    due = 1 - promised + max(promised_of_all - right_of_all, 0)
    if 1 - right < max(_TIMES_AS_WRONG * due, due + _POINTS_MORE_WRONG):
        return False
    excess = (
        shortfall.terms[0] * holds
    )  # rows that depend on each other tell less than their number
    return of_score(estimate, lambda some: excess[some].mean()).low > 0


def _accuracies(rows: Predictions) -> tuple[float, float]:
    """How often the likeliest class is right, and how often its probability says that it is."""
    is_right, promised = rows.support.argmax(axis=1) == rows.y, rows.support.max(axis=1)
    return tuple(np.average([is_right, promised], axis=1, weights=rows.weight).tolist())


def _described(conditions: list[_Condition], tested: Estimate, holds: Bools) -> dict[str, Any]:
    rows = tested.panel
    accuracy = of_share(tested, rows.support.argmax(axis=1) == rows.y)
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
