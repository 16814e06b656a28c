"""The wrappers around any rule, and what a region offers to rules."""

from dataclasses import replace

import numpy as np
import pytest
from samples import mixed_table, votes_of
from sklearn.base import clone
from subjects import SELECTORS, small_pool

from impanel import SelectiveClassifier, load, save
from impanel.selection import DynamicSelector, Frienemy, KnoraU, Votes, WithOptions
from impanel.selection.region import RowSpace
from impanel.selection.wrappers import RuleWrapper

RULES = [s for s in SELECTORS if isinstance(s, DynamicSelector) and not isinstance(s, RuleWrapper)]


def random_votes(seed, y):
    random = np.random.default_rng(seed)
    return Votes(
        proba=random.dirichlet([1] * 3, size=(5, len(y))),
        y=np.array(y),
        rows=random.normal(size=(len(y), 2)),
        sample_weight=random.random(len(y)) + 0.1 if seed % 2 else None,
    )


def region_of(rule, votes, new):
    regions = []

    class Spy(DynamicSelector):
        def choose(self, region):
            regions.append(region)
            return region.hits[:, 0]

    rule(Spy).fit(votes).weigh(new)
    return regions[0]


@pytest.mark.parametrize(
    ("k", "expected"), [(2, [0, 3]), (4, [0, 1, 3, 5]), (6, [0, 1, 2, 3, 4, 5]), (9, range(7))]
)
def test_equal_neighbours_by_hand(k, expected):
    # A class that runs out, as the last does at once, leaves its places to the others.
    votes = Votes(
        proba=np.full((1, 7, 3), 1 / 3),
        y=np.array([0, 0, 0, 1, 1, 2, 0]),
        rows=np.arange(7.0)[:, None],
    )
    region = region_of(
        lambda spy: WithOptions(spy(k), equal_neighbors=True), votes, votes.of_rows([0])
    )
    assert region.indices[0].tolist() == list(expected)


def test_hardness_is_judged_on_the_plain_neighbours():
    votes = votes_of([[0] * 6, [1] * 6], [0, 0, 0, 0, 1, 1], rows=np.arange(6.0)[:, None])
    for hardness, expected in [(0, [0.5, 0.5]), (0.3, [1, 0])]:
        rule = WithOptions(KnoraU(4), equal_neighbors=True, hardness=hardness).fit(votes)
        assert rule.weigh(votes.of_rows([0])).tolist() == [expected]


def test_a_refitted_rule_forgets_its_old_rows():
    old, new = random_votes(0, [0, 1, 2] * 9), random_votes(2, [2, 2, 1, 0] * 5)
    rule = WithOptions(KnoraU(), equal_neighbors=True)
    expected = rule.fit(new).weigh(old)
    rule.fit(old).weigh(old)
    np.testing.assert_array_equal(rule.fit(new).weigh(old), expected)


def test_frienemy_prunes_a_rule_that_only_chooses():
    class Everyone(KnoraU):
        def choose(self, region):
            return np.ones((region.opinions.n_rows, 3))

    votes = votes_of([[0, 0], [0, 1], [1, 1]], [0, 1], rows=np.eye(2))
    assert Frienemy(Everyone()).fit(votes).weigh(votes).tolist() == [[0, 1, 0]] * 2
    assert WithOptions(Everyone()).fit(votes).weigh(votes).tolist() == [[1 / 3] * 3] * 2


@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_any_rule_takes_every_option_in_either_order_and_is_stored(rule, tmp_path):
    X, y = mixed_table(60, n_classes=3)
    options = {"equal_neighbors": rule.n_neighbors is not None, "hardness": 0.2, "mode": "hybrid"}
    inner = Frienemy(WithOptions(rule, **options))
    model = SelectiveClassifier(small_pool(), inner, cv="train", random_state=0).fit(X, y)
    save(model, tmp_path / "model")
    np.testing.assert_array_equal(
        load(tmp_path / "model").member_weights(X), model.member_weights(X)
    )
    votes = random_votes(1, np.arange(60) % 3)
    votes = replace(votes, proba=0.7 * votes.proba + 0.3 * np.eye(3)[votes.y])  # with some skill
    inner, outer, plain, unchanged = (
        clone(selector).fit(votes).weigh(random_votes(2, votes.y))
        for selector in (inner, WithOptions(Frienemy(rule), **options), rule, WithOptions(rule))
    )
    np.testing.assert_array_equal(inner, outer)
    np.testing.assert_array_equal(unchanged, plain)
    assert (outer != plain).any()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("own_class", [False, True])
def test_a_regions_means_against_plain_numpy(seed, own_class):
    votes = random_votes(seed, [0, 1, 2] * 9)
    region = region_of(lambda spy: spy(4), votes, random_votes(4, [0] * 11))
    random = np.random.default_rng(seed)
    scores, weights = random.normal(size=(27, 5)), random.random((11, 4))
    where = random.random((11, 4, 5)) < 0.6

    def mean(values, counted):
        counted = counted * (weights * region.weights)[:, :, None]
        if own_class:
            counted = counted * (region.y[:, :, None] == region.opinions.labels.T[:, None])
        return (values * counted).sum(1) / np.maximum(counted.sum(1), 1e-99)

    settings = {"weights": weights, "own_class": own_class}
    np.testing.assert_allclose(region.average(scores, **settings), mean(scores[region.indices], 1))
    for marks in (where, where[:, :, 0]):
        expected = mean(region.hits, np.atleast_3d(marks))
        np.testing.assert_allclose(region.accuracy(marks, **settings), expected, atol=1e-9)
    with pytest.raises(ValueError, match="selection rows, members"):
        region.average(scores[:3])


def test_cluster_coordinates_keep_the_distances_of_whole_rows():
    rows = np.array([[10, 0, 2], [30, 1, 2], [20, 1, 0]], dtype=float)
    space = RowSpace.of(Votes(proba=None, y=None, rows=rows, categorical=[False, True, True]))
    points = space.coordinates(rows).toarray()
    squares = ((points[:, None] - points) ** 2).sum(axis=2)
    np.testing.assert_allclose(squares, next(space.squared_distances(rows))[1])
    assert space.coordinates(np.array([[20, 7, np.nan]])).sum() == 0
