"""Long files are parsed in blocks, with and without pyarrow. That may not change a cell."""

import gzip
from contextlib import suppress

import pandas as pd
import pytest

from impanel.errors import InputError
from impanel.io import delimited

ROWS = 3_000
HEADER = "id,city,size,label\n"
BODY = "".join(f"C{i},{['Oslo', 'Lima'][i % 2]},{i % 7},{i % 2}\n" for i in range(ROWS))

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")


@pytest.fixture(autouse=True, params=["python", "pyarrow"])
def string_storage(request, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 2**12)
    with pd.option_context("mode.string_storage", request.param):
        yield


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("X1,Oslo,3,007", ["X1", "Oslo", 3, "007"]),
        ("X1,Oslo,3,None", ["X1", "Oslo", 3, "None"]),
        ("X1 ,Oslo ,3,1 ", ["X1", "Oslo", 3, "1"]),
        ("\tX1,1.50,3,1", ["X1", "1.50", 3, "1"]),
        ("X1\xa0,Oslo,3,1", ["X1", "Oslo", 3, "1"]),
        ('"X,1","Rome, Italy",3,1', ["X,1", "Rome, Italy", 3, "1"]),
        ("?,NA,,1", [None, None, None, "1"]),
        (",,,\nX1,Oslo,3,1", ["X1", "Oslo", 3, "1"]),
        (HEADER + "X1,Oslo,3,1", ["X1", "Oslo", 3, "1"]),
        ("X1,Oslo,3,1\nTotal,,63003,", ["X1", "Oslo", 3, "1"]),
    ],
)
def test_a_last_row_unlike_the_first_is_read_as_typed(read, line, expected):
    table = read(HEADER + BODY + line + "\n", target="label")
    assert len(table) == ROWS + 1
    assert table.iloc[1].tolist() == ["C1", "Lima", 1, "1"]
    assert [None if pd.isna(cell) else cell for cell in table.iloc[-1]] == expected
    assert not any(dtype == "category" for dtype in table.dtypes)


@pytest.mark.parametrize("line", ['X1,"Rome, Italy",3', "X1,Oslo,3", "X1,Rome, Italy,3,1"])
def test_a_late_ragged_row_is_named(read, line):
    with pytest.raises(InputError, match=f"Line {ROWS + 2} has"):
        read(HEADER + BODY + line + "\n", target="label")


def test_labels_stay_text_where_only_the_first_rows_have_a_word(read):
    table = read("x,label\n" + "1,other\n" * 1_500 + "2,007\n" * 6_000, target="label")
    assert table["label"].value_counts().to_dict() == {"007": 6_000, "other": 1_500}


@pytest.fixture(params=["one chunk", "blocks"])
def read(read, request):
    """A gzipped file is parsed a block at a time."""
    packed = request.param == "blocks"
    return lambda text, **given: read(gzip.compress(text.encode()) if packed else text, **given)


def test_late_zeros_make_codes_of_a_whole_column(read):
    table = read("zip,n\n" + "90210,1\n" * 9_000 + "02134,1\n")
    assert table["zip"].value_counts().to_dict() == {"90210": 9_000, "02134": 1}


def test_a_late_decimal_comma_does_not_leave_earlier_thousands_as_decimals(read):
    text = "sum;n\n" + "1.250;1\n" * 9_000 + "7;1\n" * 9_000 + "2,5;1\n"
    with suppress(InputError):  # which block by block is all that can be done
        assert read(text)["sum"][0] == 1250
    assert read(text, decimal=",")["sum"].unique().tolist() == [1250, 7, 2.5]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("last", ["", "\n", "\n\n\n", "\n,,,\n"])
def test_any_line_ends_and_a_cell_of_two_lines(read, end, last):
    text = HEADER + BODY + 'X1,"Rome,\nItaly",3,1\n' + BODY.strip() + last
    table = read(text.replace("\n", end), target="label")
    assert (len(table), table["size"].dtype) == (2 * ROWS + 1, "int64")
    assert table["city"][ROWS] == "Rome,\nItaly"
