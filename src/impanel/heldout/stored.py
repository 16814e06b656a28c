"""The held-out predictions that a model keeps, so that it can decide anew without training."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from .._runtime.limits import FEWEST_PEOPLE
from .._runtime.types import Floats, Ints
from ..metrics.predictions import Predictions
from ..table.dataset import Dataset
from ..table.dependence import recurs, row_hashes
from ..table.schema import Table
from ..table.splits import Dependence
from .rows import HeldOut

Rows = TypeVar("Rows", bound=Predictions)

MOST_ROWS, MOST_PROBABILITIES = 20_000, 150_000
_ROWS_TO_TELL_RECALL = 1_000
# A model that errs on its own rows this much, beside held-out ones, has hardly memorised them.
_NEARLY_AS_WRONG = 0.93


def as_stored(rows: HeldOut, align: Callable[[HeldOut, Ints], HeldOut] | None = None) -> HeldOut:
    """What a model keeps of the rows: labels, probabilities and blocks, in an order of their own.

    `align` may rescale the rows that are kept, and is given those and their places.
    """
    if rows.weight is not None:  # an exact weight, such as a loan's amount, names its row
        fraction, exponent = np.frexp(rows.weight)
        rows = replace(rows, weight=np.ldexp(np.round(fraction * 256) / 256, exponent))
    most_rows = min(MOST_ROWS, MOST_PROBABILITIES // rows.support.shape[1])
    rows = replace(rows, decided=None, dependence=Dependence(rows.block_numbers))
    kept, some = thin_large_classes(rows, most_rows)
    some = some if align is None else align(some, kept)
    assert some.dependence.groups is not None
    return some.take(np.lexsort((some.support[:, 0], some.y, some.dependence.groups)))


def thin_large_classes(rows: Rows, most_rows: int) -> tuple[Ints, Rows]:
    """Which rows are kept, and those rows, weighted so that each class keeps its total.

    A rare class stays whole, since its few rows limit what can be told. None loses its last row.
    """
    counted = np.flatnonzero(rows.row_weights)
    if len(counted) <= most_rows:
        return counted, rows.take(counted)
    counts = np.bincount(rows.y[counted])
    rising = np.sort(counts)
    cap = ((most_rows - (np.cumsum(rising) - rising)) // np.arange(len(rising), 0, -1)).max()
    shuffled = np.random.default_rng(0).permutation(counted)
    place_in_class = pd.Series(shuffled).groupby(rows.y[shuffled]).cumcount().to_numpy()
    kept = np.sort(shuffled[place_in_class < max(cap, 1)])
    some = rows.take(kept)
    weight = some.row_weights * rows.class_totals[some.y] / some.class_totals[some.y]
    return kept, replace(some, weight=weight)


def aligned(
    rows: HeldOut, places: Ints, data: Dataset, proba_of: Callable[[Table], Floats]
) -> HeldOut:
    """The held-out `rows`, ranked as they were, with the probabilities that new rows will get.

    Each fold's model gives the same kind of row a slightly different probability, and the final
    model gives it yet another. Where rows are of few kinds, a threshold between those flags a part
    of the held-out rows of one kind, and then all or none of the new ones.

    They are at `places` in `data`, on which the model behind `proba_of` trained. Only the values
    come from that model. Their order stays the held-out one, so no label flatters a decision.
    """
    some = np.arange(0, len(places), 1 + len(places) // _ROWS_TO_TELL_RECALL)
    held_out = rows.take(some)
    recalled = replace(held_out, support=proba_of(data.table.take(places[some])))
    on_own, on_new = (held_out.row_weights @ one.squared_errors for one in (recalled, held_out))
    is_like_new = recurs(data)[places] | (on_own >= _NEARLY_AS_WRONG * on_new)
    if not is_like_new.any():
        return rows
    table = data.table.take(places[is_like_new])
    _, first, kind = np.unique(row_hashes(table), return_index=True, return_inverse=True)
    final = rows.support.copy()
    final[is_like_new] = proba_of(table.take(first))[kind]
    ranked = [1] if final.shape[1] == 2 else range(final.shape[1])
    columns = [
        _by_rank(rows.support[:, i], _blurred(final[:, i]), rows.row_weights) for i in ranked
    ]
    columns = [1 - columns[0], *columns] if len(columns) == 1 else columns
    return replace(rows, support=np.column_stack(columns))


def _blurred(values: Floats) -> Floats:
    """A value that few rows share moves towards the next, or it would confirm a person's row."""
    levels, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    gaps = np.diff(levels, append=levels[max(len(levels) - 2, 0)])  # the highest moves down
    draws = np.random.default_rng(levels.view(np.uint64).sum()).random(len(levels))
    return (levels + draws * gaps * (counts < FEWEST_PEOPLE))[level]


def _by_rank(ranking: Floats, values: Floats, weight: Floats) -> Floats:
    """For each row, the quantile of `values` at which the row stands in `ranking`."""
    shuffled = np.random.default_rng(0).permutation(len(ranking))  # a file may be sorted by label
    order, rising = shuffled[np.argsort(ranking[shuffled], kind="stable")], np.argsort(values)
    below = np.cumsum(weight[order]) - weight[order] / 2
    places = np.searchsorted(np.cumsum(weight[rising])[:-1], below)
    return values[rising[places]][np.argsort(order)]
