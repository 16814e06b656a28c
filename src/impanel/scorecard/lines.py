"""Cuts a column into fine bins before a fit, and merges those into a card's lines after it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from .._runtime.types import Floats, Ints
from ..table.categories import is_hidden
from ..table.dataset import Dataset
from ..table.privacy import coarse_quantiles
from ..table.unseen import model_schema
from .card import LOG_ODDS_OF_A_POINT, Groups, Ranges

_FEWEST_BINS, _MOST_BINS, _ROWS_IN_A_BIN = 12, 48, 25
_MOST_NAMED = 30  # categories of one column, so that the card stays a page
# A line must gain this much log likelihood, and more on a long table, where a point or two would.
_PRICE_OF_A_LINE, _PRICE_BY_WEIGHT = 0.1, 3e-4


def fine_bins(data: Dataset, cells: Floats) -> Iterator[Ranges | Groups]:
    """Yield each column with many lines and no points. No line shows what few people have."""
    schema = model_schema(data)
    n_bins = np.clip(len(data) // _ROWS_IN_A_BIN, _FEWEST_BINS, _MOST_BINS)
    levels = np.linspace(0, 1, n_bins + 1)[:, None]
    quantiles = coarse_quantiles(cells, data.people, levels)
    for j, (name, values) in enumerate(zip(schema.used_names, cells.T, strict=True)):
        if schema.categorical[j]:
            readable = ~np.array([*map(is_hidden, schema[j].categories)], dtype=bool)
            rows = np.bincount(values[~np.isnan(values)].astype(int), minlength=len(readable))
            codes = np.argsort(-rows * readable, kind="stable")[: min(readable.sum(), _MOST_NAMED)]
            n = len(codes)
            yield Groups(name, np.zeros(n + 2, dtype=int), np.sort(codes), np.arange(n), n)
        else:
            cuts = _round_cuts(quantiles[:, j])
            if schema.dates[j]:
                cuts = np.nextafter(np.unique(np.floor(cuts) + 1), -np.inf)
            yield Ranges(name, np.zeros(len(cuts) + 2, dtype=int), cuts)


def _round_cuts(quantiles: Floats) -> Floats:
    """Return the roundest number from each quantile up to the next. A pile ends a bin itself."""
    values, counts = np.unique(quantiles[~np.isnan(quantiles)], return_counts=True)
    cuts = []
    for (low, high), count in zip(pairwise(values.tolist()), counts, strict=False):
        coarsest = -int(np.log10(max(abs(low), abs(high)))) - 2
        rounded = (round(x, coarsest + more) for more in range(18) for x in ((low + high) / 2, low))
        cuts.append(low if count > 1 else next((x for x in rounded if low <= x < high), low))
    return np.array(cuts) + 0.0


def merged(bins: Ranges | Groups, effects: Floats, weights: Floats, most: int) -> Ranges | Groups:
    """Return the column on up to `most` lines, whose points are nearest the bins' `effects`."""
    order = np.arange(len(effects) - 1)
    if isinstance(bins, Groups):
        order = np.argsort(effects[:-1], kind="stable")
    own, weight = effects[order], weights[order] + 1e-6
    # An unseen category must not take the points of a telling one, though training had none.
    is_other = (order == len(order) - 1) & isinstance(bins, Groups)
    price = max(_PRICE_OF_A_LINE, _PRICE_BY_WEIGHT * weights.sum())
    starts = _best_runs(own, np.maximum(weight, is_other * weight.mean()), most - 1, price)
    means = np.add.reduceat(own * weight, starts) / np.add.reduceat(weight, starts)
    points = np.rint(np.append(means, effects[-1]) / LOG_ODDS_OF_A_POINT).astype(int)
    differs = np.append(True, np.diff(points[:-1]) != 0)
    starts, points = starts[differs], points[np.append(differs, True)]
    if isinstance(bins, Ranges):
        return replace(bins, points=points, cuts=bins.cuts[starts[1:] - 1])
    lines = np.searchsorted(starts, np.argsort(order), side="right") - 1
    return replace(bins, points=points, lines=lines[:-1], other=int(lines[-1]))


def _best_runs(values: Floats, weight: Floats, most: int, price: float) -> Ints:
    """Return where runs start, so that their means have the least weighted squared error.

    This is Fisher's (1958) dynamic programme, with a `price` on each run.
    """
    totals, sums = (np.append(0, np.cumsum(one)) for one in (weight, weight * values))
    first, stop = np.triu_indices(len(totals), 1)
    gains = np.full((len(totals), len(totals)), -np.inf)
    gains[first, stop] = (sums[stop] - sums[first]) ** 2 / (totals[stop] - totals[first]) / 2
    gains[first, stop] -= price
    gains[0, 0] = 0  # so that fewer runs will do
    best, previous = gains[0], []
    for _ in range(min(most, len(values)) - 1):
        extended = best[:, None] + gains
        best = extended.max(axis=0)
        previous.append(extended.argmax(axis=0))
    starts = [len(values)]
    for of_step in reversed(previous):
        starts.append(of_step[starts[-1]])
    return np.unique([0, *starts[1:]])
