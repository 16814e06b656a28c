"""The genetic selector, and the mixing of a core with a dynamic remainder."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from samples import mixed_table, votes_of

from impanel import load, save
from impanel.errors import InputError
from impanel.presets import semi_des
from impanel.selection import All, Genetic, KnoraE, KnoraU, SemiDynamic, SingleBest, Votes, static


def noisy_votes(seed, voting, n_members=8):
    random = np.random.default_rng(seed)
    y = random.integers(3, size=80)
    skill = random.random((n_members, 1, 1))
    scores = random.random((n_members, 80, 3)) + skill * np.eye(3)[y] / 2
    proba = scores / scores.sum(axis=2, keepdims=True)
    return Votes(proba=proba, y=y, voting=voting, sample_weight=random.random(80))


def accuracy(votes, panel):
    answers = votes.ballots[np.array(panel, dtype=bool)].sum(axis=0).argmax(axis=1)
    return np.average(answers == votes.y, weights=votes.sample_weight)


PANELS = np.array(list(product([False, True], repeat=8)))


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_a_population_scores_as_its_panels_one_by_one(voting, monkeypatch):
    monkeypatch.setattr(static, "_BLOCK_CELLS", 10_000)
    votes = noisy_votes(0, voting)
    expected = [-1] + [accuracy(votes, panel) for panel in PANELS[1:]]
    np.testing.assert_allclose(static.PanelAccuracy(votes)(PANELS), expected)


@pytest.mark.parametrize("seed", range(4))
def test_genetic_finds_the_best_panel_of_a_small_pool(seed):
    votes = noisy_votes(seed, "hard")
    found = Genetic(random_state=seed).choose(votes)
    assert accuracy(votes, found) == pytest.approx(max(accuracy(votes, p) for p in PANELS[1:]))


@pytest.mark.parametrize("seed", range(4))
def test_genetic_is_no_worse_than_all_members_or_the_best(seed):
    votes = noisy_votes(seed, "hard", n_members=30)
    found = Genetic(population_size=2, n_generations=1, random_state=seed).choose(votes)
    assert accuracy(votes, found) >= max(accuracy(votes, p) for p in [[1] * 30, *np.eye(30)])


def test_genetic_keeps_a_pool_that_never_disagrees():
    assert Genetic().fit(votes_of([[0, 1]] * 3, [0, 0])).kept_.tolist() == [0, 1, 2]


VOTES = votes_of(
    [[0, 0, 1, 0], [0, 1, 1, 1], [1, 0, 0, 1], [0, 0, 0, 1]],  # member 1 is always right
    [0, 1, 1, 1],
    rows=np.array([[0.0], [1], [5], [9]]),
)


@pytest.mark.parametrize(
    ("selector", "on_the_first_row"),
    [
        (SemiDynamic(SingleBest(), KnoraE(1)), [0.25, 0.5, 0, 0.25]),
        (SemiDynamic(SingleBest(), KnoraU(3), static_weight=0.7), [0.2, 0.7, 0, 0.1]),
        (SemiDynamic(SingleBest(), static_weight=1), [1]),
        (SemiDynamic(SingleBest(), SingleBest()), [0.5, 0.5]),
        (SemiDynamic(All(), KnoraE(1)), [0.25] * 4),
    ],
    ids=str,
)
def test_the_stages_are_mixed_by_hand(selector, on_the_first_row):
    weights = selector.fit(VOTES).weigh(VOTES.of_members(selector.kept_))
    np.testing.assert_allclose(weights[0], on_the_first_row)


def test_the_seed_reaches_a_stage_without_changing_the_given_one():
    stage = Genetic(n_generations=0)
    votes = replace(noisy_votes(0, "hard"), rows=np.eye(80))
    assert SemiDynamic(stage, random_state=3).fit(votes).static_.random_state == 3
    assert stage.random_state is None


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (SemiDynamic(dynamic=KnoraE), "dynamic must be an instance"),
        (SemiDynamic(static_weight=2), "static_weight"),
        (Genetic(population_size=1), "population_size"),
        (Genetic(mutation_rate=-1), "mutation_rate"),
    ],
    ids=str,
)
def test_bad_settings(selector, message):
    with pytest.raises(InputError, match=message):
        selector.fit(VOTES)


@pytest.mark.parametrize("member", ["fisher", "knn"])
def test_the_preset_on_a_raw_table(member, tmp_path):
    model = semi_des(member=member, random_state=0).fit(*mixed_table(n_classes=3))
    X, y = mixed_table(n_classes=3, seed=1)
    assert model.score(X, y) > 0.8
    weights = model.member_weights(X)
    np.testing.assert_allclose(weights[:, model.selector_.core_].sum(axis=1), 0.5)
    assert len(np.unique(weights, axis=0)) > 1
    save(model, tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").member_weights(X), weights)


def test_the_preset_names_its_members():
    with pytest.raises(InputError, match="member must be one of 'fisher', 'knn'"):
        semi_des(member="lda")
