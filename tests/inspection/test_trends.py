"""Columns that grow, categories that come and go, and rows outside what a model knows."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import impanel
from impanel.cli import app
from impanel.heldout.rows import HeldOut
from impanel.io.options import ReadOptions
from impanel.io.sources import open_source
from impanel.metrics.predictions import Predictions
from impanel.model.scoring import times_in
from impanel.monitoring.expected import ExpectedScores
from impanel.table.splits import Dependence

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")
START = pd.Timestamp("2022-01-01")


def accounts(first, last, per_day=12):
    """`age` gains a day each day, and each of 40 desks gets a new agent every 400 days."""
    random, day = np.random.default_rng(first), np.arange(first, last).repeat(per_day)
    desk = random.integers(0, 40, len(day))
    table = pd.DataFrame(
        {
            "date": START + pd.to_timedelta(day, "D"),
            "age": day + random.uniform(0, 100, len(day)),
            "agent": [f"a{one}" for one in desk + 40 * ((day + 10 * desk) // 400)],
            "calls": random.normal(size=len(day)),
        }
    )
    return table.assign(left=random.logistic(size=len(day)) < 2 * table["calls"])


def fitted(table):
    settings = {"time_budget": None, "cv": 3, "n_jobs": 1, "random_state": 0}
    model = impanel.AutoClassifier(
        portfolio=["linear"], use=table.filter(["age"]).columns, **settings
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("impanel.workflow.fit.make_method", lambda *_, **__: model)
        return impanel.fit(table, target="left", order="date")


@pytest.fixture(scope="module")
def model():
    return fitted(accounts(0, 400))


LATER = accounts(600, 630, per_day=30).drop(columns="left")


def drifted(model, rows):
    return set(impanel.drift(model, rows).columns.query("drifted")["column"]) & set(LATER)


def test_the_profile_knows_how_fast_columns_move(model):
    profile, place = model.record_.profile, model.schema_.index
    np.testing.assert_allclose(profile.growth[place("age")], 1, atol=0.1)
    assert np.abs(profile.growth[place("calls")]).max() < 0.002
    assert np.flatnonzero(profile.turnover).tolist() == [place("agent")]
    assert profile.span - (START - pd.Timestamp(0)).days == pytest.approx([0, 399])
    assert profile.elapsed(profile.span[1] + np.array([-5, 30, np.nan])).tolist() == [0, 30, 133]


def test_growth_and_turnover_are_no_alarm_at_their_own_date_only(model):
    assert drifted(model, LATER) == set()
    assert "age" in drifted(model, LATER.assign(date=START + pd.Timedelta(days=400)))
    assert drifted(model, accounts(370, 400, per_day=30).assign(date=LATER["date"])) == set()


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("age", np.nan),
        ("age", 2.54 * LATER["age"]),
        ("age", LATER["age"] / 365),
        ("agent", "x" + LATER["agent"]),
    ],
)
def test_a_broken_column_is_an_alarm_though_it_has_a_trend(model, column, cells):
    assert drifted(model, LATER.assign(**{column: cells})) == {column}


def test_the_date_is_read_where_the_model_does_not_use_it(model, tmp_path):
    kept = np.flatnonzero(np.array(model.schema_.used_names) != "date")
    rows = model.encode(LATER).of_columns(kept)
    days = (LATER["date"] - pd.Timestamp(0)).dt.days
    LATER.to_csv(path := tmp_path / "later.csv", index=False)
    for source in (path, LATER):
        opened = open_source(source, ReadOptions(), rows.schema.names)
        (features,) = opened.features(rows.schema, clock=["date"])
        assert times_in(model, features, rows).tolist() == days.tolist()
    assert times_in(model, LATER.drop(columns="date"), rows) is None


def test_a_job_reads_the_exit_status_and_why_no_score_is_expected(model, tmp_path):
    impanel.save(model, saved := str(tmp_path / "model.impanel"))

    def check(rows):
        rows.to_csv(path := tmp_path / "rows.csv", index=False)
        result = CliRunner().invoke(app, ["drift", saved, str(path), "--json"])
        return result.exit_code, json.loads(result.stdout)

    status, found = check(LATER)
    assert (status, found["withheld"]) == (0, None)
    assert found["expected"]["accuracy"] == pytest.approx(0.78, abs=0.04)
    status, found = check(LATER.assign(calls=100 * LATER["calls"]))
    assert (status, found["expected"]) == (1, None)
    assert "relies on 'calls', which has drifted" in found["withheld"]


def test_no_score_is_expected_of_a_model_that_carries_a_growing_column_on():
    table = accounts(0, 400).drop(columns="agent")
    odds = np.linspace(1, -2, len(table)) + table["calls"] / 2
    model = fitted(table.assign(left=np.random.default_rng(0).logistic(size=len(table)) < odds))
    result = impanel.drift(model, LATER)
    assert result.expected is None
    assert "'age', which lies beyond its training values in" in result.withheld


def test_probabilities_of_one_period_alone_are_not_taken_to_be_right():
    """In the last quarter 3% are late, as the model said. Before, it said 22%, and was right."""
    late = np.repeat([0.22, 0.03], [3_000, 1_000])
    y = (np.arange(4_000) % 100 < 100 * late).astype(int)
    rows = Predictions(y, np.column_stack([1 - late, late]), classes=["no", "yes"])
    held_out = HeldOut.of(rows, Dependence(times=np.arange(4_000.0)))
    scores = ExpectedScores(held_out, lambda proba: proba.argmax(axis=1), 1, in_time=True)
    scores.add(np.tile([0.97, 0.03], (5_000, 1)))
    assert scores.to_dict()["accuracy"] == pytest.approx(0.97)
    assert scores.to_dict()["intervals"]["accuracy"][0] < 0.78


@pytest.mark.parametrize("n_machines", [40, 150])
def test_a_few_machines_may_grow_old_without_an_alarm(n_machines):
    random, month = np.random.default_rng(0), np.arange(22).repeat(n_machines)
    table = pd.DataFrame(
        {
            "machine": np.resize([f"M{i}" for i in range(n_machines)], len(month)),
            "checked": START + pd.to_timedelta(30 * month, "D"),
            "age": np.resize(random.integers(100, 1_500, n_machines), len(month)) + 30 * month,
            "shaking": random.normal(size=len(month)),
        }
    )
    table["fault"] = random.logistic(size=len(month)) < table["shaking"] - 1
    flags = {"order": "checked", "groups": "machine", "horizon": "30d", "time": 0.01, "jobs": 1}
    model = impanel.fit(table[month < 18], target="fault", **flags)
    assert not any(impanel.drift(model, table[month == later]).drifted for later in (18, 21))
    assert impanel.drift(model, table[month == 18].assign(age=lambda t: 24 * t["age"])).drifted


def by_day(effect, first, last, n_rows):
    random = np.random.default_rng(first)
    day = np.sort(random.integers(first, last, n_rows))
    table = pd.DataFrame(
        {"date": START + pd.to_timedelta(day, "D"), "calls": random.normal(size=n_rows)}
    )
    return table.assign(left=random.logistic(size=n_rows) < effect(day) + table["calls"] - 1)


def test_a_trend_is_not_learned_as_a_season():
    model = fitted(by_day(lambda day: day / 400 - 1, 0, 1_095, 4_000))
    rows = pd.DataFrame({"date": pd.to_datetime(["2024-12-12", "2025-01-09"]), "calls": 0.0})
    december, january = model.predict_proba(rows)[:, 1]
    assert abs(december - january) < 0.03


def test_a_season_is_learned_and_its_shifted_predictions_are_no_alarm():
    def season(day):
        return 4 * (day % 365.25 / 365.25 - 0.5)

    model = fitted(by_day(season, 0, 1_095, 4_000))
    months = [by_day(season, first, first + 30, 300) for first in (1_096, 1_420)]
    january, december = (model.predict_proba(rows)[:, 1].mean() for rows in months)
    assert december - january > 0.3
    assert not any(impanel.drift(model, rows).drifted for rows in months)
