"""fit, evaluate, show and demo, and the mistakes that users make with them."""

import json
import re
import signal
import subprocess
import sys
import textwrap
import warnings

import pandas as pd
import pytest
from samples import DATA, mixed_table, needs_data

from impanel import load
from impanel.errors import ImpanelWarning
from impanel.pool import pool

pytestmark = pytest.mark.usefixtures("few_trees")


def write_table(path, **settings):
    X, y = mixed_table(**settings)
    X.assign(answer=y).to_csv(path, index=False)
    return path


@pytest.fixture
def table(tmp_path):
    return write_table(tmp_path / "train.csv")


@pytest.fixture
def model(run, table, tmp_path):
    path = tmp_path / "model.impanel"
    assert run("fit", table, "--target", "answer", "--time", 0.01, "-o", path).status == 0
    return path


def test_fit_prints_one_screen_and_show_has_the_rest(run, table, tmp_path):
    flags = ["--target", "answer", "--method", "greedy", "--jobs", 1, "--time", 5]
    result = run("fit", table, *flags, "-o", tmp_path / "m.impanel")
    for text in ("150 rows, 6 features", "no (75), yes (75)", "best single member", "impanel show"):
        assert text in result.out
    assert len(textwrap.fill(result.out, 100).splitlines()) < 20
    assert "no effect on greedy" in result.err
    shown = run("show", tmp_path / "m.impanel").out
    for text in ("weight", "majority class", "whole pool"):
        assert text in shown
        assert text not in result.out
    assert "not saved" in run("fit", table, "--target", "answer", "--method", "adacost").out


def test_the_help_has_the_usual_flags_first_and_every_flag_in_a_group(run):
    text = run("fit", "--help").out
    first = text.partition("Start here:")[2].partition("Related tables:")[0]
    assert re.findall(r"--[\w-]+", first)[:2] == ["--target", "--time"]
    assert "--sep" not in first
    assert "Other flags" not in text


def test_a_note_in_python_is_a_plain_sentence():
    assert warnings.formatwarning("Left out.", ImpanelWarning, "a.py", 3) == "Note: Left out.\n"
    assert warnings.formatwarning("Odd.", UserWarning, "a.py", 3) == "a.py:3: UserWarning: Odd.\n"


def test_json_is_all_of_standard_output_and_show_repeats_it(run, table, tmp_path):
    path = tmp_path / "model.impanel"
    flags = ["--time", 1, "--metric", "Balanced-Accuracy", "--json", "-o", path]
    fitted = json.loads(run("fit", table, "--target", "answer", *flags).out)
    assert (fitted["method"], fitted["rows"], fitted["features"]) == ("auto", 150, 6)
    assert fitted["classes"] == ["no", "yes"]
    assert sum(member["weight"] for member in fitted["members"]) == pytest.approx(1)
    assert "balanced accuracy" in fitted["estimate"]["comparison"]
    assert "no longer frequencies" in fitted["notes"][0]
    assert json.loads(run("show", path, "--json").out) == fitted


def test_evaluate_agrees_with_the_loaded_model(run, model, tmp_path):
    test = write_table(tmp_path / "test.csv", n_rows=60, seed=1)
    scores = json.loads(run("evaluate", model, test, "--json").out)
    assert scores["rows"] == 60
    assert scores["accuracy"] == pytest.approx(load(model).score(*mixed_table(60, seed=1)))
    assert 0 < scores["log_loss"] < 0.69


def test_ctrl_c_saves_the_best_model_so_far(run, table, tmp_path, monkeypatch):
    run_tasks, path = pool.Pool._run, tmp_path / "model.impanel"
    handler_before = signal.getsignal(signal.SIGINT)

    def interrupted(self, function, tasks, *arguments):
        def until_lightgbm():
            for task in tasks:
                if task[0].name == "lightgbm":
                    signal.raise_signal(signal.SIGINT)
                yield task

        return run_tasks(self, function, until_lightgbm(), *arguments)

    monkeypatch.setattr(pool.Pool, "_run", interrupted)
    result = run("fit", table, "--target", "answer", "--jobs", 1, "-o", path)
    assert (result.status, load(path).tried_) == (0, ["linear"])
    assert "Interrupted" in result.err
    assert signal.getsignal(signal.SIGINT) is handler_before


def test_demo_goes_from_a_file_to_a_list_that_beats_chance(run):
    result = run("demo", "--time", 0.01, "--jobs", 1)
    assert "The model has skill" in result.out
    reached, by_chance = re.search(r"(\d+) did order.* about (\d+)", result.out).groups()
    assert int(reached) > 3 * int(by_chance)


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        (lambda t: t, ["--target", "anser"], "Did you mean 'answer'"),
        (lambda t: t.assign(answer="yes"), [], "one class"),
        (lambda t: t[:0], [], "no data rows"),
        (lambda t: t, ["--target", "income"], "looks continuous"),
        (lambda t: t, ["--method", "eabd"], "Did you mean 'eabc'"),
        (lambda t: t, ["--metric", "auk"], "Did you mean 'auc'"),
        (lambda t: t, ["--time", "0"], "--time"),
        (lambda t: t, ["--jobs", "0"], "--jobs"),
    ],
)
def test_a_mistake_gets_one_message_and_spares_the_old_model(run, table, change, flags, message):
    change(pd.read_csv(table)).to_csv(table, index=False)
    (old := table.with_name("old.impanel")).write_text("precious")
    result = run("fit", table, "--target", "answer", "-o", old, *flags)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert result.err.count("Error:") == 1
    assert old.read_text() == "precious"


def test_absent_files_and_outputs_that_cannot_be_written(run, table, tmp_path):
    for arguments, message in [
        (["fit", tmp_path / "none.csv", "--target", "answer"], "none.csv"),
        (["fit", table, "--target", "answer", "-o", table], "overwrite a file in use"),
        (["fit", table, "--target", "answer", "-o", tmp_path / "no" / "m"], str(tmp_path / "no")),
        (["show", tmp_path / "none.impanel"], "no model file"),
        (["show", table], "not an impanel model file"),
    ]:
        result = run(*arguments)
        assert result.status == 2
        assert message in result.err


def test_a_truncated_model_and_an_absent_column(run, model, table):
    pd.read_csv(table).rename(columns={"height": "heigth"}).to_csv(table, index=False)
    result = run("evaluate", model, table)
    assert (result.status, "Did you mean 'heigth'" in result.err) == (2, True)
    model.write_bytes(model.read_bytes()[:-40])
    result = run("evaluate", model, table)
    assert (result.status, "truncated or damaged" in result.err) == (2, True)


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "impanel", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "sklearn", "numba", "matplotlib"}


@needs_data
@pytest.mark.parametrize("name", ["credit-approval", "horse-colic", "glass"])
def test_a_real_table_from_fit_to_evaluate(run, name, tmp_path):
    table, path = DATA / f"{name}.csv", tmp_path / "model.impanel"
    flags = ["--method", "eabc", "--jobs", 1, "--json", "-o", path]
    fitted = json.loads(run("fit", table, "--target", "class", *flags).out)
    scores = fitted["estimate"]["scores"]
    assert scores["panel"]["accuracy"] > scores["majority class"]["accuracy"] + 0.15
    assert len(run("predict", path, table).out.splitlines()) == fitted["rows"] + 1
    assert json.loads(run("evaluate", path, table, "--json").out)["rows"] == fitted["rows"]


def test_the_saved_index_of_a_sample_is_not_learned_from(run, table):
    pd.read_csv(table).sort_values("answer", ignore_index=True)[::2].to_csv(table)
    result = run("fit", table, "--target", "answer", "--time", 0.01, "--json")
    assert json.loads(result.out)["columns"]["column_0"] == "ignored"
