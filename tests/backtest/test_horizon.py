"""Horizons, the splits that wait for them, and the snapshots that show them."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, TimeSeriesSplit

import impanel
from impanel.errors import ImpanelWarning, InputError
from impanel.screening.screen import Roles, screened
from impanel.table.clock import Clock, Horizon
from impanel.table.dataset import Dataset
from impanel.table.dependence import dependence_in
from impanel.table.findings import Kind
from impanel.table.schema import Schema
from impanel.table.splits import Dependence

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")


def snapshots(months_ahead=3, n_customers=300, n_months=18, seed=0):
    """Whether a customer complains within some months. Their `use` says how often they do."""
    random = np.random.default_rng(seed)
    use = random.normal(size=n_customers)
    complains = (
        random.random((n_customers, n_months + months_ahead)) < 0.1 * np.exp(use / 2)[:, None]
    )
    signed_up = pd.Timestamp("2019-01-01") + pd.to_timedelta(
        random.integers(900, size=n_customers), "D"
    )
    return pd.concat(
        [
            pd.DataFrame(
                {
                    "customer": [f"c{i}" for i in range(n_customers)],
                    "signed_up": signed_up,
                    "as_of": as_of,
                    "use": (use + random.normal(0, 0.3, n_customers)).round(2),
                    "y": complains[:, month : month + months_ahead].any(axis=1).astype(int),
                }
            )
            for month, as_of in enumerate(pd.date_range("2022-01-01", periods=n_months, freq="MS"))
        ],
        ignore_index=True,
    )


def screen(table, groups=None, order=None, horizon=None):
    X, dependence = dependence_in(table.drop(columns="y"), groups, order, Horizon.of(horizon))
    return screened(Dataset.of(X, table["y"], None, dependence), Roles(reads_dates=True))


@pytest.mark.parametrize(
    ("given", "text"),
    [
        ("90d", "90 days"),
        (" 90 Days ", "90 days"),
        ("2w", "14 days"),
        ("12h", "12 hours"),
        ("3mo", "3 months"),
        ("1y", "12 months"),
        (timedelta(days=1), "1 day"),
        (np.timedelta64(30, "D"), "30 days"),
        (4, "4 steps"),
    ],
)
def test_spellings_of_a_horizon(given, text):
    assert str(Horizon.of(given)) == text


@pytest.mark.parametrize("given", ["3m", "soon", "-4d", "0d", "", "1000y", float("nan")])
def test_a_horizon_that_is_unclear_is_refused(given):
    with pytest.raises(InputError, match="such as 12h, 90d"):
        Horizon.of(given)


def test_months_follow_the_calendar():
    days = np.array(["2023-02-01", "2023-01-31"], dtype="datetime64[D]").astype(float)
    later = Horizon.of("1mo").after(np.append(days, -np.inf))
    assert (later[:2] - days).tolist() == [28, 28]
    assert later[2] == -np.inf


@pytest.mark.parametrize(
    "cells",
    [
        {"t": pd.to_datetime(["2024-01-01", "2024-03-01"])},
        {"t": [1_704_067_200, 1_709_251_200]},
        {"t": [1_704_067_200_000, 1_709_251_200_000]},
        {"t": [20240101, 20240301]},
        {"t": [202401, 202403]},
        {"t": [202401010000, 202403010000]},
    ],
)
def test_every_way_to_write_a_time_gives_the_same_days(cells):
    table = Schema.infer(frame := pd.DataFrame(cells)).encode(frame)
    assert Clock.of(table, ["t"]).times(table).tolist() == [19_723, 19_783]


@pytest.mark.parametrize("seed", range(5))
def test_no_split_learns_from_a_label_that_was_not_yet_known(seed):
    random = np.random.default_rng(seed)
    times, y = random.integers(400, size=900).astype(float), random.integers(2, size=900)
    dependence = Dependence(times=times, horizon=Horizon(days := float(random.integers(5, 60))))
    splits = [dependence.holdout(y, 0.1, 0)]
    for cv in ("time", 5, 0.3, KFold(3, shuffle=True, random_state=0)):
        try:
            splits += dependence.splits(cv, times[:, None], y, 0)
        except InputError:
            assert isinstance(cv, KFold)  # whose test rows begin at the start
    splits += [one for one in dependence.nested(y, (times // 100).astype(int), 0) if len(one[0])]
    assert len(splits) > 12
    for train, test in splits:
        assert times[train].max() + days <= times[test].min()
    train, test = splits[0]  # and none that was known is wasted
    assert len(train) == np.sum(times + days <= times[test].min())
    for rest, block in dependence.cross_fitting(y, 5, 0):
        assert np.abs(times[rest, None] - times[block]).min() >= days


@pytest.mark.parametrize(("months_ahead", "days"), [(1, None), (2, 59), (3, 89), (6, 181)])
@pytest.mark.parametrize("seed", range(3))
def test_the_overlap_of_labels_is_found(months_ahead, days, seed):
    data = screen(snapshots(months_ahead, 600, 24, seed))
    assert data.dependence.clock.columns == ["as_of"]
    assert data.dependence.groups is None
    assert getattr(data.dependence.horizon, "amount", None) == pytest.approx(days, abs=3)
    assert bool(data.found(Kind.OVERLAP)) == bool(days)


@pytest.mark.parametrize(
    "flags", [{}, {"order": "as_of"}, {"order": "as_of", "groups": "customer"}]
)
def test_snapshots_are_tested_on_later_rows_of_all_customers(flags):
    with pytest.warns(ImpanelWarning, match="labels of one 'customer' overlap for about 89 days"):
        model = impanel.fit(snapshots(), target="y", method="scorecard", **flags)
    estimate = model.estimate_
    assert estimate["verdict"].startswith("The model has skill")
    assert "For a new 'customer'" in estimate["verdict"]
    assert 0.6 < estimate["skill"]["value"] < 0.72  # remembered labels would give over 0.8
    assert "customer" not in model.schema_.used_names


def test_people_who_keep_their_label_stay_groups():
    table = snapshots(n_months=6)
    table["y"] = table.groupby("customer")["y"].transform("first")
    assert screen(table).dependence.groups is not None


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"horizon": "90", "order": "as_of"}, "needs a unit, such as 90d"),
        ({"horizon": "90d", "in_order": True}, "needs dates"),
        ({"horizon": "90d", "independent": True}, "either --horizon or --independent"),
        ({"horizon": "5y"}, "no label is known when the later rows begin"),
        ({"horizon": "90d", "drop": "as_of,signed_up"}, "no column seems to hold one"),
    ],
)
def test_a_horizon_that_cannot_be_used_says_why(flags, message):
    with pytest.raises(InputError, match=message):
        impanel.fit(snapshots(n_customers=60), target="y", time=2, **flags)


def test_a_horizon_needs_its_date_named_if_two_could_be_it():
    table = snapshots().drop(columns="customer").sample(600, random_state=0)
    with pytest.raises(InputError, match="could be any of 'signed_up', 'as_of'"):
        screen(table, horizon="30d")


@pytest.mark.parametrize("method", ["auto", "scorecard", "adacost"])
def test_fit_tests_on_the_splits_that_it_is_given(method):
    table = snapshots(1, 100, 4)[["use", "y"]]
    flags = {"time": 3} if method == "auto" else {}
    model = impanel.fit(
        table, target="y", method=method, cv=TimeSeriesSplit(3, test_size=50), **flags
    )
    assert model.estimate_["rows"] == 150
