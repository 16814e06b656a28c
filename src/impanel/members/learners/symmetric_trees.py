"""Boosted symmetric trees, which is the idea behind CatBoost (Prokhorenkova and others, 2018).

A symmetric tree makes the same split in all the nodes of a level. It cannot chase the noise in
one corner of the table, so on small and noisy tables it errs otherwise than LightGBM's trees do.
"""

from typing import Any

import numpy as np
from scipy.special import expit, softmax

from ..._kernels.trees import split_levels
from ..._runtime.types import Floats, Ints, Matrix
from ..base import Member, Softmax
from ..learner import Rows
from ..trees import NO_CATEGORY_SETS, Trees
from .boosted_trees import BoostedTrees

_LOWEST = float(np.finfo(np.float32).min)  # a border that only missing cells stay under
_NOISE_DRAWN = 2**15
USUAL_SETTINGS = {
    "depth": 6,
    "learning_rate": 0.05,
    "penalty": 3.0,  # on the squares of the leaves' values
    "noise": 1.0,  # on the scores of the first trees' splits, in standard errors
    "n_bins": 64,  # at most 120
    "row_share": 0.66,
    "column_share": 0.6,
}


class SymmetricTrees(BoostedTrees):
    """`settings` are as `USUAL_SETTINGS`. The table must be dense, without category codes."""

    def _booster(self, train: Rows, test: Rows | None, n_classes: int) -> "_Booster":
        return _Booster(train, test, n_classes, self.settings or USUAL_SETTINGS, self.random_state)


class _Booster:
    """The test rows follow the training rows in every array, and are scored as the trees grow."""

    def __init__(
        self, train: Rows, test: Rows | None, n_classes: int, settings: dict[str, Any], seed: Any
    ) -> None:
        self._settings, self._random, self._test = settings, np.random.default_rng(seed), test
        self._borders = [_borders(column, settings["n_bins"]) for column in train.X.T]
        X = train.X if test is None else np.vstack([train.X, test.X])
        self._bins = np.array([*map(_binned, X.T, self._borders)], dtype=np.uint8)
        self._n_bins = np.array([len(borders) + 1 for borders in self._borders])
        weight = np.ones(len(train.y)) if train.weight is None else train.weight
        self._weight, totals = weight / weight.mean(), np.bincount(train.y, weight, n_classes)
        prior = np.log(totals / weight.mean() + 0.5)
        self._baseline = prior[1:] - prior[0] if n_classes == 2 else prior
        self._truth = np.eye(n_classes)[-len(self._baseline) :, train.y]
        self._scores = np.repeat(self._baseline[:, None], len(X), axis=1)
        self._noise = self._random.standard_normal(2 * _NOISE_DRAWN, np.float32)
        self._splits: list[Ints] = []
        self._values: list[Floats] = []

    def update(self) -> bool:
        """Add one tree, and say whether no more can be added."""
        settings, random, n_rows = self._settings, self._random, len(self._weight)
        proba = _proba(self._scores[:, :n_rows])
        gradient = (self._truth - proba) * self._weight
        curvature = proba * (1 - proba) * self._weight
        rows = np.flatnonzero(random.random(n_rows) < settings["row_share"]).astype(np.uint32)
        n_columns = int(np.ceil(settings["column_share"] * len(self._bins)))
        slopes = np.vstack([gradient, curvature.mean(axis=0)], dtype=np.float32).take(rows, axis=1)
        # Early trees choose their splits loosely, which keeps the later ones varied.
        spread = settings["noise"] / (1 + len(self._splits) * settings["learning_rate"] / 5)
        splits = np.zeros((settings["depth"], 2), np.intp)
        leaf = np.empty(self._scores.shape[1], np.intp)
        split_levels(
            self._bins,
            self._n_bins,
            random.permutation(len(self._bins))[:n_columns],
            rows,
            slopes,
            np.float32(settings["penalty"]),
            self._noise[random.integers(_NOISE_DRAWN) :][:_NOISE_DRAWN] * np.float32(spread),
            splits,
            leaf,
        )
        pulls, resistances = (
            np.array([np.bincount(leaf[:n_rows], one, 2 ** len(splits)) for one in of_outputs])
            for of_outputs in (gradient, curvature)
        )
        values = settings["learning_rate"] * pulls / (resistances + settings["penalty"])
        self._scores += values.take(leaf, axis=1)
        self._splits.append(splits)
        self._values.append(values.T)
        return False

    def test_loss(self) -> float:
        assert self._test is not None
        proba, y = _proba(self._scores[:, len(self._weight) :]), self._test.y
        on_truth = np.abs(1 - y - proba[0]) if len(proba) == 1 else proba[y, np.arange(len(y))]
        return float(np.average(-np.log(on_truth + 1e-15), weights=self._test.weight))

    def member(self, n_rounds: int) -> Member:
        splits, values = np.array(self._splits[:n_rounds]), np.vstack(self._values[:n_rounds])
        n_trees, depth, _ = splits.shape
        n_nodes = 2**depth - 1
        thresholds = np.array([[self._borders[j][at] for j, at in tree] for tree in splits])
        levels = np.repeat(np.arange(depth), 2 ** np.arange(depth))
        children = 2 * np.arange(n_nodes)[:, None] + [1, 2]
        tree = np.arange(n_trees)[:, None, None]
        leaves = ~(tree * (n_nodes + 1) + children - n_nodes)
        children = np.where(children < n_nodes, tree * n_nodes + children, leaves)
        return Softmax(
            Trees(
                roots=n_nodes * np.arange(n_trees, dtype=np.int32),
                offsets=np.zeros(n_trees, np.int32),
                feature=splits[:, levels, 0].ravel().astype(np.int32),
                threshold=thresholds[:, levels].ravel(),
                flags=np.zeros(n_trees * n_nodes, np.uint8),
                children=children.reshape(-1, 2).astype(np.int32),
                category_sets=NO_CATEGORY_SETS,
                values=values,
                baseline=self._baseline,
            )
        )


def _proba(scores: Floats) -> Floats:
    return expit(scores) if len(scores) == 1 else softmax(scores, axis=0)


def _borders(column: Floats, n_bins: int) -> Floats:
    """Where a column may be cut: halfway between neighbouring values, near its quantiles."""
    present = np.sort(column[~np.isnan(column)])
    values = np.unique(present)
    below = np.arange(len(values) - 1)
    if len(values) > n_bins:
        # Both sides of each quantile, if it is a common value such as zero.
        at = np.searchsorted(values, present[np.arange(1, n_bins) * len(present) // n_bins])
        below = np.union1d(at, at[1:][at[1:] == at[:-1]] - 1).clip(0, len(values) - 2)
    borders = (values[below] + values[below + 1]) / 2
    return np.append(_LOWEST, borders) if len(present) < len(column) or not len(below) else borders


def _binned(column: Matrix, borders: Floats) -> Ints:
    return np.where(np.isnan(column), 0, np.searchsorted(borders, column))
