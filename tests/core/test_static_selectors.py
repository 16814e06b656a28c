"""Each selector's choice, on votes small enough to work by hand."""

import numpy as np
import pytest
from samples import votes_of

from impanel.errors import InputError
from impanel.selection import All, ConfusionEntropy, Greedy, SingleBest, StaticSelector

Y = np.arange(20) % 2
ALWAYS_ZERO = np.zeros(20)


def wrong_on(*rows, sure=0.9):
    says_one = (Y == 1) ^ np.isin(np.arange(20), rows)
    return np.where(says_one, sure, 1 - sure)


def seats(selector, members, y=Y, **more):
    selector.fit(votes_of(members, y, **more))
    return dict(zip(selector.kept_.tolist(), selector.weights_, strict=True))


def test_all_weighs_equally():
    assert seats(All(), [wrong_on(0), ALWAYS_ZERO]) == {0: 0.5, 1: 0.5}


def test_single_best_takes_the_first_of_equals_and_follows_its_metric():
    members = [ALWAYS_ZERO, wrong_on(0, sure=0.6), wrong_on(0, sure=0.6), wrong_on(1, 2)]
    assert seats(SingleBest(), members) == {1: 1}
    # Log losses: (19 * 0.51 + 0.92) / 20 = 0.53 against (18 * 0.105 + 2 * 2.3) / 20 = 0.33.
    assert seats(SingleBest("log_loss"), members) == {3: 1}


def test_weights_change_who_is_best():
    weight = np.where(np.arange(20) == 0, 5.0, 1.0)
    members = [wrong_on(0), wrong_on(1, 2)]
    assert seats(SingleBest(), members, sample_weight=weight) == {1: 1}


def test_coverage_starts_from_the_best_and_skips_redundant_and_constant_members():
    # The best errs on rows 0 and 1. Its twin mends neither, member 0 mends row 1, member 4 row 0.
    members = [wrong_on(0, 2, 3), ALWAYS_ZERO, wrong_on(0, 1), wrong_on(0, 1), wrong_on(1, 4, 5, 6)]
    assert seats(ConfusionEntropy(), members).keys() == {0, 2, 4}


def test_a_constant_member_loses_though_its_entropy_is_lower():
    # 0.396 for the constant member, against 0.432 for the one that is 90% right.
    assert seats(ConfusionEntropy(), [ALWAYS_ZERO, wrong_on(0, 1)]) == {1: 1}


def test_members_at_chance_serve_when_there_are_no_others():
    assert seats(ConfusionEntropy("vote"), [ALWAYS_ZERO, ALWAYS_ZERO]) == {0: 1}


def test_entropy_selection_stops_at_zero():
    assert seats(ConfusionEntropy(), [wrong_on(0), wrong_on()]) == {1: 1}


def test_the_vote_criterion_keeps_only_who_changes_the_real_vote():
    best, timid = wrong_on(0, 1, sure=0.7), wrong_on(2, 3, 4, sure=0.6)
    bold = np.where(np.arange(20) < 2, wrong_on(sure=0.95), wrong_on(5, 6, 7, 8, sure=0.55))
    members = [best, best, timid, bold, ALWAYS_ZERO]
    assert seats(ConfusionEntropy("vote"), members) == {0: 0.5, 3: 0.5}
    assert seats(ConfusionEntropy("coverage"), members) == {0: 0.5, 2: 0.5}


def test_greedy_finds_the_best_mix_without_redundant_and_constant_members():
    # On the true class, a gives 0.9, 0.9 and 0.1, and b the reverse. Their mix w has the
    # likelihood p^2 (1 - p) with p = 0.1 + 0.8 w, which peaks at p = 2/3, so w = 17/24.
    a, b = [0.9, 0.1, 0.1], [0.1, 0.9, 0.9]
    chosen = seats(Greedy(), [[0.5] * 3, a, a, b], y=[1, 0, 1])
    assert chosen == pytest.approx({1: 17 / 24, 3: 7 / 24})


def test_reduce_error_pruning_keeps_the_shortest_best_panel():
    # Any two tie on their wrong rows, but three that err apart are always right.
    members = [wrong_on(1), wrong_on(1), wrong_on(3), wrong_on(5), wrong_on(7), ALWAYS_ZERO]
    chosen = seats(Greedy("error", replace=False), members, voting="hard")
    assert chosen == pytest.approx({0: 1 / 3, 2: 1 / 3, 3: 1 / 3})


def test_error_and_balanced_error_disagree_on_skewed_classes():
    y = [0, 0, 0, 0, 0, 0, 1, 1]
    misses_a_rare_row = [0, 0, 0, 0, 0, 0, 0, 1]  # error 1/8, balanced 1/4
    misses_two_common = [1, 1, 0, 0, 0, 0, 1, 1]  # error 2/8, balanced 1/6
    members = [misses_a_rare_row, misses_two_common]
    assert seats(Greedy("error", max_rounds=1), members, y) == {0: 1}
    assert seats(Greedy("balanced_error", max_rounds=1), members, y) == {1: 1}


def test_auc_prefers_the_better_ranking_to_the_better_labels():
    members = [[0.1, 0.7, 0.6, 0.9], [0.6, 0.7, 0.8, 0.9]]
    assert seats(Greedy("auc"), members, y=[0, 0, 1, 1]) == {1: 1}


def test_a_callable_is_a_loss():
    def brier(y, proba):
        return np.mean((proba[:, 1] - y) ** 2)

    assert seats(Greedy(brier), [wrong_on(sure=0.6), wrong_on(sure=0.9)]) == {1: 1}


@pytest.mark.parametrize("seed", range(10))
def test_greedy_keeps_its_limit_and_never_loses_to_a_single_member(seed):
    random = np.random.default_rng(seed)
    members = np.clip(0.35 + 0.3 * Y + random.normal(0, 0.25, (9, 20)), 0.01, 0.99)
    chosen = seats(Greedy(max_members=3), members)

    def loss(p):
        return -np.log(np.where(Y == 1, p, 1 - p)).mean()

    assert len(chosen) <= 3
    assert loss(sum(w * members[m] for m, w in chosen.items())) <= min(map(loss, members)) + 1e-12


def test_mistakes_in_settings_are_named():
    with pytest.raises(InputError, match="Did you mean 'log_loss'"):
        seats(Greedy("logloss"), [wrong_on(0)])
    with pytest.raises(InputError, match="criterion must be one of 'coverage', 'vote'"):
        seats(ConfusionEntropy("other"), [wrong_on(0)])


def test_a_selector_that_seats_nobody_is_told_so():
    class Nobody(StaticSelector):
        def choose(self, votes):
            return np.zeros(votes.n_members)

    with pytest.raises(ValueError, match="Nobody.choose must give"):
        seats(Nobody(), [wrong_on(0)])
