"""Cuts each class into blocks, and pairs opposing blocks into modules."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from .._runtime.storable import require, storable_dataclass
from .._runtime.types import Bools, Floats, Ints, Matrix
from ..encoding.numbers import filled
from ..errors import InputError, check_choice, check_count

SPLITS = ("hyperplane", "random")
RULES = ("minmax", "mean", "vote", "medoid")
N_OPPONENTS = 10
MOST_MODULES = 100_000
_MOST_PAIRS_TO_RANK = 25_000_000


@storable_dataclass("hyperplane")
class Hyperplane:
    """A row's height is the sum of its cells, each over its column's range."""

    weights: Floats
    fill: Floats  # for missing cells

    @classmethod
    def fit(cls, matrix: Matrix) -> "Hyperplane":
        known = filled(matrix, np.zeros(matrix.shape[1]))
        fill = known.sum(axis=0) / np.maximum(matrix.shape[0] - n_missing(matrix), 1)
        low, high = column_bounds(matrix)
        return cls(np.divide(1, high - low, out=np.zeros(len(low)), where=high > low), fill)

    def heights(self, matrix: Matrix) -> Floats:
        # Rounded, so that equal sums tie in whatever order their terms were added.
        return np.round(filled(matrix, self.fill) @ self.weights, 9)


def column_bounds(matrix: Matrix) -> tuple[Floats, Floats]:
    """Each column's least and greatest value; zero for a column with none."""
    if not sparse.issparse(matrix):
        return np.nan_to_num(np.fmin.reduce(matrix)), np.nan_to_num(np.fmax.reduce(matrix))
    is_full = np.bincount(matrix.indices, minlength=matrix.shape[1]) == matrix.shape[0]
    low = np.where(is_full, np.nan, 0.0)
    high = low.copy()
    np.fmin.at(low, matrix.indices, matrix.data)
    np.fmax.at(high, matrix.indices, matrix.data)
    return np.nan_to_num(low), np.nan_to_num(high)


def n_missing(matrix: Matrix) -> Ints:
    if not sparse.issparse(matrix):
        return np.isnan(matrix).sum(axis=0)
    return np.bincount(matrix.indices[np.isnan(matrix.data)], minlength=matrix.shape[1])


@storable_dataclass("module_grid")
class Grid:
    """The modules, sorted by their pair of classes and then by their positive block.

    The rarer class of a pair is its positive one. Each array has a row for each module, with
    the positive side first.
    """

    classes: Ints
    blocks: Ints  # a block's number within its class
    sizes: Ints  # its rows
    reach: Floats  # the least and greatest height at which the positive block met its opponents

    def __post_init__(self) -> None:
        shapes = {part.shape for part in (self.classes, self.blocks, self.sizes, self.reach)}
        require(len(shapes) == 1, "modules disagree")

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def n_rows(self) -> int:
        blocks = np.column_stack([self.classes.ravel(), self.blocks.ravel(), self.sizes.ravel()])
        return int(np.unique(blocks, axis=0)[:, 2].sum())

    def names(self, labels: Any) -> list[str]:
        sides = zip(labels[self.classes], self.blocks + 1, strict=True)
        return [f"{one} #{i} vs {other} #{j}" for (one, other), (i, j) in sides]

    def positive_starts(self, pair: slice) -> Ints:
        """Where each positive block's modules start, among those of one pair of classes."""
        return _run_starts(self.blocks[pair, :1])

    @property
    def pairs(self) -> list[slice]:
        """The modules of each pair of classes."""
        starts = _run_starts(self.classes).tolist()
        return list(map(slice, starts, [*starts[1:], len(self)]))


def _run_starts(rows: Ints) -> Ints:
    return np.flatnonzero(np.diff(rows, axis=0, prepend=-1).any(axis=1))


@dataclass(frozen=True, eq=False)
class Partition:
    grid: Grid
    rows: list[list[Ints]]  # by class, then by block

    def __getitem__(self, module: int) -> Ints:
        """A module's rows, in table order."""
        sides = zip(self.grid.classes[module], self.grid.blocks[module], strict=True)
        return np.sort(np.concatenate([self.rows[label][block] for label, block in sides]))

    def __len__(self) -> int:
        return len(self.grid)


@dataclass(frozen=True)
class Blocking:
    """How to cut, pair and combine."""

    block_size: float
    split: str
    combine: str
    n_opponents: int | None

    @classmethod
    def checked(
        cls, block_size: int, split: str, combine: str, n_opponents: int | None
    ) -> "Blocking":
        check_count("block_size", block_size)
        check_choice("split", split, SPLITS)
        check_choice("combine", combine, RULES)
        if n_opponents is not None:
            check_count("n_opponents", n_opponents)
        return cls(block_size, split, combine, n_opponents)

    def partition(self, y: Ints, heights: Floats, seed: int) -> Partition:
        random = np.random.default_rng(seed)
        order = random.permutation(len(y))  # so that the order of the file never breaks a tie
        if self.split == "hyperplane":
            order = order[np.argsort(heights[order], kind="stable")]
        sizes = np.bincount(y)
        counts = np.floor(sizes / self.block_size + 0.5).clip(sizes > 0, sizes).astype(np.intp)
        self._refuse_too_many(counts[counts > 0])
        by_class = np.split(order[np.argsort(y[order], kind="stable")], sizes.cumsum()[:-1])
        rows: list[list[Ints]] = [
            list(np.array_split(one, max(n, 1))) for one, n in zip(by_class, counts, strict=True)
        ]

        classes, blocks, lengths, reach = [], [], [], []
        for earlier, later in combinations(np.flatnonzero(sizes).tolist(), 2):
            pair = (earlier, later) if sizes[earlier] < sizes[later] else (later, earlier)
            positive, negative = (_spans(rows[label], heights) for label in pair)
            met = self._meetings(positive, negative, random)
            classes += [pair] * int(met.sum())
            blocks.append(np.argwhere(met))
            lengths += [(len(rows[pair[0]][i]), len(rows[pair[1]][j])) for i, j in blocks[-1]]
            reach.append(self._reach(met, negative)[blocks[-1][:, 0]])
        grid = Grid(np.array(classes), np.vstack(blocks), np.array(lengths), np.vstack(reach))
        return Partition(grid, rows)

    @property
    def _is_local(self) -> bool:
        """Whether a row is decided by the blocks around its height."""
        return self.split == "hyperplane" and self.combine == "minmax"

    def _budget(self, n_positive: Any, n_negative: Any) -> Any:
        """The modules with which the two classes' blocks meet `n_opponents` on average."""
        if self.n_opponents is None:
            return n_positive * n_negative
        share = np.minimum(2 * self.n_opponents / (n_positive + n_negative), 1)
        return np.rint(n_positive * n_negative * share).astype(np.intp)

    def _refuse_too_many(self, counts: Ints) -> None:
        first, second = (counts[side] for side in np.triu_indices(len(counts), 1))
        n_modules = np.maximum(self._budget(first, second), np.maximum(first, second)).sum()
        if n_modules > MOST_MODULES or (first * second).max() > _MOST_PAIRS_TO_RANK:
            raise InputError(
                f"{len(counts):,} classes in {counts.sum():,} blocks make too many modules "
                f"({n_modules:,}). Raise block_size, or merge rare classes."
            )

    def _meetings(self, positive: Floats, negative: Floats, random: np.random.Generator) -> Bools:
        """Which positive blocks (down) meet which negative ones (across)."""
        n_positive, n_negative = len(positive), len(negative)
        budget = self._budget(n_positive, n_negative)
        if budget >= n_positive * n_negative:
            return np.ones((n_positive, n_negative), dtype=bool)
        # Places round a circle give every block about as many opponents as the others of its class.
        apart = abs(_places(n_positive)[:, None] - _places(n_negative))
        apart = np.minimum(apart, 1 - apart)
        if self._is_local:
            gaps = np.maximum(positive[:, :1] - negative[:, 1], negative[:, 0] - positive[:, 1:])
            keys = np.array([apart, np.maximum(gaps, 0)])
        else:  # every height should be as likely to meet every other
            keys = apart[None, random.permutation(n_positive)][..., random.permutation(n_negative)]
        priority = np.minimum(
            np.lexsort(keys, axis=1).argsort(axis=1) / n_negative,
            np.lexsort(keys, axis=0).argsort(axis=0) / n_positive,
        )
        met = priority == 0  # no block goes without an opponent
        met.flat[np.lexsort((*keys.reshape(len(keys), -1), priority.ravel()))[:budget]] = True
        return met

    def _reach(self, met: Bools, negative: Floats) -> Floats:
        """For each positive block, the heights outside which an unmet opponent would veto it."""
        if not self._is_local:
            return np.tile([-np.inf, np.inf], (len(met), 1))
        borders = np.concatenate([[-np.inf], negative[1:, 0], [np.inf]])
        first, stop = met.argmax(axis=1), met.shape[1] - met[:, ::-1].argmax(axis=1)
        return np.column_stack([borders[first], borders[stop]])


def _spans(blocks: list[Ints], heights: Floats) -> Floats:
    return np.array([heights[rows[[0, -1]]] for rows in blocks])


def _places(n: int) -> Floats:
    return (np.arange(n) + 0.5) / n
