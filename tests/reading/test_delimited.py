import gzip
import io
import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from impanel import read_table
from impanel.errors import ImpanelWarning, InputError
from impanel.io import formats
from impanel.workflow.training_rows import read_labelled

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")

CLEAN = """\
city,size,rooms,sold
Zürich,12.5,3,yes
São Paulo,,4,no
Köln,1250.75,2,yes
,80.0,5,no
"""
EXPECTED = pd.DataFrame(
    {
        "city": ["Zürich", "São Paulo", "Köln", np.nan],
        "size": [12.5, np.nan, 1250.75, 80.0],
        "rooms": [3, 4, 2, 5],
        "sold": ["yes", "no", "yes", "no"],
    }
)
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
VARIANTS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1250", "1.250"),
    "thousands spaces": GERMAN.replace("1250", "1\xa0250"),
    "thousands commas": CLEAN.replace("1250.75", '"1,250.75"'),
    "sep line": "sep=;\n" + GERMAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "blank rows": "\n" + CLEAN.replace("yes\n", "yes\n\n  \n,,,\n"),
    "title": "Sales,,,\n\nsold\n" + CLEAN,
    "padded": CLEAN.replace(",", " , "),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "markers": CLEAN.replace(",,", ",N/A,").replace("\n,", "\n?,"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "repeated header": CLEAN.replace("Köln", f"{HEADER}\nKöln"),
    "totals": CLEAN + "Total,1343.25,14,2\n",
    "nul": CLEAN.replace("Köln", "Köln\0"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_everyday_variants_read_as_the_clean_file(read, variant):
    assert_frame_equal(read(VARIANTS[variant], target="sold"), EXPECTED)


def test_gbk(read):
    text = "城市,年龄,流失\n北京,30,是\n上海,41,否\n广州,25,是\n"
    with pytest.warns(ImpanelWarning, match="GB18030.*--encoding"):
        table = read(text.encode("gbk"), target="流失")
    assert table["城市"].tolist() == ["北京", "上海", "广州"]


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("hyvää huono kyllä", "cp1252"),
        ("Москва Казань Новосибирск", "cp1251"),
        ("東京都 大阪府 北海道 解約しました", "shift_jis"),
        ("서울 부산 좋음", "cp949"),
        ("Αθήνα καλό Πάτρα", "cp1253"),
        ("Łódź Kraków Gdańsk", "cp1250"),
        ("Plzeň Příbram Třebíč", "cp1250"),
        ("İstanbul Muğla Eskişehir", "cp1254"),
        ("臺北 高雄 惡性", "big5"),
        ("été Éléa créée", "utf-8"),
        ("Hélène déçu très", "utf-8"),
    ],
)
def test_encodings_are_guessed(read, words, encoding):
    rows = "".join(f"{i},{word}\n" for i, word in enumerate(words.split() * 20))
    assert read(f"n,word\n{rows}".encode(encoding))["word"].tolist() == words.split() * 20


def test_valid_utf8_is_never_taken_for_another_encoding(read):
    assert read("a,b\n−1.5,\x1b[31m№\n").iloc[0].tolist() == [-1.5, "\x1b[31m№"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gbk"])
@pytest.mark.parametrize("size", [400, 404, 408])
def test_a_file_longer_than_the_sample_of_its_encoding(read, monkeypatch, encoding, size):
    monkeypatch.setattr(formats, "HEAD_BYTES", size)
    table = read(("城市,年龄\n" + "北京市朝阳区,30\n上海,41\n" * 200).encode(encoding))
    assert set(table["城市"]) == {"北京市朝阳区", "上海"}


def test_encoding_can_be_named(read):
    content = "город,y\nМосква,a\n".encode("cp1251")
    assert read(content, encoding="cp1251").iloc[0, 0] == "Москва"
    with pytest.raises(InputError, match="not utf-8.*--encoding"):
        read(content, encoding="utf-8")


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert_frame_equal(read_table("-", target="sold"), EXPECTED)


def test_columns_aligned_with_spaces(read):
    table = read(" 1.5  20 a\n12.0   3 b \n 7.5 100 a\n", header=False, target=-1)
    assert table.to_numpy().tolist() == [[1.5, 20, "a"], [12.0, 3, "b"], [7.5, 100, "a"]]


def test_sentences_of_one_length_are_not_taken_for_rows(read):
    assert list(read("n,text\n" + "1,so very good\n2,not too bad\n" * 20)) == ["n", "text"]


def test_single_quotes_enclose_cells_but_a_guard_does_not(read):
    assert read("a,y\n'x, z',k\n'v w',m\n", target="y")["a"].tolist() == ["x, z", "v w"]
    assert read("""n,a,y\n'-1,"x, z",k\n'-2,v,m\n""")["a"].tolist() == ["x, z", "v"]


def test_one_column_of_words_is_not_split_in_silence(read):
    text = "city\nNew York\nSan Jose\nLos Angeles\n"
    with pytest.raises(InputError, match="Line 2 has 2 cells.*--sep"):
        read(text, target="city")
    assert read(text, sep=",").shape == (3, 1)


@pytest.mark.parametrize("rows_before", [1, 1500])
@pytest.mark.parametrize(("row", "cells"), [("1,x", 2), ("1,x,y,z", 4), ("1,x,y,", 4)])
def test_a_ragged_row_is_named_by_its_line(read, rows_before, row, cells):
    text = 'a,b,c\n1,"two\nlines, here",\n' + "1,x,y\n" * rows_before + f"{row}\n1,x,y\n"
    with pytest.raises(InputError, match=f"Line {rows_before + 4} has {cells} cells.*3 columns"):
        read(text)


def test_a_long_and_a_short_row_do_not_cancel_out(read):
    with pytest.raises(InputError, match="Line 302 has 4"):
        read("a,b,c\n" + "1,x,y\n" * 300 + "1,x,y,z\n1,x\n")


def test_a_quoted_decimal_comma_does_not_hide_a_short_row(read):
    with pytest.raises(InputError, match="Line 303 has 1"):
        read("a,b\n" + "1,2\n" * 300 + '"1,5",2\n1\n', decimal=",")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sep", ",\t")
def test_valid_text_of_several_lines_earns_no_note(read, sep):
    cell = f"one{sep} two{sep} three\nfour"
    assert read(f'a{sep}b{sep}c\n1{sep}"{cell}"{sep}x\n', sep=sep)["b"][0] == cell


ROWS = [f"{i}.5\t{'red' if i % 3 else 'blue'}\t{'ab'[i % 2]}" for i in range(12)]
DESCRIPTIONS = {
    "orange": ["c\td\td", "\t\tclass"],
    "orange without roles": ["continuous\tred blue\tdiscrete", "\t\t"],
    "qualtrics": ["How big?\tWhich?\tBought?", "\t".join(['"{""ImportId"":""Q""}"'] * 3)],
    "survey monkey": ["\tResponse\tResponse"],
    "questions": ["How big?\tWhich?\tBought?"],
    "units": ["cm\t\t"],
}


@pytest.mark.parametrize("first", [0, 1], ids=["all", "text only"])
@pytest.mark.parametrize("kind", DESCRIPTIONS)
def test_rows_that_describe_the_columns(read, kind, first):
    def table(*rows):
        cells = [row.split("\t") for row in ["size\tcolour\ty", *rows]]
        kept = [row[first:] for row in cells] if kind != "survey monkey" else cells
        return read("".join("\t".join(row) + "\n" for row in kept), target="y")

    assert_frame_equal(table(*DESCRIPTIONS[kind], *ROWS), table(*ROWS))


def test_an_odd_first_row_of_data_is_no_description(read):
    table = read("\n".join(["size\tcolour\ty", "unknown\tgreen\ta", *ROWS]), na="unknown")
    assert len(table) == 13


@pytest.mark.parametrize("sep", " ,\t")
def test_row_names_without_a_header_cell(read, sep):
    with pytest.warns(ImpanelWarning, match="row's name"):
        table = read('"k" "y"\n"Ann" 4 "a"\n"Bo" 7 "b"\n'.replace(" ", sep), target="y")
    assert table.to_dict("list") == {"column_0": ["Ann", "Bo"], "k": [4, 7], "y": ["a", "b"]}


def test_quotes_that_first_come_late(read):
    table = read("a,b\n" + "1,5\" disk's\n" + "1,x\n" * 8000 + '2,"y, z"\n')
    assert table["b"].iloc[[0, -1]].tolist() == ["5\" disk's", "y, z"]


@pytest.mark.parametrize("text", ["1,2,0\n3,4,1\n", "red,yes\nblue,no\nred,no\nblue,yes\nred,no\n"])
def test_a_first_row_that_looks_like_data(read, text):
    with pytest.raises(InputError, match="looks like data.*--no-header"):
        read(text, target=-1)
    rows = text.count("\n")
    assert len(read(text, target=-1, header=False)) == rows
    assert len(read(text, target=-1, header=True)) == rows - 1


def test_numbers_as_names_beside_the_target(read):
    assert list(read("400,410,kind\n1,2,a\n3,4,b\n", target="kind")) == ["400", "410", "kind"]


def test_a_label_that_is_also_the_targets_name(read):
    assert read(",n,spam\n1,5,spam\n2,6,ham\n", target="spam")["spam"].tolist() == ["spam", "ham"]


def test_skip_rows(read):
    table = read('junk "line\n1,a\n2,b\n', header=False, skip_rows=1)
    assert table.to_dict("list") == {"column_0": [1, 2], "column_1": ["a", "b"]}


def test_empty_and_repeated_names(read):
    assert list(read(",a,a,a_2,y\n1,2,3,4,k\n")) == ["column_0", "a", "a_3", "a_2", "y"]
    with pytest.raises(InputError, match="Several columns are called 'a'"):
        read("a,a,y\n1,2,k\n", target="a")


@pytest.mark.parametrize("target", ["rooms", "ROOMS", 2, "2", -2, "-2"])
def test_the_target_is_found_after_drop(read, tmp_path, target):
    table = read(CLEAN, target=target, drop=["city,sold"])
    assert list(table) == ["size", "rooms"]
    _, y, *_ = read_labelled(tmp_path / "table.csv", target, {"drop": ["city,sold"]})
    assert y.tolist() == ["3", "4", "2", "5"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        (" \n\n", {}, "is empty"),
        ("a,b\n", {}, "no data rows"),
        ("a,b\n,\n", {}, "no data rows"),
        ("a,b\n1,\n", {"target": "b"}, "No row has a label"),
        (bytes(range(256)) * 4, {}, "neither text nor"),
        (gzip.compress(CLEAN.encode())[:-12], {}, "damaged or cut short"),
        (b"PK\3\4junk", {}, "Cannot open this as a workbook"),
        (CLEAN, {"target": "solt"}, "no column 'solt'. Did you mean 'sold'"),
        (CLEAN, {"target": 4}, "positions run from 0 to 3"),
        (CLEAN, {"target": "sold", "drop": "sold"}, "is the target"),
        (CLEAN, {"skip_rows": 9}, "--skip-rows"),
        ("a," * 100_000 + "b\n", {"sep": ","}, "100,001 columns, and the limit is 100,000"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_files_are_named(read, content, options, message):
    with pytest.raises(InputError, match=f"table.csv: .*{message}"):
        read(content, **options)


def test_no_such_file_and_a_folder(tmp_path):
    with pytest.raises(InputError, match="absent.csv: There is no such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="No file here holds a table"):
        read_table(tmp_path)


@pytest.mark.parametrize(
    "option", [{"sep": ";;"}, {"encoding": "hex"}, {"decimal": ""}, {"header": 0}], ids=str
)
def test_bad_options(read, option):
    with pytest.raises(InputError, match=next(iter(option))):
        read(CLEAN, **option)


def test_a_long_run_of_digits_in_a_text_column_stays_as_typed(read):
    table = read("code,y\n" + "a1,no\n" * 1500 + "007,01\n" * 400_000, target="y")
    assert table.iloc[-1].tolist() == ["007", "01"]
