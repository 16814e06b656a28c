"""The neighbour search and the other kernels, against plain NumPy."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import beta

from impanel._kernels import voting
from impanel._kernels.trees import deal_columns
from impanel.members import neighbors
from impanel.members.neighbors import NeighborIndex
from impanel.selection import Opinions, Rrc, Votes
from impanel.selection.region import RowSpace


def naive_squares(queries, reference, n_categories=0, surcharge=0):
    n_numbers = reference.shape[1] - n_categories
    gaps = queries[:, None] - reference
    return (gaps[..., :n_numbers] ** 2).sum(2) + (gaps[..., n_numbers:] != 0).sum(2) + surcharge


def assert_nearest(found, squares, k):
    nearest = np.argsort(squares, axis=1, kind="stable")[:, :k]
    np.testing.assert_array_equal(found[1], nearest)
    np.testing.assert_allclose(found[0] ** 2, np.take_along_axis(squares, nearest, 1), atol=1e-12)


@pytest.mark.parametrize("seed", range(30))
def test_search_is_exact_on_mixed_rows_with_many_ties(seed):
    random = np.random.default_rng(seed)
    n_rows = random.choice([1, 5, 63, 64, 65, 512, 513, 1300])
    n_numbers, n_categories = [(3, 0), (0, 3), (2, 2), (9, 1)][seed % 4]

    def rows(count):
        codes = random.integers(random.choice([2, 40]), size=(count, n_categories)).astype(float)
        codes[random.random(codes.shape) < 0.1] = np.nan
        return np.hstack([random.integers(-8, 8, (count, n_numbers)) / 4, codes])

    reference, queries, k = rows(n_rows), rows(100), random.choice([1, 7, 70])
    surcharge = random.integers(2, size=n_rows)
    index = NeighborIndex(reference, n_categories=n_categories, surcharge=surcharge)
    squares = naive_squares(queries, reference, n_categories, surcharge)
    assert_nearest(index.search(queries, k), squares, k)
    np.testing.assert_array_equal(next(index.squared_distances(queries))[1], squares)


@pytest.mark.parametrize(
    "distort",
    [
        lambda X: X * 1e-4 + 1e6,
        lambda X: X * 1e-4 + 1e3 * (X[:, :1] > 0),
        lambda X: X * 10.0 ** np.arange(-3, 3),
        lambda X: X * 1e25,
        lambda X: X * 1e-30,
        lambda X: X * 1e-22,
    ],
    ids=["far from zero", "two tight clusters", "unequal scales", "huge", "tiny", "subnormal"],
)
def test_float32_never_hides_a_neighbour(distort):
    X = distort(np.random.default_rng(0).normal(size=(800, 6)))
    assert_nearest(NeighborIndex(X[100:]).search(X[:100], 5), naive_squares(X[:100], X[100:]), 5)


@pytest.mark.parametrize(
    ("metric", "layout"),
    [("euclidean", np.asarray), ("euclidean", sparse.csr_array), ("cityblock", np.asarray)],
)
def test_search_in_many_blocks(metric, layout, monkeypatch):
    monkeypatch.setattr(neighbors, "_BLOCK_CELLS", 1000)
    X = np.random.default_rng(0).normal(size=(150, 4))
    found = NeighborIndex(layout(X[50:]), metric).search(layout(X[:50]), 3)
    assert_nearest(found, cdist(X[:50], X[50:], metric) ** 2, 3)


def test_shapes_that_would_take_a_kernel_out_of_bounds():
    with pytest.raises(ValueError, match="3 columns, not 2"):
        NeighborIndex(np.eye(2)).search(np.eye(3), 1)
    with pytest.raises(ValueError, match="0 neighbours"):
        NeighborIndex(np.eye(2)).search(np.eye(2), 0)
    with pytest.raises(ValueError, match="disagree"):
        NeighborIndex(np.eye(2), surcharge=np.zeros(1))


def space_of(rows, categorical=None):
    return RowSpace.of(Opinions(proba=None, rows=rows, categorical=categorical))


def test_distances_on_a_raw_table_by_hand():
    # The numbers have mean 20 and standard deviation 10.
    space = space_of(np.array([[10, 0], [30, 1], [np.nan, np.nan]]), [False, True])
    queries = np.array([[40, 1], [np.nan, 0], [20, np.nan]])
    expected = np.array([[9 + 1, 1, 4 + 1 + 1], [1 + 1, 1 + 1 + 1, 1 + 1 + 1], [1 + 1] * 3])
    np.testing.assert_allclose(next(space.squared_distances(queries))[1], expected)
    assert_nearest(space.search(queries, 3), expected, 3)


def test_numbers_that_are_already_standardised_keep_their_distances():
    rows = np.array([[-1.02], [1.02]])
    assert space_of(rows).search(rows, 2)[0][0, 1] == pytest.approx(2.04)
    assert space_of(2 * rows).search(2 * rows, 2)[0][0, 1] == pytest.approx(2)


def test_wide_sparse_rows_are_as_far_apart_as_dense_ones():
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 300)) * (random.random((60, 300)) < 0.2)
    X[random.random(X.shape) < 0.01] = np.nan
    squares = next(space_of(X[20:]).squared_distances(X[:20]))[1]
    X = sparse.csr_array(X)
    assert_nearest(space_of(X[20:]).search(X[:20], 4), squares, 4)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_the_voting_kernels(n_classes):
    random = np.random.default_rng(0)
    proba = random.integers(3, size=(4, 150, n_classes)) / 2
    weights, labels = random.random((150, 4)), proba.argmax(axis=2)
    np.testing.assert_array_equal(voting.first_largest(proba), labels)
    totals = np.cumsum(weights.T[:, :, None] * proba, axis=0)[-1]  # adds in the members' order
    tally = Opinions(proba=proba).tally(weights)
    np.testing.assert_array_equal(tally, totals / totals.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(
        voting.count_labels(labels, weights, n_classes),
        np.einsum("nm,mnc->nc", weights, np.eye(n_classes)[labels]),
    )


@pytest.mark.parametrize("n_classes", [2, 3, 6])
def test_the_reference_classifiers_chance_against_drawing_it(n_classes):
    random = np.random.default_rng(0)
    proba = random.dirichlet([2] * n_classes, size=(2, 5))
    y = random.integers(n_classes, size=5)
    supports = beta(n_classes * proba, n_classes * (1 - proba)).rvs((20_000, *proba.shape), random)
    chances = Rrc().fit(Votes(proba=proba, y=y, rows=np.eye(5))).sources_
    np.testing.assert_allclose(chances.T, (supports.argmax(axis=3) == y).mean(axis=0), atol=0.015)


@pytest.mark.parametrize("width", [3, 130])
def test_a_few_wild_rows_and_sorted_ones_hide_no_neighbour(width):
    X = np.sort(np.random.default_rng(0).normal(size=(1900, width)), axis=0)
    X[::97] *= 1e30
    queries = X[::61] + 0.01
    assert_nearest(NeighborIndex(X).search(queries, 9), naive_squares(queries, X), 9)


def test_a_sketch_that_loses_much_changes_no_neighbour():
    X = np.random.default_rng(0).normal(size=(500, 6))
    index = NeighborIndex(X[50:], sketch=lambda rows: rows[:, :2])
    assert_nearest(index.search(X[:50], 5), naive_squares(X[:50], X[50:]), 5)


def test_dealing_a_forests_columns_to_its_members():
    sums, out = np.random.default_rng(0).random((300, 2, 3)), np.zeros((4, 300, 3))
    deal_columns(sums, np.array([3, 1]), out)
    np.testing.assert_array_equal(out[[3, 1]], sums.transpose(1, 0, 2))
    assert not out[[0, 2]].any()


@pytest.mark.parametrize("k", [1, 9, 400])
def test_the_search_adds_columns_in_order_to_the_last_bit(k):
    random = np.random.default_rng(k)
    rows = np.c_[random.normal(size=(300, 11)), random.integers(3, size=(300, 2))]
    rows[::7, -1], rows[150:200] = np.nan, rows[:50]
    surcharge = random.integers(2, size=300)
    squares = np.tile(surcharge, (80, 1)).astype(float)
    for j, theirs in enumerate(rows.T):
        own = rows[:80, j, None]
        squares += (own - theirs) ** 2 if j < 11 else own != theirs
    nearest = np.argsort(squares, kind="stable")[:, :k]
    index = NeighborIndex(rows, n_categories=2, surcharge=surcharge)
    distances, indices = index.search(rows[:80], k)
    np.testing.assert_array_equal(indices, nearest)
    np.testing.assert_array_equal(distances, np.sqrt(np.take_along_axis(squares, nearest, 1)))
