import json

import pandas as pd
import pytest
from samples import mixed_table
from subjects import small_pool

from impanel import SelectiveClassifier, save

QUICK = ["--target", "answer", "--methods", "naive-bayes,majority", "--folds", 3, "--jobs", 1]


def write_table(path, seed=0, **more):
    X, y = mixed_table(seed=seed)
    X.assign(**more, answer=y).to_csv(path, index=False)
    return path


@pytest.fixture
def table(tmp_path):
    return write_table(tmp_path / "people.csv")


def test_compare_prints_scores_and_a_verdict_and_writes_each_format(run, table, tmp_path):
    outputs = [tmp_path / f"out.{suffix}" for suffix in ("csv", "json", "md", "tex")]
    done = run("compare", table, *QUICK, *(part for path in outputs for part in ("-o", path)))
    assert (done.status, done.err) == (0, "")
    assert "naive-bayes is significantly better than majority" in done.out.splitlines()[0]
    accuracy = pd.read_csv(outputs[0]).groupby("method")["accuracy"].mean()["naive-bayes"]
    assert json.loads(outputs[1].read_text())["summary"][0]["accuracy"] == pytest.approx(accuracy)
    for text in (done.out, outputs[2].read_text("utf-8"), outputs[3].read_text("utf-8")):
        assert f"{accuracy:.4f}" in text


def test_many_files_are_ranked(run, table, tmp_path):
    other = write_table(tmp_path / "others.csv", seed=1)
    result = json.loads(run("compare", table, other, *QUICK, "--json").out)
    assert result["test"]["ranks"] == {"naive-bayes": 1, "majority": 2}
    assert {row["table"] for row in result["summary"]} == {"people", "others"}


def test_identifiers_are_left_out_unless_they_order_the_folds(run, tmp_path):
    file = write_table(tmp_path / "people.csv", id=range(150))
    assert "Left out as identifiers" in run("compare", file, *QUICK).err
    ordered = run("compare", file, *QUICK, "--order", "ID", "--json")
    assert [row["train_rows"] for row in json.loads(ordered.out)["scores"][::2]] == [39, 76, 113]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--methods", "forest"], "The method must be one of"),
        (["--positive", "ja"], "positive class must be one of 'no', 'yes'"),
        (["--groups", "patient"], "no column 'patient'"),
        (["-o", "scores.xlsx"], "Cannot tell the format"),
        (["--report", "no/such/folder.html"], "there is no folder"),
        (["--report", "people.csv"], "would overwrite"),
        (["--cache", "people.csv"], "Cannot keep folds"),
        (["people.csv"], "given twice"),
    ],
)
def test_a_mistake_is_one_message(run, table, monkeypatch, flags, message):
    monkeypatch.chdir(table.parent)
    done = run("compare", table, *QUICK, *flags)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err


def test_evaluate_scores_the_positive_class(run, table, tmp_path):
    model = SelectiveClassifier(small_pool(), cv=2, random_state=0).fit(*mixed_table(seed=1))
    save(model, tmp_path / "model")
    sheet = json.loads(run("evaluate", tmp_path / "model", table, "--positive", "no", "--json").out)
    X, y = mixed_table()
    assert sheet["recall"] == pytest.approx((model.predict(X)[y == "no"] == "no").mean())
    assert sheet["accuracy"] == pytest.approx(model.score(X, y))


def test_a_cluster_gives_the_same_scores(run, table, tmp_path):
    distributed = pytest.importorskip("distributed")

    def scores(*flags):
        done = run("compare", table, *QUICK, "--methods", "bagging,svm", "--json", *flags)
        return [(row["accuracy"], row["auc"]) for row in json.loads(done.out)["scores"]]

    settings = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "local_directory": tmp_path,
    }
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **settings) as cluster:
        on_cluster = scores("--jobs", -1, "--scheduler", cluster.scheduler_address)
        assert cluster.scheduler.task_prefixes  # empty until the scheduler is given a task
    assert on_cluster == scores()
