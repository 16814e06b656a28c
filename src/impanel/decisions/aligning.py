"""Puts held-out probabilities on the scale of the model that will make the decisions.

Each fold's model gives the same kind of row a slightly different probability, and the final model
gives it yet another. Where rows are of few kinds, a threshold between those flags a part of the
held-out rows of one kind, and then all or none of the new ones.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._typing import Floats, Ints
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
    # Of two classes one ranking tells the other, and a row's probabilities can stay together.
    ranked = [1] if final.shape[1] == 2 else range(final.shape[1])
    twins = [_of_equal_rank(rows.support[:, i], final[:, i], rows.row_weights) for i in ranked]
    return replace(rows, support=np.take_along_axis(final, np.column_stack(twins), axis=0))


def _brier(rows: Predictions) -> float:
    errors = rows.support - (rows.y[:, None] == np.arange(rows.support.shape[1]))
    return float(np.average((errors**2).sum(axis=1), weights=rows.row_weights))


def _of_equal_rank(ranking: Floats, values: Floats, weight: Floats) -> Ints:
    """For each row, the row that has the same quantile in `values` as it has in `ranking`."""
    shuffled = np.random.default_rng(0).permutation(len(ranking))  # a file may be sorted by label
    order, rising = shuffled[np.argsort(ranking[shuffled], kind="stable")], np.argsort(values)
    below = np.cumsum(weight[order]) - weight[order] / 2
    return rising[np.searchsorted(np.cumsum(weight[rising])[:-1], below)][np.argsort(order)]
