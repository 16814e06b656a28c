"""Forests that grow tree by tree until they are whole or time is up."""

from typing import Any, Self

import numpy as np
from scipy import sparse

from ..._kernels.trees import grow_tree
from ..._runtime.types import Floats, Ints, Matrix
from ..learner import Learner
from ..trees import NO_CATEGORY_SETS, Trees

_MOST_DENSE_CELLS = 20_000_000  # a larger sparse table is cut to its fullest columns


class Forest(Learner):
    """With one cut these are extra trees; with several and `bootstrap`, close to a random forest.

    `column_share` is of the columns that each split may use. None means their square root.
    """

    def __init__(
        self,
        n_trees: int = 100,
        n_cuts: int = 1,
        column_share: float | None = None,
        min_leaf: int = 1,
        bootstrap: bool = False,
        random_state: int | None = None,
    ) -> None:
        self.n_trees = n_trees
        self.n_cuts = n_cuts
        self.column_share = column_share
        self.min_leaf = min_leaf
        self.bootstrap = bootstrap
        self.random_state = random_state

    def fit(self, X: Matrix, y: Ints, sample_weight: Floats | None = None) -> Self:
        random, n_rows = np.random.default_rng(self.random_state), len(y)
        classes, codes = np.unique(y, return_inverse=True)
        used = np.arange(X.shape[1])
        if sparse.issparse(X):
            fullest = np.argsort(-np.bincount(X.indices, minlength=X.shape[1]), kind="stable")
            used = fullest[: max(_MOST_DENSE_CELLS // n_rows, 1)]
            X = X[:, used].toarray()
        columns = np.ascontiguousarray(X.T, dtype=float)
        share = self.column_share or len(used) ** -0.5
        settings = max(int(share * len(used)), 1), self.n_cuts, self.min_leaf
        weight = np.ones(n_rows) if sample_weight is None else sample_weight / sample_weight.mean()
        most = n_rows // self.min_leaf + 1
        room: Any = np.empty(most, np.int32), np.empty(most), np.empty((most, 2), np.int32)
        leaves = np.empty((most, len(classes)))
        trees, roots, n_nodes = [], [], 0
        for number in range(self.n_trees):
            drawn = np.bincount(random.integers(n_rows, size=n_rows), minlength=n_rows)
            counted, seed = weight * (drawn if self.bootstrap else 1), random.integers(2**31)
            n = grow_tree(columns, codes, counted, *settings, seed, *room, leaves)
            feature, threshold, links = (array[:n].copy() for array in room)
            n_leaves = n_nodes + number  # each tree has one leaf more than it has splits
            links += np.where(links < 0, -n_leaves, n_nodes).astype(np.int32)
            trees.append((feature, threshold, links, leaves[: n + 1].copy()))
            roots.append(n_nodes if n else ~n_leaves)
            n_nodes += n
            if self.deadline.passed:
                break
        feature, threshold, links, values = map(np.concatenate, zip(*trees, strict=True))
        self.member_ = Trees(
            roots=np.array(roots, np.int32),
            offsets=np.zeros(len(roots), np.int32),
            feature=used[feature].astype(np.int32),
            threshold=threshold,
            flags=np.zeros(n_nodes, np.uint8),
            children=links,
            category_sets=NO_CATEGORY_SETS,
            values=values / len(roots),
            baseline=np.zeros(len(classes)),
        )
        return self
