import io
import json

import pandas as pd
import pytest
from samples import mixed_table

from impanel import load


@pytest.mark.parametrize(
    "method", ["improved-adaboost", "damped-adaboost", "adacost", "cu-adacost"]
)
def test_each_method_fits_shows_and_explains(run, tmp_path, method):
    X, y = mixed_table(50)
    table, model = tmp_path / "table.csv", tmp_path / "model"
    X.join(y).to_csv(table, index=False)
    fitted = run("fit", table, "--target", "answer", "--method", method, "-o", model, "--json")
    assert json.loads(fitted.out)["estimate"]["scores"]["panel"]["accuracy"] > 0.8
    assert f"stopped because {load(model).stop_reason_}" in run("show", model).out
    explained = pd.read_csv(io.StringIO(run("predict", model, table, "--explain").out))
    assert explained["voters"].str.contains("round 1=").all()


@pytest.mark.parametrize("method", ["damped-adaboost", "ntmiseca"])
def test_suspects_have_the_row_numbers_of_the_file(run, tmp_path, method):
    labels = ["=low"] * 100 + ["high"] * 100
    labels[2], labels[40], labels[150] = "", "high", "=low"
    table, suspects = tmp_path / "table.csv", tmp_path / "suspects.csv"
    levels = [row % 4 + 10 * (row >= 100) for row in range(200)]
    pd.DataFrame({"level": levels, "kind": labels}).to_csv(table, index=False)
    result = run("fit", table, "--target", "kind", "--method", method, "--suspects", suspects)
    assert "of 199 labels" in result.err
    listed = pd.read_csv(suspects)
    assert listed["suspicion"].is_monotonic_decreasing
    assert len(listed) <= 20
    worst = listed[:2].sort_values("row")[["row", "label", "suggested"]]
    assert worst.to_numpy().tolist() == [[41, "high", "'=low"], [151, "'=low", "high"]]


@pytest.mark.parametrize(
    ("name", "message"), [("table.csv", "would overwrite"), ("list.json", "The output is CSV")]
)
def test_a_bad_place_for_the_suspects_is_refused_before_the_table_is_read(
    run, tmp_path, name, message
):
    (tmp_path / "table.csv").write_text("")
    result = run("fit", tmp_path / "table.csv", "--target", "x", "--suspects", tmp_path / name)
    assert result.status == 2
    assert message in result.err
