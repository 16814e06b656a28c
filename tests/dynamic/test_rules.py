"""Each rule by hand, and what must hold for all of them."""

from dataclasses import replace

import numpy as np
import pytest
from samples import votes_of
from sklearn.base import clone
from subjects import SELECTORS

from impanel.errors import InputError
from impanel.selection import (
    APosteriori,
    APriori,
    DesClustering,
    DesKl,
    DesKnn,
    DesMi,
    DesP,
    DynamicSelector,
    Exponential,
    Frienemy,
    Knop,
    KnoraE,
    KnoraU,
    Lca,
    Logarithmic,
    Mcb,
    MetaDes,
    MinimumDifference,
    Mla,
    Ola,
    Opinions,
    Rank,
    Rrc,
    Votes,
    WithOptions,
)

RULES = [selector for selector in SELECTORS if isinstance(selector, DynamicSelector)]
every_rule = pytest.mark.parametrize("rule", RULES, ids=repr)

# Five selection rows on a line. The query stands at 0, so the last is not among its four nearest.
LINE = np.array([[1.0], [2], [3], [4], [50]])
TRUTH = [0, 1, 1, 0, 0]
ANSWERS = [
    [0, 1, 0, 1, 0],  # right, right, wrong, wrong
    [1, 1, 1, 0, 1],  # wrong, right, right, right
    [0, 0, 1, 0, 0],  # right, wrong, right, right
    [0, 1, 0, 0, 1],  # right, right, wrong, right
    [1, 0, 0, 1, 0],  # always wrong
]


def weights_by(rule, answers=ANSWERS, says=(0, 0, 0, 0, 0), at=0.0, **more):
    rule.fit(votes_of(answers, TRUTH, rows=LINE, **more))
    query = votes_of(np.array(says)[:, None], [0], rows=np.array([[at]]))
    return rule.weigh(query)[0]


@pytest.mark.parametrize(
    ("rule", "says", "expected"),
    [
        (KnoraE(4), [0, 0, 0, 0, 0], [1, 0, 0, 1, 0]),
        (KnoraE(1), [0, 0, 0, 0, 0], [1, 0, 1, 1, 0]),
        (KnoraU(4), [0, 0, 0, 0, 0], [2, 3, 3, 3, 0]),
        (KnoraU(99), [0, 0, 0, 0, 0], [3, 3, 4, 3, 1]),
        (Ola(4), [0, 0, 0, 0, 0], [0, 1, 0, 0, 0]),
        (Rank(4), [0, 0, 0, 0, 0], [1, 0, 0, 0, 0]),
        (DesP(4), [0, 0, 0, 0, 0], [0, 1, 1, 1, 0]),
        (Lca(4), [0, 0, 0, 0, 0], [0, 0, 1, 0, 0]),
        (Lca(4), [0, 1, 0, 0, 0], [0, 1, 0, 0, 0]),
        # The pool answers alike on the third neighbour; on the first and fourth; on none.
        (Mcb(4), [0, 1, 1, 0, 0], [0, 1, 0, 0, 0]),
        (Mcb(4), [0, 0, 0, 0, 1], [0, 0, 1, 0, 0]),
        (Mcb(4), [1, 0, 1, 1, 1], [0, 1, 0, 0, 0]),
        # Members 1, 2 and 3 are the accurate ones, with 1, 1 and 2 double faults.
        (DesKnn(4, accurate_share=0.6, diverse_share=0.4), [0, 0, 0, 0, 0], [0, 1, 1, 0, 0]),
        # The pool's answers are those of the second row, though the first is nearer.
        (Knop(1), [1, 1, 0, 1, 0], [1, 1, 0, 1, 0]),
        # The neighbours weigh 1, 1/2, 1/3 and 1/4: members 2 and 3 score 19/12 and 21/12.
        (APriori(4), [0, 0, 0, 0, 0], [0, 0, 0, 1, 0]),
        # Of class 1, member 3 is right on the nearer (3/5); of class 0, member 1 on the farther.
        (Mla(4), [1, 0, 1, 0, 0], [0, 0, 0, 1, 0]),
        (Mla(4), [0, 0, 1, 1, 0], [1, 0, 0, 0, 0]),
        (APosteriori(4), [0, 0, 1, 1, 0], [1, 0, 0, 0, 0]),
        # Class 1 is the rarer, and only member 1 is right on both its rows. Next is member 2.
        (DesMi(4), [0, 0, 0, 0, 0], [0, 1, 1, 0, 0]),
        (DesMi(3, accurate_share=0.2), [0, 0, 0, 0, 0], [0, 1, 0, 0, 0]),
        (DesMi(3, accurate_share=0.2, alpha=0), [0, 0, 0, 0, 0], [1, 0, 0, 0, 0]),
        # The far row is a cluster of its own, and the others are DesKnn's four neighbours.
        (DesClustering(2, accurate_share=0.6, diverse_share=0.4), [0] * 5, [0, 1, 1, 0, 0]),
        # On the first three neighbours, member 1 is right on class 1 alone.
        (Frienemy(KnoraU(3)), [0, 0, 0, 0, 0], [2, 0, 2, 2, 0]),
        (Frienemy(KnoraU(1)), [0, 0, 0, 0, 0], [1, 0, 1, 1, 0]),
        (WithOptions(Ola(4), mode="weighting"), [0, 0, 0, 0, 0], [2, 3, 3, 3, 0]),
        (WithOptions(DesP(5), mode="hybrid"), [0, 0, 0, 0, 0], [3, 3, 4, 3, 0]),
        # A third of the three neighbours are not of class 1.
        (WithOptions(KnoraE(3), hardness=0.34), [0, 1, 0, 0, 1], [0, 1, 0, 0, 1]),
        (WithOptions(KnoraE(3), hardness=0.33), [0, 1, 0, 0, 1], [1, 0, 0, 1, 0]),
        (WithOptions(KnoraE(3), hardness=0.34), [0, 0, 0, 0, 0], [1, 0, 0, 1, 0]),
    ],
    ids=str,
)
def test_by_hand(rule, says, expected):
    np.testing.assert_allclose(weights_by(rule, says=says), np.divide(expected, sum(expected)))


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (DesKl(), [2, 1, -1, 1 + 1.5 / np.log2(3), -1 + 1.5 / np.log2(3)]),
        (Exponential(), [0, 1, -1, 0.5, 1 - 2 ** (1 / 3)]),
        (Logarithmic(), [0, 1, -1, 2 ** (1 - np.log(2) / np.log(3)) - 1, -0.165992]),
        (MinimumDifference(), [0, 1, -1, 0.25, -0.25]),
    ],
    ids=str,
)
def test_competence_on_a_selection_row_by_hand(rule, expected):
    proba = [[1 / 3] * 3, [1, 0, 0], [0, 1, 0], [0.5, 0.25, 0.25], [0.25, 0.5, 0.25]]
    votes = Votes(proba=np.array(proba)[:, None], y=np.array([0]))
    np.testing.assert_allclose(rule.source(votes)[:, 0], expected, atol=1e-5)


def test_des_mi_still_heeds_the_neighbours_among_thousands_of_rows():
    new = specialists(200, seed=1)
    weights = DesMi().fit(specialists(3000, seed=0)).weigh(new)
    assert np.mean(weights[:, 0] == (new.rows[:, 0] < 0)) > 0.97


@pytest.mark.parametrize("n_neighbors", [None, 3])
@pytest.mark.parametrize("at", [50, 2000])
def test_rrc_follows_the_nearest_row_however_far_it_is(n_neighbors, at):
    np.testing.assert_allclose(weights_by(Rrc(n_neighbors), at=at), np.array([1, 0, 1, 0, 1]) / 3)


@pytest.mark.parametrize("rule", [KnoraE(4), KnoraU(4), DesP(4), Knop(4), MetaDes(4), Rrc()])
def test_where_nobody_is_right_the_whole_pool_votes(rule):
    wrong = [[1 - label for label in TRUTH]] * 2
    np.testing.assert_array_equal(weights_by(rule, wrong, says=[0, 1]), [0.5, 0.5])


def test_heavy_neighbours_count_for_more_and_weightless_ones_are_gone():
    weights = weights_by(KnoraU(3), sample_weight=np.array([0.0, 5, 1, 1, 1]))
    np.testing.assert_allclose(weights, np.array([5, 7, 2, 6, 0]) / 20)


def specialists(n_rows, seed):
    """The first member knows the left half of the line, and the second the right half."""
    random = np.random.default_rng(seed)
    x, y = random.uniform(-1, 1, n_rows), random.integers(2, size=n_rows)
    said = [np.where(knows, y, 1 - y) for knows in (x < 0, x >= 0)]
    return votes_of(np.abs(said - random.uniform(0, 0.4, (2, n_rows))), y, rows=x[:, None])


@pytest.mark.parametrize("rule", [rule for rule in RULES if type(rule) is not Knop], ids=repr)
def test_a_rule_finds_each_regions_specialist(rule):
    if isinstance(rule, DesKl | Logarithmic):  # over the whole line, both pass or neither does
        rule = type(rule)(7)
    new = specialists(200, seed=1)
    proba = new.tally(clone(rule).fit(specialists(400, seed=0)).weigh(new))
    assert np.mean(proba.argmax(axis=1) == new.y) > 0.93


def test_meta_des_learns_nothing_from_a_rows_own_hit():
    random = np.random.default_rng(0)
    noise = votes_of(random.random((9, 400)), random.integers(2, size=400))
    noise = replace(noise, rows=random.random((400, 2)))
    hit_on_nearest, *_ = coefficients = MetaDes().fit(noise).coef_
    assert abs(hit_on_nearest) < 0.5
    assert np.abs(coefficients).max() < 1.5


def random_votes(random, n_members, n_rows, n_classes):
    rows = np.column_stack([random.normal(size=n_rows), random.integers(3, size=n_rows)])
    return Votes(
        proba=random.dirichlet([0.5] * n_classes, size=(n_members, n_rows)),
        y=random.integers(n_classes, size=n_rows),
        rows=np.where(random.random(rows.shape) < 0.2, np.nan, rows),
        categorical=np.array([False, True]),
        sample_weight=random.random(n_rows) + 0.1 if random.random() < 0.5 else None,
    )


@every_rule
def test_weights_sum_to_one_and_ignore_the_rest_of_the_batch(rule):
    random = np.random.default_rng(0)
    for n_members, n_rows, n_classes in [(1, 1, 2), (2, 2, 3), (1, 9, 2), (7, 40, 2), (12, 70, 4)]:
        fitted = clone(rule).fit(random_votes(random, n_members, n_rows, n_classes))
        new = random_votes(random, n_members, 12, n_classes)
        weights = fitted.weigh(new)
        assert (weights >= 0).all()
        np.testing.assert_allclose(weights.sum(axis=1), 1)
        alone = [fitted.weigh(new.of_rows([row]))[0] for row in range(12)]
        np.testing.assert_array_equal(alone, weights)


@every_rule
def test_a_columns_unit_does_not_matter(rule):
    random = np.random.default_rng(1)
    old, new = random_votes(random, 6, 60, 3), random_votes(random, 6, 30, 3)
    weights = []
    for factor in (4, 4096):
        old_rescaled, new_rescaled = (replace(v, rows=v.rows * [factor, 1]) for v in (old, new))
        weights.append(clone(rule).fit(old_rescaled).weigh(new_rescaled))
    np.testing.assert_array_equal(*weights)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (KnoraE(0), "n_neighbors must be a whole number"),
        (Rrc(2.5), "n_neighbors must be a whole number"),
        (Mcb(similarity=70), "similarity must be a number from 0 to 1"),
        (MetaDes(n_profiles=0), "n_profiles"),
        (DesKnn(accurate_share=0.2), "must not exceed accurate_share"),
        (DesClustering(0), "n_clusters"),
        (DesMi(alpha=-1), "alpha must be"),
        (Frienemy(KnoraE), "rule must be a dynamic rule"),
        (Frienemy(KnoraE(0)), "n_neighbors"),
        (WithOptions(mode="weighing"), "Did you mean 'weighting'"),
        (WithOptions(hardness=30), "hardness"),
        (WithOptions(Frienemy(Rrc()), equal_neighbors=True), r"Rrc\(\) has none"),
    ],
    ids=str,
)
def test_bad_settings(rule, message):
    with pytest.raises(InputError, match=message):
        weights_by(rule)


@pytest.mark.parametrize("choice", [np.ones(5), -np.ones((1, 5)), np.full((1, 5), np.nan)])
def test_a_users_rule_is_told_what_it_must_return(choice):
    class Faulty(DynamicSelector):
        def choose(self, region):
            return choice

    with pytest.raises(ValueError, match=r"Faulty.choose must give.*\(1, 5\)"):
        weights_by(Faulty())


def test_a_tie_of_hard_votes_goes_to_the_first_class():
    opinions = Opinions(proba=np.eye(2)[[[1], [1], [0]]], voting="hard")
    assert opinions.tally(np.array([0.1, 0.2, 0.3])).argmax() == 0
