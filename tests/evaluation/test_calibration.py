"""The Brier score, the calibration slope and intercept, their plots, and the logistic baseline."""

import numpy as np
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline

from impanel import compare
from impanel.comparison.logistic import TunedLogistic
from impanel.comparison.methods import methods_of
from impanel.heldout.rows import HeldOut
from impanel.members.linear import logistic_regression
from impanel.metrics.metric import BRIER, INTERCEPT, SLOPE
from impanel.metrics.predictions import Predictions
from impanel.reports.plots.curves import curve_pictures, draw_calibration
from impanel.table.splits import Dependence


def two_classes(y, p, weight=None):
    p = np.array(p, dtype=float)
    return Predictions(np.array(y, dtype=int), np.column_stack([1 - p, p]), weight, ["no", "yes"])


def too_sure(n_rows=400):
    random = np.random.default_rng(0)
    score = random.normal(-1, 2, n_rows)
    return (random.random(n_rows) < expit(0.4 + 0.6 * score)).astype(int), expit(score)


@pytest.mark.parametrize("weight", [None, np.arange(400) % 4 * 0.7])
def test_scores_agree_with_statsmodels_and_scikit_learn(weight):
    y, p = too_sure()
    rows, how = two_classes(y, p, weight), {"family": sm.families.Binomial(), "var_weights": weight}
    slope = sm.GLM(y, sm.add_constant(logit(p)), **how).fit().params[1]
    [intercept] = sm.GLM(y, np.ones(400), offset=logit(p), **how).fit().params
    assert SLOPE.score(rows) == pytest.approx(slope)
    assert INTERCEPT.of_class(1).score(rows) == pytest.approx(intercept)
    assert INTERCEPT.of_class(0).score(rows) == pytest.approx(-intercept)
    assert BRIER.score(rows) == pytest.approx(brier_score_loss(y, p, sample_weight=weight))
    y, proba = np.arange(400) % 3, np.random.default_rng(0).dirichlet([1, 1, 1], 400)
    expected = brier_score_loss(y, proba, sample_weight=weight)
    assert BRIER.score(Predictions(y, proba, weight)) == pytest.approx(expected)


def test_probabilities_of_0_and_1_count_as_the_floor_of_log_loss():
    rows, sure = two_classes([0, 0, 0, 1, 0, 1, 1, 1], [0] * 4 + [1] * 4), -np.log(2.0**-52)
    assert SLOPE.score(rows) == pytest.approx(np.log(3) / sure)
    assert INTERCEPT.score(rows) == pytest.approx(0)
    assert INTERCEPT.score(two_classes([0, 0, 0, 1], [0] * 4)) == pytest.approx(sure - np.log(3))


@pytest.mark.parametrize("p", [[0.1, 0.2, 0.8, 0.9], [0, 0, 1, 1], [0.9, 0.5, 0.5, 0.1], [0.5] * 4])
def test_separable_rows_have_an_intercept_but_no_slope(p):
    assert np.isnan(SLOPE.score(two_classes([0, 0, 1, 1], p)))
    assert INTERCEPT.score(two_classes([0, 0, 1, 1], p)) == pytest.approx(0, abs=1e-9)
    assert np.isnan([one.score(two_classes([1] * 4, p)) for one in (SLOPE, INTERCEPT)]).all()


def test_net_benefit_by_hand():
    rows = two_classes([1, 0, 1, 0], [0.9, 0.5, 0.2, 0.1], np.array([1, 2, 3, 4.0]))
    found = rows.ranking(1).net_benefit(np.array([0, 0.2, 0.5, 0.95]))
    assert found == pytest.approx([0.4, (4 - 2 / 4) / 10, (1 - 2) / 10, 0])


def test_a_decision_curve_needs_one_class_of_interest():
    three = Predictions(np.arange(3), np.eye(3), classes="abc")
    cases = [(two_classes(*too_sure()), None), (three, 2), (three, None)]
    counts = [len([*curve_pictures({"": rows}, positive)]) for rows, positive in cases]
    assert counts == [4, 4, 3]


@pytest.mark.parametrize("kind", ["groups", "times"])
def test_the_band_is_wider_where_rows_repeat_each_other(kind):
    rows = two_classes(*too_sure(100)).take(people := np.repeat(np.arange(100), 16))

    def width(dependence):
        ax = draw_calibration({"": HeldOut.of(rows, dependence)}, 1, Figure().subplots())
        x, y = ax.collections[0].get_paths()[0].vertices.T
        return np.mean([np.ptp(y[x == one]) for one in np.unique(x)])

    tied = Dependence(people) if kind == "groups" else Dependence(times=1.0 * people)
    assert width(tied) > 2.5 * width(Dependence())


def test_the_logistic_baseline_finds_the_penalty_of_a_grid_search():
    X = np.random.default_rng(0).normal(size=(90, 30))
    y, splits = X[:, 0] + 2 * np.sin(np.arange(90)) > 0, [*KFold(3).split(X)]
    strengths, pipeline = np.logspace(-4, 4, 17), Pipeline([("model", LogisticRegression())])
    grid = {"model": [*map(logistic_regression, strengths)]}
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", cv=splits).fit(X, y)
    tuned = TunedLogistic(splits).fit(X, y)
    assert tuned.C_ == strengths[search.best_index_] < 1
    assert tuned.predict_proba(X) == pytest.approx(search.predict_proba(X), abs=1e-3)


@pytest.mark.parametrize("kind", ["groups", "order"])
def test_it_is_tuned_on_scaled_rows_in_folds_that_respect_groups_and_time(kind, monkeypatch):
    fits, fit = [], TunedLogistic.fit
    monkeypatch.setattr(
        TunedLogistic, "fit", lambda self, X, y: fits.append((self.cv, X)) or fit(self, X, y)
    )
    values, y = np.arange(80) // 4, np.append(2, np.arange(79) % 2)  # one class has one row
    result = compare(["logistic-regression"], 1e3 * values[:, None], y, cv=2, **{kind: values})
    assert result.scores["error"].isna().all()
    assert len(fits) == 2
    for splits, X in fits:
        assert np.abs(X).max() < 5
        for train, test in splits:
            assert not set(X[train, 0]) & set(X[test, 0])
            assert kind == "groups" or X[train].max() < X[test].min()


def test_auto_has_ten_seconds_a_fold_unless_told_and_the_result_says_so():
    assert methods_of("auto", 0, None)[0].estimator.time_budget == 10
    y, p = too_sure(60)
    result = compare("auto,majority", p[:, None], y, cv=0.3, time_budget=0.5)
    assert "with 0.5 seconds a fold for auto" in result.to_markdown()
    assert result.to_dict()["time_budgets"] == {"auto": 0.5}


def test_curves_of_a_comparison_with_groups():
    y, p = too_sure(60)
    result = compare("naive-bayes", p[:, None], y, cv=2, groups=np.arange(60) // 3)
    assert len(result.plot_roc(Figure().subplots()).lines) == 2
