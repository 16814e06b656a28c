"""The built columns: they agree with a naive twin, and owe nothing to the future."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from shop import DAY, START, cut_at, shop

import impanel
from impanel.related import partitions, sources, summaries

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")


def naive(tables, customer, date):
    """Some of one row's columns, from tables that are cut at its date."""
    tables = cut_at(tables, date)
    own = tables["invoices"].query("customer_id == @customer")
    lines = tables["lines"].merge(own[["invoice_id", "time"]]).merge(tables["products"])
    recent, sales = own[own["time"] >= date - 120 * DAY], own[own["kind"] == "sale"]
    gaps = own["time"].drop_duplicates().diff() / DAY

    def since(moment):
        return (date - moment) / DAY if pd.notna(moment) else np.nan

    return {
        "number of invoices": len(own),
        "number of invoices in the last 120 days": len(recent),
        "days since last invoice": since(own["time"].max()),
        "days since first invoice": since(own["time"].min()),
        "mean days between invoices": gaps.mean(),
        "highest days between invoices": gaps.max(),
        "total of last invoice": own["total"][own["time"] == own["time"].max()].mean(),
        "sum of total of invoices": own["total"].sum(),
        "mean total of invoices in the last 120 days": recent["total"].mean(),
        "spread of total of invoices": own["total"].std(),
        "lowest total of invoices": own["total"].min(),
        "number of different kind in invoices": own["kind"].nunique(),
        "number of invoices with kind = sale": len(sales),
        "share of invoices with kind = sale in the last 120 days": (
            recent["kind"] == "sale"
        ).mean(),
        "days since last invoice with kind = sale": since(sales["time"].max()),
        "number of invoices with a past returned_on": own["returned_on"].count(),
        "number of invoices without a past returned_on": own["returned_on"].isna().sum(),
        "days since returned_on of invoice": since(own["returned_on"].max()),
        "mean days to returned_on of invoices": ((own["returned_on"] - own["time"]) / DAY).mean(),
        "number of lines in the last 30 days": np.sum(lines["time"] >= date - 30 * DAY),
        "highest quantity of lines": lines["quantity"].max(),
        "sum of products.price of lines": lines["price"].sum(),
    }


def check_against_cut_tables(seed):
    customers, tables = shop(seed)
    date = tables["invoices"]["time"].iloc[300 + 50 * seed]  # so that an event lies on it
    whole, cut = (
        impanel.history(customers, related=one, as_of=date)
        for one in (tables, cut_at(tables, date))
    )
    assert_frame_equal(whole, cut, check_exact=True)


@pytest.mark.parametrize("seed", range(6))
def test_whole_tables_give_what_tables_cut_at_the_date_give(seed):
    check_against_cut_tables(seed)


def test_a_planted_leak_fails_that_check(monkeypatch):
    search = summaries.places_before
    monkeypatch.setattr(
        summaries, "places_before", lambda *given: search(*given[:3], given[3] + 1e-6)
    )
    with pytest.raises(AssertionError):
        check_against_cut_tables(0)


def dated_rows(customers, seed, n_rows=40):
    random = np.random.default_rng(seed)
    dates = START + pd.to_timedelta(6 * random.integers(1_700, size=n_rows), "h")
    return (
        customers.sample(n_rows, replace=True, random_state=seed)
        .assign(as_of=dates)
        .reset_index(drop=True)
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_columns_agree_with_a_naive_twin(seed):
    customers, tables = shop(seed)
    rows = dated_rows(customers, seed)
    twin = pd.DataFrame([naive(tables, row.customer_id, row.as_of) for row in rows.itertuples()])
    built = impanel.history(rows, related=tables, as_of="as_of")
    assert_frame_equal(built[list(twin)], twin.astype(float), atol=1e-8)


def test_parts_on_the_disk_and_streamed_files_give_the_same(monkeypatch, tmp_path):
    customers, tables = shop()
    rows = dated_rows(customers, 0)
    in_memory = impanel.history(rows, related=tables, as_of="as_of")
    for name, table in tables.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False, sep=";", decimal=",")
    monkeypatch.setattr(partitions, "MOST_BYTES_HELD", 1)
    monkeypatch.setattr(sources, "HEAD_ROWS", 500)
    streamed = impanel.history(rows, related=sorted(tmp_path.iterdir()), as_of="as_of", jobs=2)
    assert_frame_equal(streamed, in_memory)


def test_a_category_that_comes_later_names_no_column():
    customers, tables = shop()
    tables["invoices"].loc[500:, "kind"] = "voucher"
    built = impanel.history(customers, related=tables, as_of=tables["invoices"]["time"][500])
    assert not [name for name in built if "voucher" in name]


def test_an_event_with_only_a_date_is_not_known_during_that_day():
    visits = pd.DataFrame(
        {"person_id": 7, "day": pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-03"])}
    )
    built = impanel.history(
        pd.DataFrame({"person_id": [7]}), related={"visits": visits}, as_of="2024-01-03 15:00"
    )
    assert built["number of visits"].tolist() == [2]


def test_a_past_label_is_known_only_once_its_horizon_has_ended():
    rows = pd.DataFrame(
        {"person_id": 7, "as_of": START + 10 * DAY * np.arange(6), "y": [1, 0, 1, 1, 0, 0]}
    )
    built = impanel.history(rows, related={"past": rows}, target="y", horizon="20d")
    assert built["number of past"].tolist() == [0, 0, 1, 2, 3, 4]
    assert built["sum of y of past"].tolist() == [0, 0, 1, 1, 2, 3]
    with pytest.raises(impanel.errors.InputError, match="needs a date and --horizon"):
        impanel.history(rows, related={"past": rows}, target="y")
