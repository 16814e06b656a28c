import inspect
import json

import pytest
from sklearn.linear_model import LogisticRegression

from impanel import SelectiveClassifier, read_table, save
from impanel.cli.flags import READING
from impanel.selection import All
from impanel.workflow.training_rows import read_labelled


def test_every_argument_of_read_table_is_a_flag():
    arguments = set(inspect.signature(read_table).parameters) - {"path", "target", "like"}
    assert {flag.name for flag in READING} == arguments


def test_the_label_is_split_off_after_drop(tmp_path):
    (tmp_path / "table.data").write_text("9;1,5;007;a\n8;2,5;008;b\n")
    flags = {"header": False, "drop": ["-1", "0"]}
    X, y, *_ = read_labelled(tmp_path / "table.data", "2", flags)
    assert (X.to_dict("list"), y.tolist()) == ({"column_1": [1.5, 2.5]}, ["007", "008"])


@pytest.fixture
def evaluate(run, tmp_path):
    (tmp_path / "train.csv").write_text("size,y\n" + "1,no\n9,yes\n" * 6)
    X, y, *_ = read_labelled(tmp_path / "train.csv", "y", {})
    model = SelectiveClassifier([LogisticRegression()], All(), cv=2, n_jobs=1).fit(X, y)
    save(model, tmp_path / "model")

    def evaluate_text(text, *flags):
        (tmp_path / "test.csv").write_text(text)
        return run("evaluate", tmp_path / "model", tmp_path / "test.csv", "--json", *flags)

    return evaluate_text


def test_evaluate_takes_the_flags(evaluate):
    result = evaluate("junk\nY|Size\nno|1,000\nyes|9,000\n|3\n", "--decimal", ",", "--sep", "|")
    sheet = json.loads(result.out)
    assert (sheet["rows"], sheet["accuracy"]) == (2, 1)
    assert "Skipped 1 row without a label" in result.err


def test_evaluate_compares_labels_with_the_models(evaluate):
    text = "size,y\n1,no.\n9,yes.\n"
    assert "'no' and 'no.'" in evaluate(text).err
    assert json.loads(evaluate(text, "--similar-labels", "merge").out)["accuracy"] == 1


def test_the_model_remembers_what_marks_a_missing_cell(run, tmp_path):
    train, new, model = tmp_path / "train.csv", tmp_path / "new.csv", tmp_path / "model"
    train.write_text("size,y\n" + "1,no\n2,no\n8,yes\n9,yes\n9,yes\n-999,yes\n" * 4)
    flags = "--method", "adacost", "--jobs", 1, "--na", "-999"
    assert run("fit", train, "--target", "y", *flags, "-o", model).status == 0
    new.write_text("size,y\n-999,yes\n,yes\n")
    assert run("predict", model, new).out == "prediction\nyes\nyes\n"
    assert json.loads(run("evaluate", model, new, "--json").out)["accuracy"] == 1


@pytest.mark.parametrize(
    ("classes", "typed"), [([False, True], "FALSE TRUE"), ([0, 1], "0.0 1.0")], ids=str
)
def test_classes_from_python_match_however_they_are_spelled(run, tmp_path, classes, typed):
    model = SelectiveClassifier([LogisticRegression()], All(), cv=2, n_jobs=1)
    save(model.fit([[1], [9]] * 6, classes * 6), tmp_path / "model")
    (tmp_path / "test.csv").write_text("x0,y\n1,{}\n9,{}\n".format(*typed.split()))
    result = run("evaluate", tmp_path / "model", tmp_path / "test.csv", "--target", "y", "--json")
    assert json.loads(result.out)["accuracy"] == 1


def test_a_dash_names_no_model_file(run):
    assert "Give a file name" in run("fit", "table.csv", "--target", "y", "-o", "-").err
