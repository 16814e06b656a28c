"""Fits a card: chooses columns, gives each a smooth effect, and rounds that to a few lines.

The model is an additive logistic one, with proportional odds for more than two levels. Each
column's effect has a normal prior, whose size is the one that makes its rows likeliest. So a weak
column is shrunk to almost nothing, a strong one keeps its jumps, and nothing needs tuning.
"""

from collections.abc import Iterator
from dataclasses import InitVar, dataclass, replace
from itertools import chain, pairwise, product

import numpy as np
from scipy.optimize import brentq, isotonic_regression
from scipy.special import expit

from .._runtime.types import Floats, Ints
from ..metrics.metric import LOG_LOSS
from ..metrics.predictions import Predictions
from ..table.categories import is_hidden
from ..table.dataset import Dataset
from ..table.privacy import coarse_quantiles, is_shared
from ..table.unseen import model_schema
from .card import LOG_ODDS_OF_A_POINT, Card, Groups, Ranges, edge_above

_PRIOR_VARIANCES = np.geomspace(1e-3, 10, 25)
_MOST_ROWS, _MOST_SPARSE_COLUMNS, _MOST_CANDIDATES = 100_000, 300, 100
_LARGEST_STEP = 2.0  # in log odds, since Newton's method overshoots where a class is rare
_TRUSTS = (1.0, 0.3, 0.1, 0.03)  # how many independent rows one row is worth
_FACTORS, _FACTOR_STD = np.array([1, 0.85, 0.7, 0.5, 0.3, 0.1]), 0.3  # of a normal prior around 1
_SWEEPS, _PLENTY_OF_ROWS = 6, 20_000

_FEWEST_BINS, _MOST_BINS, _ROWS_IN_A_BIN = 12, 48, 25
_MOST_NAMED = 30  # categories of one column, so that the card stays a page
# The log likelihood that a line must gain. It grows with the rows, so tiny steps get no line.
_PRICE_OF_A_LINE, _PRICE_BY_WEIGHT = 0.1, 3e-4


@dataclass(eq=False)
class _Term:
    """One column's part in the model."""

    bins: Ranges | Groups
    of_rows: Ints  # each row's bin
    direction: int
    people: InitVar[Ints]

    def __post_init__(self, people: Ints) -> None:
        n = len(self.bins.points)
        self.effects, self.evidence = np.zeros(n), 0.0
        self.weights: Floats = np.zeros(n)  # how much the rows of each bin tell
        self.prior = np.eye(n)  # the covariance of the effects
        # A bin of blanks or categories that few people share gets no effect, for their privacy.
        self._is_average = (np.arange(n) == n - 1) | isinstance(self.bins, Groups)
        self._is_average[self.of_rows[is_shared(self.of_rows, people)]] = 0
        if isinstance(self.bins, Ranges):  # neighbours are alike: a trend plus a random walk
            at = np.linspace(-1, 1, n - 1)
            self.prior[:-1, :-1] = 1 - np.abs(at[:, None] - at) / 2 + np.outer(at, at)

    def proposal(self, slopes: Floats, curvatures: Floats) -> Floats:
        """Return better effects while all other columns keep theirs, and update `evidence`.

        That is the log of how much likelier the rows are with this column than without it.
        """
        n = len(self.effects)
        self.weights = np.bincount(self.of_rows, curvatures, n) + 1e-9
        shares, roots = self.weights / self.weights.sum(), np.sqrt(self.weights)
        wanted = self.effects + np.bincount(self.of_rows, slopes, n) / self.weights
        wanted[self._is_average] = 0
        centred = np.eye(n) - shares  # the mean effect belongs to the thresholds
        prior = centred @ self.prior @ centred.T
        sizes, axes = np.linalg.eigh(roots[:, None] * prior * roots)
        along, spread = (roots * wanted) @ axes, 1 + np.outer(_PRIOR_VARIANCES, sizes.clip(0))
        evidence = (along**2 * (1 - 1 / spread) - np.log(spread)).sum(axis=1) / 2
        best = evidence.argmax()
        effects = _PRIOR_VARIANCES[best] * prior @ (roots * (axes @ (along / spread[best])))
        self.evidence, effects[self._is_average] = evidence[best], 0
        if self.direction:
            free = effects.copy()
            effects[:-1] = isotonic_regression(
                free[:-1], weights=self.weights[:-1], increasing=self.direction > 0
            ).x
            self.evidence -= self.weights @ ((effects - wanted) ** 2 - (free - wanted) ** 2) / 2
        return effects


class _Likelihood:
    """The rows' levels, and the scores and thresholds that explain them so far."""

    def __init__(self, levels: Ints, n_levels: int, weight: Floats) -> None:
        self.levels, self.weight, self.scores = levels, weight, np.zeros(len(levels))
        totals = np.bincount(levels, weight, n_levels) + 0.05  # or a threshold could be infinite
        self._shares_above = 1 - np.cumsum(totals)[:-1] / totals.sum()
        self.thresholds = self.matching_thresholds(self.scores)

    def matching_thresholds(self, scores: Floats) -> Floats:
        """Return those at which each level is predicted as often as it occurs."""

        def excess(threshold: float, share: float) -> float:
            return expit(scores - threshold) @ self.weight / self.weight.sum() - share

        ends = scores.min() - 40, scores.max() + 40
        return np.array([brentq(excess, *ends, (s,), xtol=1e-3) for s in self._shares_above])

    def derivatives(self) -> tuple[Floats, Floats]:
        """Return the slope of each row's log likelihood by its score, and its curvature."""
        ends = np.concatenate([[-np.inf], self.thresholds, [np.inf]])
        own, above = (expit(self.scores - ends[self.levels + i]) for i in (0, 1))
        return self.weight * (1 - own - above), self.weight * (own - own**2 + above - above**2)

    def improve(self, terms: list[_Term]) -> None:
        for term in terms:
            step = term.proposal(*self.derivatives()) - term.effects
            self.move(term, step / max(np.abs(step).max() / _LARGEST_STEP, 1))
        self.thresholds = self.matching_thresholds(self.scores)

    def move(self, term: _Term, step: Floats) -> None:
        term.effects = term.effects + step
        self.scores += step[term.of_rows]


def fit_card(
    data: Dataset, order: Ints, directions: dict[str, int], size: tuple[int, int], seed: int
) -> Card:
    """Fit a card whose `size` is at most so many columns, and so many lines for each.

    `order` lists the classes from the lowest level up. The best of many columns looks better than
    it is, so held-out rows decide by how much all points shrink. With groups they also decide how
    far a row is trusted, since one person's rows tell less than as many people's.
    """
    data = _affordable(data.without_zero_weights(), seed)
    splits = data.dependence.inner_splits(3 if len(data) < _PLENTY_OF_ROWS else 0.3, data.y, seed)
    trusts = _TRUSTS if data.dependence.groups is not None else _TRUSTS[:1]
    losses = np.tile(((1 - _FACTORS) / _FACTOR_STD) ** 2 / 2, (len(trusts), 1))
    for (place, trust), (train, test) in product(enumerate(trusts), splits):
        cards = _cards(data.take(train), order, directions, size, trust, _FACTORS)
        rows, held_out = data.take(test), []
        for card in cards:
            proba = card.proba(card.points_of(rows.table).sum(axis=1))
            held_out.append(LOG_LOSS.score(Predictions(rows.y, proba, rows.weight)))
        losses[place] += _weights(rows).sum() * np.array(held_out)
    trusted, shrunk = np.unravel_index(losses.argmin(), losses.shape)
    return next(_cards(data, order, directions, size, trusts[trusted], _FACTORS[[shrunk]]))


def _weights(data: Dataset) -> Floats:
    """Return weights whose sum is the number of equal rows that would tell as much."""
    weight = np.ones(len(data)) if data.weight is None else data.weight / data.weight.max()
    return weight * weight.sum() / (weight @ weight)


def _cards(
    data: Dataset,
    order: Ints,
    directions: dict[str, int],
    size: tuple[int, int],
    trust: float,
    factors: Floats,
) -> Iterator[Card]:
    """Fit the effects once, and yield their card at each of `factors` times their size."""
    table, (most_columns, most_lines) = data.table, size
    cells = table.dense()
    fit = _Likelihood(np.argsort(order)[data.y], len(order), _weights(data) * trust)
    people = data.people
    candidates = [
        _Term(bins, bins.lines_of(values).astype(np.uint8), directions.get(bins.name, 0), people)
        for bins, values in zip(fine_bins(data, cells), cells.T, strict=True)
    ]
    terms = _chosen(fit, candidates, most_columns)
    for _ in range(_SWEEPS):
        fit.improve(terms)
    terms.sort(key=lambda term: -term.weights @ term.effects**2)
    places = np.arange(len(order) - 1)
    for factor in factors:
        columns = [merged(one.bins, one.effects * factor, one.weights, most_lines) for one in terms]
        card = Card([one for one in columns if np.ptp(one.points)] or columns[:1], order, places)
        scores = card.points_of(table).sum(axis=1) * LOG_ODDS_OF_A_POINT
        whole = np.rint(fit.matching_thresholds(scores) / LOG_ODDS_OF_A_POINT).astype(int)
        # They are a point apart at least, so that no level is impossible.
        yield replace(card, even_totals=np.maximum.accumulate(whole - places) + places)


def _chosen(fit: _Likelihood, candidates: list[_Term], most: int) -> list[_Term]:
    """Add the column with the most evidence until there are too many, then drop the weakest."""
    terms: list[_Term] = []
    while candidates and len(terms) < most + most // 2:
        derivatives = fit.derivatives()
        for term in candidates:
            term.proposal(*derivatives)
        best, *rest = sorted(candidates, key=lambda term: -term.evidence)
        if terms and best.evidence <= 0:
            break
        terms, candidates = [best, *terms], rest[:_MOST_CANDIDATES]
        fit.improve([*terms, best])
    while len(terms) > 1:
        fit.improve(terms)
        weakest = min(terms, key=lambda term: term.evidence)
        if len(terms) <= most and weakest.evidence > 0:
            break
        fit.move(weakest, -weakest.effects)
        terms.remove(weakest)
    return terms


def _affordable(data: Dataset, seed: int) -> Dataset:
    """Return a sample of a long table, and of a sparse one the columns that vary most by class."""
    rows, weight = data.dependence.sample(data.y, data.weight, _MOST_ROWS, seed)
    data = replace(data.take(rows), weight=weight)
    if not data.table.schema.sparse:
        return data
    filled = (data.table.matrix != 0).astype(float)
    by_class = filled.T @ np.eye(data.n_classes)[data.y]
    expected = np.outer(by_class.sum(axis=1), np.bincount(data.y, None, data.n_classes) / len(data))
    chi_squared = ((by_class - expected) ** 2 / (expected + 1)).sum(axis=1)
    best = np.argsort(-chi_squared, kind="stable")[:_MOST_SPARSE_COLUMNS]
    return replace(data, table=data.table.of_columns(np.sort(best)))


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
            cuts = _round_cuts(quantiles[:, j], schema.dates[j])
            if schema.dates[j]:
                cuts = np.nextafter(np.unique(np.floor(cuts) + 1), -np.inf)
            yield Ranges(name, np.zeros(len(cuts) + 2, dtype=int), cuts)


def _round_cuts(quantiles: Floats, are_days: bool) -> Floats:
    """Return a cut just above the roundest number between each quantile and the next.

    A value that spans several quantiles, such as a common zero, is itself that number.
    """
    values, counts = np.unique(quantiles[~np.isnan(quantiles)], return_counts=True)
    cuts = []
    for (low, high), count in zip(pairwise(values.tolist()), counts, strict=False):
        coarsest = -int(np.log10(max(abs(low), abs(high)))) - 2
        rounded = (round(x, coarsest + more) for more in range(18) for x in ((low + high) / 2, low))
        # Where single precision is too coarse for the column, an edge would be far from its name.
        reach = 0 if are_days else max(0.01, 1e-5 * (high - low))
        numbers = chain(rounded if count == 1 else (), [low])
        edges = (edge if (edge := edge_above(x)) - x < reach else x for x in numbers)
        cuts.append(next((cut for cut in edges if low <= cut < high), low))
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
