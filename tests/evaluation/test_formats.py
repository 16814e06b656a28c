import io
import json

import pandas as pd
import pytest
from samples import mixed_table

from impanel import compare
from impanel.reports.formats import MEASURES

ODD = "=1+1 | 50% & x_$"


@pytest.fixture(scope="module")
def result():
    return compare({ODD: "naive-bayes", "基线": "majority"}, *mixed_table(), cv=3, positive="yes")


def test_csv_holds_every_fold_and_no_formula(result, tmp_path):
    result.to_csv(tmp_path / "scores.csv")
    table = pd.read_csv(tmp_path / "scores.csv")
    assert table["method"].tolist() == [f"'{ODD}", "基线"] * 3
    assert table["accuracy"].tolist() == pytest.approx(result.scores["accuracy"].tolist())


def test_json_is_strict_and_holds_the_test(result):
    whole = json.load(io.StringIO(result.to_json()), parse_constant=pytest.fail)
    assert whole["verdict"] == result.verdict
    assert [row["method"] for row in whole["summary"]] == [ODD, "基线"]
    assert whole["test"]["comparisons"][0]["significant"] is True
    assert len(whole["scores"]) == 6


def test_markdown_keeps_names_in_their_cells_and_marks_the_best(result):
    row = result.to_markdown().splitlines()[4]
    assert row.startswith(rf"| =1+1 \| 50% &amp; x\_\$ | **{result.means().iloc[0, 0]:.4f} ± ")


def test_latex_escapes_names_and_has_as_many_cells_as_columns(result):
    lines = result.to_latex().splitlines()
    n_measures = sum(name in result.scores for name in MEASURES)  # some need ordered classes
    assert lines[3] == rf"\begin{{tabular}}{{l{'r' * n_measures}}}"
    assert lines[7].startswith(r"=1+1 \textbar{} 50\% \& x\_\$ & \textbf{")
    assert [line.count(" & ") for line in lines if line.endswith(r"\\")] == [n_measures] * 3
