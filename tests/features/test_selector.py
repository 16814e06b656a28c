import numpy as np
import pandas as pd
import pytest
from samples import mixed_table
from scipy import sparse
from sklearn.feature_selection import f_classif

from impanel.errors import InputError
from impanel.features import BlockFeatureSelector, fisher_score, information_gain, relieff
from impanel.features.blocks import RULES, Grid
from impanel.features.selector import combine_scores

# Two positive blocks against two negative ones, and three columns.
BLOCKS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
GRID = Grid(np.tile([1, 0], (4, 1)), BLOCKS, np.ones((4, 2), int), np.zeros((4, 2)))
SCORES = np.array([[9.0, 2, 1], [1, 3, 2], [4, 5, 3], [2, 4, 8]])


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("minmax", [2, 4, 3]),
        ("mean", [4, 3.5, 3.5]),
        ("vote", [0.25, 0.5, 0.25]),
        ("medoid", [4, 5, 3]),
    ],
)
def test_rules_worked_by_hand(rule, expected):
    np.testing.assert_allclose(combine_scores(SCORES, GRID, rule, 1), expected, atol=1e-5)


def test_the_mean_score_breaks_a_tie_of_votes():
    votes = combine_scores(SCORES[:, ::-1], GRID, "vote", 1)
    assert votes[2] > votes[0]


@pytest.mark.parametrize("score", [fisher_score, relieff, information_gain])
def test_one_module_gives_the_plain_score(score):
    X, y = mixed_table()
    np.testing.assert_allclose(BlockFeatureSelector(score).fit(X, y).scores_, score(X, y))


@pytest.mark.parametrize("score", ["fisher", "relieff", "gain", f_classif])
@pytest.mark.parametrize("combine", RULES)
def test_the_telling_columns_are_found(score, combine):
    random = np.random.default_rng(0)
    y = random.choice(3, 400, p=[0.6, 0.25, 0.15])
    X = random.normal(size=(400, 12))
    X[:, [2, 7]] += 3 * y[:, None]
    selector = BlockFeatureSelector(
        score, n_features=2, block_size=60, combine=combine, split="random", random_state=0
    )
    assert selector.fit(X, y).get_support(indices=True).tolist() == [2, 7]
    np.testing.assert_array_equal(selector.transform(X), X[:, [2, 7]])
    assert selector.get_feature_names_out().tolist() == ["x2", "x7"]


def test_a_frame_keeps_its_names_types_and_index():
    X, y = mixed_table(400)
    X.index += 100
    selector = BlockFeatureSelector(n_features=5, block_size=100, split="random").fit(X, y)
    pd.testing.assert_frame_equal(selector.transform(X[X.columns[::-1]]), X.drop(columns="noise"))


def test_sparse_stays_sparse_and_scores_as_dense_on_any_number_of_jobs():
    random = np.random.default_rng(0)
    X, y = random.poisson(0.3, (200, 15)), random.integers(2, size=200)
    settings = {"n_features": 4, "block_size": 40, "random_state": 0}
    dense = BlockFeatureSelector(**settings).fit(X, y)
    stored = BlockFeatureSelector(**settings, n_jobs=2).fit(sparse.csr_array(X), y)
    np.testing.assert_allclose(stored.scores_, dense.scores_, atol=1e-12)
    np.testing.assert_array_equal(
        stored.transform(sparse.csr_array(X)).toarray(), dense.transform(X)
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"score_func": "relief"}, "Did you mean 'relieff'"),
        ({"score_func": lambda X, y: [1.0]}, "must return 6 numbers"),
        ({"combine": "max"}, "combine must be one of"),
        ({"n_features": 0}, "n_features must be a whole number"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        BlockFeatureSelector(**settings).fit(*mixed_table())
