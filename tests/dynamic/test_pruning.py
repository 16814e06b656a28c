"""The pruning methods and the measures of diversity, on votes worked by hand."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from deslib.util import diversity as peer
from samples import votes_of
from sklearn.base import clone
from sklearn.metrics import cohen_kappa_score
from subjects import SELECTORS

from impanel.errors import InputError
from impanel.selection import (
    Complementariness,
    KappaPruning,
    MarginDistance,
    Orientation,
    QuadraticPruning,
    TopK,
    Votes,
    diversity,
)
from impanel.selection.pruning import Pruning

every_method = pytest.mark.parametrize(
    "method",
    [selector for selector in SELECTORS if isinstance(selector, Pruning)],
    ids=lambda value: repr(value).split("<")[0],
)

VOTES = votes_of(
    [
        [0, 0, 0, 1, 1, 0],  # A misses row 5
        [0, 0, 0, 1, 0, 0],  # B misses 4 and 5
        [1, 1, 0, 1, 1, 1],  # C misses 0 and 1
        [0, 0, 1, 0, 0, 1],  # D misses 2, 3 and 4
        [0, 0, 0, 0, 1, 0],  # E misses 3 and 5
    ],
    [0, 0, 0, 1, 1, 1],
)


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        (TopK(3), "ABC"),
        (TopK(), "ABC"),
        # C finds all three rows of class 1, and A two.
        (TopK(2, metric=lambda y, proba: -proba[y == 1, 1].sum()), "CA"),
        # A and D have the least kappa, -1/2. Their vote is always 0, so all others tie. The three
        # then vote as B does, with whom C's kappa is 1/13 and E's is -1/5.
        (KappaPruning(4), "ADBE"),
        (KappaPruning(1), "A"),
        # Row 5 is wrong with A alone, and still with C, as the tie goes to class 0.
        (Complementariness(3), "ACD"),
        # After A, the squared distances to 0.375 on every row differ by twice these:
        # B 3.25, C -0.75, D -2, E 3.25.
        (MarginDistance(3), "ADC"),
        # With the target far out, C's extra hit counts for more than D's spread.
        (MarginDistance(2, margin=1), "AC"),
        # The pool's mean is (3, 3, 3, 1, 1, -1) / 5, so the direction is (0, 0, 0, 1, 1, 2).
        (Orientation(3), "CAD"),
        # A, C and D share no error, so they cost 6/6. A, B and C cost 5/6 + 3/2.
        (QuadraticPruning(3), "ACD"),
        (QuadraticPruning(2), "AC"),
    ],
    ids=lambda value: str(value).split("<")[0],
)
def test_by_hand(method, expected):
    method.fit(VOTES)
    assert "".join("ABCDE"[member] for member in method.order_) == expected
    assert method.kept_.tolist() == sorted(method.order_)
    np.testing.assert_allclose(method.weights_, 1 / len(expected))


def random_votes(seed, n_members=9, n_rows=40):
    random = np.random.default_rng(seed)
    y = random.integers(3, size=n_rows)
    scores = random.random((n_members, n_rows, 3)) + 0.3 * np.eye(3)[y]
    return Votes(proba=scores / scores.sum(axis=2, keepdims=True), y=y)


@pytest.mark.parametrize("seed", range(10))
def test_the_local_search_finds_the_best_panel_of_a_small_pool(seed):
    votes = random_votes(seed, n_members=12)
    misses = (~votes.hits).astype(float)
    both = misses @ misses.T

    def objective(panel):
        pairs = sum(
            both[i, j] / both[i, i] + both[i, j] / both[j, j] for i, j in combinations(panel, 2)
        )
        return pairs + misses[list(panel)].mean(axis=1).sum()

    least = min(map(objective, combinations(range(12), 4)))
    assert objective(QuadraticPruning(4).fit(votes).kept_) == pytest.approx(least)


@every_method
def test_a_rows_weight_counts_as_that_many_copies(method):
    votes, copies = random_votes(0), np.random.default_rng(0).integers(4, size=40)
    method = clone(method).set_params(size=4)
    weighted = method.fit(replace(votes, sample_weight=copies.astype(float))).order_
    assert method.fit(votes.of_rows(np.arange(40).repeat(copies))).order_.tolist() == list(weighted)


@every_method
@pytest.mark.parametrize(("size", "expected"), [(1, 1), (1.0, 4), (0.3, 2), (0.01, 1), (99, 4)])
def test_sizes_even_among_flawless_twins(method, size, expected):
    twins = votes_of([[0, 1]] * 4, [0, 1])
    assert clone(method).set_params(size=size).fit(twins).kept_.tolist() == list(range(expected))


@pytest.mark.parametrize("size", [0, -1, 2.5, "half", None])
def test_a_bad_size(size):
    with pytest.raises(InputError, match="size must be"):
        TopK(size).fit(VOTES)


@pytest.mark.parametrize(
    ("measure", "of_pair"),
    [
        ("q", peer.Q_statistic),
        ("correlation", peer.correlation_coefficient),
        ("disagreement", peer.disagreement_measure),
        ("double_fault", peer.double_fault),
        ("kappa", lambda y, first, second: cohen_kappa_score(first, second)),
    ],
)
def test_diversity_is_the_peers(measure, of_pair):
    votes = random_votes(1, n_members=4)
    expected = [[of_pair(votes.y, a, b) for b in votes.labels] for a in votes.labels]
    np.testing.assert_allclose(diversity(votes, measure), expected, atol=1e-12)


def test_diversity_of_members_that_never_vary():
    votes = votes_of([[0, 1], [0, 0], [0, 0]], [0, 1])
    assert np.isnan(diversity(votes, "q")[0]).all()
    assert diversity(votes, "kappa").tolist() == [[1, 0, 0], [0, 1, 1], [0, 1, 1]]
