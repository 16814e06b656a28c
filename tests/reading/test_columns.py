import numpy as np
import pandas as pd
import pytest

from impanel.errors import ImpanelWarning, InputError

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")


@pytest.fixture
def column(read):
    def read_cells(cells, **options):
        return read("x,n\n" + "".join(f'"{cell}",1\n' for cell in cells), **options)["x"]

    return read_cells


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "2,000", "7"], [1234.5, 2000, 7]),
        (["1.234,5", "2.000", "7"], [1234.5, 2000, 7]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["12,34,567", "1'234.5"], [1234567, 1234.5]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["(12.5)", "3-", "−4", "+5", "１２"], [-12.5, -3, -4, 5, 12]),
        (["$5", "-$1,200.50", "($3)", "4"], [5, -1200.5, -3, 4]),
        (["5,5 €", "12 €"], [5.5, 12]),
        (["36.6%", "4 %"], [36.6, 4]),
        (["3 kg", "4.5kg"], [3, 4.5]),
        (["1,5E+03", "2,25E-01"], [1500, 0.225]),
        (["007", " 8 ", "#DIV/0!", "None", "inf"], [7, 8, np.nan, np.nan, np.inf]),
    ],
    ids=str,
)
def test_numbers(column, cells, numbers):
    np.testing.assert_array_equal(column(cells), numbers)


@pytest.mark.parametrize(
    "cells",
    [
        ["0", "1", "2", "3+"],
        ["1st", "2nd", "11th"],
        ["$5", "€6"],
        ["5%", "0.05"],
        ["1.2.10", "1.3.11"],
        ["10-20", "20-30"],
        ["None", "Some"],
        ["true", "false", "maybe"],
    ],
    ids=str,
)
def test_text_that_is_nearly_something_else(column, cells):
    assert column(cells).tolist() == cells


def test_a_comma_that_could_be_either(column):
    with pytest.raises(InputError, match="'1,234' could separate.*--decimal"):
        column(["1,234", "5"])
    assert column(["1,234", "5"], decimal=".").tolist() == [1234, 5]
    assert column(["1,234", "5"], decimal=",").tolist() == [1.234, 5]


def test_one_columns_decimal_mark_settles_another(read):
    assert read("a;b\n1.234;0,5\n2.000;1,5\n")["a"].tolist() == [1234, 2000]
    with pytest.warns(ImpanelWarning, match="1.234 with a decimal point.*--decimal"):
        assert read("a;b\n1.234;5\n2.000;1\n")["a"].tolist() == [1.234, 2]


@pytest.mark.parametrize("rows", [20, 1500])
def test_a_number_column_with_a_word(column, rows):
    cells = [*map(str, range(rows)), "unknown"]
    with pytest.raises(InputError, match=f"'unknown' in data row {rows + 1}.*--na.*--categorical"):
        column(cells)
    np.testing.assert_array_equal(column(cells, na="unknown"), [*range(rows), np.nan])
    assert column(cells, categorical="x").tolist() == cells


def test_na_replaces_the_markers_in_text_and_matches_numbers_by_value(column):
    assert column(["NA", "EU", "-"], na=["-"]).fillna("missing").tolist() == ["NA", "EU", "missing"]
    assert column(["-999.0", "NA", "3"], na=["-999"]).isna().tolist() == [True, True, False]


def test_na_with_a_decimal_comma(read):
    assert read("a;b\n-9,9;x\n1,5;y\n", na="-9,9")["a"].isna().tolist() == [True, False]


def test_truth_values(column):
    assert column(["TRUE", "false"]).dtype == bool
    assert column(["True", "", "FALSE"]).tolist() == [True, pd.NA, False]


@pytest.mark.parametrize(
    ("cells", "time"),
    [
        (["2024-01-31", "2024-02-03"], ""),
        (["2024/1/31", "2024/2/3"], ""),
        (["31/01/2024", "03/02/2024"], ""),
        (["1/31/24", "2/3/24"], ""),
        (["31.01.2024", "3.2.2024"], ""),
        (["31 Jan 2024", "February 3rd, 2024"], ""),
        (["31-Jan-24", "03-Feb-24"], ""),
        (["2024年1月31日", "2024年2月3日"], ""),
        (["1/31/2024 2:30 PM", "2/3/2024 2:30 PM"], "14:30"),
        (["2024-01-31T15:30:00+01:00", "2024-02-03T14:30:00Z"], "14:30"),
    ],
    ids=str,
)
def test_dates(column, cells, time):
    expected = [pd.Timestamp(f"2024-01-31 {time}"), pd.Timestamp(f"2024-02-03 {time}"), pd.NaT]
    assert column([*cells, "?"]).tolist() == expected


def test_day_and_month_order(read, column):
    with pytest.raises(InputError, match="'01/02/03'.*--date-order"):
        column(["01/02/03"])
    with pytest.raises(InputError, match="--date-order"):
        column(["31/01/2024", "01/31/2024"])
    for order, day in {"dmy": "2003-02-01", "mdy": "2003-01-02", "ymd": "2001-02-03"}.items():
        assert column(["01/02/03"], date_order=order)[0] == pd.Timestamp(day)
    assert read("a,b\n01/02/2024,31/01/2024\n")["a"][0] == pd.Timestamp("2024-02-01")


def test_an_impossible_date_is_not_turned_around(column):
    with pytest.raises(InputError, match="holds dates, but also '01/13/2024'"):
        column([f"{day}/01/2024" for day in range(1, 13)] + ["01/13/2024"], date_order="dmy")


@pytest.mark.parametrize("last", ["", "?", " padded "])
def test_long_columns_read_as_short_ones(read, last):
    moments = pd.date_range("2024-01-01", periods=20_000, freq="min")
    rows = "".join(f"name {i},{moment},1\n" for i, moment in enumerate(moments))
    table = read(f"a,b,c\n{rows}{last},{last.replace('padded', '')},1\n")
    assert table["a"].fillna("").iloc[-2:].tolist() == ["name 19999", last.strip(" ?")]
    assert table["b"].tolist() == [*moments, pd.NaT]


@pytest.mark.parametrize(
    "labels", [["None", "NA", "007", "7", "+", "-"], ["007", "1.50"], ["TRUE", "FALSE"]], ids=str
)
def test_labels_stay_as_typed(column, labels):
    assert column(labels * 10, target="x").tolist() == labels * 10


def test_rows_without_a_label_are_counted_and_the_rest_keep_their_numbers(column):
    with pytest.warns(ImpanelWarning, match="Skipped 2 rows without a label.*row 2"):
        assert column(["a", "", " ", " b"], target="x").to_dict() == {0: "a", 3: "b"}


@pytest.mark.parametrize(("usual", "odd"), [("yes", "Yes"), ("no go", "no  go"), ("1", "1.0")])
def test_similar_labels(column, usual, odd):
    labels = [odd, usual, usual]
    with pytest.raises(InputError, match=f"'{usual}' and '{odd}' .data row 1.*--similar-labels"):
        column(labels, target="x")
    assert column(labels, target="x", similar_labels="merge").tolist() == [usual] * 3
    assert column(labels, target="x", similar_labels="keep").tolist() == labels


def test_similar_categories_are_pointed_out_and_merged_on_request(column):
    cells = ["Red", "red", "ｒｅｄ", "red", "blue"]
    with pytest.warns(ImpanelWarning, match="'red' and 'Red'.*--similar-labels merge"):
        assert column(cells).tolist() == cells
    assert column(cells, similar_labels="merge").tolist() == ["red"] * 4 + ["blue"]


def test_serial_dates_are_pointed_out(read):
    with pytest.warns(ImpanelWarning, match="serial dates") as notes:
        read("StartDate,updates,date,day\n45315,45315,20240131,3\n44928,44928,20240201,4\n")
    assert ["'StartDate'" in str(note.message) for note in notes] == [True]


def test_a_label_that_may_mean_missing_is_pointed_out(column):
    with pytest.warns(ImpanelWarning, match="'NA' counts as a class"):
        assert column(["0", "1", "NA"], target="x").tolist() == ["0", "1", "NA"]


@pytest.mark.parametrize(
    ("cells", "read_as"),
    [(["31/01/85", "30/01/55"], "2055-01-30"), (["24-01-31", "24-02-03"], "2031-01-24")],
    ids=str,
)
def test_a_short_year_in_the_future_is_pointed_out(column, cells, read_as):
    with pytest.warns(ImpanelWarning, match=f"as {read_as}.*four digits"):
        column(cells)


def test_percentages_come_with_a_caution(column):
    with pytest.warns(ImpanelWarning, match="stores 40% as 0.4"):
        column(["36.6%", "4%"])


def test_a_list_that_passes_for_a_decimal_is_pointed_out(read):
    with pytest.warns(ImpanelWarning, match="1,3 with a decimal comma.*--categorical"):
        read('picks,score\n"1,3",1.25\n2,3.5\n')
