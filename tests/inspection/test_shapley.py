"""The walks against Shapley's formula, on games small enough to enumerate."""

from math import factorial

import numpy as np
import pytest
from scipy.special import expit

from impanel.explanation.shapley import MOST_STEPS, Game, shapley_values


def of_one_row(*arguments, **settings):
    return shapley_values(*arguments, **settings)[0]


def game_of(function, own, others, calls=None):
    def play(_, starts, present):
        if calls is not None:
            calls.append(len(starts))
        p = function(np.where(present, own, others[starts]))
        return np.column_stack([1 - p, p])

    return Game(np.array([own]), others, 2, play)


def enumerated(function, own, others):
    n = len(own)
    present = (np.arange(2**n)[:, None] >> np.arange(n)) & 1 > 0
    worth = np.mean([function(np.where(present, own, other)) for other in others], axis=0)
    weight = np.array([factorial(k) * factorial(n - k - 1) / factorial(n) for k in range(n)])
    lacking = [np.flatnonzero(~present[:, j]) for j in range(n)]
    return np.array(
        [weight[present[s].sum(1)] @ (worth[s + 2**j] - worth[s]) for j, s in enumerate(lacking)]
    )


def tangled(X):
    """Interactions of many orders, in all columns but the last."""
    return expit(
        2 * X[:, 0] * X[:, 1] * X[:, 2] + np.abs(X[:, :-1]).max(axis=1) - X[:, 1:-1].sum(1)
    )


def test_an_interaction_is_shared_as_worked_by_hand():
    game = game_of(lambda X: 0.6 * X.prod(axis=1) + 0.2 * X[:, 0], np.ones(3), np.zeros((1, 3)))
    assert of_one_row(game, 0) == pytest.approx(np.outer([0.4, 0.2, 0.2], [-1, 1]))


@pytest.mark.parametrize(("width", "n_starts"), [(4, 5), (6, 1), (8, 32), (10, 7), (10, 60)])
def test_values_are_near_the_exact_ones_add_up_and_skip_an_unread_column(width, n_starts):
    random = np.random.default_rng(width)
    rows, others = random.normal(size=(4, width)), random.normal(size=(n_starts, width))
    found = np.array([of_one_row(game_of(tangled, row, others), 0)[:, 1] for row in rows])
    exact = np.array([enumerated(tangled, row, others) for row in rows])
    assert np.abs(found - exact).mean() <= (1e-12 if width == 4 else 0.05) * np.abs(exact).mean()
    assert found.sum(axis=1) == pytest.approx(tangled(rows) - tangled(others).mean(), abs=1e-12)
    assert not found[:, -1].any()


def test_one_round_is_exact_for_interactions_of_two():
    def pairs(X):
        return (X[:, :-1] * X[:, 1:]).sum(axis=1)

    own, *others = np.random.default_rng(0).normal(size=(4, 7))
    found = of_one_row(game_of(pairs, own, np.array(others)), 0, thorough=False)
    assert found[:, 1] == pytest.approx(enumerated(pairs, own, others))


def test_an_easy_row_takes_fewer_predictions_than_a_tangled_one():
    own, others = np.ones(10), np.random.default_rng(0).normal(size=(32, 10))
    easy, hard = [], []
    of_one_row(game_of(lambda X: X.sum(axis=1), own, others, easy), 0)
    of_one_row(game_of(tangled, own, others, hard), 0)
    assert 1.5 * sum(easy) < sum(hard)


def test_cells_that_equal_the_references_cost_no_prediction():
    own, others, calls = np.zeros(40), np.zeros((1, 40)), []
    own[:2], own[5], others[0, 5] = 1, np.nan, -np.nan
    of_one_row(game_of(lambda X: X[:, 0] * X[:, 1], own, others, calls), 0)
    assert sum(calls) == 4


def test_a_long_walk_finds_the_few_columns_that_count_in_a_bounded_number_of_steps():
    random, counting, calls = np.random.default_rng(0), [7, 2_500, 4_999], []
    own, others = random.normal(size=5_000), random.normal(size=(2, 5_000))
    others[1, :4_000] = own[:4_000]
    found = of_one_row(game_of(lambda X: X[:, counting] @ [1, 2, 3], own, others, calls), 0)
    expected = np.zeros(5_000)
    expected[counting] = (own - others.mean(axis=0))[counting] * [1, 2, 3]
    assert found[:, 1] == pytest.approx(expected)
    assert sum(calls) <= 4 * MOST_STEPS


def test_a_long_walk_adds_up_when_every_column_counts():
    own, *others = np.random.default_rng(0).normal(size=(3, 1_500))
    found = of_one_row(game_of(lambda X: X.sum(axis=1), own, np.array(others)), 0)
    assert found[:, 1].sum() == pytest.approx(own.sum() - np.sum(others) / 2)
