"""Puts held-out probabilities on the scale of the model that will make the decisions.

Each fold's model gives the same kind of row a slightly different probability, and the final model
gives it yet another. Where rows are of few kinds, a threshold between those flags a part of the
held-out rows of one kind, and then all or none of the new ones.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._typing import Floats, Ints
from ..limits import FEWEST_PEOPLE
from ..metrics.predictions import Predictions
from ..tables.dataset import Dataset
from ..tables.dependence import recurs, row_hashes
from ..tables.schema import Table

_ROWS_TO_TELL_RECALL = 1_000
# A model that errs on its own rows this much, beside held-out ones, has hardly memorised them.
_NEARLY_AS_WRONG = 0.93


def aligned(
    rows: Predictions, places: Ints, data: Dataset, proba_of: Callable[[Table], Floats]
) -> Predictions:
    """The held-out `rows`, ranked as they were, with the probabilities that new rows will get.

    They are at `places` in `data`, on which the model behind `proba_of` trained. Only the values
    come from that model. Their order stays the held-out one, so no label flatters a decision.
    """
    some = np.arange(0, len(places), 1 + len(places) // _ROWS_TO_TELL_RECALL)
    held_out = rows.take(some)
    recalled = replace(held_out, support=proba_of(data.table.take(places[some])))
    is_like_new = recurs(data)[places] | (_brier(recalled) >= _NEARLY_AS_WRONG * _brier(held_out))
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


def _brier(rows: Predictions) -> float:
    errors = rows.support - (rows.y[:, None] == np.arange(rows.support.shape[1]))
    return float(np.average((errors**2).sum(axis=1), weights=rows.row_weights))


def _blurred(values: Floats) -> Floats:
    """A value that few rows share moves towards the next, or it would confirm a person's row."""
    levels, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    gaps = np.diff(levels, append=levels[max(len(levels) - 2, 0)])  # the highest moves down
    lots = np.random.default_rng(levels.view(np.uint64).sum()).random(len(levels))
    return (levels + lots * gaps * (counts < FEWEST_PEOPLE))[level]


def _by_rank(ranking: Floats, values: Floats, weight: Floats) -> Floats:
    """For each row, the quantile of `values` at which the row stands in `ranking`."""
    shuffled = np.random.default_rng(0).permutation(len(ranking))  # a file may be sorted by label
    order, rising = shuffled[np.argsort(ranking[shuffled], kind="stable")], np.argsort(values)
    below = np.cumsum(weight[order]) - weight[order] / 2
    places = np.searchsorted(np.cumsum(weight[rising])[:-1], below)
    return values[rising[places]][np.argsort(order)]
