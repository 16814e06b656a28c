"""Links and clocks: those that are found, those that are given, and those that are unclear."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from shop import DAY, START, shop

import impanel
from impanel.errors import ImpanelWarning, InputError

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")
CUSTOMERS, TABLES = shop()
INVOICES = TABLES["invoices"].drop(columns="returned_on")


def counts(rows=CUSTOMERS, invoices=INVOICES, **flags):
    built = impanel.history(rows, related={"invoices": invoices}, as_of="2023-09-01", **flags)
    return built["number of invoices"].tolist()


EXPECTED = [
    np.sum(INVOICES.query("time < '2023-09-01'")["customer_id"] == one)
    for one in CUSTOMERS["customer_id"]
]


@pytest.mark.parametrize(
    "respell",
    [
        lambda keys: keys.astype(float),
        lambda keys: keys.astype(str),
        lambda keys: keys.map(" 00{} ".format),
        lambda keys: keys.map("{}.0".format).astype("category"),
    ],
)
@pytest.mark.parametrize("name", ["customer_id", "Customer ID", "buyer"])
def test_keys_match_across_spellings_and_types(respell, name):
    invoices = INVOICES.assign(customer_id=respell(INVOICES["customer_id"]))
    assert counts(invoices=invoices.rename(columns={"customer_id": name})) == EXPECTED


def test_letter_case_matters_only_where_it_tells_entities_apart():
    rows = pd.DataFrame({"customer_id": ["ab", "cd", "ef"]})
    invoices = pd.DataFrame(
        {"customer_id": ["AB", "ab", "cd", "ef"], "time": START + DAY * np.arange(4)}
    )
    assert counts(rows, invoices) == [2, 1, 1]
    assert counts(pd.DataFrame({"customer_id": ["ab", "AB", "cd"]}), invoices) == [1, 1, 1]


def test_a_bare_id_is_that_of_its_own_table():
    invoices = INVOICES.assign(id=1_000 + np.arange(len(INVOICES)))
    assert counts(CUSTOMERS.rename(columns={"customer_id": "id"}), invoices) == EXPECTED


@pytest.mark.parametrize(
    "times",
    [
        lambda t: t.dt.strftime("%d.%m.%Y %H:%M"),
        lambda t: (t - pd.Timestamp(0)) // pd.Timedelta(seconds=1),
    ],
)
def test_a_clock_is_found_however_it_is_written(times):
    assert (
        counts(
            invoices=INVOICES.assign(time=times(INVOICES["time"])).rename(columns={"time": "ts"})
        )
        == EXPECTED
    )


def test_the_clock_is_the_earliest_date_that_varies_within_a_key():
    invoices = INVOICES.assign(due=INVOICES["time"] + 9 * DAY, customer_since=START - 99 * DAY)
    with pytest.warns(ImpanelWarning, match="linked by 'customer_id', and dated by 'time'"):
        assert counts(invoices=invoices[invoices.columns[::-1]]) == EXPECTED


def test_two_clocks_that_cross_need_a_link():
    invoices = INVOICES.assign(paid=INVOICES["time"] + DAY * np.resize([-3, 3], len(INVOICES)))
    with pytest.raises(InputError, match=r"by 'time', 'paid'\? .* --link invoices.time=as_of"):
        counts(invoices=invoices)
    assert counts(invoices=invoices, link="invoices.time=as_of") == EXPECTED


def test_a_time_that_is_no_date_is_never_taken_for_none():
    with pytest.raises(InputError, match="unclear when the rows of 'invoices' became known"):
        counts(invoices=INVOICES.assign(time=np.arange(len(INVOICES))))


def test_two_columns_that_could_be_the_key_need_a_link():
    invoices = INVOICES.rename(columns={"customer_id": "payer"})
    invoices["payee"] = invoices["payer"].to_numpy()[::-1]
    with pytest.raises(
        InputError, match="several ways: 'invoices.payer=customer_id', 'invoices.payee="
    ):
        counts(invoices=invoices)
    assert counts(invoices=invoices, link="invoices.payer=customer_id") == EXPECTED


@pytest.mark.parametrize("link", [None, "invoices.customer_id=customer_id"])
def test_keys_that_hardly_match_are_refused(link):
    with pytest.raises(InputError, match=r"hardly match: 0% .* such as 'C10"):
        counts(
            invoices=INVOICES.assign(customer_id="C" + INVOICES["customer_id"].astype(str)),
            link=link,
        )


def test_attributes_and_events_by_several_keys():
    random, codes = np.random.default_rng(0), ["JFK", "LGA", "EWR", "ORD"]
    flights = pd.DataFrame(
        {
            "tailnum": random.choice([f"N{i}" for i in range(30)], 200),
            "origin": random.choice(codes, 200),
            "dest": random.choice(codes, 200),
            "departs": START + DAY * random.integers(20, 50, 200),
        }
    )
    weather = pd.MultiIndex.from_product([codes, START + DAY * np.arange(50)]).to_frame(
        False, ["origin", "day"]
    )
    related = {
        "planes": pd.DataFrame(
            {"tailnum": [f"N{i}" for i in range(30)], "seats": 100 + np.arange(30)}
        ),
        "airports": pd.DataFrame({"faa": codes, "altitude": [13, 22, 18, 668]}),
        "weather": weather.assign(wind=weather["day"].dt.day_of_year),
    }
    built = impanel.history(flights, related=related)
    assert (
        built["seats of plane"].tolist() == (100 + flights["tailnum"].str[1:].astype(int)).tolist()
    )
    assert (built["altitude of airport by dest"] == 668).equals(flights["dest"] == "ORD")
    assert (
        built["wind of last weather by origin"].tolist()
        == (flights["departs"].dt.day_of_year - 1).tolist()
    )


def test_a_table_is_reached_through_the_last_event_of_another():
    days = START + DAY * np.arange(4)
    related = {
        "results": pd.DataFrame({"driver_id": 1, "date": days, "team_id": [70, 70, 80, 90]}),
        "tables": pd.DataFrame({"team_id": [70, 80, 80, 80], "date": days, "points": [1, 2, 4, 8]}),
    }
    built = impanel.history(pd.DataFrame({"driver_id": [1]}), related=related, as_of=days[3])
    assert built["sum of points of tables by results.team_id"].tolist() == [6]


def test_undated_lines_with_the_rows_key_still_take_their_invoices_date():
    lines = TABLES["lines"].merge(INVOICES[["invoice_id", "customer_id"]])
    direct, indirect = (
        impanel.history(CUSTOMERS, related={"lines": one, "invoices": INVOICES}, as_of="2023-05-01")
        for one in (lines, TABLES["lines"])
    )
    assert direct["number of lines"].equals(indirect["number of lines"])
    assert direct["number of lines"].sum() < len(lines) / 2


def test_a_databases_table_and_a_dropped_column(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        INVOICES.to_sql("invoices", database, index=False)
    flags = {"as_of": "2023-09-01", "drop": "invoices.total"}
    built = impanel.history(CUSTOMERS, related=f"{tmp_path / 'shop.db'}#invoices", **flags)
    assert_frame_equal(built, impanel.history(CUSTOMERS, related={"invoices": INVOICES}, **flags))
    assert not [name for name in built if "total" in name]


def test_dated_events_need_the_rows_date():
    with pytest.raises(InputError, match="with --as-of"):
        impanel.history(CUSTOMERS, related={"invoices": INVOICES})


@pytest.mark.parametrize(
    "period",
    [
        lambda t: t.dt.strftime("%Y-%m"),
        lambda t: t.dt.strftime("%Y%m").astype(int),
        lambda t: t.dt.to_period("W").dt.start_time,
        lambda t: t.dt.to_period("Q").dt.start_time,
    ],
)
def test_a_column_that_only_names_the_events_period_is_not_its_clock(period):
    with pytest.warns(ImpanelWarning, match="dated by 'time'"):
        counts(invoices=INVOICES.assign(booked=period(INVOICES["time"])))


@pytest.mark.parametrize(
    "earlier",
    [
        lambda t: t.sort_values("time").groupby("customer_id")["time"].shift().fillna(START - DAY),
        lambda t: START - DAY * np.random.default_rng(0).integers(1, 900, len(t)),
    ],
)
def test_an_earlier_date_of_something_else_is_never_taken_for_the_clock(earlier):
    with pytest.raises(InputError, match="unclear when the rows of 'invoices' became known"):
        counts(invoices=INVOICES.assign(before=earlier(INVOICES)))


def test_a_far_date_for_not_yet_leaves_the_clock_clear():
    paid = (INVOICES["time"] + 3 * DAY).mask(INVOICES.index % 3 == 0, pd.Timestamp("2199-12-31"))
    assert counts(invoices=INVOICES.assign(paid=paid)) == EXPECTED


@pytest.mark.parametrize("length", ["M", "Q", "W", "W-WED"])
def test_a_periods_total_is_known_only_once_it_has_ended(length):
    periods = INVOICES["time"].dt.to_period(length)
    totals = INVOICES[["customer_id"]].assign(period=periods.dt.start_time).drop_duplicates()
    as_of = pd.Timestamp("2023-08-15")
    built = impanel.history(CUSTOMERS, related={"totals": totals}, as_of=as_of)
    ended = totals["customer_id"][periods.dt.end_time < as_of].value_counts()
    expected = ended.reindex(CUSTOMERS["customer_id"], fill_value=0)
    assert built["number of totals"].tolist() == expected.tolist()


@pytest.mark.parametrize("zone", ["Australia/Sydney", "Asia/Tokyo", "America/Lima"])
@pytest.mark.parametrize("hour", [0, 5, 22])
@pytest.mark.parametrize("as_text", [False, True])
def test_a_date_without_a_zone_is_in_that_of_the_events(zone, hour, as_text):
    local = pd.Series(pd.date_range("2023-08-29", periods=6) + pd.Timedelta(hours=hour))
    times = local.dt.tz_localize(zone)
    invoices = pd.DataFrame({"customer_id": 7, "time": times.astype(str) if as_text else times})
    assert counts(pd.DataFrame({"customer_id": [7]}), invoices) == [3]


@pytest.mark.parametrize("first", [10**17, 1_234_567_890_123_450_000])
@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_long_keys_stay_apart_beside_an_empty_one(tmp_path, first, ending):
    rows = CUSTOMERS.assign(customer_id=CUSTOMERS["customer_id"] + first)
    invoices = INVOICES.assign(customer_id=INVOICES["customer_id"].astype("Int64") + first)
    invoices.loc[invoices["time"].idxmax(), "customer_id"] = None
    getattr(invoices, f"to_{ending}")(path := tmp_path / f"invoices.{ending}", index=False)
    assert counts(rows, path) == EXPECTED
    with pytest.raises(InputError, match="lost its last digits"):
        counts(rows, invoices.astype({"customer_id": float}))


@pytest.mark.parametrize(
    "more",
    [
        {"launched": lambda t: START - DAY * (t.index % 4 + 1)},
        {"returned_on": lambda t: (START + 900 * DAY + DAY * t.index).where(t.index % 5 == 0)},
        {},
    ],
)
def test_a_table_with_the_rows_key_still_takes_its_parents_dates(more):
    invoices = INVOICES[["customer_id", "time"]].assign(number=50_000 + np.arange(len(INVOICES)))
    lines = pd.concat([invoices] * 2, ignore_index=True).drop(columns="time").assign(**more)
    related = {"invoices": invoices, "lines": lines.rename(columns={"number": "document"})}
    built = impanel.history(CUSTOMERS, related=related, as_of="2023-09-01")
    assert built["number of lines"].tolist() == [2 * n for n in EXPECTED]


def test_a_frames_index_may_hold_its_dates():
    assert counts(invoices=INVOICES.set_index("time")) == EXPECTED
    with pytest.warns(ImpanelWarning, match="several rows for a key, but no date was found"):
        counts(invoices=INVOICES.drop(columns="time"))


def test_keys_that_match_only_in_part_are_named():
    keys = INVOICES["customer_id"].astype(str)
    with pytest.warns(ImpanelWarning, match=r"50% of 'invoices' has a 'customer_id' that no row"):
        counts(invoices=INVOICES.assign(customer_id=keys.mask(keys.index % 2 == 0, "C" + keys)))


def test_a_frames_column_is_dropped_as_a_files_is():
    given = {"related": {"invoices": INVOICES.assign(fee=1.5, tax=0.5)}, "as_of": "2023-09-01"}
    built = impanel.history(CUSTOMERS, drop="Invoices.Fee,invoices.tax", **given)
    assert not [name for name in built if "fee" in name or "tax" in name]
    with pytest.raises(InputError, match="In the related table 'invoices'.* Did you mean 'fee'"):
        impanel.history(CUSTOMERS, drop="invoices.feee", **given)
    with pytest.raises(InputError, match="Name each related frame"):
        impanel.history(CUSTOMERS, related=INVOICES, as_of="2023-09-01")


@pytest.mark.parametrize(
    "write",
    [
        lambda t: t.dt.strftime("%Y%m%d").astype(int),
        lambda t: (t - pd.Timestamp(0)) // pd.Timedelta(seconds=1),
    ],
)
def test_an_entitys_own_later_date_is_hidden_however_it_is_written(write):
    closed = pd.Series(START + DAY * (7 * np.arange(len(CUSTOMERS)) % 400), CUSTOMERS.index)
    flags = {"related": {"invoices": INVOICES}, "event": "invoices", "horizon": "30d"}
    built = impanel.history(CUSTOMERS.assign(closed=write(closed)), **flags)
    dates = closed.set_axis(CUSTOMERS["customer_id"])[built["customer_id"]].to_numpy()
    assert built["closed"].notna().tolist() == (dates < built["as_of"]).tolist()


@pytest.mark.parametrize("zone", [None, "Europe/Berlin", "America/New_York"])
@pytest.mark.parametrize("as_of", ["2023-02-15", "2023-08-01 08:00", "2023-08-15 08:00"])
def test_a_period_is_seen_through_a_zone_and_a_stray_date(zone, as_of):
    months = pd.Series(pd.date_range("2022-01-01", periods=24, freq="MS"))
    months[3] += DAY
    invoices = pd.DataFrame({"customer_id": 7, "month": months.dt.tz_localize(zone)})
    rows, ended = pd.DataFrame({"customer_id": [7]}), 11 + pd.Timestamp(as_of).month
    for date in (as_of, pd.Timestamp(as_of, tz=zone)):
        built = impanel.history(rows, related={"invoices": invoices}, as_of=date)
        assert built["number of invoices"].tolist() == [ended]


@pytest.mark.parametrize("in_a_file", [False, True])
def test_a_large_tables_columns_do_not_depend_on_its_order(monkeypatch, tmp_path, in_a_file):
    monkeypatch.setattr("impanel.related.sampling._EVENTS_ASKED", 50)
    monkeypatch.setattr("impanel.related.sources.HEAD_ROWS", 400)
    months = pd.date_range("2023-01-01", periods=6, freq="MS")
    usage = pd.MultiIndex.from_product([months, range(150)]).to_frame(False, ["month", "user_id"])
    usage["calls"] = (usage["month"].dt.month + 0.5).where(usage["month"] > "2023-02-01")

    def built(table):
        table.to_csv(path := tmp_path / "usage.csv", index=False)
        related = {"usage": path if in_a_file else table}
        return impanel.history(usage[["user_id"]][:150], related=related, as_of="2023-05-15")

    assert_frame_equal(found := built(usage), built(usage[::-1]))
    assert {*found["number of usage"]} == {4}
    assert {*found["calls of last usage"]} == {4.5}


def test_a_date_that_is_often_empty_needs_a_word():
    sent = pd.Series(START + 5 * DAY * np.arange(len(CUSTOMERS)), CUSTOMERS.index)
    letters = CUSTOMERS[["customer_id"]].assign(sent=sent.mask(sent.index % 6 == 0), owed=1.5)
    flags = {"related": {"letters": letters}, "as_of": "2023-03-01"}
    with pytest.raises(InputError, match="letters.sent is empty in 1.% of the rows"):
        impanel.history(CUSTOMERS, **flags)
    built = impanel.history(CUSTOMERS, link="letters.sent=as_of", **flags)
    assert built["owed of letter"].notna().equals(letters["sent"] < "2023-03-01")
    built = impanel.history(CUSTOMERS, link="letters.sent=later", **flags)
    assert built["owed of letter"].notna().all()


def test_a_small_table_of_attributes_gives_its_categories():
    plans = pd.DataFrame({"plan_id": range(6), "tier": ["low", "mid", "top"] * 2})
    rows = pd.DataFrame({"plan_id": np.arange(60) % 6})
    built = impanel.history(rows, related={"plans": plans})
    assert built["tier of plan"].tolist() == ["low", "mid", "top"] * 20


def test_a_pattern_is_named_by_its_start_or_its_folder(tmp_path):
    (folder := tmp_path / "invoices").mkdir()
    INVOICES.to_csv(folder / "invoices-1.csv", index=False)
    for pattern in ("*.csv", "invoices-*.csv"):
        built = impanel.history(CUSTOMERS, related=[folder / pattern], as_of="2023-09-01")
        assert built["number of invoices"].tolist() == EXPECTED
