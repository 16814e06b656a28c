"""Sheets, folders, patterns, lists and databases give the table that one file would."""

import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from servers import postgresql_server
from sklearn.linear_model import LogisticRegression

from impanel import SelectiveClassifier, predict, read_table
from impanel.errors import ImpanelWarning, InputError
from impanel.io import database, writing
from impanel.selection import All

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")

TABLE = pd.DataFrame(
    {
        "x": [i / 4 for i in range(24)],
        "city": ["Köln", "Rome, Italy", "Oslo"] * 8,
        "y": ["a", "b"] * 12,
        "month": [month for month in range(1, 13) for _ in range(2)],
    }
)
MONTHS = dict(list(TABLE.groupby("month")))


@pytest.fixture
def folder(tmp_path):
    for month, part in MONTHS.items():
        part = part.iloc[:, ::-1].rename(columns=str.upper) if month == 3 else part
        part.to_csv(tmp_path / f"part{month}.csv", index=False, sep=",;"[month == 5])
    TABLE[:0].to_csv(tmp_path / "part13.csv", index=False)
    for name in ("_SUCCESS", ".part1.csv.crc", "~$part1.xlsx", "notes.md"):
        (tmp_path / name).write_text("something else")
    return tmp_path


def test_a_folder_a_pattern_and_a_list(folder):
    for path in (folder, str(folder / "part*.csv"), [folder / f"part{m}.csv" for m in MONTHS]):
        with pytest.warns(ImpanelWarning, match="Read 1[23] files as one table"):
            assert_frame_equal(read_table(path, target="y"), TABLE)


def test_a_name_with_brackets_is_a_file_before_it_is_a_pattern(read):
    assert len(read("a,b\n1,2\n", "sales[1].csv")) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,city,y\n1,Oslo,a\n", "part7.csv: This part and the first, part1.csv, .* 'month'"),
        ("x,city,y,month\n1,Oslo,a,7\n1,Oslo,a,7\n1,a\n", "part7.csv: Line 4 has 2 cells"),
        ("x;city;y;month\n1,5;Oslo;a;7\n", "part7.csv: Some parts have decimal points"),
    ],
)
def test_a_part_that_does_not_fit_is_named(folder, content, message):
    (folder / "part7.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read_table(folder, target="y")


def test_a_pattern_that_matches_nothing(tmp_path):
    with pytest.raises(InputError, match=r"\*.csv: No file here"):
        read_table(tmp_path / "*.csv")


@pytest.mark.parametrize("pattern", ["", "**/*.parquet"])
def test_partitioned_parquet(tmp_path, pattern):
    table = TABLE.assign(city=TABLE["city"].mask(TABLE["city"] == "Oslo"))
    table.to_parquet(tmp_path, partition_cols=["month", "y", "city"])
    assert_frame_equal(read_table(tmp_path / pattern, target="y")[list(table)], table)


def test_sheets_with_one_header_are_one_table(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "year.xlsx") as book:
        pd.DataFrame({"column": ["y"], "meaning": ["label"]}).to_excel(book, sheet_name="notes")
        for month, part in MONTHS.items():
            part.to_excel(book, sheet_name=f"M{month}", index=False, startrow=month % 2)
    with pytest.warns(ImpanelWarning, match="as one table, but not 'notes'"):
        assert_frame_equal(read_table(path, target="y"), TABLE)
    assert read_table(path, sheet="M2")["x"].tolist() == [0.5, 0.75]


PASSWORD = "tiger-lily"
ROWS = """
CREATE TABLE loans (id BIGINT, amount NUMERIC(8, 2), opened DATE, zip TEXT, y TEXT);
INSERT INTO loans VALUES (9007199254740993, 12.5, '2024-01-31', '02134', 'paid'),
    (NULL, NULL, NULL, '90210', 'late'), (7, 3, '2024-02-01', NULL, 'paid');
"""


@pytest.fixture(scope="module")
def sqlite(tmp_path_factory):
    path = tmp_path_factory.mktemp("database") / "bank #1.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(ROWS)
    return f"sqlite:///{path}"


@pytest.fixture(scope="module")
def postgresql():
    with postgresql_server(PASSWORD) as (connection, url):
        connection.execute(ROWS)
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("chunk_rows", [1, 100])
def test_a_query_reads_as_its_csv(read, url, monkeypatch, chunk_rows):
    monkeypatch.setattr(database, "_CHUNK_ROWS", chunk_rows)
    text = "id,amount,opened,zip,y\n9007199254740993,12.5,2024-01-31,02134,paid\n,,,90210,late\n"
    options = {"target": "y", "categorical": "id"}
    assert_frame_equal(
        read_table(url, query="SELECT * FROM loans WHERE y LIKE '%a%' AND y <> ':x'", **options),
        read(text + "7,3,2024-02-01,,paid\n", **options),
    )


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (None, "needs a query"),
        ("SELECT * FROM lones", "query failed.*lones"),
        ("SELECT * FROM loans WHERE y = 'lost'", "no data rows"),
        ("DELETE FROM loans", "query failed"),
        ("DROP TABLE loans", "query failed"),
    ],
)
def test_a_bad_query_gets_a_message_and_changes_nothing(url, query, message):
    with pytest.raises(InputError, match=message) as caught:
        read_table(url, query=query)
    assert PASSWORD not in str(caught.value)
    assert len(read_table(url, query="SELECT * FROM loans")) == 3


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (PASSWORD, "wrong-lily"),
        ("ann:", "ann:x@"),
        (f":{PASSWORD}@/postgres?", "@/postgres?password=wrong-lily&"),
        ("+psycopg", "+absent"),
        ("://", ":/"),
        ("postgresql+psycopg://", ""),
        ("postgresql+psycopg://ann:", "user=ann password="),
    ],
)
def test_no_password_is_shown_when_the_connection_fails(postgresql, old, new):
    with pytest.raises(InputError) as caught:
        read_table(postgresql.replace(old, new), query="SELECT * FROM loans")
    assert "lily" not in str(caught.value)


def test_an_sqlite_file_needs_no_url_and_is_never_made(sqlite, tmp_path):
    path = sqlite.removeprefix("sqlite:///")
    assert len(read_table(path, query="SELECT * FROM loans")) == 3
    with pytest.raises(InputError, match="This is a database.*--query"):
        read_table(path)
    with pytest.raises(InputError, match="unable to open"):
        read_table(tmp_path / "absent.db", query="SELECT 1")
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def model():
    model = SelectiveClassifier([LogisticRegression()], All(), cv=2, n_jobs=1)
    return model.fit(TABLE[["x", "city"]], TABLE["y"])


def test_parts_are_predicted_in_order_and_never_overwritten(model, folder):
    assert_frame_equal(predict(model, folder, proba=True), predict(model, TABLE, proba=True))
    for parts in (folder, folder / "*.csv", [folder / "part1.csv", folder / "part2.csv"]):
        with pytest.raises(InputError, match="overwrite"):
            predict(model, parts, output=folder / "part2.csv")


def test_too_many_rows_for_a_workbook_are_refused_before_any_is_predicted(
    model, folder, monkeypatch
):
    monkeypatch.setattr(writing, "MAX_SHEET_ROWS", 24)
    predict(model, folder, output=folder / "_top.xlsx", top=5, positive="a")
    monkeypatch.setattr(type(model), "predict_proba", None)
    with pytest.raises(InputError, match="at most 23 rows"):
        predict(model, folder, output=folder / "_all.xlsx")


def test_no_password_reaches_a_note_a_model_or_a_report(postgresql, run, tmp_path):
    query = "--query", "SELECT n AS x, n > 20 AS y FROM generate_series(1, 40) AS n"
    model, flags = tmp_path / "model", ("--target", "y", "--method", "adacost", "--jobs", 1)
    results = [
        run("fit", postgresql, *query, *flags, "-o", model, "--report", tmp_path / "fit.html"),
        run("evaluate", model, postgresql, *query, "--json", "--report", tmp_path / "test.html"),
        run("drift", model, postgresql, *query),
        run("predict", model, postgresql, *query),
    ]
    assert [result.status for result in results] == [0] * 4
    assert results[-1].out.split() == ["prediction", *["False"] * 20, *["True"] * 20]
    with zipfile.ZipFile(model) as archive:
        stored = [*map(archive.read, archive.namelist())]
    assert PASSWORD not in str([results, stored, *map(Path.read_bytes, tmp_path.glob("*.html"))])
