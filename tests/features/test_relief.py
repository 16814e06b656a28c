import subprocess
import sys
import tracemalloc
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from samples import mixed_table
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.feature_selection import SelectKBest

from impanel.errors import InputError
from impanel.features import relieff
from impanel.features.relief import _rounds


def naive_relieff(X, y, k=10, categorical=None):
    """Kononenko's definition, with the whole matrix of differences."""
    gaps = abs(X[:, None] - X)
    others = ~np.eye(len(X), dtype=bool)
    for j in range(X.shape[1]):
        gap, known = gaps[..., j], ~np.isnan(gaps[..., j])
        if categorical is not None and categorical[j]:
            gap[known] = gap[known] > 0
        elif gap[known].any():
            gap /= gap[known].max()
        gap[~known] = gap[known & others].mean() if (known & others).any() else 0
    distances, shares = gaps.sum(axis=2).round(9), np.bincount(y) / len(y)
    scores = np.zeros(X.shape[1])
    for i, own in enumerate(y):
        order = np.argsort(distances[i], kind="stable")
        for label, share in enumerate(shares):
            if len(nearest := order[(y[order] == label) & (order != i)][:k]):
                worth = -1 if label == own else share / (1 - shares[own])
                scores += worth * gaps[i, nearest].mean(axis=0)
    return scores / len(y)


def test_a_table_worked_by_hand():
    # Over the range of 10, the hits are 1, 1, 6 and 6 away, and the misses 4, 3, 3 and 9.
    scores = relieff([[0], [1], [4], [10]], list("aabb"), n_neighbors=1)
    assert scores == pytest.approx([(19 - 14) / 10 / 4])


@pytest.mark.parametrize(("n_rows", "width", "n_classes"), [(300, 7, 2), (530, 4, 3), (40, 33, 5)])
def test_continuous_tables_score_as_the_definition(n_rows, width, n_classes):
    random = np.random.default_rng(n_rows)
    X, y = random.normal(size=(n_rows, width)), random.integers(n_classes, size=n_rows)
    np.testing.assert_allclose(relieff(X, y), naive_relieff(X, y), atol=1e-12)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("density", [0.05, 0.6])
def test_ties_categories_and_missing_cells_score_as_the_definition(layout, missing, density):
    random = np.random.default_rng(1)
    X = random.integers(-2, 6, (270, 11)) * (random.random((270, 11)) < density) * 1.0
    X[:, 0], X[:, 1] = 7 * (density > 0.5), X[:, 1] + 9 * (density > 0.5)
    X[random.random(X.shape) < missing * density] = np.nan
    X[:, 2] = np.nan if missing and density > 0.5 else X[:, 2]
    y = np.append(random.integers(3, size=266), [3, 3, 3, 4])  # fewer rows than neighbours
    for categorical in (None, np.arange(11) % 3 == 1):
        scores = relieff(layout(X), y, n_neighbors=5, categorical=categorical)
        np.testing.assert_allclose(scores, naive_relieff(X, y, 5, categorical), atol=1e-12)


def test_text_columns_are_categories():
    X, y = mixed_table(120, n_classes=3)
    is_text = X.columns.isin(["colour", "size"])
    codes = X.assign(**{name: X[name].astype("category").cat.codes for name in X.columns[is_text]})
    codes = codes.astype(float).assign(
        colour=lambda frame: frame["colour"].where(X["colour"].notna())
    )
    expected = naive_relieff(codes.to_numpy(), pd.factorize(y)[0], categorical=is_text)
    np.testing.assert_allclose(relieff(X, y), expected, atol=1e-12)


def test_select_k_best_finds_columns_that_matter_only_together():
    X = np.random.default_rng(0).normal(size=(400, 8))
    chosen = SelectKBest(relieff, k=2).fit(X, X[:, 1] * X[:, 6] > 0)
    assert chosen.get_support(indices=True).tolist() == [1, 6]


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
def test_scores_do_not_depend_on_the_threads(layout):
    random = np.random.default_rng(0)
    X, y = random.integers(4, size=(2700, 6)), random.integers(3, size=2700)
    np.testing.assert_array_equal(relieff(layout(X), y, n_jobs=3), relieff(layout(X), y))


@pytest.mark.parametrize("n_threads", [2, 3, 8])
def test_threads_of_a_round_share_no_rows_and_the_rounds_cover_every_pair(n_threads):
    rounds = [[tuple(map(tuple, pair)) for pair in one] for one in _rounds(9000, n_threads)]
    for one in rounds:
        assert all(set(a).isdisjoint(b) for a, b in combinations(one, 2))
    pairs = [pair for one in rounds for pair in one]
    ranges = sorted({rows for pair in pairs for rows in pair})
    assert [start for start, _ in ranges] + [9000] == [0] + [stop for _, stop in ranges]
    assert sorted(pairs) == [(a, b) for a in ranges for b in ranges if a <= b]


def test_neither_all_distances_nor_a_sparse_tables_zeros_are_written_out():
    random = np.random.default_rng(0)
    wide = sparse.random_array((4000, 20_000), density=2e-4, rng=random, format="csr")
    y = random.integers(2, size=4000)
    for X in (wide, random.normal(size=(4000, 4))):
        relieff(X[:50], y[:50])  # compiles
        tracemalloc.start()
        relieff(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 4000 * 4000  # a quarter of the distances in float32


def test_a_second_process_compiles_nothing():
    relieff(*make_classification(30, 4))
    script = """
import numpy
from impanel._kernels import relief
from impanel.features import relieff
relieff(numpy.random.rand(30, 4), [0, 1] * 15)
for kernel in (relief.search_dense, relief.weigh_dense):
    assert kernel.stats.cache_hits and not kernel.stats.cache_misses
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_bad_number_of_neighbours_is_refused():
    with pytest.raises(InputError, match="n_neighbors must be a whole number"):
        relieff(np.eye(2), [0, 1], n_neighbors=0)
