import io
import sys
from datetime import datetime, time, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from impanel import read_table
from impanel.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")

CSV = "n,day,member,city,y\n1.234,2024-01-31,true,Rome,1\n,2024-02-03,false,,007\n"
ROWS = [
    ["n", "day", "member", "city", "y"],
    [1.234, datetime(2024, 1, 31), True, "Rome", 1],
    [None, datetime(2024, 2, 3), False, "NA", "007"],
]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize(
    "sheets",
    [
        {"data": ROWS},
        {"data": [["Report"], [], *ROWS[:2], [], ROWS[2]]},
        {"data": [[], *([None, *row] for row in ROWS)]},
        {"empty": [], "notes": [["a", "b"], ["c", "d"]], "data": ROWS},
        {"codebook": [["column", "meaning"], ["y", "label"]], "data": [["y"], *ROWS]},
    ],
)
def test_a_workbook_reads_as_its_csv(read, sheets):
    assert_frame_equal(read(workbook(**sheets), "book.xlsx", target="y"), read(CSV, target="y"))


def test_choosing_a_sheet(read):
    content = workbook(first=ROWS, Second=[["a", "b"], [1, 2]])
    assert list(read(content, sheet="second")) == list(read(content, sheet="1")) == ["a", "b"]
    with pytest.raises(InputError, match="no sheet 'frist'. Did you mean 'first'"):
        read(content, sheet="frist")


@pytest.mark.filterwarnings("error::impanel.errors.ImpanelWarning")
def test_a_point_that_may_separate_thousands_needs_a_flag_in_text_cells_alone(read):
    with pytest.raises(InputError, match="'1.998' could separate.*--decimal"):
        read(content := workbook(data=[["a", "b"], ["1.998", 1], ["2.001", 2]]))
    assert read(content, decimal=",")["a"].tolist() == [1998, 2001]
    assert read(workbook(data=[["a", "b"], [1.998, 1], [2.001, 2]]))["a"].tolist() == [1.998, 2.001]


def test_stored_numbers_are_not_read_with_a_decimal_comma(read):
    table = read(workbook(data=[["a", "b"], [1.234, "0,5"], ["2,5", "1.234"]]))
    assert table.to_numpy().tolist() == [[1.234, 0.5], [2.5, 1234]]


def test_a_hidden_sheet_is_read_only_on_request(read):
    book = openpyxl.load_workbook(io.BytesIO(workbook(old=[["y", "a"], ["k", 1]], new=ROWS)))
    book["old"].sheet_state = "hidden"
    book.save(content := io.BytesIO())
    assert list(read(content.getvalue(), target="y")) == ROWS[0]
    assert list(read(content.getvalue(), sheet="old")) == ["y", "a"]


def test_times_read_alike_from_every_format(read):
    rows = [["at", "took"], [time(5, 17, 13), timedelta(hours=26)], [time(14), timedelta(0, 90)]]
    frame = pd.DataFrame(rows[1:], columns=rows[0])
    for content in (workbook(data=rows), frame.to_parquet(), frame.to_csv(index=False)):
        seconds = read(content).apply(lambda column: column.dt.total_seconds())
        assert seconds.to_dict("list") == {"at": [19033, 50400], "took": [93600, 90]}


def test_parquet_stamps_of_96_bits_and_periods(read):
    stamps = np.array(["9999-12-31", "1500-01-01"], dtype="datetime64[us]")
    frame = pd.DataFrame({"end": stamps, "month": pd.period_range("2024-01", periods=2, freq="M")})
    table = read(frame.to_parquet(use_deprecated_int96_timestamps=True))
    np.testing.assert_array_equal(table["end"], stamps)
    assert table["month"].tolist() == [pd.Timestamp("2024-01-01"), pd.Timestamp("2024-02-01")]


def test_a_table_that_was_read_can_be_saved(read):
    assert_frame_equal(pd.read_parquet(io.BytesIO(read(CSV).to_parquet())), read(CSV))


def test_parquet(read):
    table = pd.DataFrame(ROWS[1:], columns=ROWS[0], index=[7, 3]).astype({"y": str})
    table["day"] = table["day"].astype("datetime64[us]")
    assert_frame_equal(read(table.to_parquet(), target="y"), read(CSV, target="y"))
    assert read(table.to_parquet())["y"].tolist() == ["1", "007"]


def test_parquet_names_its_extra(read, monkeypatch):
    content = pd.DataFrame({"a": [1]}).to_parquet()
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(InputError, match="pip install pyarrow"):
        read(content)


def test_arff_with_dates_and_keel_headers(read):
    table = read(
        """% a comment
@relation some things
@attribute 'the size' real [0.5, 9.0]
@attribute\tdoors{2,4}
@attribute day date "dd/MM/yyyy"
@attribute y {+, 'not so'}
@inputs size, doors
@output y
@data
1.5, 2, 01/02/2024, +
<null>, 4, ?, 'not so'
""",
        "table.dat",
        target="y",
    )
    np.testing.assert_array_equal(table["the size"], [1.5, np.nan])
    assert table["day"].tolist() == [pd.Timestamp("2024-02-01"), pd.NaT]
    assert table[["doors", "y"]].to_numpy().tolist() == [["2", "+"], ["4", "not so"]]


def test_arff_with_weights_tabs_and_comments(read):
    text = "@relation r\n@attribute n real % size\n@attribute y {a,'5% b'}\n@data\n"
    text += "1,a,{2.5}\n2\t'5% b' % why, not\n3 , a {1}\n{0 4, 1 '5% b'}, {3}\n"
    with pytest.warns(UserWarning, match="weights"):
        assert read(text).to_dict("list") == {"n": [1, 2, 3, 4], "y": ["a", "5% b", "a", "5% b"]}
    assert read("@relation r\n@attribute n real\n@data\n1%one\n")["n"].tolist() == [1]


@pytest.mark.parametrize(
    ("pattern", "cell"),
    [
        ("", "2024-02-03T14:05:00"),
        ("M/d/yy h:mm a", "2/3/24 2:05 PM"),
        ("yyyyMMddHHmm", "202402031405"),
        ("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "2024-02-03T15:05:00.000+01:00"),
        ("EEEE, d MMMM yyyy HH:mm", "Saturday, 3 February 2024 14:05"),
        ("EEE MMM dd HH:mm:ss zzz yyyy", "Sat Feb 03 15:05:00 CET 2024"),
    ],
)
def test_arff_date_patterns(read, pattern, cell):
    table = read(f'@relation r\n@attribute at date "{pattern}" % when\n@data\n"{cell}"\n?\n')
    assert table["at"].tolist() == [pd.Timestamp("2024-02-03 14:05"), pd.NaT]


SPARSE_ARFF = """@relation r
@attribute a numeric
@attribute b {0,1}
@attribute y {no,yes}
@data
{0 2.5, 2 yes}
{0 ?, 1 1}
{}
"""


def test_sparse_arff(read):
    table = read(SPARSE_ARFF, target="y")
    assert table.pop("y").tolist() == ["yes", "no", "no"]
    assert set(table.dtypes) == {pd.SparseDtype(float, 0)}
    np.testing.assert_array_equal(table, [[2.5, 0], [np.nan, 1], [0, 0]])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("1 1}", "1 7}", "line 7"), ("{0,1}", "{" + "a," * 80, "Line 3"), ("@data", "", "no @data")],
)
def test_bad_arff(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(SPARSE_ARFF.replace(old, new))


def test_svmlight(read):
    table = read("# words\n+1 1:0.5 3:2 # first\n-1 qid:4 2:1\n-1\n", "table.txt", target="class")
    assert table.pop("class").tolist() == ["+1", "-1", "-1"]
    assert set(table.dtypes) == {pd.SparseDtype(float, 0)}
    assert table.to_dict("list") == {"1": [0.5, 0, 0], "2": [0, 1, 0], "3": [2, 0, 0]}
    assert list(read("a 0:1 1:1\n")) == ["0", "1", "class"]


@pytest.mark.parametrize(
    ("line", "message"),
    [("1 3:x", "Line 3"), ("1 3:1 2:1", "Line 3"), ("1 2000001:1", "limit is 2,000,000")],
)
def test_bad_svmlight(read, line, message):
    with pytest.raises(InputError, match=message):
        read(f"1 1:1\n\n{line}\n1 1:1\n")


AS_FOUND = Path(__file__).parents[3] / "shared" / "data" / "as-found"


@pytest.mark.skipif(not AS_FOUND.is_dir(), reason="needs the public tables")
@pytest.mark.parametrize(
    ("name", "options", "shape", "missing"),
    [
        ("breast-cancer-wisconsin.data", {"header": False}, (699, 11), 16),
        ("crx.data", {"header": False}, (690, 16), 67),
        ("adult.data", {"header": False}, (500, 15), 72),
        ("adult.test", {"header": False, "skip_rows": 1}, (199, 15), 30),
        ("colic.arff", {}, (368, 23), 1927),
        ("medical-train.arff", {}, (333, 1494), 0),
        ("FilterTest.arff", {}, (21, 7), 6),
        ("car-5-1tra.dat", {}, (1382, 7), 0),
        ("winequality-red.csv", {}, (1599, 12), 0),
        ("penguins.csv", {}, (344, 9), 19),
        ("titanic.csv", {}, (891, 12), 866),
        ("Immunotherapy.xlsx", {}, (90, 8), 0),
    ],
)
def test_files_as_found(name, options, shape, missing):
    table = read_table(AS_FOUND / name, **options)
    assert (table.shape, table.isna().to_numpy().sum()) == (shape, missing)
