"""`impanel.fit` on files and on frames."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from samples import mixed_table

import impanel
from impanel.classifiers.methods import METHODS
from impanel.errors import ImpanelWarning, InputError

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")

X, Y = mixed_table(90)
TABLE = X.drop(columns="size").join(Y)
QUICK = {"method": "damped-adaboost", "jobs": 1}


@pytest.fixture(autouse=True)
def few_rounds(monkeypatch):
    quick = partial(impanel.DampedAdaBoostClassifier, n_estimators=5)
    monkeypatch.setitem(METHODS, QUICK["method"], quick)


def test_a_file_and_frames_of_either_library_give_one_model(tmp_path):
    polars = pytest.importorskip("polars")
    TABLE.to_csv(path := tmp_path / "table.csv", index=False)
    tables = [path, TABLE, polars.read_csv(path), polars.scan_csv(path)]
    first, *others = (impanel.fit(table, target="ANSWER", **QUICK) for table in tables)
    for model in others:
        np.testing.assert_allclose(model.predict_proba(X), first.predict_proba(X))
        assert model.estimate_ == first.estimate_


def test_a_frame_keeps_its_labels_type_and_loses_only_unlabelled_rows():
    labels = (Y == "yes").astype("Int64").mask(Y.index < 4)
    with pytest.warns(ImpanelWarning, match="Skipped 4 rows without a label"):
        model = impanel.fit(X, target=labels, weight=np.arange(90) + 1, drop="noise", **QUICK)
    assert (model.classes_.tolist(), model.record_.rows) == ([0, 1], 86)
    assert list(model.feature_names_in_) == [name for name in X if name != "noise"]


def test_an_option_for_files_is_refused_with_a_frame():
    with pytest.raises(InputError, match="'sep' can only say how to read a file"):
        impanel.fit(TABLE, target="answer", sep=";")


@pytest.mark.parametrize("form", ["column", "arff"])
def test_weights_of_nine_to_one_give_nine_tenths(form, run, tmp_path):
    rows = [(i // 2 % 2, "ab"[i % 2], (9, 1)[i % 2]) for i in range(200)]
    if form == "arff":
        path, flags = tmp_path / "table.arff", []
        header = "@relation r\n@attribute x numeric\n@attribute y {a,b}\n@data\n"
        path.write_text(header + "".join(f"{x},{y},{{{w}}}\n" for x, y, w in rows))
    else:
        path, flags = tmp_path / "table.csv", ["--weight", "W"]
        pd.DataFrame(rows, columns=["x", "y", "w"]).to_csv(path, index=False)
    arguments = ["--target", "y", "--time", 1, "--jobs", 1, "-o", tmp_path / "model", "--json"]
    shown = json.loads(run("fit", path, *arguments, *flags).out)
    assert list(shown["columns"]) == ["x"]
    assert shown["estimate"]["scores"]["majority class"]["accuracy"] == pytest.approx(0.9)
    proba = impanel.load(tmp_path / "model").predict_proba({"x": 1})
    assert proba[0, 0] == pytest.approx(0.9, abs=0.03)


def test_a_bad_weight_is_named_by_its_row():
    weights = np.where(np.arange(90) == 6, -1, 1)
    with pytest.raises(InputError, match="weight in 'w'.* data row 7 is '-1'"):
        impanel.fit(TABLE.assign(w=weights), target="answer", weight="w")


def test_a_goal_beyond_the_model_does_not_lose_the_model(tmp_path):
    noise = pd.DataFrame({"x": np.arange(200) // 2 % 3, "y": ["a", "b"] * 100})
    with pytest.raises(InputError, match="saved without a decision") as refusal:
        impanel.fit(noise, target="y", precision=0.99, output=tmp_path / "model", **QUICK)
    assert refusal.value.model.members_ == impanel.load(tmp_path / "model").members_
