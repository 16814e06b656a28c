"""Both kernels of trees, and those of features, against plain Python."""

from dataclasses import replace

import numpy as np
import pytest

from impanel._kernels.trees import MISSING_GOES_RIGHT, SPLITS_CATEGORIES
from impanel.encoding.numbers import RankScaler
from impanel.members.base import Rows
from impanel.members.boosters import SymmetricTrees
from impanel.members.trees import Trees


def random_trees(random, n_trees, most_splits, width):
    """Column 0 has categories, and column 1 has more cuts than a byte can count."""
    roots, children, n_leaves = [], [], 0
    for _ in range(n_trees):
        roots.append(None)
        ends = [(roots, len(roots) - 1)]
        for _ in range(random.integers(most_splits + 1)):
            holder, place = ends.pop(random.integers(len(ends)))
            holder[place] = len(children)
            children.append([None, None])
            ends += [(children[-1], 0), (children[-1], 1)]
        for holder, place in ends:
            holder[place], n_leaves = ~n_leaves, n_leaves + 1
    feature = random.choice(4, len(children), p=[0.2, 0.6, 0.1, 0.1])
    cuts = np.where(
        feature == 1, random.normal(size=len(feature)), random.integers(3, size=len(feature))
    )
    flags = MISSING_GOES_RIGHT * random.integers(2, size=len(feature)) + SPLITS_CATEGORIES * (
        feature == 0
    )
    return Trees(
        np.int32(roots),
        np.int32(random.integers(4 - width, size=n_trees)),
        np.int32(feature),
        cuts,
        np.uint8(flags),
        np.int32(children).reshape(-1, 2),
        random.random((3, 5)) < 0.5,
        random.normal(size=(n_leaves, width)),
        random.normal(size=3),
    )


def walked(trees, row):
    sums = trees.baseline.copy()
    for node, offset in zip(trees.roots, trees.offsets, strict=True):
        while node >= 0:
            cell, cut, flags = row[trees.feature[node]], trees.threshold[node], trees.flags[node]
            if np.isnan(cell):
                right = flags & MISSING_GOES_RIGHT
            elif flags & SPLITS_CATEGORIES:
                right = cell not in np.flatnonzero(trees.category_sets[int(cut)])
            else:
                right = cell > cut
            node = trees.children[node, int(right)]
        sums[offset : offset + trees.values.shape[1]] += trees.values[~node]
    return sums


def odd_rows(random, n_rows=300):
    X = random.integers(-1, 7, size=(n_rows, 4)).astype(float)
    X[:, 1] = random.normal(size=n_rows)
    X[:2, 1] = np.inf, -np.inf
    return np.where(random.random(X.shape) < 0.1, np.nan, X)


@pytest.mark.parametrize(
    ("n_trees", "most_splits", "width"), [(40, 3, 1), (30, 60, 1), (6, 255, 2), (4, 900, 3)]
)
@pytest.mark.parametrize("seed", range(2))
def test_any_trees_give_exactly_what_a_walk_gives_in_any_batch(n_trees, most_splits, width, seed):
    random = np.random.default_rng(seed)
    trees, X = random_trees(random, n_trees, most_splits, width), odd_rows(random)
    X[2:50, 1] = random.choice(trees.threshold[trees.feature == 1], 48)
    expected = np.array([walked(trees, row) for row in X])
    assert (trees._binned is None) == (most_splits > 255)
    assert np.array_equal(trees.sums(X), expected)
    assert np.array_equal(trees.sums(X[:70]), expected[:70])
    assert np.array_equal(trees.sums(X[5:6]), expected[5:6])


def test_symmetric_trees_are_run_with_one_test_for_each_level():
    X = np.nan_to_num(odd_rows(np.random.default_rng(0)), nan=np.nan, posinf=9, neginf=-9)
    trees = SymmetricTrees(n_rounds=5).learn(Rows(X, (X[:, 1] > 0).astype(int), None), 2).scorer
    assert len(trees._binned.splits) == 5 * 6
    assert np.array_equal(trees.sums(X), [walked(trees, row) for row in X])


def test_a_file_whose_trees_share_nodes_is_walked():
    random = np.random.default_rng(1)
    trees, X = random_trees(random, 2, 20, 1), odd_rows(random)
    trees = replace(trees, roots=trees.roots[[0, 0]])
    assert np.array_equal(trees.sums(X), [walked(trees, row) for row in X])


@pytest.mark.parametrize("n_knots", [1, 2, 7, 64])
def test_ranks_are_interpolated_as_numpy_does(n_knots):
    random = np.random.default_rng(n_knots)
    knots, X = np.sort(random.integers(6, size=(4, n_knots))).astype(float), odd_rows(random)
    scores = np.sqrt(knots)
    expected = np.column_stack([*map(np.interp, X.T, knots, scores)])
    expected[np.isnan(X)] = np.nan
    assert RankScaler(knots, scores).transform(X) == pytest.approx(expected, abs=1e-15, nan_ok=True)
