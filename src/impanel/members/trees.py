"""Decision trees, forests and boosters as flat node arrays, and the learner of forests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._kernels.binned_trees import add_binned_leaves
from .._kernels.trees import (
    MISSING_GOES_RIGHT,
    SPLITS_CATEGORIES,
    add_leaves,
    count_people,
    grow_tree,
)
from .._runtime.limits import FEWEST_PEOPLE
from .._runtime.parallel import row_blocks
from .._runtime.storable import require, storable_dataclass, within
from .._runtime.types import Bools, Estimator, Floats, Ints, Matrix
from .base import Learner, Rows, Softmax, per_class
from .binned import Binned, Nodes, binned

NO_CATEGORY_SETS = np.zeros((0, 0), dtype=bool)

_FEW_VALUES = 12
_FEWEST_ROWS_BINNED = 256
_MOST_LEAVES_AT_ONCE = 2**20
_MOST_DENSE_CELLS = 20_000_000  # a larger sparse table is cut to its fullest columns


@storable_dataclass("trees")
class Trees:
    """Trees whose leaves add up, from `baseline`, to probabilities or to scores.

    Only splits are nodes: a root or child `c < 0` is the leaf `~c`. A row goes right where its
    value is above the threshold, or for a split on categories, is not in the set that the
    threshold numbers.
    """

    roots: Ints
    offsets: Ints  # the first output column that each tree adds to
    feature: Ints
    threshold: Floats
    flags: Ints
    children: Ints  # (nodes, 2)
    category_sets: Bools  # (sets, categories)
    values: Floats  # (leaves, columns that one tree adds to)
    baseline: Floats
    lone_leaves: int = 0  # at most so many leaves stand for a single training row

    def __post_init__(self) -> None:
        n_nodes, (n_leaves, width) = len(self.feature), self.values.shape
        indices = (self.roots, self.offsets, self.feature, self.children)
        require([array.dtype == np.int32 for array in indices], "tree indices of the wrong type")
        require(
            self.roots.shape == self.offsets.shape == (len(self.roots),)
            and self.feature.shape == self.threshold.shape == self.flags.shape == (n_nodes,)
            and self.children.shape == (n_nodes, 2)
            and self.baseline.ndim == 1,
            "tree arrays disagree",
        )
        for links in (self.roots, self.children):
            require((-n_leaves <= links) & (links < n_nodes), "tree node out of range")
        later = self.children > np.arange(n_nodes)[:, None]
        require(later | (self.children < 0), "tree has a cycle")
        require(self.feature >= 0, "tree column out of range")
        require(within(self.offsets, len(self.baseline) - width + 1), "tree output out of range")
        sets = self.threshold[self.flags & SPLITS_CATEGORIES != 0]
        require((sets >= 0) & (sets < len(self.category_sets)), "category set out of range")

    @cached_property
    def _n_columns(self) -> int:
        return int(self.feature.max(initial=-1)) + 1

    @cached_property
    def _on_own_columns(self) -> tuple[Ints, "Trees"]:
        """The columns that are split on, and the same trees for a matrix of only those."""
        columns, feature = np.unique(self.feature, return_inverse=True)
        return columns, replace(self, feature=feature.astype(np.int32))

    @cached_property
    def _nodes(self) -> Nodes:
        return Nodes(*(getattr(self, name) for name in Nodes._fields))

    @cached_property
    def _binned(self) -> Binned | None:
        return binned(self._nodes)

    def sums(self, X: Matrix) -> Floats:
        if X.shape[1] < self._n_columns:
            raise ValueError("tree column out of range")
        if sparse.issparse(X):
            columns, narrowed = self._on_own_columns
            X = X[:, columns]
            blocks = row_blocks(X.shape[0], 2**22 // max(len(columns), 1))
            return np.vstack([narrowed.sums(X[rows].toarray()) for rows in blocks])
        out = self.baseline[None].repeat(len(X), axis=0)
        columns = np.ascontiguousarray(X.T, dtype=float)
        if len(X) >= _FEWEST_ROWS_BINNED and self._binned is not None:
            add_binned_leaves(columns, *self._binned, out)
        else:
            add_leaves(columns, *self._nodes, out)
        return out

    def predict_proba(self, X: Matrix) -> Floats:
        return self.sums(X)

    def scores(self, X: Matrix) -> Floats:
        return per_class(self.sums(X))

    def without_small_leaves(self, rows: Rows, fewest_rows: Ints) -> "Trees":
        """Boosted trees, where a leaf of too few people has the mean value of its tree.

        `fewest_rows` is the size of each tree's smallest leaf, which spares most trees the count.
        """
        people, fewest = rows.people, rows.dependence.fewest_people
        most_of_too_few = np.sort(np.bincount(people))[1 - fewest :].sum()
        roots, n_leaves = self.roots[fewest_rows <= most_of_too_few], len(self.values)
        if not (n_trees := len(roots)):
            return self
        numbered = replace(
            self,
            roots=roots,
            offsets=np.arange(n_trees, dtype=np.int32),
            values=np.arange(n_leaves, dtype=float)[:, None],
            baseline=np.zeros(n_trees),
        )
        by_person, tree_of = np.argsort(people, kind="stable"), np.zeros(n_leaves, np.intp)
        last, counts = np.full(n_leaves, -1), np.zeros(n_leaves, np.intp)
        for block in row_blocks(len(people), _MOST_LEAVES_AT_ONCE // n_trees + 1):
            leaves = numbered.sums(rows.X[by_person[block]]).astype(np.intp)
            count_people(leaves, people[by_person[block]], last, counts)
            tree_of[leaves] = np.arange(n_trees)
        kept = counts * (counts >= fewest)
        totals, sizes = (np.bincount(tree_of, kept * of, n_trees) for of in (self.values[:, 0], 1))
        values = np.where(kept == counts, self.values[:, 0], (totals / sizes.clip(1))[tree_of])
        return replace(self, values=values[:, None], lone_leaves=0)

    def widened(self, classes: Ints, n_classes: int, columns: Ints | None) -> "Trees":
        """The same probabilities among more classes, read from some columns of a wider matrix."""
        values = np.zeros((len(self.values), n_classes))
        values[:, classes] = self.values
        feature = self.feature if columns is None else columns[self.feature].astype(np.int32)
        return replace(self, feature=feature, values=values, baseline=np.zeros(n_classes))


def join(parts: Sequence[Trees], offsets: Sequence[int], baseline: Floats) -> Trees:
    """Many sets of trees without category splits as one, each adding from its own offset."""
    first_nodes = np.cumsum([0] + [len(part.feature) for part in parts])
    first_leaves = np.cumsum([0] + [len(part.values) for part in parts])

    def shifted(name: str) -> Ints:
        links = [getattr(part, name) for part in parts]
        return np.concatenate(
            [
                np.where(link < 0, link - leaf, link + node)
                for link, node, leaf in zip(links, first_nodes, first_leaves, strict=False)
            ]
        ).astype(np.int32)

    starts = [part.offsets + offset for part, offset in zip(parts, offsets, strict=True)]
    return Trees(
        roots=shifted("roots"),
        offsets=np.concatenate(starts).astype(np.int32),
        feature=np.concatenate([part.feature for part in parts]),
        threshold=np.concatenate([part.threshold for part in parts]),
        flags=np.concatenate([part.flags for part in parts]),
        children=shifted("children"),
        category_sets=NO_CATEGORY_SETS,
        values=np.concatenate([part.values for part in parts]),
        baseline=baseline,
        lone_leaves=sum(part.lone_leaves for part in parts),
    )


def from_nodes(
    children: Ints, feature: Ints, threshold: Floats, missing_goes_left: Bools, values: Floats
) -> Trees:
    """One tree that splits float32 cells, given with its leaves as nodes without children."""
    is_split = np.greater_equal(children[:, 0], 0)
    number = np.where(is_split, np.cumsum(is_split) - 1, -np.cumsum(~is_split)).astype(np.int32)
    return Trees(
        roots=number[:1],
        offsets=np.zeros(1, dtype=np.int32),
        feature=feature[is_split].astype(np.int32),
        threshold=for_float64(threshold[is_split]),
        flags=np.where(missing_goes_left[is_split], 0, MISSING_GOES_RIGHT).astype(np.uint8),
        children=number[children[is_split]],
        category_sets=NO_CATEGORY_SETS,
        values=values[~is_split],
        baseline=np.zeros(values.shape[1]),
    )


def from_tree(model: Estimator, scale: float = 1.0) -> Trees:
    tree = model.tree_
    if np.any(getattr(model, "is_categorical_", None)):  # since scikit-learn 1.10
        raise ValueError("its splits on categories are private")
    children = np.column_stack([tree.children_left, tree.children_right])
    values = scale * tree.value[:, 0]
    trees = from_nodes(children, tree.feature, tree.threshold, tree.missing_go_to_left, values)
    return replace(trees, lone_leaves=int(np.sum(tree.n_node_samples == 1)))


@np.errstate(over="ignore")  # at the greatest float32, where a split parts missing cells from all
def for_float64(threshold: Floats) -> Floats:
    """Thresholds that split float64 values as these split them once rounded to float32."""
    below = threshold.astype(np.float32)
    below = np.where(below > threshold, np.nextafter(below, np.float32(-np.inf)), below)
    middle = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
    return np.where(middle.astype(np.float32) > below, np.nextafter(middle, -np.inf), middle)


def n_pure_leaves(values: Floats) -> int:
    """Of a forest. Any of them may be a single row."""
    return int(np.sum(np.count_nonzero(values, axis=1) == 1)) if values.shape[1] > 1 else 0


def from_forest(model: Estimator) -> Trees:
    parts = [from_tree(tree, 1 / len(model.estimators_)) for tree in model.estimators_]
    return join(parts, [0] * len(parts), parts[0].baseline)


def from_gradient_boosting(model: Estimator) -> Softmax | None:
    if model.init not in (None, "zero"):
        return None
    n_rounds, width = model.estimators_.shape
    parts = [from_tree(tree, model.learning_rate) for tree in model.estimators_.ravel()]
    trees = join(parts, list(range(width)) * n_rounds, np.zeros(width))
    trees = with_baseline(trees, model.decision_function, model.n_features_in_)
    return Softmax(trees, 2.0 if model.loss == "exponential" else 1.0)


def with_baseline(trees: Trees, margins: Callable[[Floats], Floats], n_columns: int) -> Trees:
    """A booster's starting score is what any one row's trees leave unexplained of its margins."""
    row = np.zeros((1, n_columns))
    return replace(trees, baseline=margins(row).ravel() - trees.sums(row).ravel())


@dataclass(eq=False, repr=False)
class Forest(Learner):
    """Grows tree by tree until the forest is whole or time is up.

    With one cut these are extra trees; with several and `bootstrap`, close to a random forest.
    `column_share` is of the columns that each split may use. None means their square root.
    """

    n_trees: int = 100
    n_cuts: int = 1
    column_share: float | None = None
    min_leaf: int = 1
    bootstrap: bool = False
    random_state: int | None = None

    def learn(self, rows: Rows, n_classes: int) -> Trees:
        X, n_rows, random = rows.X, len(rows.y), np.random.default_rng(self.random_state)
        used = np.arange(X.shape[1])
        if sparse.issparse(X):
            fullest = np.argsort(-np.bincount(X.indices, minlength=X.shape[1]), kind="stable")
            used = fullest[: max(_MOST_DENSE_CELLS // n_rows, 1)]
            X = X[:, used].toarray()
        columns = np.ascontiguousarray(X.T, dtype=float)
        share = self.column_share or len(used) ** -0.5
        fewest = rows.dependence.fewest_people
        min_leaf, n_cuts, bootstrap = self.min_leaf, self.n_cuts, self.bootstrap
        if fewest > 1:  # larger leaves leave fewer splits, which must then be chosen with more care
            times = 2 if have_few_values(columns) else 1
            fewest, min_leaf = times * fewest, max(min_leaf, times * FEWEST_PEOPLE)
            n_cuts, bootstrap = n_cuts + 2, False
        settings = max(int(share * len(used)), 1), n_cuts, min_leaf, rows.people, fewest
        weight = np.ones(n_rows) if (unit := rows.unit_weight) is None else unit
        most = n_rows // min_leaf + 1
        room: Any = np.empty(most, np.int32), np.empty(most), np.empty((most, 2), np.int32)
        leaves = np.empty((most, n_classes))
        trees, roots, n_nodes = [], [], 0
        for number in range(self.n_trees):
            drawn = np.bincount(random.integers(n_rows, size=n_rows), minlength=n_rows)
            counted, seed = weight * (drawn if bootstrap else 1), random.integers(2**31)
            n = grow_tree(columns, rows.y, counted, *settings, seed, *room, leaves)
            feature, threshold, links = (array[:n].copy() for array in room)
            n_leaves = n_nodes + number  # each tree has one leaf more than it has splits
            links += np.where(links < 0, -n_leaves, n_nodes).astype(np.int32)
            trees.append((feature, threshold, links, leaves[: n + 1].copy()))
            roots.append(n_nodes if n else ~n_leaves)
            n_nodes += n
            if self.deadline.passed:
                break
        feature, threshold, links, values = map(np.concatenate, zip(*trees, strict=True))
        return Trees(
            roots=np.array(roots, np.int32),
            offsets=np.zeros(len(roots), np.int32),
            feature=used[feature].astype(np.int32),
            threshold=threshold,
            flags=np.zeros(n_nodes, np.uint8),
            children=links,
            category_sets=NO_CATEGORY_SETS,
            values=values / len(roots),
            baseline=np.zeros(n_classes),
            lone_leaves=n_pure_leaves(values) if min_leaf == 1 else 0,
        )


def have_few_values(columns: Floats) -> bool:
    """As a survey's answers do. There, many overlapping leaves of five still point to some rows."""
    some = np.sort(columns[:, :1_000], axis=1)
    return bool(np.median(np.count_nonzero(np.diff(some, axis=1), axis=1)) < _FEW_VALUES)
