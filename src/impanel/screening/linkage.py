"""Proposes groups that no column names: rows that agree in some columns far beyond chance.

This is record linkage (Fellegi and Sunter, 1969). How closely two cells agree has a level, and each
level of each column has a weight: the log of how much likelier it is for rows of one group than for
any two rows. The weights are learned without labels, from some rows and their best matches.
"""

from collections.abc import Collection

import numpy as np

from .._runtime.types import Floats, Ints
from ..table.dataset import Dataset
from ..table.keys import connected
from .keys import typical_size
from .quick_model import centred_labels
from .ties import Tie, agreement

_MOST_COLUMNS, _MOST_BINS, _N_LEVELS = 30, 128, 8
_MOST_COMPARISONS, _FEWEST_ANCHORS, _MOST_ANCHORS, _MOST_ROWS = 8_000_000, 60, 200, 100_000
_CHANCE_LINKS, _LEAST_LINKED = 0.15, 0.3  # for each row; and the share of rows that need a link
_COLUMNS_SEARCHED, _NEIGHBORS = 8, 8
_SEPARATE = 0.8  # the share of sure links that must lie within the groups
_STEP = 0.1  # to which weights are rounded, for their distribution


class _Column:
    """A column in bins, and the level at which any two bins agree."""

    def __init__(self, values: Floats, is_category: bool) -> None:
        distinct, self.bins = np.unique(values, return_inverse=True)
        if len(distinct) > _MOST_BINS:
            below = np.cumsum(counts := np.bincount(self.bins)) - counts
            self.bins = np.unique(below * _MOST_BINS // len(values), return_inverse=True)[1][
                self.bins
            ]
        self.shares = np.bincount(self.bins) / len(values)
        ends = np.cumsum(self.shares)
        # The share of rows that lie between two values, with their own.
        between = np.maximum.outer(ends, ends) - np.minimum.outer(*[ends - self.shares] * 2)
        if is_category:
            between = np.where(np.eye(len(ends)), between, 1)
        self.levels = np.clip(np.ceil(-np.log2(between) - 1e-9), 0, _N_LEVELS - 1).astype(np.intp)
        pairs = np.outer(self.shares, self.shares)
        self.by_chance = np.bincount(self.levels.ravel(), pairs.ravel(), _N_LEVELS) + 1e-9
        self.weights, self.information = np.log(2) * np.arange(_N_LEVELS), 0.0
        self.position = np.arange(len(ends)) if is_category else ends - self.shares / 2

    def learn(self, rows: Ints, matches: Ints) -> None:
        counts = np.bincount(self.levels[self.bins[rows], self.bins[matches]], None, _N_LEVELS)
        if_matched = (counts + 3 * self.by_chance) / (len(rows) + 3)
        self.weights = np.log(if_matched / self.by_chance)
        self.information = float(if_matched @ self.weights)

    @property
    def table(self) -> Floats:
        return self.weights.astype(np.float32)[self.levels]


def linked_tie(data: Dataset, without: Collection[str]) -> Tie | None:
    schema, n_rows = data.table.schema, len(data)
    usable = [j for j, name in enumerate(schema.used_names[:200]) if name not in without]
    usable = usable[:_MOST_COLUMNS]
    if len(usable) < 2 or not 40 <= n_rows <= _MOST_ROWS:
        return None
    columns = [_Column(data.table.matrix[:, j], schema.categorical[j]) for j in usable]
    size = np.clip(_MOST_COMPARISONS // n_rows // len(columns), _FEWEST_ANCHORS, _MOST_ANCHORS)
    anchors = np.random.default_rng(0).permutation(n_rows)[:size]
    units = np.arange(n_rows) if data.dependence.units is None else data.dependence.units
    # Copies are held out together anyway, and would hide any looser tie.
    untied = np.where(units[anchors, None] == units, np.float32(-np.inf), np.float32(0))
    for round_number in range(3):
        weights = sum((one.table[one.bins[anchors]].take(one.bins, 1) for one in columns), untied)
        best = np.argsort(-weights.max(axis=1))[: 3 * len(anchors) // 4]
        for column in columns if round_number < 2 else ():
            column.learn(anchors[best], weights[best].argmax(axis=1))
    is_sure = weights > _weight_of_a_link(columns, n_rows, _CHANCE_LINKS)
    if is_sure.any(axis=1).mean() < _LEAST_LINKED:
        return None
    order = np.argsort([-column.information for column in columns])[:_COLUMNS_SEARCHED].tolist()
    order = [i for i in order if columns[i].information > columns[order[0]].information / 8]
    groups = _components(
        columns, [columns[i] for i in order], _weight_of_a_link(columns, n_rows, 1)
    )
    labels, inside = centred_labels(data.y), groups[anchors, None] == groups
    # Columns that merely correlate link each row to many, which fall into no separate groups.
    if np.sum(is_sure & inside) < _SEPARATE * is_sure.sum():
        return None
    # Where the label is a smooth function, a row's next best match agrees with it nearly as well.
    outside = np.where(inside, -np.inf, weights).argmax(axis=1)
    beside = (labels[anchors] * labels[outside]).sum() / np.square(labels[anchors]).sum()
    tied = np.bincount(groups)[groups] > 1
    if not tied.any() or beside > 0.35 * agreement(labels[tied], groups[tied])[0]:
        return None
    return Tie([schema[usable[i]].name for i in order], groups, group_size=typical_size(groups))


def _weight_of_a_link(columns: list[_Column], n_rows: int, n_links: float) -> float:
    """The total weight that would give a row so many links if the columns were independent."""
    shares, lowest = np.ones(1), 0.0
    for column in columns:
        steps = np.rint((column.weights - column.weights.min()) / _STEP).astype(np.intp)
        shares = np.convolve(shares, np.bincount(steps, column.by_chance))
        lowest += column.weights.min()
    return lowest + _STEP * np.count_nonzero(n_rows * (1 - np.cumsum(shares)) > n_links)


def _components(columns: list[_Column], searched: list[_Column], least: float) -> Ints:
    """Link each row to those of its nearest that weigh enough, but into no long chain."""
    from scipy.spatial import KDTree

    points = np.column_stack([one.position[one.bins] * one.information for one in searched])
    rows = np.arange(len(points)).repeat(_NEIGHBORS)
    others = KDTree(points).query(points, _NEIGHBORS, eps=1)[1].ravel()
    weights = sum(one.table[one.bins[rows], one.bins[others]] for one in columns)
    for stricter in range(20):
        is_link = weights > least + stricter
        groups = connected(rows[is_link], others[is_link], len(points))
        if np.bincount(groups).max() <= max(len(points) / 20, 30):
            break
    return groups
