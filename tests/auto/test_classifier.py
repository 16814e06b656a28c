"""AutoClassifier as its user meets it."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from samples import mixed_table
from scipy import sparse
from sklearn.metrics import recall_score
from sklearn.model_selection import TimeSeriesSplit
from threadpoolctl import threadpool_info

from impanel import AutoClassifier, load, save
from impanel._runtime.deadline import Deadline, stoppable
from impanel.classifiers.auto import portfolio
from impanel.classifiers.auto.building import GOALS, EnsembleBuilder
from impanel.classifiers.auto.sizing import ProblemSize
from impanel.errors import ImpanelWarning, InputError
from impanel.members.trees import Forest
from impanel.metrics.metric import LOG_LOSS
from impanel.pool import pool
from impanel.selection.votes import Votes
from impanel.table.dataset import Dataset
from impanel.table.splits import Dependence, stratified_sample


def auto(**settings):
    usual = {"time_budget": None, "portfolio": ["linear"], "cv": 3, "n_jobs": 1, "random_state": 0}
    return AutoClassifier(**usual | settings)


def wide_sparse_table(n_rows=120):
    y = np.arange(n_rows) % 2
    X = np.random.default_rng(0).random((n_rows, 600)) < 0.03
    X[:, :8] = np.random.default_rng(1).random((n_rows, 8)) < 0.1 + 0.6 * y[:, None]
    return sparse.csr_array(X.astype(float)), y


@pytest.mark.parametrize(("seconds", "width"), [(2, 600), (60, 2_000)])
def test_lightgbm_gets_no_more_columns_than_the_budget_can_bin(seconds, width, monkeypatch):
    widths, construct = [], lightgbm.Dataset.construct

    def watched(dataset):
        widths.extend([] if dataset.data is None else [dataset.data.shape[1]])
        return construct(dataset)

    X, y = np.random.default_rng(0).normal(size=(60, 2_000)), np.arange(60) % 2
    X[:, 1_500] += 5 * y
    member = next(portfolio.FAMILIES["lightgbm"](ProblemSize.of(Dataset.of(X, y), seconds)))[1]
    monkeypatch.setattr(lightgbm.Dataset, "construct", watched)
    assert member.estimator.fit(X, y).member_.predict_proba(X).argmax(axis=1).tolist() == list(y)
    assert set(widths) == {width}


@pytest.mark.parametrize("family", portfolio.FAMILIES)
@pytest.mark.parametrize("table", [mixed_table(120, 3), wide_sparse_table()], ids=["mixed", "wide"])
def test_every_family_trains_saves_and_loads(family, table, tmp_path):
    X, y = table
    if not list(portfolio.FAMILIES[family](ProblemSize.of(Dataset.of(X, y), 60))):
        with pytest.raises(InputError, match="suits this table"):
            auto(portfolio=[family]).fit(X, y)
        return
    model = auto(portfolio=[family], cv=0.4).fit(X, y)
    assert not model.failures_
    assert model.score(X, y) > 0.7
    save(model, tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict_proba(X), model.predict_proba(X))


def test_the_panel_is_capped_and_refitted_on_every_row():
    X, y = mixed_table(200, 3)
    model = auto(portfolio=["linear", "svm", "bayes"], max_members=2).fit(X, y)
    assert len(model.members_) <= 2 < len(model.tried_)
    assert set(model.describe()["training rows"]) == {200}


def test_the_estimate_on_noise_is_chance():
    random = np.random.default_rng(0)
    estimates = [
        auto(portfolio=["linear", "svm"], metric="accuracy")
        .fit(random.normal(size=(80, 10)), np.arange(80) % 2)
        .estimate_["scores"]["panel"]["accuracy"]
        for _ in range(8)
    ]
    assert np.mean(estimates) == pytest.approx(0.5, abs=0.05)


def test_groups_keep_alike_rows_on_one_side():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 3)
    X, y = random.normal(size=(60, 5))[groups], groups % 2
    X += random.normal(0, 0.01, X.shape)

    def estimate(**given):
        model = auto(portfolio=["neighbors"], independent=True).fit(X, y, **given)
        return model.estimate_["scores"]["panel"]["accuracy"]

    assert estimate() > 0.85
    assert estimate(groups=groups) < 0.7
    with pytest.raises(InputError, match="on both sides"):
        auto(cv=TimeSeriesSplit(6)).fit(X, y, groups=groups)


@pytest.mark.parametrize("folds", [np.zeros(60, int), np.arange(60) // 3], ids=["one", "twenty"])
def test_the_selection_is_cross_validated_with_groups_apart(folds):
    groups = np.arange(60) // 3
    splits = Dependence(groups).nested(np.arange(60) % 2, folds, 0)
    assert len(splits) == (10 if folds.any() else 5)
    assert not any(np.isin(groups[test], groups[train]).any() for train, test in splits)


def test_a_splitter_that_tests_only_some_rows():
    model = auto(cv=TimeSeriesSplit(2), portfolio=["lightgbm"]).fit(*mixed_table(150))
    assert model.estimate_["rows"] == 100


@pytest.mark.parametrize("metric", GOALS)
def test_each_metric_is_reported_and_predict_stays_the_argmax(metric):
    random = np.random.default_rng(0)
    y = (random.random(1500) < 0.08).astype(int)
    X = random.normal(size=(1500, 2)) + y[:, None]
    model = auto(metric=metric).fit(X, y)
    assert metric in model.estimate_["scores"]["panel"]
    np.testing.assert_array_equal(model.predict(X), model.predict_proba(X).argmax(axis=1))
    favours_the_rare = metric in ("balanced_accuracy", "g_mean", "f1", "mcc", "kappa")
    assert (recall_score(y, model.predict(X)) > 0.3) == favours_the_rare


def test_a_tiny_budget_still_gives_a_model():
    model = auto(time_budget=1e-6, portfolio=None).fit(*mixed_table())
    assert model.tried_ == model.members_ == ["linear"]
    assert model.score(*mixed_table(seed=1)) > 0.8
    assert model.describe()["training rows"].tolist() == [150]


def test_without_time_to_refit_all_the_panel_has_fewer_members_and_every_row(monkeypatch):
    settings = {"portfolio": ["linear", "bayes", "lightgbm"], "cv": "time"}
    whole = auto(**settings).fit(*mixed_table()).describe().set_index("member")["weight"]
    refit = pool.Pool.refit
    monkeypatch.setattr(pool.Pool, "refit", lambda self, names, *_: refit(self, names, Deadline(0)))
    model = auto(**settings).fit(*mixed_table())
    assert len(whole) > 1
    assert model.members_ == [whole.idxmax()]
    assert model.describe()["training rows"].tolist() == [150]
    assert set(whole.index) <= set(model.tried_)


def test_stopping_midway_keeps_the_members_so_far(monkeypatch):
    train = pool.Pool._run
    with stoppable() as deadline:

        def interrupted(self, function, tasks, *arguments):
            def until_svm():
                for task in tasks:
                    if task[0].name == "svm":
                        deadline.expire()
                    yield task

            return train(self, function, until_svm(), *arguments)

        monkeypatch.setattr(pool.Pool, "_run", interrupted)
        with pytest.warns(ImpanelWarning, match="hold at most 100 of the 150"):
            model = auto(portfolio=["linear", "lightgbm", "svm"]).fit(*mixed_table())
    assert {"linear", "lightgbm"} < {*model.tried_}
    assert "svm" not in model.tried_
    assert set(model.describe()["training rows"]) == {100}  # one fold's members, as they were


def test_it_stops_once_nothing_is_left_to_gain():
    X = np.random.default_rng(0).integers(2, size=(400, 3))
    model = auto(portfolio=["forest"]).fit(X, X[:, 0] ^ X[:, 1])
    assert model.tried_ == ["extra-trees"]


def test_members_run_on_one_thread_and_a_failing_one_is_left_out(monkeypatch):
    def fail(*_, **__):
        raise RuntimeError(f"at most {max(p['num_threads'] for p in threadpool_info())} thread")

    monkeypatch.setattr(Forest, "fit", fail)
    with pytest.warns(ImpanelWarning, match="failed and is left out"):
        model = auto(portfolio=["linear", "forest"], n_jobs=2).fit(*mixed_table())
    assert model.failures_["extra-trees"] == "RuntimeError: at most 1 thread"
    assert "extra-trees" not in model.tried_


def test_a_table_beyond_the_budget_is_sampled_with_a_note():
    random = np.random.default_rng(0)
    y = np.append(np.arange(20_000) % 2, 2)
    with pytest.warns(ImpanelWarning, match="pay for 2,001 of the 20,001 rows"):
        model = auto(time_budget=0.001).fit(random.normal(size=(20_001, 2)) + y[:, None], y)
    assert model.classes_.tolist() == [0, 1, 2]


def test_a_sample_keeps_the_shares_and_the_rarest_class():
    y = np.repeat([0, 1, 2], [9000, 998, 2])
    assert np.bincount(y[stratified_sample(y, 100, 0)]).tolist() == [90, 10, 2]


def test_a_rare_class_weighs_in_a_sample_what_it_does_in_the_table():
    y = np.repeat([0, 1], [99_950, 50])
    rows, weight = Dependence().sample(y, np.full(len(y), 2.0), 4_000, 0)
    assert np.bincount(y[rows]).tolist() == [3_998, 50]
    assert np.bincount(y[rows], weight) == pytest.approx([2 * 3_998, 2 * 2])


def test_calibrating_on_a_sample_of_the_votes_does_not_inflate_a_rare_class():
    y = np.repeat([0, 1], [39_996, 4])
    votes = Votes(proba=np.tile([0.9999, 0.0001], (1, len(y), 1)), y=y)
    ensemble = EnsembleBuilder(votes, LOG_LOSS, 4_000).best_member()
    assert ensemble.proba(votes)[0, 1] == pytest.approx(0.0001, rel=0.1)


def test_a_sample_in_time_is_the_newest_rows_and_a_trace_of_a_class_that_ended():
    y = np.r_[np.arange(990) % 2, [2] * 10]
    rows, weight = Dependence(times=-np.arange(1_000)).sample(y, None, 50, 0)
    assert rows.tolist() == [*range(50), 990, 991, 992]
    assert np.bincount(y[rows], weight) == pytest.approx([25, 25, 0.5])


def test_a_sampled_fit_in_time_learns_from_the_newest_rows():
    X = np.random.default_rng(0).normal(size=(10_000, 1))
    y = (X[:, 0] > 0) ^ (np.arange(10_000) >= 7_000)
    with pytest.warns(ImpanelWarning, match="2,000 of the 10,000 rows, the newest"):
        model = auto(time_budget=0.001, cv="time").fit(X, y)
    assert model.score(X[-500:], y[-500:]) > 0.95


def test_useless_columns_are_named_and_not_needed_again():
    X, y = mixed_table()
    cluttered = X.assign(id=np.arange(150), name=[f"p{i}" for i in range(150)], year=2024)
    with pytest.warns(ImpanelWarning) as notes:
        model = auto().fit(cluttered, y)
    assert "constant: 'year'" in str(notes[0].message)
    assert "'id', 'name'" in str(notes[1].message)
    np.testing.assert_array_equal(model.predict_proba(X), auto().fit(X, y).predict_proba(X))


@pytest.mark.parametrize(
    "leak",
    [
        lambda y: y.map({"no": "unpaid", "yes": "paid"}),
        lambda y: (y == "yes") * 5 + np.linspace(0, 1, len(y)),
        lambda y: pd.Series(np.linspace(0, 1, len(y))).where(y == "yes"),
    ],
    ids=["category", "number", "missing"],
)
def test_a_column_that_gives_the_label_away_is_named(leak):
    X, y = mixed_table()
    model = auto(use="status").fit(X.drop(columns="size").assign(status=leak(y)), y)
    assert "'status' alone nearly decides the label" in model.estimate_["verdict"]


@pytest.mark.filterwarnings("error::impanel.errors.ImpanelWarning")
def test_a_table_sorted_by_class_raises_no_alarm():
    X, y = mixed_table()
    order = np.argsort(y.to_numpy(), kind="stable")
    assert auto().fit(X.iloc[order], y.iloc[order]).score(X, y) > 0.8


def test_the_day_of_the_week_and_many_categories_are_learned():
    random = np.random.default_rng(0)
    days = pd.to_datetime(random.integers(700, size=1200), unit="D", origin="2020-01-01")
    town = random.integers(60, size=1200)
    X = pd.DataFrame({"day": days, "town": [f"t{i}" for i in town]})
    for y, family in ((days.day_of_week >= 5, "forest"), (town % 2, "linear")):
        model = auto(portfolio=[family], cv=0.3, use=["town"]).fit(X[:800], y[:800])
        assert model.score(X[800:], y[800:]) > 0.97


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metric": "logloss"}, "Did you mean 'log_loss'"),
        ({"time_budget": 0}, "seconds above 0"),
        ({"time_budget": float("nan")}, "seconds above 0"),
        ({"portfolio": ["forests"]}, "Did you mean 'forest'"),
        ({"portfolio": "forest"}, "a list of families"),
        ({"cv": 1}, "two or more folds"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        auto(**settings).fit(*mixed_table())
