"""Whatever is fed to the reader gives a right table or an InputError."""

import csv
import gzip
import io
import os

import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from impanel.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")
seeded = settings(
    max_examples=int(os.environ.get("IMPANEL_EXAMPLES", 30)),
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],  # shrinking a failure can take minutes
    suppress_health_check=list(HealthCheck),
)

TABLE = pd.DataFrame(
    {
        "n": [1.5, None, 3, 4000],
        "day": ["31/01/2024", "01/02/2024", None, "02/02/2024"],
        "note": ["a, b", 'say "hi"', "Köln", None],
        "y": ["yes", "no", "yes", "no"],
    }
)
TABLE.to_excel(_workbook := io.BytesIO(), index=False)
FILES = {
    "csv": TABLE.to_csv(index=False).encode(),
    "utf-16": TABLE.to_csv(index=False, sep=";", decimal=",").encode("utf-16"),
    "gzip": gzip.compress(TABLE.to_csv(index=False).encode(), mtime=0),
    "xlsx": _workbook.getvalue(),
    "parquet": TABLE.to_parquet(),
    "arff": b"@relation r\n@attribute n real\n@attribute d date 'yyyy-MM-dd'\n"
    b"@attribute y {a,'b c'}\n@data\n1,2024-01-31,a\n?,?,'b c'\n",
    "sparse arff": b"@relation r\n@attribute n real\n@attribute y {0,1}\n@data\n{0 2,1 1}\n{0 3}\n",
    "svmlight": b"+1 1:0.5 3:2\n-1 2:1\n",
}
JUNK = st.binary(max_size=3) | st.sampled_from([bytes([byte]) for byte in b"\n\r\",;'{}%: \0\\9"])
WOUNDS = st.lists(
    st.tuples(st.integers(0, 9999), st.sampled_from([0, 1, 1, 5, 10**6]), JUNK),
    min_size=1,
    max_size=3,
)


@pytest.mark.parametrize("kind", FILES)
@seeded
@given(wounds=WOUNDS)
def test_a_damaged_file_gives_a_table_or_a_message(read, kind, wounds):
    content = bytearray(FILES[kind])
    for place, length, junk in wounds:
        start = place % (len(content) + 1)
        content[start : start + length] = junk
    try:
        table = read(bytes(content), target=-1)
    except InputError as error:
        message = str(error)
    else:
        assert len(table)
        assert table.columns.is_unique
        assert table.iloc[:, -1].notna().all()
        return
    assert "table.csv: " in message


WORDS = st.text("ab,;\t\"'\n é", max_size=5).map("w{}w".format)
ROWS = st.lists(st.tuples(st.integers(-999, 999), WORDS, WORDS), min_size=3, max_size=8)


def written(rows, sep):
    text = io.StringIO()
    csv.writer(text, delimiter=sep).writerows([("n", "a", "b"), *rows])
    return text.getvalue()


@seeded
@given(rows=ROWS, sep=st.sampled_from(",;\t"))
def test_what_the_csv_module_writes_is_read_back(read, rows, sep):
    assert list(read(written(rows, sep), similar_labels="keep").itertuples(index=False)) == rows


@seeded
@given(rows=ROWS, place=st.integers(0, 2), longer=st.booleans())
def test_a_lost_or_added_cell_is_always_noticed(read, rows, place, longer):
    rows = [(1, "x", "y")] * 250 + rows
    row = rows[250 + place]
    rows[250 + place] = (*row, "") if longer else row[:-1]
    with pytest.raises(InputError, match=r"Line \d+ has \d cell"):
        read(written(rows, ","))
