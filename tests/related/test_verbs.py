"""From customers and their invoices to a call list, through every verb."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from shop import DAY, START, shop

import impanel
from impanel.errors import ImpanelWarning, InputError

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")
CUSTOMERS, TABLES = shop(0, 300, 3_000)
RELATED = {"invoices": TABLES["invoices"]}
OUTCOME = {"event": "invoices", "where": "kind=sale", "horizon": "30d"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    CUSTOMERS.to_csv(folder / "customers.csv", index=False)
    TABLES["invoices"].to_csv(folder / "invoices.csv", index=False)
    related = [folder / "invoices.csv"]
    impanel.fit(
        folder / "customers.csv", related=related, **OUTCOME, time=5, output=folder / "m.impanel"
    )
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return impanel.load(folder / "m.impanel")


def test_labels_are_of_entities_that_existed_and_of_horizons_that_are_over():
    customers = CUSTOMERS.assign(left_on=START + 200 * DAY * np.resize([1, np.nan], len(CUSTOMERS)))
    rows = impanel.history(customers, related=RELATED, **OUTCOME)
    invoices = RELATED["invoices"]
    assert rows["as_of"].nunique() >= 12
    assert rows["as_of"].max() + 30 * DAY <= invoices["time"].max()
    assert not (rows["left_on"] >= rows["as_of"]).any()
    for date, part in rows.groupby("as_of"):
        existed = {*invoices["customer_id"][invoices["time"] < date]}
        assert {*part["customer_id"]} == existed | {
            *customers["customer_id"][customers["left_on"] < date]
        }
        follows = invoices[invoices["time"].between(date, date + 30 * DAY, "left")].query(
            "kind == 'sale'"
        )
        assert (part["invoice within 30 days"] == "yes").equals(
            part["customer_id"].isin(follows["customer_id"])
        )


def test_a_mistyped_date_makes_no_empty_years():
    invoices = RELATED["invoices"].copy()
    invoices.loc[5, "time"] = pd.Timestamp("2033-01-01")
    rows = impanel.history(
        CUSTOMERS, related={"invoices": invoices.drop(columns="returned_on")}, **OUTCOME
    )
    assert rows["as_of"].max() < pd.Timestamp("2024-02-01")


def test_the_fit_is_backtested_and_says_what_its_classes_mean(model):
    assert model.estimate_["skill"]["significant"]
    assert model.estimate_["horizon"] == "30 days"
    assert "For a new 'customer_id'" in model.estimate_["verdict"]
    assert "'yes' means at least one invoice with kind = sale within 30 days" in str(model.report())


def test_the_command_makes_a_call_list_with_plain_reasons(folder, run, monkeypatch):
    monkeypatch.chdir(folder)
    flags = "--related invoices.csv --as-of 2024-02-01 --top 5 --positive no --reasons 1"
    result = run("predict", "m.impanel", "customers.csv", *flags.split())
    calls = pd.read_csv(io.StringIO(result.out))
    assert list(calls)[:3] == ["row", "customer_id", "p_no"]
    assert calls.iloc[:, 3].str.contains("invoice").all()
    bought = RELATED["invoices"]["customer_id"].value_counts()
    assert bought.reindex(calls["customer_id"], fill_value=0).max() < bought.median()


def test_a_rows_answer_depends_on_no_other_row_and_on_no_later_event(model):
    def proba(rows, invoices):
        flags = {"related": {"invoices-2024": invoices}, "as_of": "2023-11-01", "proba": True}
        return impanel.predict(model, rows, **flags)["p_yes"]

    invoices = RELATED["invoices"]
    everyone = proba(CUSTOMERS, invoices)
    earlier = invoices[invoices["time"] < "2023-11-01"].sample(frac=1, random_state=0)
    assert proba(CUSTOMERS.iloc[[7]], earlier).item() == pytest.approx(everyone[7], abs=1e-9)


def test_evaluate_explain_and_drift_take_the_same_tables(model):
    flags = {"related": RELATED, "as_of": "2023-12-01"}
    assert impanel.evaluate(model, CUSTOMERS, **flags).scores["auc"] > 0.7
    assert "invoice" in str(impanel.explain(model, CUSTOMERS, row=1, **flags))
    assert (
        "number of invoices" in impanel.drift(model, CUSTOMERS, **flags).columns["column"].tolist()
    )
    with pytest.raises(InputError, match="labels are known only up to 2024-01-0"):
        impanel.evaluate(model, CUSTOMERS, related=RELATED, as_of="2024-01-20")


def test_history_gives_what_the_model_and_its_graph_take(model):
    flags = {"related": RELATED, "as_of": "2023-12-01"}
    rows = impanel.history(CUSTOMERS, model=model, **flags)
    expected = impanel.predict(model, CUSTOMERS, proba=True, **flags)["p_yes"]
    assert model.predict_proba(rows)[:, 1].tolist() == expected.tolist()
    assert impanel.predict(model, rows, proba=True)["p_yes"].equals(expected)
    pytest.importorskip("onnxruntime")
    assert {one.name for one in impanel.to_onnx(model).graph.input} <= {*rows}


def test_a_table_that_is_missing_stale_or_cut_short_is_named(model):
    with pytest.raises(InputError, match="needs the related table 'invoices'"):
        impanel.predict(model, CUSTOMERS, as_of="2024-02-01")
    with pytest.raises(InputError, match="as in --as-of 2024-12-31"):
        impanel.predict(model, CUSTOMERS, related=RELATED)
    with pytest.warns(
        ImpanelWarning, match="'invoices' ends on 2024-02-04, long before 2024-06-01"
    ):
        impanel.predict(model, CUSTOMERS, related=RELATED, as_of="2024-06-01")
    with pytest.warns(ImpanelWarning, match="Counts and totals will be too low"):
        impanel.predict(
            model,
            CUSTOMERS,
            related={"invoices": RELATED["invoices"].tail(300)},
            as_of="2024-02-01",
        )


def test_the_model_file_holds_no_event_and_no_key(folder):
    path = folder / "m.impanel"
    with zipfile.ZipFile(path) as archive:
        text = b"".join(archive.read(name) for name in archive.namelist() if name.endswith(".json"))
    assert b"number of invoices" in text
    assert not [
        key for key in RELATED["invoices"]["invoice_id"][:300] if f'"{key}"'.encode() in text
    ]


@pytest.mark.parametrize("method", ["scorecard", "adacost"])
def test_other_methods_learn_from_labelled_rows(method):
    rows = impanel.history(CUSTOMERS[:120], related=RELATED, **OUTCOME)
    rows = rows[["customer_id", "as_of"]].assign(y=rows.iloc[:, -1])
    model = impanel.fit(rows, target="y", related=RELATED, horizon="30d", method=method)
    assert model.estimate_["split"] == "time"
    assert impanel.evaluate(model, rows.tail(100), related=RELATED).scores["auc"] > 0.65


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (OUTCOME | {"where": "kind=sold"}, "Every label is 'no'"),
        (OUTCOME | {"where": "total>5"}, "--where takes COLUMN=VALUE"),
        (OUTCOME | {"horizon": "1y"}, "over three horizons"),
        (OUTCOME | {"horizon": None}, "--event needs --horizon"),
        (OUTCOME | {"event": "orders"}, "--event must be one of 'invoices'"),
        ({}, "Give either --target"),
    ],
)
def test_a_label_that_cannot_be_made_says_why(flags, message):
    with pytest.raises(InputError, match=message):
        impanel.fit(CUSTOMERS, related=RELATED, **flags)


def test_customers_who_never_came_are_no_drift(model):
    strangers = CUSTOMERS.assign(customer_id=CUSTOMERS["customer_id"] + 10**6)
    flags = {"related": RELATED, "as_of": "2023-09-01"}
    usual, more = (
        impanel.drift(model, x, **flags) for x in (CUSTOMERS, pd.concat([CUSTOMERS, strangers]))
    )
    came = RELATED["invoices"].query("time < '2023-09-01'")["customer_id"]
    assert more.to_dict()["rows"] == CUSTOMERS["customer_id"].isin(came).sum()
    assert more.verdict == usual.verdict


def test_no_model_is_promoted_on_a_period_that_it_learned_from(model):
    date = model.record_.labels_until - 45
    flags = {"related": RELATED, "as_of": pd.Timestamp(0) + date * DAY}
    contest = impanel.evaluate([model, model], CUSTOMERS, **flags)
    assert contest.verdict.startswith("No model can be called best")
    assert "rows are dated before then" in contest.models["model 1"].verdict


def test_events_label_all_rows_at_one_date(model):
    rows = CUSTOMERS.assign(when=START + DAY * np.resize([100, 200], len(CUSTOMERS)))
    with pytest.raises(InputError, match="takes one date for all rows"):
        impanel.evaluate(model, rows, related=RELATED, as_of="when")


def test_a_dropped_column_may_still_be_the_value_and_the_groups():
    rows = CUSTOMERS.assign(balance=10.0, side=np.resize(["l", "r"], len(CUSTOMERS)))
    flags = {"value": "balance", "by": "side", "drop": "balance,side", "time": 0.01, "jobs": 1}
    model = impanel.fit(rows, related=RELATED, **OUTCOME, **flags)
    assert not {"balance", "side"} & {*model.schema_.names}
    assert model.record_.value["total"] > 0
    assert [one["value"] for one in model.record_.groups["groups"]] == ["l", "r"]


def test_those_who_have_cancelled_are_left_out_from_then_on(model):
    random = np.random.default_rng(0)
    people = pd.DataFrame({"member_id": range(400), "joined": START - 9 * DAY})
    left = people[["member_id"]].assign(day=START + DAY * random.exponential(400, 400).round())
    flags = {"related": {"cancellations": left[left["day"] < START + 500 * DAY]}}
    outcome = {"event": "cancellations", "horizon": "30d"}
    rows = impanel.history(people, **flags, **outcome)
    assert (left["day"].to_numpy()[rows["member_id"]] >= rows["as_of"]).all()
    churn = impanel.fit(people, **flags, **outcome, time=0.01, jobs=1)
    assert not churn.estimate_["skill"]["significant"]
    found = impanel.predict(churn, people, as_of=(date := START + 400 * DAY), **flags)
    assert found.index.tolist() == left.index[left["day"] >= date].tolist()
    assert impanel.drift(churn, people, as_of=date, **flags).to_dict()["rows"] == len(found)
    assert not model.record_.recipe.outcome.is_final
