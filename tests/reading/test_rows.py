"""No row is lost to a stray quote, a merged cell, a second header row or a guess."""

import csv
import gzip
import io
import random

import openpyxl
import pandas as pd
import pytest
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import CoveredTableCell, Table, TableCell, TableRow
from odf.text import P
from sklearn.linear_model import LogisticRegression

from impanel import SelectiveClassifier, predict, read_table
from impanel.errors import ImpanelWarning, InputError
from impanel.io import delimited
from impanel.selection import All

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")


def reviews(count, **odd):
    """Rows of a text, a number and a label. `odd` gives other texts, as in row_3='"'."""
    return [[odd.get(f"row_{i}", f"film {i}"), i, "ab"[i % 2]] for i in range(count)]


def unquoted(rows, sep=",", names=("text", "n", "y")):
    return "".join(sep.join(map(str, row)) + "\n" for row in [names, *rows])


@pytest.mark.parametrize("sep", ",;\t")
@pytest.mark.parametrize(
    "odd",
    [
        {"row_3": '"', "row_30": '"'},
        {"row_3": '"', "row_4": '"'},
        {"row_0": '"Best film', "row_39": 'the end"'},
        {"row_5": '"Best film', "row_9": 'a 5" disk'},
        {"row_5": '"Best film', "row_9": '"Worst film'},
        {"row_5": '"Never closed'},
        {"row_39": '"Last'},
    ],
    ids=str,
)
def test_stray_quotes_are_text(read, sep, odd):
    rows = reviews(40, **odd)
    with pytest.warns(ImpanelWarning, match="stray quote"):
        assert read(unquoted(rows, sep), target="y").to_numpy().tolist() == rows


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_stray_quotes_that_are_blocks_apart(read, monkeypatch, pack):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 1)
    rows = reviews(5_000, row_2000='"', row_4500='"')
    with pytest.warns(ImpanelWarning, match="2 rows, starting at line 2002"):
        assert read(pack(unquoted(rows).encode()), target="y").to_numpy().tolist() == rows


def test_quotes_that_join_the_lines_of_one_column_are_pointed_out(read):
    with pytest.warns(ImpanelWarning, match="lines 3 to 4 as one cell"):
        assert len(read('text\nfine\n"good\nbad"\npoor\n', sep=",")) == 3


def test_a_stray_quote_beside_a_proper_one(read):
    table = read(unquoted(reviews(40, row_5='"Best film', row_6='"Yes, good"')), target="y")
    assert table["text"][4:8].tolist() == ["film 4", '"Best film', "Yes, good", "film 7"]


def test_a_stray_quote_does_not_hide_a_ragged_row(read):
    with pytest.raises(InputError, match="Line 12 has 4 cells"):
        read(unquoted(reviews(40, row_3='"', row_10="a,b", row_30='"')), target="y")


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize(
    "text", ["Hello,\nthanks", "Dear Jo\nyes, please", "Red,\nblue,\nsweet,\nand you,\nadieu,\nend"]
)
def test_text_of_several_lines_stays_one_cell(read, text, first):
    rows = [["text", "y"], *([cell, y] for cell, _, y in reviews(40, row_20=text))]
    csv.writer(content := io.StringIO()).writerows(row if first else row[::-1] for row in rows)
    assert read(content.getvalue(), target="y")["text"].tolist() == [row[0] for row in rows[1:]]


@pytest.mark.parametrize("sep", ", ")
def test_late_rows_are_read_as_the_csv_module_reads_them(read, sep):
    """Past the first rows, a block is only counted. It must never pass if a row is ragged."""
    draw, top = random.Random(0), unquoted([["w" * 90, "x", "y"]] * 250, sep)
    for _ in range(60):
        cells = draw.choices(
            ["a", "b c", '"d,e"', '"f g"', 'h"', "i,j"], k=draw.choice([2, 3, 3, 4])
        )
        row = next(csv.reader([sep.join(cells)], delimiter=sep))
        content = top + sep.join(cells) + "\n" + unquoted([], sep, "xyz")
        if len(row) == 3:
            assert read(content, sep=sep, header=True).iloc[250].tolist() == row
        else:
            with pytest.raises(InputError, match="Line 252 has"):
                read(content, sep=sep, header=True)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("rows") / "train.csv"
    path.write_text("item,x,stock,y\n" + "nut,-1.5,4,low\nbolt,1.5,9,high\n" * 10)
    X = read_table(path, target="y")
    return SelectiveClassifier([LogisticRegression()], All(), cv=2, n_jobs=1).fit(X, X.pop("y"))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(
    ("first", "last"),
    [(["screw", "NA", "NA"], ["Total", 0.5, 7]), (["", "", ""], ["Sum", 0, 130])],
)
def test_each_row_gets_one_answer(model, tmp_path, suffix, first, last):
    rows = [first, *[["nut", -1.5, 4], ["", "", ""], ["bolt", 1.5, 9]] * 10, last]
    path = tmp_path / f"new{suffix}"
    names = ["item", "x", "stock"]
    path.write_bytes(
        sheet([names, *rows]) if "xl" in suffix else unquoted(rows, ",", names).encode()
    )
    answers = predict(model, path, keep="item")
    assert answers["item"].tolist() == [row[0] for row in rows]
    assert answers["prediction"][1:31:3].tolist() == ["low"] * 10


@pytest.mark.parametrize(("second", "rows"), [("screw,unknown,unknown", 21), (",cm,(pieces)", 20)])
def test_only_units_are_skipped_under_a_new_files_header(model, tmp_path, second, rows):
    (tmp_path / "new.csv").write_text(f"item,x,stock\n{second}\n" + "nut,1,4\nbolt,2,9\n" * 10)
    assert len(predict(model, tmp_path / "new.csv", na="unknown" if rows > 20 else None)) == rows


def test_an_empty_line_is_a_row_where_there_is_one_column(read, tmp_path):
    X = read("x,y\n" + "1,a\n9,b\n" * 5, target="y")
    model = SelectiveClassifier([LogisticRegression()], All(), cv=2, n_jobs=1).fit(X, X.pop("y"))
    (tmp_path / "new.csv").write_text('x\n1\n\n9\n""\n9\n')
    assert predict(model, tmp_path / "new.csv", keep="x")["x"].tolist() == ["1", "", "9", "", "9"]


@pytest.mark.parametrize(("last", "rows"), [("Total,7,1", 5), ("Total,18,2", 4), ("Sum,-18,", 4)])
def test_a_last_row_is_totals_only_if_it_is_too_large_for_a_row(read, last, rows):
    assert len(read(f"item,n,y\nnut,3,0\nbolt,4,1\nnut,5,0\npipe,6,1\n{last}\n")) == rows


def sheet(rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(content := io.BytesIO())
    return content.getvalue()


def test_a_merged_cell_holds_for_all_its_rows(read):
    rows = [
        ["Ward 3"],
        ["patient", "x", "y"],
        [7, 1, "a"],
        [None, 2],
        [None, 3, "b"],
        [None, 4, "b"],
    ]
    table = read(sheet([*rows, ["Provisional"]], "A1:C1", "A3:A5", "C3:C4", "A7:C7"), target="y")
    assert table["patient"].astype(float).fillna(-1).tolist() == [7, 7, 7, -1]
    assert table["y"].tolist() == ["a", "a", "b", "b"]


VISITS = pd.DataFrame({"patient": [7, 7, 8, 8, 8, 9, 5, 5], "x": range(8), "y": [*"abababab"]})


@pytest.mark.parametrize("name", ["visits.xlsx", "visits.ods"])
def test_merged_cells_as_pandas_writes_them(tmp_path, name):
    VISITS.set_index(["patient", "x"]).to_excel(tmp_path / name)
    assert read_table(tmp_path / name).to_dict("list") == VISITS.to_dict("list")


def test_merged_cells_in_xls(read):
    book = xlwt.Workbook()
    page = book.add_sheet("visits")
    for row, cell in enumerate("yab"):
        page.write(row, 0, cell)
    page.write(0, 1, "patient")
    page.write_merge(1, 2, 1, 1, 7)
    book.save(content := io.BytesIO())
    assert read(content.getvalue()).to_dict("list") == {"y": ["a", "b"], "patient": [7, 7]}


def test_merged_cells_in_ods_after_repeated_rows_and_cells(read):
    def cell(text, **counts):
        made = TableCell(valuetype="string", **counts)
        made.addElement(P(text=text))
        return made

    book = OpenDocumentSpreadsheet()
    book.spreadsheet.addElement(table := Table(name="visits"))
    for repeats, cells in [
        (1, [cell("a"), cell("b"), cell("ward")]),
        (2, [cell("x", numbercolumnsrepeated=2), cell("east")]),
        (1, [cell("y", numbercolumnsrepeated=2), cell("west", numberrowsspanned=2)]),
        (1, [cell("z"), cell("z"), CoveredTableCell()]),
        (1, [cell("z"), cell("x")]),
    ]:
        table.addElement(row := TableRow(numberrowsrepeated=repeats))
        for one in cells:
            row.addElement(one)
    book.write(content := io.BytesIO())
    assert read(content.getvalue())["ward"].fillna("").tolist() == ["east"] * 2 + ["west"] * 2 + [
        ""
    ]


HEADERS = {
    "id,Pressure,,y\n,high,low,": ["id", "Pressure high", "Pressure low", "y"],
    "id,Pressure,Pressure,y\nid,high,low,y": ["id", "Pressure high", "Pressure low", "y"],
    "id,Sales,,y\n,2023,2024,": ["id", "Sales 2023", "Sales 2024", "y"],
    ",Before,After,\nid,kg,kg,y": ["id", "Before kg", "After kg", "y"],
    "id,Body,,Result\n,height,weight,y": ["id", "height", "weight", "y"],
    "Saved,,,\nid,wind,wind,y\n,,gusts,": ["id", "wind", "wind gusts", "y"],
}


@pytest.mark.parametrize("header", HEADERS)
def test_a_header_over_two_rows(read, tmp_path, header):
    content = header + "\n" + "".join(f"{i},{i % 2},{i % 3},{'ab'[i % 2]}\n" for i in range(12))
    X = read(content, target="y")
    assert (list(X), len(X)) == (HEADERS[header], 12)
    assert X.equals(read(sheet(csv.reader(io.StringIO(content))), "book.xlsx", target="y"))
    y = X.pop("y")
    model = SelectiveClassifier([LogisticRegression()], All(), cv=2, n_jobs=1)
    model.fit(X.drop(columns="id"), y)
    assert predict(model, tmp_path / "table.csv")["prediction"].tolist() == y.tolist()
