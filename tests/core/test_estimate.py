"""The estimate's numbers, and the verdict that is made from them."""

import numpy as np
import pandas as pd
import pytest
from samples import estimate_of_fit, mixed_table
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from impanel import AutoClassifier, DampedAdaBoostClassifier, SelectiveClassifier
from impanel.heldout.estimate import Estimate, cross_validate
from impanel.heldout.rows import HeldOut
from impanel.metrics.metric import AUC, METRICS, selection_metric
from impanel.metrics.predictions import Predictions
from impanel.table.dataset import Dataset
from impanel.table.splits import Dependence, stratified_folds


def estimate_of(y, metric, dependence=None, **log_odds):
    predictions = {
        name: Predictions(y, expit(np.column_stack([-odds, odds])), classes=["paid", "late"])
        for name, odds in log_odds.items()
    }
    held_out = HeldOut.of(predictions.pop("panel"), dependence or Dependence())
    return Estimate("", selection_metric(metric), held_out, predictions, np.arange(len(y)))


@pytest.mark.parametrize("metric", METRICS)
def test_integer_weights_count_as_repeated_rows(metric):
    random = np.random.default_rng(0)
    y, weight = random.integers(3, size=60), random.integers(1, 6, size=60)
    proba, splits = random.dirichlet(np.ones(3), 60), stratified_folds(y, 3, 0)

    def scores(rows, weight):
        data = Dataset.of(rows[:, None], y[rows], weight)
        parts = [[np.flatnonzero(np.isin(rows, side)) for side in split] for split in splits]
        answer = lambda _, test: {"panel": proba[rows[test]]}  # noqa: E731
        return cross_validate(answer, data, parts, "", METRICS[metric]).scores()

    weighted, repeated = scores(np.arange(60), weight), scores(np.arange(60).repeat(weight), None)
    for model in ("panel", "majority class"):
        assert weighted[model] == pytest.approx(repeated[model])


@pytest.mark.parametrize(
    "model",
    [
        AutoClassifier(time_budget=None, portfolio=["linear"], cv=3, n_jobs=1, random_state=0),
        SelectiveClassifier([LogisticRegression(), GaussianNB()], random_state=0),
        DampedAdaBoostClassifier(n_estimators=3, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_majority_class_is_the_heavier_one(model):
    X, y = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3))), np.arange(200) % 5 < 3
    scores = estimate_of_fit(model, X, y, 0, np.where(y, 0.05, 1)).scores()
    assert scores["majority class"]["accuracy"] == pytest.approx(80 / 86)
    assert scores["panel"]["accuracy"] < 80 / 86 + 0.01


def test_the_verdict_is_by_the_chosen_metric_and_admits_a_loss():
    random = np.random.default_rng(0)
    odds = 1.5 * random.normal(size=4000)
    y, noisy = (random.random(4000) < expit(odds)).astype(int), odds + random.normal(size=4000)

    def gap(panel, rival):
        return estimate_of(y, "auc", panel=panel, rival=rival).gap(AUC)

    assert gap(noisy, odds).ours < gap(noisy, odds).theirs
    assert gap(odds, noisy).p_value < 0.001
    assert gap(odds, odds + 0.01 * (noisy - odds)).p_value > 0.05


def test_copies_within_a_group_do_not_shrink_the_standard_error():
    random = np.random.default_rng(0)
    groups = np.arange(100).repeat(9)
    y, odds = random.integers(2, size=100)[groups], random.normal(size=100)[groups]

    def error(dependence):
        estimate = estimate_of(y, "accuracy", dependence, panel=odds)
        return estimate.held_out.standard_error(
            lambda rows: estimate.metric.score(estimate.held_out.take(rows))
        )

    assert error(Dependence(groups)) == pytest.approx(0.05, rel=0.35)
    assert error(None) == pytest.approx(0.05 / 3, rel=0.35)


@pytest.mark.parametrize(
    ("n_classes", "title"), [(2, "F1 of 'yes'"), (3, "mean F1 over the classes")]
)
def test_f1_says_which_it_is(n_classes, title):
    X, y = mixed_table(91, n_classes)
    model = AutoClassifier(time_budget=None, portfolio=["bayes"], metric="f1", random_state=0)
    estimate_of_fit(model, X, y)
    assert model.estimate_["titles"]["f1"] == title
