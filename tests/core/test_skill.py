"""Skill against the class shares: its interval, its test and its words."""

from dataclasses import replace

import numpy as np
import pytest
from samples import estimate_of_fit
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from impanel import AdaCostClassifier
from impanel.errors import percent
from impanel.heldout.estimate import BEST_MEMBER, MAJORITY, Estimate
from impanel.heldout.rows import HeldOut
from impanel.heldout.skill import in_top, skill
from impanel.metrics.metric import AUC, LOG_LOSS
from impanel.metrics.predictions import Predictions
from impanel.reports.verdict import comparison, verdict
from impanel.table.splits import INDEPENDENT, Dependence


def rows_of(y, odds, weight=None):
    return Predictions(y, expit(np.column_stack([-odds, odds])), weight, ["paid", "late"])


def held_out(y, odds, weight=None, dependence=INDEPENDENT):
    return HeldOut.of(rows_of(y, odds, weight), dependence)


def skill_of(*rows, **settings):
    return skill(held_out(*rows), AUC, **settings)


def verdict_of(y, odds):
    return verdict(skill_of(y, odds))


def drawn(n_rows, strength, offset=0, seed=0):
    random = np.random.default_rng(seed)
    odds = strength * random.normal(size=n_rows) + offset
    return (random.random(n_rows) < expit(odds)).astype(int), odds


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_auc_is_scikit_learns(n_classes):
    random = np.random.default_rng(0)
    y, weight = random.integers(n_classes, size=200), random.random(200)
    proba = random.integers(1, 5, (200, n_classes)) + np.eye(n_classes)[y]  # with ties
    proba /= proba.sum(axis=1, keepdims=True)
    found = skill(HeldOut(y, proba, weight, "abcd"[:n_classes], dependence=INDEPENDENT), AUC)
    areas = [roc_auc_score(y == k, proba[:, k], sample_weight=weight) for k in range(n_classes)]
    assert found["value"] == pytest.approx(np.mean(areas))


@pytest.mark.parametrize("kind", ["plain", "weights", "groups", "few groups", "time"])
def test_intervals_cover_the_truth_however_rows_depend(kind):
    covered, copies = [], {"groups": 6, "few groups": 40, "time": 6}.get(kind, 1)
    truth = roc_auc_score(*drawn(200_000, 1))
    for seed in range(100):
        unit = np.arange(240) // copies
        y, odds = (part[unit] for part in drawn(240, 1, seed=seed))
        weight = (
            np.random.default_rng(seed).exponential(size=240) ** 2 if kind == "weights" else None
        )
        dependence = Dependence(times=np.arange(240)) if kind == "time" else Dependence(unit)
        low, high = skill_of(y, odds, weight, dependence)["interval"]
        covered.append(low <= truth <= high)
    assert np.mean(covered) >= 0.9


def test_a_few_rows_ranked_right_are_no_proof():
    y = np.array([0, 0, 0, 1, 1])
    assert not skill_of(y, y - 0.5)["significant"]
    assert skill_of(y.repeat(20), y.repeat(20) - 0.5)["significant"]
    in_groups = Dependence(np.arange(5).repeat(20))
    assert not skill_of(y.repeat(20), y.repeat(20) - 0.5, None, in_groups)["significant"]


def test_following_the_drift_of_the_class_shares_is_no_skill():
    odds = np.linspace(-2, 2, 5).repeat(400)
    y = (np.random.default_rng(0).random(2000) < expit(odds)).astype(int)
    assert skill_of(y, odds, shares=rows_of(y, 0 * odds))["significant"]
    assert not skill_of(y, odds, shares=rows_of(y, odds))["significant"]


def test_a_good_model_leads_with_accuracy_and_a_rare_class_with_ranking():
    assert verdict_of(*drawn(1000, 2)).startswith("The model has skill: it is right on 7")
    y, odds = drawn(4000, 1, offset=-4.5)
    rare = verdict_of(y, odds)
    assert rare.startswith("The model has skill at ranking: its AUC is 0.7")
    assert f"holds {y[np.argsort(-odds)[:400]].sum() / y.sum():.0%} of the 'late' rows" in rare
    assert "average precision" in rare
    assert "right on" not in rare


def test_no_skill_is_said_plainly_and_told_from_too_few_rows():
    def on_noise(n_rows):
        return verdict_of(drawn(n_rows, 1)[0], drawn(n_rows, 1, seed=1)[1])

    assert on_noise(2000).startswith("The model shows no skill")
    assert "no basis for action" in on_noise(2000)
    assert "too few" in on_noise(16)
    assert "all of one class" in verdict_of(np.zeros(9, int), np.zeros(9))


def test_tied_rows_divide_the_top():
    rows = rows_of(np.zeros(10, int), np.array([2.0] + [1] * 4 + [0] * 5))
    assert in_top(rows, 1, 0.3).tolist() == [1] + [0.5] * 4 + [0] * 5


def test_a_negligible_gap_is_a_tie_however_significant():
    y, odds = drawn(50_000, 2)
    rivals = {BEST_MEMBER: rows_of(y, odds), MAJORITY: rows_of(y, 0 * odds)}
    estimate = Estimate("", LOG_LOSS, held_out(y, 1.15 * odds), rivals, np.arange(len(y)))
    assert estimate.gap(LOG_LOSS).p_value < 0.001
    assert comparison(estimate).startswith("The panel ties with the best single member")
    worse = replace(estimate, held_out=held_out(y, 2 * odds))
    assert comparison(worse).startswith("The panel is significantly worse")


def test_a_cost_sensitive_method_is_judged_on_cost():
    y, odds = drawn(600, 3, offset=-4)
    model = AdaCostClassifier(costs={1: 10}, n_estimators=5, random_state=0)
    rows = estimate_of_fit(model, odds[:, None], y, 0).held_out
    found = model.estimate_["skill"]
    assert (found["metric"], found["significant"]) == ("cost", True)
    assert found["value"] == pytest.approx((10 * rows.matrix[1, 0] + rows.matrix[0, 1]) / 600)
    assert found["baseline"] == pytest.approx(min(10 * y.mean(), 1 - y.mean()))
    assert "costs" in model.estimate_["verdict"]


def test_an_auc_with_one_misranked_pair_does_not_read_as_perfect():
    y, odds = np.arange(200) // 100, np.linspace(-5, 5, 200)
    odds[[99, 100]] = odds[[100, 99]]
    assert "AUC is over 0.999 (" in verdict_of(y, odds)


def test_a_percentage_never_rounds_to_none_or_all():
    shares = [0, 0.0004, 0.019, 0.14, 0.9996, 1]
    assert list(map(percent, shares)) == ["0%", "0.04%", "1.9%", "14%", "99.96%", "100%"]
