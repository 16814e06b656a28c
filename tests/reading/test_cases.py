"""Small files that an earlier release misread, each with its right result. They are not shipped."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from samples import DATA

import impanel
from impanel import read_table
from impanel.errors import ImpanelWarning, InputError

CASES = DATA.parent / "cases"
pytestmark = [
    pytest.mark.skipif(not CASES.is_dir(), reason="the cases are not at hand"),
    pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning"),
]


def fit(name, **options):
    return impanel.fit(CASES / name, target="y", time=4, jobs=1, **options)


def answers(name, **options):
    return impanel.predict(fit(f"{name}.csv"), CASES / f"{name}-new.csv", proba=True, **options)


@pytest.mark.parametrize(
    ("name", "target", "rows", "classes"),
    [
        ("parts-ditto.csv", "y", 60, {"a", "b"}),
        ("parts-months.xlsx", "y", 60, {"a", "b"}),
        ("subheads.csv", "sky", 100, {"rain", "clear"}),
        ("codepage.csv", "spłata", 160, {"spłacił", "zalega"}),
    ],
)
def test_all_rows_are_read(name, target, rows, classes):
    table = read_table(CASES / name, target=target)
    assert (len(table), {*table[target]}) == (rows, classes)


def test_five_rows_get_five_answers():
    table = answers("parts", keep="item")
    assert table["item"].tolist() == ["screw", "bolt", "", "nut", "Total"]
    assert table["prediction"][[1, 3]].tolist() == ["a", "b"]


def test_merged_cells_are_groups():
    assert read_table(CASES / "merged.xlsx")["unit"].value_counts().tolist() == [4] * 35
    assert fit("merged.xlsx", groups="unit").record_.rows == 140


def test_thousands():
    try:
        sums = read_table(CASES / "thousands.csv", target="y")["betrag"]
    except InputError as error:
        sums = str(error)
    assert "--decimal" in sums if isinstance(sums, str) else sums[:3].tolist() == [1166, 29839, 746]


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("money.csv", [5435, 3404]),
        ("guarded.csv", [-5.4, 12.9]),
        ("digits.csv", [8533, 4216]),
        ("dates.csv", [pd.Timestamp("2023-01-25"), pd.Timestamp("2023-12-24")]),
        ("serial-dates.csv", [pd.Timestamp("2022-05-11"), pd.Timestamp("2023-06-13")]),
    ],
)
def test_numbers_and_dates(name, first):
    column = read_table(CASES / name, target="y").iloc[:, 0]
    assert (column[:2].tolist(), column.hasnans) == (first, False)


def test_a_bound_is_a_low_number():
    crp = read_table(CASES / "bounds.csv", target="y")["crp"]
    assert crp[2] == crp.min() <= 5


def test_a_mistyped_cell_is_missing_and_named():
    typed = pd.read_csv(CASES / "stray.csv")["dose"]
    is_bad = pd.to_numeric(typed, errors="coerce").isna()
    with pytest.warns(ImpanelWarning, match=re.escape(typed[is_bad].item())):
        assert read_table(CASES / "stray.csv", target="y")["dose"].isna().equals(is_bad)


@pytest.mark.parametrize("name", ["product-names.csv", "risk-index.csv", "money.csv", "dates.csv"])
def test_the_deciding_column_is_used(name):
    assert fit(name).estimate_["scores"]["panel"]["accuracy"] > 0.8


@pytest.mark.parametrize(("name", "right"), [("ages", ["young", "old"]), ("colours", [*"aabb"])])
def test_new_rows(name, right):
    assert answers(name)["prediction"].tolist() == right


def test_turkish_capitals():
    table = answers("turkish")
    assert table["prediction"].nunique() == 2
    assert table[4:].to_numpy().tolist() == table[:4].to_numpy().tolist()


def test_na_is_a_region_and_an_unseen_one_is_not():
    known, unseen = answers("regions")["p_usd"]
    assert known > 0.9
    assert 0.1 < unseen < 0.9


def test_na_is_no_label():
    assert {*read_table(CASES / "r-labels.csv", target="y")["y"]} == {"a", "b"}


def test_decomposed_accents_through_three_doors(run, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    model, new = fit("accents.csv", exportable=True, output=tmp_path / "m"), "accents-new.csv"
    expected = model.predict_proba(pd.read_csv(CASES / "accents.csv")[:40][["t"]])
    frame = pd.read_csv(CASES / new)
    printed = pd.read_csv(io.StringIO(run("predict", tmp_path / "m", CASES / new, "--proba").out))
    session = onnxruntime.InferenceSession(impanel.to_onnx(model).SerializeToString())
    graph = session.run(None, {"t": frame[["t"]].to_numpy(object)})[1]
    for proba in (printed.iloc[:, 1:], model.predict_proba(frame), graph):
        np.testing.assert_allclose(proba, expected, atol=1e-4)


def test_a_reason_names_a_whole_word():
    reasons = impanel.predict(fit("words.csv"), CASES / "words.csv", reasons=1)
    reasons = reasons[reasons["prediction"] == "bad"].iloc[:, 1]
    assert reasons.str.contains("टूटा|बेकार").all()
