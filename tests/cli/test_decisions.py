"""The decision's flags, ranked lists and prediction sets, from fit to report."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from impanel import load
from impanel.cli import main
from impanel.io import delimited, formats

pytestmark = pytest.mark.usefixtures("few_trees")

FIT = ["--target", "status", "--time", "0.01", "--jobs", "1"]
OLD = Path(__file__).parents[1] / "promises" / "format-1"


def loans(n_rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(n_rows, 2)).round(3), columns=["debt", "noise"])
    is_late = random.random(n_rows) < expit(1.2 * table["debt"] - 3.5)
    ids = [f"00{i}" for i in range(n_rows)]
    return table.assign(id=ids, status=np.where(is_late, "late", "paid"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loans")
    loans(1500, 0).to_csv(folder / "train.csv", index=False)
    loans(1000, 1).to_csv(folder / "new.csv", index=False)
    with pytest.raises(SystemExit):
        main(["fit", str(folder / "train.csv"), *FIT, "-o", str(folder / "model")])
    return folder


@pytest.fixture
def predict(run, folder):
    def predicted(*flags):
        result = run("predict", folder / "model", folder / "new.csv", *flags)
        assert result.status == 0, result.err
        return pd.read_csv(io.StringIO(result.out), dtype={"id": str})

    return predicted


def test_show_leads_with_the_verdict_then_the_notes_and_what_to_do(run, folder):
    shown = run("show", folder / "model").out
    assert shown.startswith("The model has skill at ranking")
    order = ["Left out as identifiers", "catches only", "Panel of", "The panel ties"]
    assert sorted(order, key=shown.index) == order


def test_a_decision_is_saved_tested_and_changed(run, folder, tmp_path):
    path = tmp_path / "model"
    fitted = run("fit", folder / "train.csv", *FIT, "--recall", 0.8, "-o", path, "--json")
    decision = json.loads(fitted.out)["decision"]
    assert decision["expected"]["recall"]["value"] == pytest.approx(0.8, abs=0.02)
    new = loans(1000, 1)
    recall = (load(path).predict(new)[new["status"] == "late"] == "late").mean()
    tested = json.loads(run("evaluate", path, folder / "new.csv", "--json").out)
    assert tested["decision"]["tested"]["recall"]["value"] == pytest.approx(recall)
    assert tested["classes"][0]["recall"] == pytest.approx(recall)
    assert decision["text"] in run("predict", path, folder / "new.csv").err
    changed = run("predict", path, folder / "new.csv", "--share", 0.05)
    assert changed.out.count("late") == pytest.approx(50, abs=20)


def test_a_goal_out_of_reach_loses_no_model(run, folder, tmp_path):
    result = run("fit", folder / "train.csv", *FIT, "--precision", 0.99, "-o", tmp_path / "model")
    assert result.status == 2
    assert "The most is" in result.err
    assert "saved without a decision" in result.err
    assert load(tmp_path / "model").decision_ is None


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--recall", 80], "such as 0.8"),
        (["--positive", "lat"], "Did you mean 'late'"),
        (["--recall", 0.8, "--threshold", 0.1], "one goal"),
        (["--costs", "absent.csv"], "absent.csv"),
    ],
)
def test_a_bad_goal_is_refused_before_training(run, folder, tmp_path, flags, message):
    result = run("fit", folder / "train.csv", *FIT, *flags, "-o", tmp_path / "model")
    assert (result.status, message in result.err) == (2, True)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    "text",
    [
        "true,late,paid\nlate,0,10\npaid,1,0\n",
        ";paid;late\r\nlate;2,5;0\r\npaid;0;0,25\r\n",
        "true, Late, Paid\nLate, $0, $100\nPaid, $10, $0\n\n",
        "class,cost\nlate,10\npaid,1\n",
    ],
)
def test_costs_as_users_type_them(predict, tmp_path, text):
    (tmp_path / "costs.csv").write_text(text)
    table = predict("--costs", tmp_path / "costs.csv", "--proba")
    assert ((table["prediction"] == "late") == (table["p_late"] > 1 / 11)).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("true,late,paid\nlate,,10\npaid,1,0\n", "must be a number"),
        ("late,10\npaid,1\n", "needs a header"),
        ("0,10\n1,0\n", "needs a header"),
        ("late,paid\n0,10\n1,0\n", "must be one of 'late', 'paid'"),
    ],
)
def test_costs_in_doubt_are_refused(run, folder, tmp_path, text, message):
    (tmp_path / "costs.csv").write_text(text)
    result = run("predict", folder / "model", folder / "new.csv", "--costs", tmp_path / "costs.csv")
    assert (result.status, message in result.err) == (2, True)


@pytest.mark.parametrize("n_rows", [1, 7, 5000])
def test_the_top_is_the_head_of_the_sorted_whole(predict, monkeypatch, n_rows):
    whole = predict("--proba", "--keep", "id").sort_values("p_late", ascending=False, kind="stable")
    monkeypatch.setattr(formats, "HEAD_BYTES", 100)
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 3000)
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS_PER_COLUMN", 1)
    top = predict("--top", n_rows, "--keep", "id")
    assert list(top) == ["row", "id", "p_late"]
    assert top["id"].tolist() == whole["id"][:n_rows].tolist()
    assert top["row"].tolist() == (whole.index[:n_rows] + 1).tolist()


def test_sets_are_those_of_python_and_cover_a_rare_class(run, predict, folder):
    sets = load(folder / "model").predict_set(loans(1000, 1), 0.97)
    table = predict("--coverage", 0.97)
    assert table["set"].str.contains("late", na=False).tolist() == sets[:, 0].tolist()
    assert table["unsure"].tolist() == (sets.sum(axis=1) != 1).tolist()
    command = ["predict", folder / "model", folder / "new.csv", "--coverage", 0.9]
    is_late = loans(1000, 1)["status"] == "late"
    assert table["set"][is_late].str.contains("late").mean() > 0.9
    assert run(*command).err == run(*command, "--per-class").err != run(*command, "--overall").err


def test_an_old_file_takes_a_threshold_but_no_recall(run):
    label = load(OLD / "auto.impanel").classes_[0]
    command = ["predict", OLD / "auto.impanel", OLD / "rows.csv", "--positive", label]
    assert "earlier release" in run(*command, "--recall", 0.8).err
    assert set(run(*command, "--threshold", 0).out.split()[1:]) == {str(label)}


def test_the_report_is_in_order_and_holds_every_warning(run, tmp_path):
    table = loans(600, 0)
    text = table.assign(collections=table["status"] == "late").to_csv(index=False)
    (tmp_path / "train.csv").write_text(f"Loan book\n\n{text}")
    flags = ["--method", "greedy", "--recall", 0.9, "--report", tmp_path / "report.html"]
    assert run("fit", tmp_path / "train.csv", *FIT, *flags).status == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    order = ["Of every 1,000 cases", "give the answer away", "threshold</th>", "<h3>Gains"]
    order += ["<h2>Weak slices", "The model has skill", "nearly decides", "Skipped", "<h2>Decision"]
    order += ["<h2>What the model relies on", "<h2>Panel", "<h2>Method"]
    assert sorted(order, key=page.index) == order
