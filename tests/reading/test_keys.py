"""Keys come out as they went in, and a query reads only the SQLite file that was named."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from impanel import SelectiveClassifier, predict, read_table
from impanel.errors import InputError
from impanel.io import database
from impanel.io.writing import write_table
from impanel.selection import All

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")

KEYS = [b"\xff\x01", b"\xfe\x01", b"\x00", b"text", None, b"\n"]
TABLE = pd.DataFrame({"key": KEYS * 10, "x": np.arange(60.0), "y": ["a", "b"] * 30})


def fitted(X, y):
    return SelectiveClassifier([LogisticRegression()], All(), cv=2, n_jobs=1).fit(X, y)


@pytest.fixture(scope="module")
def model():
    return fitted(TABLE[["x"]], TABLE["y"])


def in_sqlite(path, table=TABLE):
    with closing(sqlite3.connect(path)) as connection:
        table.to_sql("t", connection, index=False)
    return path


@pytest.fixture(params=["database", "parquet", "frame"])
def source(request, tmp_path):
    if request.param == "database":
        return in_sqlite(tmp_path / "t.db"), {"query": "SELECT * FROM t"}
    TABLE.to_parquet(tmp_path / "t.parquet")
    return TABLE if request.param == "frame" else tmp_path / "t.parquet", {}


def test_binary_keys_are_kept(model, source, tmp_path):
    table, options = source
    for name in ("out.parquet", "out.csv", "out.xlsx"):
        predict(model, table, keep="key", output=tmp_path / name, **options)
    assert pd.read_parquet(tmp_path / "out.parquet")["key"].tolist()[:6] == KEYS
    for written in (pd.read_csv(tmp_path / "out.csv"), pd.read_excel(tmp_path / "out.xlsx")):
        cells = written["key"].fillna("").tolist()[:6]
        assert cells == ["\\xff01", "\\xfe01", "\\x00", "\\x74657874", "", "\\x0a"]


def test_binary_keys_after_a_chunk_without_any(tmp_path):
    chunks = [pd.DataFrame({"key": [cell]}) for cell in (None, b"\xff")]
    write_table(chunks, tmp_path / "out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet")["key"][1] == "\\xff"


def test_binary_categories_stay_apart_through_every_door(source):
    table, options = source
    rows = table if table is TABLE else read_table(table, **options)
    model = fitted(rows[["key"]], rows["y"])
    assert len(model.schema_["key"].categories) == 5
    buffers = TABLE.assign(key=[key and memoryview(key) for key in TABLE["key"]])
    for new in (TABLE, buffers):
        assert model.predict(new).tolist() == TABLE["y"].tolist()
    assert predict(model, table, **options)["prediction"].tolist() == TABLE["y"].tolist()


@pytest.mark.parametrize("key", [7, 2**60 + 1, -(2**60) - 1, 2**64 - 1])
def test_polars_integers_stay_whole_beside_a_null(model, key, tmp_path):
    polars = pytest.importorskip("polars")
    keys = polars.Series([key, None], dtype=polars.UInt64 if key > 2**63 else polars.Int64)
    rows = polars.DataFrame({"key": keys, "x": [1, None]})
    for table in (rows, rows.lazy(), rows.to_arrow()):
        predict(model, table, keep="key", output=tmp_path / "out.csv")
        assert (tmp_path / "out.csv").read_text().split()[1].startswith(f"{key},")


def test_polars_without_pyarrow_gets_the_remedy():
    pytest.importorskip("polars")
    code = (
        "import sys; sys.modules['pyarrow'] = None; import polars, impanel.table.containers as c;"
        "c.as_table(polars.DataFrame({'a': [1]}))"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, check=False)
    assert b"InputError: Reading a polars table needs pyarrow" in result.stderr


@pytest.mark.parametrize("url", ["{}?uri=true", "file:{}?uri=true", "file:{}?mode=rwc&uri=true"])
def test_no_url_lets_a_query_change_an_sqlite_file(url, tmp_path):
    url = "sqlite:///" + url.format(in_sqlite(tmp_path / "t.db"))
    with pytest.raises(InputError, match="readonly"):
        read_table(url, query="DROP TABLE t")
    assert len(read_table(url, query="SELECT x FROM t")) == 60


def test_a_path_names_its_own_file(tmp_path):
    names = ["a b.db", "a%20b.db", "a%2520b.db", "a#ü.db"]
    paths = [in_sqlite(tmp_path / name, TABLE[: i + 1]) for i, name in enumerate(names)]
    assert [len(read_table(path, query="SELECT x FROM t")) for path in paths] == [1, 2, 3, 4]


def test_a_windows_share_has_no_host_in_its_uri():
    assert database._sqlite_uri(PureWindowsPath(r"\\nas\d\a b.db")) == "file:////nas/d/a%20b.db"
    assert database._sqlite_uri(PureWindowsPath(r"C:\a.db")) == "file:///C:/a.db"
