"""What a model in time order may learn from, and what its backtest says of the next period."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

import impanel
from impanel import AutoClassifier
from impanel.encoding.encoder import Encoder
from impanel.encoding.step import Encoding
from impanel.heldout.periods import auc_outlook
from impanel.members.base import Constant
from impanel.members.fading import Fading
from impanel.metrics.predictions import Predictions
from impanel.screening.screen import Roles, screened
from impanel.table.dataset import Dataset
from impanel.table.dependence import dependence_in
from impanel.table.findings import Kind

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")


def daily(n_days, level, n_rows=4_000, seed=0):
    """`level(day)` is added to the log odds."""
    random = np.random.default_rng(seed)
    day, x = np.sort(random.integers(n_days, size=n_rows)), random.normal(size=n_rows)
    y = random.random(n_rows) < expit(-1.2 + x + level(day))
    dates = pd.to_datetime(day, unit="D", origin="2021-01-01")
    return pd.DataFrame({"date": dates, "x": x, "month": dates.month, "y": y.astype(int)})


def in_order(table):
    X, dependence = dependence_in(table.drop(columns="y"), None, "date")
    return Dataset.of(X, table["y"], None, dependence)


def names_read(table, dates):
    data = in_order(table)
    encoder, _ = Encoder.fit_transform(data, Encoding(dates=dates))
    return [one.name for one in encoder.outputs(data.table.schema)]


def test_members_read_only_the_parts_of_a_date_that_have_come_round_again():
    short, long = (daily(n, np.zeros_like).drop(columns="month") for n in (120, 900))
    assert names_read(short, "lasting") == ["x", "date: day of the week"]
    assert names_read(short, "dated")[:2] == ["date", "x"]
    assert names_read(long, "lasting")[1:] == [
        f"date: {part}" for part in ("month", "day of the month", "day of the week")
    ]


def test_another_date_is_read_as_an_age():
    table = daily(30, np.zeros_like, 200).assign(joined=pd.Timestamp("2020-12-22"))
    data = in_order(table[["date", "x", "joined", "y"]])
    encoder, X = Encoder.fit_transform(data, Encoding(scale="none", dates="lasting"))
    assert encoder.outputs(data.table.schema)[-1].name == "date − joined"
    assert X[:, -1].tolist() == (table["date"] - table["joined"]).dt.days.tolist()


def test_a_month_is_kept_only_if_it_carries_forward():
    luck = np.random.default_rng(1).normal(0, 1.2, 12)
    once = daily(360, lambda day: luck[day // 31])
    seasons = daily(1_800, lambda day: 1.5 * np.sin(2 * np.pi * day / 365.25))
    once, seasons = (screened(in_order(one), Roles(reads_dates=True)) for one in (once, seasons))
    assert once.found(Kind.STAND_IN).names == ["month"]
    assert "month" in seasons.table.schema.used_names


def test_a_dated_member_falls_back_as_the_date_moves_on():
    member = Fading(Constant(np.array([0.1, 0.9])), Constant(np.array([0.9, 0.1])), 100, 10)
    proba = member.predict_proba(np.array([[50.0], [100], [110], [120], [1e4], [np.nan]]))
    assert proba[:, 1] == pytest.approx([0.9, 0.9, 0.5, 0.3, 0.1, 0.1])


@pytest.fixture(scope="module")
def after_a_lull():
    """The last three weeks of training were far calmer than any before or after."""
    table = daily(400, lambda day: -2.5 * ((day >= 280) & (day < 300)), 6_000)
    is_early = table["date"] < "2021-10-28"
    X, dependence = dependence_in(table[is_early].drop(columns="y"), None, "date")
    model = AutoClassifier(
        time_budget=None, portfolio=["linear", "lightgbm"], random_state=0, n_jobs=1
    )
    return model.fit(X, table["y"][is_early], groups=dependence), table[~is_early]


def test_the_last_weeks_are_not_carried_on_for_ever(after_a_lull):
    model, later = after_a_lull
    proba = model.predict_proba(later)[:, 1]
    assert proba.mean() == pytest.approx(later["y"].mean(), abs=0.06)
    assert log_loss(later["y"], proba) < 0.92 * log_loss(later["y"], np.full(len(later), 0.26))
    low, high = model.estimate_["skill"]["interval"]
    assert low < roc_auc_score(later["y"], proba) < high


def test_the_estimate_lists_its_periods_and_the_report_draws_them(after_a_lull, tmp_path):
    model, _ = after_a_lull
    periods = model.estimate_["periods"]
    assert len(periods) >= 4
    assert sum(one["rows"] for one in periods) == model.estimate_["rows"]
    assert all(a["last"] < b["first"] for a, b in pairwise(periods))
    assert periods[-1]["shares"]["1"] < 0.1 < 0.2 < periods[0]["shares"]["1"]
    assert "days older has" in str(model.report(tmp_path / "page.html"))
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "AUC by period" in page
    assert "Base rate by period" in page


def test_a_dated_member_saves_and_exports(tmp_path):
    pytest.importorskip("onnxruntime")
    table = daily(300, lambda day: 0, 2_500)
    table["y"] ^= table["date"] > "2021-08-01"  # which only the date can tell
    model = impanel.fit(table, target="y", order="date", time=10, output=tmp_path / "m.impanel")
    assert "lightgbm-dated" in model.tried_
    loaded = impanel.load(tmp_path / "m.impanel")
    assert np.array_equal(loaded.predict_proba(table), model.predict_proba(table))
    assert loaded.predict_proba(table.tail(1).assign(x=-2.0))[0, 1] > 0.7
    impanel.to_onnx(loaded)  # which checks the graph against the model


@pytest.mark.parametrize("spread", [0, 0.3])
def test_the_interval_holds_the_next_periods_auc_about_as_often_as_it_says(spread):
    random, held = np.random.default_rng(0), []
    for _ in range(150):
        periods = np.repeat(np.arange(8), 400)
        x, strength = random.normal(size=len(periods)), random.normal(1, spread, 8)[periods]
        y = (random.random(len(x)) < expit(strength * x - 1)).astype(int)
        rows = Predictions(y, np.column_stack([expit(-x), expit(x)]), None, ["a", "b"])
        _, low, high = auc_outlook(rows.take(periods < 7), periods[periods < 7], [1]).next_period
        held.append(low < roc_auc_score(y[periods == 7], x[periods == 7]) < high)
    assert 0.9 <= np.mean(held) <= (1 if not spread else 0.99)
    assert high - low < (0.2 if not spread else 0.45)
