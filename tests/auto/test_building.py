"""Calibration, class weights and the choice of a rule, on votes whose truth is known."""

from itertools import pairwise

import numpy as np
import pytest
from samples import votes_of
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score, f1_score

from impanel.classifiers.auto.building import EnsembleBuilder
from impanel.classifiers.auto.portfolio import PORTFOLIO, schedule, under_constraints
from impanel.classifiers.auto.sizing import ProblemSize
from impanel.members.calibration import Calibration
from impanel.metrics.metric import LOG_LOSS, selection_metric
from impanel.metrics.predictions import Predictions
from impanel.selection import StaticSelector
from impanel.table.dataset import Dataset


def world(n_rows, offset=0.0, seed=0):
    """The true log odds of each row, and labels drawn from them."""
    random = np.random.default_rng(seed)
    odds = 1.5 * random.normal(size=n_rows) + offset
    return odds, (random.random(n_rows) < expit(odds)).astype(int)


def proba_of(odds):
    return np.column_stack([expit(-odds), expit(odds)])


def with_class_weights(proba, y, metric):
    return Calibration().tuned_for(selection_metric(metric), Predictions(y, proba))


def test_a_calibration_worked_by_hand():
    calibration = Calibration(2.0, class_weights=np.array([1.0, 4.0]))
    np.testing.assert_allclose(calibration.apply(np.array([[0.75, 0.25]])), [[9 / 13, 4 / 13]])


@pytest.mark.parametrize("exaggeration", [0.25, 1, 3])
def test_confidence_undoes_an_exaggeration(exaggeration):
    odds, y = world(20_000)
    fitted = Calibration.fit(proba_of(exaggeration * odds), y, None, prior_std=1)
    assert fitted.inverse_temperature == pytest.approx(1 / exaggeration, rel=0.05)


def test_a_few_rows_without_an_error_do_not_make_a_member_certain():
    y = np.arange(20) % 2
    fitted = Calibration.fit(proba_of(4.0 * y - 2), y, None, prior_std=0.3)
    assert 1 < fitted.inverse_temperature < 1.5


@pytest.mark.parametrize(
    ("metric", "score"), [("balanced_accuracy", balanced_accuracy_score), ("f1", f1_score)]
)
def test_class_weights_help_on_new_rows_of_a_skewed_table(metric, score):
    (odds, y), (new_odds, new_y) = world(3000, -3), world(20_000, -3, seed=1)
    tuned = with_class_weights(proba_of(odds), y, metric)
    plain = score(new_y, new_odds > 0)
    assert score(new_y, tuned.apply(proba_of(new_odds)).argmax(axis=1)) > plain + 0.08


def test_accuracy_moves_a_threshold_only_where_it_is_wrong():
    odds, y = world(3000)
    right = with_class_weights(proba_of(odds), y, "accuracy")
    assert right.class_weights is None or right.class_weights.max() < 1.3
    weights = with_class_weights(proba_of(odds - 1.5), y, "accuracy")
    assert np.log(weights.class_weights[1] / weights.class_weights[0]) == pytest.approx(
        1.5, abs=0.5
    )


def test_cen_is_not_lowered_by_always_naming_one_class():
    odds, y = world(3000, -0.5)
    tuned = with_class_weights(proba_of(odds), y, "cen")
    assert balanced_accuracy_score(y, tuned.apply(proba_of(odds)).argmax(axis=1)) > 0.6


def test_a_dynamic_rule_is_selected_only_where_members_are_experts_on_regions():
    random = np.random.default_rng(0)
    place, y = random.random(900), random.integers(2, size=900)
    rows = {"rows": place[:, None], "categorical": np.array([False])}

    def selector(knows):
        says = np.where(knows, y, random.integers(2, size=(3, 900)))
        builder = EnsembleBuilder(votes_of(0.1 + 0.8 * says, y, **rows), LOG_LOSS, 10_000)
        return builder.best_panel(10, try_dynamic=True).selector

    assert not isinstance(
        selector((3 * place).astype(int) == np.arange(3)[:, None]), StaticSelector
    )
    assert isinstance(selector(random.random((3, 900)) < 1 / 3), StaticSelector)


def test_the_portfolios_rows_have_distinct_names_and_ordered_twins_where_marked():
    assert len({entry.name for entry in PORTFOLIO}) == len(PORTFOLIO)
    X, y = np.random.default_rng(0).normal(size=(60, 2)), np.arange(60) % 3
    data = Dataset.of(X, y).constrained(None, [0, 1, 2])
    planned = under_constraints(schedule(ProblemSize.of(data, 60), ["kernel", "linear"]), data)
    names = [one.candidate.name for one in planned]
    twins = [(name, twin) for name, twin in pairwise(names) if "ordered" in twin]
    assert twins == [(n, f"{n}-ordered") for n in ("linear", "linear-ranks", "additive", "kernel")]
