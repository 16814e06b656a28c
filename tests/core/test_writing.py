import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from impanel.errors import ImpanelWarning, InputError
from impanel.io import writing
from impanel.io.writing import write_table

TEXT = [None, "007", "=1+1", "#N/A", "1e5", "北京", "a\x1b[31m", "_x0041_", "two\nlines"]
TABLE = pd.DataFrame({"=id": pd.Series(TEXT, dtype=object), "p": np.arange(9) / 8, "n": range(9)})
CHUNKS = [TABLE[:1], TABLE[1:4], TABLE[4:]]


def test_a_workbook_keeps_text_as_text_and_numbers_as_numbers(tmp_path):
    write_table(CHUNKS, path := tmp_path / "out.xlsx")
    rows = list(openpyxl.load_workbook(path).active.iter_rows())
    assert {row[0].data_type for row in rows if row[0].value} == {"s"}
    back = pd.read_excel(path, engine="calamine", dtype=object, na_filter=False)
    assert back.to_dict("list") == TABLE.fillna("").to_dict("list")


def test_a_workbook_rounds_no_long_number(tmp_path):
    write_table([pd.DataFrame({"id": [2**60 + 1, 5]})], path := tmp_path / "out.xlsx")
    assert pd.read_excel(path, engine="calamine", dtype=object)["id"].tolist() == [
        str(2**60 + 1),
        5,
    ]


def test_parquet_takes_chunks_whose_first_has_no_text(tmp_path):
    write_table(CHUNKS, path := tmp_path / "out.parquet")
    assert_frame_equal(pd.read_parquet(path).fillna(""), TABLE.fillna(""), check_dtype=False)


@pytest.mark.parametrize(
    ("limit", "value", "what"),
    [
        ("MAX_SHEET_ROWS", 9, "8 rows"),
        ("MAX_SHEET_COLUMNS", 2, "2 columns"),
        ("MAX_CELL_CHARACTERS", 8, "8 characters"),
    ],
)
def test_what_a_workbook_cannot_hold_is_refused(tmp_path, monkeypatch, limit, value, what):
    monkeypatch.setattr(writing, limit, value)
    with pytest.raises(InputError, match=f"at most {what}.*out.xlsx.*csv or .parquet"):
        write_table(CHUNKS, tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


def test_a_gzip_file_carries_its_own_name(tmp_path):
    write_table(CHUNKS, path := tmp_path / "out.csv.gz", raw=True)
    assert path.read_bytes()[10:18] == b"out.csv\0"
    assert gzip.decompress(path.read_bytes()).startswith(b"=id,p,n\n,0.0,0\n007,")


@pytest.mark.parametrize("name", ["out.xls", "out.xlsx.gz", "out.json.gz", "out.zip"])
def test_a_name_that_promises_another_format(tmp_path, name):
    with pytest.raises(InputError, match="name it .*out.csv,"):
        write_table(CHUNKS, tmp_path / name)


def test_a_carriage_return_stays_inside_its_cell(tmp_path):
    table = pd.DataFrame({"a\r": ["x\r=1+1", 'say "a"\r\nb', "plain"], "n": [1, 2, 3]})
    write_table([table], path := tmp_path / "out.csv")
    assert path.read_bytes() == b'"a\r",n\n"x\r=1+1",1\n"say ""a""\r\nb",2\nplain,3\n'


def test_phone_numbers_are_marked_as_text_and_signed_numbers_are_not(tmp_path):
    phones = ["+4915112345678", "+1 555 0100", "+1-555-0100", "+1.555.0100", "+44(0)20"]
    numbers = ["+1", "-12345678", "+1.5", "+0.12345678", "+5%", "+1,234,567", "+", "--"]
    table = pd.DataFrame({"kept": phones + numbers})
    with pytest.warns(ImpanelWarning, match="xlsx"):
        write_table([table], tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv", dtype=str)["kept"].tolist()
    assert written == [f"'{phone}" for phone in phones] + numbers
    write_table([table], tmp_path / "out.xlsx")
    rows = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert [cell for (cell,) in rows][1:] == phones + numbers
