import numpy as np
import pandas as pd
import pytest
from samples import mixed_table
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.metrics import mutual_info_score

from impanel.errors import InputError
from impanel.features import fisher_score, information_gain

every_score = pytest.mark.parametrize("score", [fisher_score, information_gain])


def counts_table(seed, n_rows=80, missing=0.0):
    """Mostly zeros, with ties, both signs, and a constant, a full and an empty column."""
    random = np.random.default_rng(seed)
    X = random.integers(-3, 9, (n_rows, 12)) * (random.random((n_rows, 12)) < 0.3) * 1.0
    X[:, 0], X[:, 1], X[:, 2] = 0, 7, random.normal(size=n_rows)
    X[random.random(X.shape) < missing] = np.nan
    X[:, 3] = np.nan if missing else X[:, 3]
    return X, random.integers(3, size=n_rows)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_fisher_is_the_f_statistic_without_its_degrees_of_freedom(n_classes):
    X, y = make_classification(200, n_informative=5, n_classes=n_classes, random_state=0)
    expected = f_classif(X, y)[0] * (n_classes - 1) / (200 - n_classes)
    np.testing.assert_allclose(fisher_score(X, y), expected)
    np.testing.assert_allclose(fisher_score(X + 1e7, y), expected, rtol=1e-5)


def test_fisher_of_a_category_pools_its_indicators():
    # Within a, the indicators of x and y each have 1/2; b is pure. In all there is 5/2.
    X = pd.DataFrame({"kind": ["x", "y", "z", "z"]})
    assert fisher_score(X, list("aabb")) == pytest.approx([1.5])


def test_fisher_of_a_perfect_column_is_finite_and_first():
    scores = fisher_score([[0, 0], [0, 0.1], [1, 5], [1, 5]], list("aabb"))
    assert np.inf > scores[0] > scores[1] > 1


def test_gain_of_categories_is_their_mutual_information():
    X, y = np.split(np.random.default_rng(0).integers(14, size=(300, 4)), [3], axis=1)
    expected = [mutual_info_score(column, y[:, 0]) / np.log(2) for column in X.T]
    np.testing.assert_allclose(information_gain(X, y[:, 0], categorical=[True] * 3), expected)


def test_gain_of_numbers_is_that_of_their_deciles():
    X, y = make_classification(200, 5, random_state=0)
    expected = [mutual_info_score(pd.qcut(x, 10, labels=False), y) / np.log(2) for x in X.T]
    np.testing.assert_allclose(information_gain(X, y), expected)


@pytest.mark.parametrize("rare", [0, 1])
def test_gain_sees_a_rare_value_on_either_side(rare):
    y = np.arange(100) < 2
    entropy = -(0.02 * np.log2(0.02) + 0.98 * np.log2(0.98))
    assert information_gain((y == rare)[:, None], y) == pytest.approx([entropy])


@pytest.mark.parametrize("score", [fisher_score, information_gain])
def test_missing_cells_cost_their_share(score):
    X, y = make_classification(100, 4, random_state=0)
    holed = X.copy()
    holed[:25] = np.nan
    np.testing.assert_allclose(score(holed, y), 0.75 * score(X[25:], y[25:]))


@every_score
@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("seed", range(3))
def test_sparse_scores_as_dense(score, missing, seed):
    X, y = counts_table(seed, missing=missing)
    for categorical in (None, np.arange(12) % 4 == 0):
        dense = score(X, y, categorical=categorical)
        stored = score(sparse.csr_array(X), y, categorical=categorical)
        np.testing.assert_allclose(stored, dense, atol=1e-6)
        assert np.isfinite(dense).all()
        assert not dense[:2].any()


@every_score
def test_a_constant_that_floats_cannot_hold_scores_nothing(score):
    assert not score(np.full((70, 1), 0.1), np.arange(70) < 23).any()


@every_score
def test_noise_comes_last_in_a_mixed_table(score):
    X, y = mixed_table(600, n_classes=3)
    scores = pd.Series(score(X, y), X.columns)
    assert scores["noise"] < scores[["height", "income", "colour", "size"]].min()


@every_score
def test_select_k_best_finds_the_telling_columns(score):
    random = np.random.default_rng(0)
    y = random.integers(3, size=300)
    X = random.normal(size=(300, 10))
    X[:, [2, 7]] += 2 * y[:, None]
    assert SelectKBest(score, k=2).fit(X, y).get_support(indices=True).tolist() == [2, 7]


@every_score
def test_a_mask_of_the_wrong_form_is_refused(score):
    with pytest.raises(InputError, match="2 booleans"):
        score(np.eye(2), [0, 1], categorical=[0, 1])
