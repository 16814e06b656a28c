"""No part of a folder is lost, and no preamble or title passes for data."""

import bz2
import lzma
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from impanel import read_table
from impanel.errors import ImpanelWarning, InputError

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")
SHARED = Path(__file__).parents[3] / "shared"


def test_every_table_of_a_folder_is_read_and_the_rest_is_named(tmp_path):
    def part(number):
        return f"x,z,y\n{number},0.5,a\n".encode()

    (tmp_path / "1.csv").write_bytes(part(1))
    (tmp_path / "2.csv.bz2").write_bytes(bz2.compress(part(2)))
    (tmp_path / "3.CSV.xz").write_bytes(lzma.compress(part(3)))
    with zipfile.ZipFile(tmp_path / "4.csv.zip", "w") as archive:
        archive.writestr("4.csv", part(4))
        archive.writestr("5.csv", part(5))
        archive.writestr("__MACOSX/._4.csv", b"\0")
    (tmp_path / "6 sales 01.03.2024").write_bytes(part(6))
    (tmp_path / "7.export").write_bytes(part(7))
    others = {"1.csv.bak": part(1), "README": b"Sales\n", "_old.csv": part(0), "a.png": b"\x89\0"}
    for name, content in others.items():
        (tmp_path / name).write_bytes(content)
    with pytest.warns(ImpanelWarning, match="Passed over 4 files.*" + ".*".join(others)):
        assert read_table(tmp_path, target="y")["x"].tolist() == [1, 2, 3, 4, 5, 6, 7]


def test_each_part_is_read_in_its_own_date_order(tmp_path):
    (tmp_path / "a.csv").write_text("day,y\n24/03/2024,a\n01/02/2024,b\n")
    (tmp_path / "b.csv").write_text("day,y\n04/27/2024,a\n01/02/2024 10:30,b\n,a\n")
    days = ["2024-03-24", "2024-02-01", "2024-04-27", "2024-01-02 10:30", None]
    days = [*map(pd.Timestamp, days)]
    for order in (None, "dmy", "mdy"):
        with pytest.warns(ImpanelWarning, match="Each part is read in the order that it shows"):
            assert read_table(tmp_path, target="y", date_order=order)["day"].tolist() == days
    (tmp_path / "0.csv").write_text("day,y\n05/06/2024,a\n")
    with pytest.raises(InputError, match="day first in a.csv .* month first in b.csv, and 0.csv"):
        read_table(tmp_path, target="y")
    found = read_table(tmp_path, target="y", date_order="mdy")["day"].tolist()
    assert found == [pd.Timestamp("2024-05-06"), *days]


def test_sheets_that_differ_in_date_order(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        for name, day in {"uk": "24/03/2024", "us": "03/24/2024"}.items():
            table = pd.DataFrame({"day": [day, "01/02/2024"], "y": ["a", "b"]})
            table.to_excel(book, sheet_name=name, index=False)
    assert read_table(path, target="y")["day"].dt.month.tolist() == [3, 2, 3, 1]


@pytest.mark.parametrize("target", ["y", None])
@pytest.mark.parametrize("sep", ",;\t")
@pytest.mark.parametrize("lines", [12, 60, 900])
@pytest.mark.parametrize("line", ["# COLUMN c{}: a, b, c", "Setting {} is on", "key{}{sep}value"])
def test_a_long_preamble(read, line, lines, sep, target):
    preamble = "".join(line.format(i, sep=sep) + "\n" for i in range(lines))
    rows = "a,b,c,y\n" + "".join(f"{i},0.5,2,{'uv'[i % 2]}\n" for i in range(15))
    table = read(preamble + rows.replace(",", sep), target=target)
    assert (list(table), table["a"].tolist()) == ([*"abcy"], [*range(15)])


def test_a_long_preamble_in_a_workbook(tmp_path):
    rows = [[f"note {i}"] for i in range(300)] + [[*"aby"]] + [[i, 1, "u"] for i in range(9)]
    pd.DataFrame(rows).to_excel(path := tmp_path / "book.xlsx", index=False, header=False)
    assert read_table(path, target="y")["a"].tolist() == [*range(9)]


@pytest.mark.parametrize("target", ["y", "a", None])
@pytest.mark.parametrize("title", ["{} region,,\n", "\n{} region\nin 2024\n\n", ",,\n{},,\n"])
@pytest.mark.parametrize("size", [5, 300])
def test_titled_blocks(read, size, title, target):
    rows = "a,b,y\n" + "".join(f"{i % 5},{i}.5,{i % 2}\n" for i in range(size))
    text = "".join(title.format(name) + rows for name in ("North", "South", "East"))
    table = read(text, target=target, skip_rows=None if target else title.count("\n"))
    assert table["b"].tolist() == [i + 0.5 for i in range(size)] * 3
    assert table["a"].nunique() == 5


def test_a_block_with_its_columns_in_another_order(read):
    with pytest.raises(InputError, match="another order"):
        read("a,b,y\n1,2,u\n3,4,v\nb,a,y\n5,6,u\n", target="y")


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the shared tables")
@pytest.mark.parametrize(
    ("path", "target", "rows"),
    [
        ("cases/open/preamble.csv", "kind", 150),
        ("cases/open/two-regions.csv", "fire", 200),
        ("data/as-found/algerian-fires.csv", "Classes", 243),
    ],
)
def test_tables_as_found(path, target, rows):
    if not (SHARED / path).exists():
        pytest.skip("needs this table")
    assert len(read_table(SHARED / path, target=target)) == rows
