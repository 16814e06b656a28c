"""JSON Lines, the files of statistics packages, and a workbook's percent formats."""

import sys

import openpyxl
import pandas as pd
import pytest
import xlwt

from impanel import fit, read_table
from impanel.errors import ImpanelWarning, InputError
from impanel.table.notation.base import attached_notations

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")


def test_json_lines(read):
    table = read(
        '{"id": 9007199254740993, "at": {"zip": "02134"}, "day": "2024-01-31", "y": true}\n\n'
        '{"y": false, "id": null, "at": {"zip": "90210"}, "x": 1.125}\n',
        target="y",
        categorical="id",
    )
    assert table["id"][0] == "9007199254740993"
    assert table["at.zip"].tolist() == ["02134", "90210"]
    assert (table["day"][0].day, table["x"][1], table["y"][1]) == (31, 1.125, "False")
    with pytest.raises(InputError, match="Line 2 is not a whole JSON object"):
        read('{"a": 1}\n{"a": \n')


SURVEY = pd.DataFrame(
    {
        "age": [*range(20, 59), 99],
        "sex": [1, 2] * 20,
        "day": pd.Timestamp("2024-01-31").as_unit("ns"),  # pyreadstat may miswrite other units
        "y": [0, 1] * 20,
    }
)
LABELS = {"age": {99: "Refused"}, "sex": {1: "male", 2: "female"}, "y": {0: "no", 1: "yes"}}


@pytest.mark.parametrize("kind", ["dta", "sav", "old dta"])
def test_value_labels(tmp_path, kind):
    pyreadstat, path = pytest.importorskip("pyreadstat"), tmp_path / "survey"

    def write(table):
        if kind == "old dta":
            return table.to_stata(path, write_index=False, value_labels=LABELS, version=114)
        return getattr(pyreadstat, f"write_{kind}")(table, path, variable_value_labels=LABELS)

    write(SURVEY)
    with pytest.warns(ImpanelWarning, match="99 = Refused"):
        table = read_table(path, target="y")
    assert table.iloc[-1].tolist() == [99, "female", pd.Timestamp("2024-01-31"), "yes"]
    assert read_table(path, numeric="sex")["sex"][1] == 2
    model = fit(path, target="y", method="improved-adaboost")
    write(SURVEY.tail(1))
    assert read_table(path, like=model)[["age", "sex"]].iloc[0].tolist() == [99, "female"]


def test_sas_and_a_missing_library(tmp_path, monkeypatch):
    pytest.importorskip("pyreadstat").write_xport(SURVEY, path := tmp_path / "survey")
    assert read_table(path, target="y")["age"].tolist() == SURVEY["age"].tolist()
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match="pip install pyreadstat"):
        read_table(path)


@pytest.mark.parametrize("kind", ["xlsx", "xls"])
@pytest.mark.parametrize(
    ("code", "unit"), [("0.0_%", ""), ("0*%", ""), ('0"%"', ""), ("0%", "%"), ("0.0%_)", "%")]
)
def test_only_a_percent_sign_makes_a_percentage(tmp_path, kind, code, unit):
    if kind == "xls":
        sheet = (book := xlwt.Workbook()).add_sheet("rates")
        sheet.write(0, 0, "rate")
        sheet.write(1, 0, 0.25, xlwt.easyxf(num_format_str=code))
    else:
        sheet = (book := openpyxl.Workbook()).active
        sheet["A1"], sheet["A2"], sheet["A2"].number_format = "rate", 0.25, code
    book.save(path := tmp_path / f"rates.{kind}")
    table = read_table(path)
    assert (table["rate"][0], attached_notations(table)["rate"].unit) == (0.25, unit)
