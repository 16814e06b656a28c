import io
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import impanel
from impanel.explanation.effects import effects_of
from impanel.reports.reasons import direction

REASON = re.compile(r"(.+) = (.+) \(([-+][\d.]+)\)")
OLD_FILE = Path(__file__).parents[1] / "promises" / "format-1" / "auto.impanel"


def loans(n_rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "late_payments": random.poisson(1.5, n_rows),
            "income": random.normal(50, 10, n_rows).round(),
            "<b>$job$": random.choice(["cook", "=clerk", "pilot"], n_rows),
        }
    )
    risk = 2 * table["late_payments"] - table["income"] / 10 + (table["<b>$job$"] == "cook")
    return table.assign(outcome=np.where(risk + random.normal(size=n_rows) > 0, "late", "paid"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loans")
    loans(400, 0).to_csv(folder / "old.csv", index=False)
    (new := loans(120, 1)).to_csv(folder / "new.csv", index=False)
    new.assign(late_payments=None, income=100 * new["income"]).to_csv(
        folder / "bad.csv", index=False
    )
    X = impanel.read_table(folder / "old.csv")
    model = impanel.AutoClassifier(portfolio=[LogisticRegression()], time_budget=None, n_jobs=1)
    impanel.save(model.fit(X.iloc[:, :3], X["outcome"]), folder / "m.impanel")
    return folder


@pytest.fixture(autouse=True)
def _in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


def explained(rows):
    return impanel.load("m.impanel").explain(impanel.read_table("new.csv").iloc[rows]).values


def test_reasons_are_the_strongest_columns_towards_the_predicted_class(run, monkeypatch):
    monkeypatch.setattr("impanel.workflow.predict.ROWS_IN_A_PIECE", 50)
    result = run("predict", "m.impanel", "new.csv", "--reasons", 2, "--keep", "income")
    table, new = pd.read_csv(io.StringIO(result.out)), pd.read_csv("new.csv")
    assert (list(table), result.err) == (["income", "prediction", "reason_1", "reason_2"], "")
    assert table["income"].equals(new["income"])
    for row, values in zip([0, 51, 119], explained([0, 51, 119]), strict=True):
        towards = values[:, int(table["prediction"][row] == "paid")]
        for rank, j in enumerate(np.argsort(-np.abs(towards))[:2], 1):
            name, value, amount = REASON.fullmatch(table[f"reason_{rank}"][row]).groups()
            assert (name, value) == (new.columns[j], str(new.iloc[row, j]).removesuffix(".0"))
            assert float(amount) == pytest.approx(towards[j], abs=0.005)


def test_the_top_rows_are_explained_towards_the_ranked_class(run):
    result = run("predict", "m.impanel", "new.csv", "--top", 80, "--reasons", 9)
    last = pd.read_csv(io.StringIO(result.out)).iloc[-1]
    assert (last["p_late"] < 0.5, last.index[-1]) == (True, "reason_3")
    total = sum(float(REASON.fullmatch(reason)[3]) for reason in last[-3:])
    assert total == pytest.approx(explained([last["row"] - 1])[0, :, 0].sum(), abs=0.015)


def test_missing_and_unseen_cells_are_named_so(run):
    Path("odd.csv").write_text("late_payments,income,<b>$job$\n,50,diver\n")
    out = run("predict", "m.impanel", "odd.csv", "--reasons", 3).out
    assert "late_payments = missing (" in out
    assert "= diver, rare or unseen in training (" in out


def test_explain_ranks_the_columns_with_their_directions(run):
    result = json.loads(run("explain", "m.impanel", "new.csv", "--json", "--sample", 60).out)
    assert (result["rows"], result["rows_explained"]) == (120, 60)
    first, second, third = result["columns"]
    assert (first["column"], first["class"]) == ("late_payments", "late")
    assert (first["direction"], second["direction"]) == ("up when higher", "down when higher")
    assert third["direction"].startswith("up for cook (+0.")
    out = run("explain", "m.impanel", "new.csv", "--positive", "paid", "--sample", 60).out
    assert re.search(r"late_payments .* down when higher", out)
    assert out.count("not causes") == 1


def test_one_row_adds_up_to_its_probability(run):
    record = json.loads(run("explain", "m.impanel", "new.csv", "--row", 7, "--json").out)
    proba = impanel.load("m.impanel").predict_proba(impanel.read_table("new.csv")[6:7])
    total = record["base_value"] + sum(one["contribution"] for one in record["columns"])
    assert [total, record["probability"]] == pytest.approx([proba.max()] * 2)
    assert run("explain", "m.impanel", "new.csv", "--row", 7).out.startswith("Row 7 is predicted")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["explain", "--row", 121], "has 120 data rows"),
        (["explain", "--positive", "lat"], "Did you mean 'late'"),
        (["explain", "--report", "new.csv"], "would overwrite"),
        (["drift", "--ignore", "incme"], "Did you mean 'income'"),
        (["predict", "--background", "old.csv"], "goes with --reasons"),
    ],
)
def test_mistakes_get_one_message(run, arguments, message):
    result = run(arguments[0], "m.impanel", "new.csv", *arguments[1:])
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_drift_sets_the_exit_status(run):
    steady, broken = (run("drift", "m.impanel", name, "--json") for name in ("new.csv", "bad.csv"))
    assert (steady.status, json.loads(steady.out)["drifted"]) == (0, False)
    found = [one["column"] for one in json.loads(broken.out)["columns"] if one["drifted"]]
    assert (broken.status, found) == (1, ["late_payments", "income", "(predicted class)"])
    assert "2 of 3 columns" in run("drift", "m.impanel", "bad.csv").out
    assert "1 of 2 columns" in run("drift", "m.impanel", "bad.csv", "--ignore", "income").out
    assert run("drift", "m.impanel", "bad.csv", "--background", "bad.csv").status == 0


def test_predict_gives_one_note_where_columns_that_matter_have_changed(run):
    assert run("predict", "m.impanel", "new.csv").err == ""
    result = run("predict", "m.impanel", "bad.csv")
    assert (result.status, result.err.count("Note:")) == (0, 1)
    assert "'late_payments', which has changed since training: missing in 100%" in result.err
    assert "Also changed: 'income'" in result.err


@pytest.mark.parametrize(
    ("arguments", "heading"),
    [
        (["explain", "new.csv", "--sample", 20], "Single rows"),
        (["explain", "new.csv", "--row", 1], "Row 1"),
        (["drift", "bad.csv"], "Predicted class"),
    ],
)
def test_reports_draw_and_keep_names_as_text(run, arguments, heading):
    run(arguments[0], "m.impanel", *arguments[1:], "--report", "page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    assert f">{heading}</h" in page
    assert "&lt;b&gt;$job$" in page
    assert "<svg" in page
    assert not re.search("<b>|Not drawn", page)


def test_a_model_without_skill_names_no_columns(run):
    loans(200, 2).assign(outcome=["late", "paid"] * 100).to_csv("noise.csv", index=False)
    flags = "--target", "outcome", "--method", "adacost", "--jobs", 1, "-o", "noise.impanel"
    printed = run("fit", "noise.csv", *flags).out
    assert "shows no skill" in printed
    assert "Relies on" not in printed


def test_fit_names_the_top_columns_and_can_store_no_rows(run):
    flags = "--method", "adacost", "--jobs", 1, "--no-background", "-o", "bare.impanel"
    assert "Relies on: late_payments (" in run("fit", "new.csv", "--target", "outcome", *flags).out
    assert "Relies on: late_payments (" in run("show", "bare.impanel").out
    assert "--background FILE" in run("explain", "bare.impanel", "new.csv").err
    given = "--background", "old.csv", "--top", 1, "--reasons", 1
    assert "late_payments = " in run("predict", "bare.impanel", "new.csv", *given).out


def test_an_older_file_takes_a_background(run):
    model = impanel.load(OLD_FILE)
    pd.concat([model.schema_.example()] * 3).to_csv("rows.csv", index=False)
    for command in ("explain", "drift"):
        assert "--background FILE" in run(command, OLD_FILE, "rows.csv").err
        assert run(command, OLD_FILE, "rows.csv", "--background", "rows.csv").status == 0


@pytest.mark.parametrize("sign", [1, -1])
def test_a_few_extreme_numbers_do_not_pass_for_the_usual_one(sign):
    gains = sign * np.r_[np.zeros(46), 7_000, 8_000, 15_000, 20_000]
    X, y = pd.DataFrame({"gain": np.tile(gains, 8)}), np.tile(gains != 0, 8)
    model = impanel.SelectiveClassifier([LogisticRegression()], random_state=0).fit(X, y)
    explanation = model.explain(X[:50], background=X[:50])
    effect = replace(*effects_of(explanation, label=1, most=None), people=np.arange(50))
    np.testing.assert_array_equal(effect.shown_cells, [0] * 46 + [np.nan] * 4)
    assert effect.by_group()["size"].to_dict() == {"0": 46}
    assert effect.by_group()["mean"]["0"] < 0
    (of_two_rows,) = effects_of(model.explain(X[45:47], background=X[:50]), label=1, most=None)
    assert "missing" not in replace(of_two_rows, people=np.arange(2)).by_group().index
    assert direction(of_two_rows) == ("up when higher" if sign > 0 else "down when higher")
