"""Monotone constraints and ordered classes."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score
from sklearn.tree import DecisionTreeClassifier

import impanel
from impanel import AutoClassifier
from impanel.classifiers.auto.training import AutoFit
from impanel.errors import ImpanelWarning, InputError
from impanel.heldout.sets import sets_of
from impanel.members.linear import MonotoneLogistic, logistic_regression
from impanel.members.ordered import ContinuationRatioLearner as LadderLearner
from impanel.members.panel import Panel
from impanel.metrics.metric import all_scores
from impanel.metrics.predictions import Predictions
from impanel.table.constraints import apparent_order, level_values
from impanel.table.dataset import Dataset
from impanel.workflow.request import constraint_settings

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")

LEVELS = ["low", "medium", "high"]
DIRECTIONS = {"debt": 1, "income": -1, "opened": 1}
QUICK = {"time_budget": None, "cv": 0.3, "n_jobs": 1, "random_state": 0, "independent": True}


def loans(n_rows, levels, seed=0):
    """Labels that tempt a model to break each constraint: by a wave, a product and a season."""
    random = np.random.default_rng(seed)
    debt, income, age = random.normal(size=(3, n_rows))
    opened = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, n_rows), "D")
    region = random.choice(["north", "south", "east"], n_rows)
    risk = debt + 1.5 * np.sin(3 * debt) - income + 2 * income * age + (opened.month < 5)
    risk += debt * (region == "east") * -2 + random.normal(size=n_rows)
    X = pd.DataFrame(
        {"region": region, "age": age, "debt": debt, "opened": opened, "income": income}
    )
    X.loc[random.random(n_rows) < 0.1, "debt"] = np.nan
    return X, np.array(levels)[pd.qcut(risk, len(levels), labels=False)]


def worst_step(proba_of, order):
    """The most that the chance of reaching any level moves the wrong way, in any sweep."""
    rows = loans(30, LEVELS, seed=1)[0]
    rows.loc[:4, "region"], rows.loc[3:8, "age"] = "never seen", np.nan
    numbers = [-1e9, -50, *np.linspace(-4, 4, 33), 50, 1e9]
    dates = pd.date_range("2019-01-01", "2023-12-01", periods=len(numbers)).round("D")
    worst = 0.0
    for name, direction in DIRECTIONS.items():
        swept = rows.loc[rows.index.repeat(len(numbers))].reset_index(drop=True)
        swept[name] = np.tile(dates if name == "opened" else numbers, len(rows))
        reached = np.cumsum(proba_of(swept)[..., order[::-1]], axis=-1)
        steps = np.diff(reached.reshape(-1, len(numbers), len(order)), axis=1)
        worst = max(worst, (-direction * steps).max())
    return worst


@pytest.fixture(scope="module", params=[["a", "b"], ["b", "a"], LEVELS], ids="-".join)
def constrained(request):
    levels = request.param
    given = None if levels == ["a", "b"] else levels
    model = AutoClassifier(monotonic_cst=DIRECTIONS, levels=given, keep_rows=True, **QUICK)
    model.fit(*loans(400, levels))
    return model, [model.class_names_.index(level) for level in levels]


def test_no_sweep_breaks_a_constraint(constrained):
    model, order = constrained
    assert model.estimate_["skill"]["significant"]
    assert not model.failures_
    assert worst_step(model.predict_proba, order) < 1e-12


def test_no_sweep_breaks_a_constraint_in_the_graph_or_the_file(constrained, tmp_path):
    pytest.importorskip("onnxruntime")
    from impanel.export import to_onnx
    from impanel.export.writing import feed, run

    model, order = constrained
    impanel.save(model, tmp_path / "model")
    loaded = impanel.load(tmp_path / "model")
    graph, X = to_onnx(loaded), loans(50, LEVELS, seed=2)[0]
    assert worst_step(lambda rows: run(graph, feed(loaded.schema_, rows))[1], order) < 1e-12
    assert run(graph, feed(loaded.schema_, X))[0].tolist() == model.predict(X).tolist()
    said, top = " ".join(str(loaded.report()).split()), model.class_names_[order[-1]]
    assert f"'debt' or 'opened' can only move the probability towards {top!r}" in said


def test_the_sweep_finds_what_a_free_model_breaks():
    free = AutoClassifier(portfolio=["lightgbm"], **QUICK).fit(*loans(400, ["a", "b"]))
    assert worst_step(free.predict_proba, [0, 1]) > 0.05


def test_every_member_that_is_tried_keeps_the_constraints():
    model = AutoClassifier(**QUICK)
    data = Dataset.of(*loans(300, LEVELS)).constrained(DIRECTIONS, LEVELS)
    fit = AutoFit(model, data)
    fit.search()
    names = fit.pool.names
    fit.pool.refit(names)
    panel = Panel([fit.pool.fitted[name] for name in names], 3)
    assert {"lightgbm-formulas-monotone-ordered", "additive-monotone-ordered"} <= set(names)
    assert (
        worst_step(lambda X: panel.predict_proba(data.table.schema.encode(X)), data.order) < 1e-12
    )


def test_a_member_that_cannot_promise_is_left_out():
    X, y = loans(200, ["a", "b"])
    model = AutoClassifier(monotonic_cst={"debt": 1}, **QUICK)
    with pytest.warns(ImpanelWarning, match="Left out 'tree'"):
        model.set_params(portfolio=[("tree", DecisionTreeClassifier()), "linear"]).fit(X, y)
    assert "tree" not in model.tried_
    with pytest.raises(InputError, match="No member of this portfolio"):
        model.set_params(portfolio=["forest"]).fit(X, y)


def test_a_signed_regression_is_the_plain_one_unless_a_sign_binds():
    X = np.random.default_rng(0).normal(size=(200, 3))
    y = (X @ [1, -1, 0.5] + np.random.default_rng(1).normal(size=200) > 0).astype(int)
    agreeing = MonotoneLogistic((1, -1), 0.5).fit(X, y).predict_proba(X)
    assert agreeing == pytest.approx(logistic_regression(0.5).fit(X, y).predict_proba(X), abs=2e-3)
    without = logistic_regression(0.5).fit(X[:, 1:], y).predict_proba(X[:, 1:])
    assert MonotoneLogistic((-1,), 0.5).fit(X, y).predict_proba(X) == pytest.approx(
        without, abs=2e-3
    )


def test_a_ladder_without_columns_gives_the_shares_of_the_classes_that_it_saw():
    y = np.repeat([0, 2, 3], [500, 300, 200])
    ladder = LadderLearner(LogisticRegression(), (3, 1, 0, 2)).fit(np.zeros((1000, 1)), y)
    assert ladder.predict_proba(np.zeros((1, 1)))[0] == pytest.approx([0.5, 0.3, 0.2], abs=2e-3)


def test_the_median_and_the_sets_by_hand():
    proba, order = np.array([[0.4, 0.35, 0.25], [0.1, 0.1, 0.8]]), np.array([1, 2, 0])
    assert Predictions(np.zeros(2, int), proba, order=order).predicted.tolist() == [2, 2]
    assert sets_of(proba, np.full(3, 0.3)).tolist() == [[1, 1, 0], [0, 0, 1]]
    assert sets_of(proba, np.full(3, 0.3), order).tolist() == [[1, 1, 1], [0, 0, 1]]
    assert sets_of(np.array([[0.7, 0.25, 0.05]]), np.full(3, 0.2), order).all()


def test_the_scores_of_levels_agree_with_scikit_learn():
    random, order = np.random.default_rng(0), np.array([2, 0, 3, 1])
    truth, said, weight = *random.integers(0, 4, (2, 60)), random.random(60)
    scores = all_scores(Predictions(order[truth], np.eye(4)[order[said]], weight, order=order))
    assert scores["mean_distance"] == pytest.approx(np.average(abs(truth - said), weights=weight))
    kappa = cohen_kappa_score(truth, said, weights="quadratic", sample_weight=weight)
    assert scores["quadratic_kappa"] == pytest.approx(kappa)


@pytest.mark.parametrize(
    "levels",
    [
        ["8", "9", "10"],
        ["-2", "-1", "0.5"],
        ["1 star", "2 stars", "5 stars"],
        ["Low risk", "mid risk", "HIGH risk"],
        ["strongly_disagree", "neutral", "agree"],
        ["<18", "19-40", "41-65"],
    ],
)
def test_labels_that_look_ordered(levels):
    assert [sorted(levels)[i] for i in apparent_order(sorted(levels))] == levels


@pytest.mark.parametrize(
    "classes", [["low", "high"], ["cat", "dog", "good"], [*"012"], [*map(str, range(1, 21))]]
)
def test_labels_that_do_not(classes):
    assert apparent_order(classes) is None


def test_levels_count_as_their_numbers_or_else_from_one():
    assert level_values(["10", "3", "5"], np.array([1, 2, 0])).tolist() == [10, 3, 5]
    assert level_values(["high", "low", "mid"], np.array([1, 2, 0])).tolist() == [3, 1, 2]


def test_levels_reach_every_command(run, tmp_path):
    X, y = loans(200, LEVELS)
    X.assign(risk=y).to_csv(table := tmp_path / "loans.csv", index=False)
    fit = ["fit", table, "--target", "risk", "--time", 1, "--jobs", 1, "--json"]
    assert "--levels low,medium,high" in " ".join(json.loads(run(*fit).out)["notes"])
    fit += ["--levels", "low,medium,high", "--decreasing", "income", "-o", path := tmp_path / "m"]
    fitted = json.loads(run(*fit).out)
    assert fitted["monotonic_cst"] == {"income": -1}
    assert fitted["levels"] == LEVELS
    assert "mean distance" in fitted["estimate"]["verdict"]

    rows = impanel.predict(path, table, proba=True, coverage=0.6)
    proba = rows[[f"p_{level}" for level in LEVELS]].to_numpy()
    medians = (proba.cumsum(axis=1) < 0.5).sum(axis=1)
    assert rows["prediction"].tolist() == [LEVELS[i] for i in medians]
    assert rows["expected_level"].to_numpy() == pytest.approx(proba @ [1, 2, 3])
    assert all(one in "low; medium; high" for one in rows["set"])

    truth = pd.Series(y).map(LEVELS.index).to_numpy()
    assert impanel.evaluate(path, table).scores["mean_distance"] == pytest.approx(
        abs(truth - medians).mean()
    )
    with_a_stranger = impanel.evaluate(path, X.assign(risk=["other", *y[1:]]))
    assert with_a_stranger.scores["mean_distance"] == pytest.approx(abs(truth - medians)[1:].mean())
    assert "quadratic kappa" in with_a_stranger.to_html()

    compare = ["compare", table, "--target", "risk", "--methods", "majority", "--jobs", 1]
    compared = json.loads(run(*compare, "--levels", "low,medium,high", "--json").out)
    assert compared["summary"][0]["mean_distance"] > 0.6
    assert "kappa" in compared["verdict"]
    assert "give --levels" in run(*compare, "--metric", "mean-distance").err


@pytest.mark.parametrize(
    ("labels", "named", "towards"),
    [
        (["paid", "paid", "default"], {}, "default"),
        (["no", "yes", "yes"], {}, "yes"),
        (["good", "bad", "bad"], {"positive": "bad"}, "bad"),
        (["good", "bad", "bad"], {"levels": "good,bad"}, "bad"),
    ],
)
def test_increasing_is_of_the_class_of_interest(labels, named, towards):
    X, y = loans(60, labels)
    given = {"levels": None, "positive": None} | named
    settings = constraint_settings(X, pd.Series(y), "Debt", None, **given)
    rising = settings.get("levels", sorted(set(labels)))[:: settings["monotonic_cst"]["debt"]]
    assert rising[-1] == towards


def test_a_direction_that_the_rows_contradict_is_noted():
    X, y = loans(400, ["a", "b"])
    data = Dataset.of(X.assign(debt=(y == "b") + X["age"]), y)
    with pytest.warns(ImpanelWarning, match="against the direction given for 'debt'"):
        data.constrained({"debt": -1}, None)
    with warnings.catch_warnings(action="error"):
        data.constrained({"debt": -1}, ["b", "a"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"increasing": "debt"}, "with --levels"),
        ({"increasing": "debt,age", "decreasing": "age"}, "cannot both"),
        ({"increasing": "region", "levels": LEVELS}, "holds text"),
        ({"levels": "low,high"}, "lack 'medium'"),
        ({"levels": LEVELS, "metric": "accuracy"}, "median level"),
        ({"levels": LEVELS, "method": "eabc"}, "Choose auto or scorecard"),
    ],
)
def test_what_cannot_be_promised_is_refused(settings, message):
    X, y = loans(60, LEVELS)
    with pytest.raises(InputError, match=message):
        impanel.fit(X, target=y, **settings)
