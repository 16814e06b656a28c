"""A model reads a new table as its training table was written, or says why it cannot."""

import io
import os
import re
from datetime import time
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from unicodedata import normalize

import numpy as np
import openpyxl
import pandas as pd
import pytest
from babel.dates import format_date
from sklearn.linear_model import LogisticRegression

from impanel import SelectiveClassifier, load, read_table, save
from impanel.errors import ImpanelWarning, InputError
from impanel.io.for_model import read_chunks, read_like
from impanel.io.options import ReadOptions
from impanel.selection import All
from impanel.table.schema import Schema

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")


@pytest.fixture
def path_of(tmp_path):
    def write(content):
        (tmp_path / "table").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "table"

    return write


def features(path, schema, **options):
    return pd.concat(chunk for chunk, _ in read_chunks(path, schema, ReadOptions(**options)))


@pytest.fixture
def seen(path_of):
    """What a model of one column, trained on the first cells, sees of the new ones."""

    def read_new(trained, new, **options):
        def text(cells):
            return cells if isinstance(cells, bytes) else "x;n\n" + ";1\n".join([*cells, ""])

        schema = Schema.infer(read_table(path_of(text(trained)), drop="n", **options))
        return features(path_of(text(new)), schema)["x"].tolist()

    return read_new


def workbook(frame, formats):
    book = openpyxl.Workbook()
    book.active.append(list(frame))
    for row in frame.astype(object).where(frame.notna(), None).to_numpy().tolist():
        book.active.append(row)
        for cell, name in zip(book.active[book.active.max_row], frame, strict=True):
            cell.number_format = formats.get(name, cell.number_format)
    book.save(content := io.BytesIO())
    return content.getvalue()


def shown_as(form, *numbers):
    return workbook(pd.DataFrame({"x": numbers, "n": 1}), {"x": form})


@pytest.mark.parametrize(
    ("trained", "new", "expected"),
    [
        (["1.251", "6.530,5"], ["8.500"], [8500]),
        (["1,251", "6,530.5"], ["8,500"], [8500]),
        (["5,095", "0,25"], ["1,500"], [1.5]),
        (["5.095", "8.6"], ["1.500", "1,3", "2,250"], [1.5, 1.3, 2.25]),
        (["55%", "25%"], shown_as("0%", 0.85, 1.2), [85, 120]),
        (["55%", "25%"], shown_as("General", 85, 1), [85, 1]),
        (shown_as("0.0%", 0.55, 0.25), ["85%", "0.5"], [0.85, 0.5]),
        (["0.55", "0.25"], ["85%"], [0.85]),
        (["55", "25"], shown_as("0%", 0.85), [85]),
        (["true", "false"], ["1", "0.0", "WAHR", "f"], [1, 0, 1, 0]),
        (["31/01/2024"], ["01/02/2024"], [pd.Timestamp("2024-02-01")]),
        (["01/31/1950"], ["01/02/55"], [pd.Timestamp("1955-01-02")]),
        (["01/31/2024"], ["30/01/2024"], [pd.Timestamp("2024-01-30")]),
        (["59:30", "1:02:03"], ["20:00"], [pd.Timedelta(minutes=20)]),
        (["21", "33"], ["35 or more", "<5", "'-3", "٤٢"], [35, 4.5, -3, 42]),
        (["Rp 5.000,50", "Rp 750"], ["Rp 8.500", "900"], [8500, 900]),
        (
            ["5. listopada 2023.", "5. ožujka 2023."],
            ["1. listopada 2024."],
            [pd.Timestamp("2024-10-01")],
        ),
        (["5 listopada 2023", "5 marca 2023"], ["1 listopada 2024"], [pd.Timestamp("2024-11-01")]),
        (["2024-01-31"], ["45322"], [pd.Timestamp("2024-01-31")]),
        (["2024-01-31"], ["1. März 2024"], [pd.Timestamp("2024-03-01")]),
    ],
    ids=lambda cells: str(cells)[:20],
)
def test_new_cells_are_read_as_in_training(seen, trained, new, expected):
    assert seen(trained, new) == expected


@pytest.mark.parametrize(
    ("trained", "new", "message"),
    [
        (["0,5", "2.000,5"], ["1.500", "2.5"], "'2.5' in data row 2 .* '1.500' .*--decimal"),
        (["949,50", "14 226,00"], ["10,158"], "'10,158' .* two ways.*--decimal"),
        (["0.1", "1.25"], ["1%"], "percentage or a fraction"),
        (["2000", "9000"], ["8.500"], "'8.500' .* two ways.*--decimal"),
        (["31/01/2024"], ["01/02/2024", "01/31/2024"], "month first.*--date-order"),
        (["2024-01-31"], ["01/02/2024", "31/01/2024"], "two ways.*--date-order"),
        (["5 kg", "7 kg"], ["9 lb"], "is in 'kg', but it has '9 lb'"),
        (["500", "700"], ["2 million"], "Write that number out"),
        (["55%", "25%"], ["0.85"], "percentage or a fraction"),
        (["05:17:13"], ["0.22"], "needs durations"),
    ],
    ids=lambda cells: str(cells)[:20],
)
def test_what_training_does_not_settle_is_refused(seen, trained, new, message):
    with pytest.raises(InputError, match=message):
        seen(trained, new)


def test_a_cell_that_proves_another_notation_earns_a_note(seen):
    with pytest.warns(
        ImpanelWarning, match="'2.5' in data row 1 .* decimal point, unlike training"
    ):
        assert seen(["0,5"], ["2.5"]) == [2.5]


def test_a_few_mistyped_cells_and_trainings_own_words_are_missing(seen):
    trained = [*map(str, range(40)), *["unknown"] * 9]
    with pytest.warns(ImpanelWarning, match="missing: '3..7' in data row 2 of column 'x'"):
        np.testing.assert_array_equal(seen(["1"], ["1", "3..7", "2"]), [1, np.nan, 2])
    assert np.isnan(seen(trained, ["unknown"])).all()
    with pytest.raises(InputError, match="needs numbers in column 'x', but it has 'red'"):
        seen(trained, ["red", "1"])


def test_one_message_lists_every_column_of_a_new_file_that_needs_a_flag(path_of):
    schema = Schema.infer(read_table(path_of("a,b\n2000,2024-01-31\n")))
    with pytest.raises(InputError, match="(?s)--decimal.*--date-order"):
        features(path_of("a,b\n8.500,01/02/2024\n"), schema)


def test_serial_dates_reach_a_model_from_a_file_and_from_a_frame(path_of):
    schema = Schema.infer(read_table(path_of("date,n\n45322,1\n")))
    for new in (features(path_of("date,n\n25570,1\n"), schema), {"date": 25570, "n": 1}):
        assert schema.encode(new).matrix.tolist() == [[1, 1]]


def test_another_columns_point_does_not_hide_thousands(path_of):
    schema = Schema.infer(read_table(path_of("amount,n\n2000,0.5\n9000,1\n")))
    with pytest.raises(InputError, match="'3.256' .* two ways"):
        features(path_of("amount,n\n3.256,0.5\n"), schema)


def test_another_columns_comma_changes_no_cell(path_of):
    schema = Schema.infer(read_table(path_of("ratio,pick\n5.095,1\n2.153,3\n")))
    assert features(path_of('ratio,pick\n1.500,2\n2.250,"1,3"\n'), schema)["ratio"][0] == 1.5


def test_missing_markers_are_remembered(seen, path_of):
    assert pd.isna(seen(["1", "-999"], ["-999.0", "none", "2"], na=[-999, "none"])).sum() == 2
    assert seen(["NA", "EU"], ["NA", "N/A"], na="-") == ["NA", "N/A"]
    schema = Schema.infer(read_table(path_of("x,n\n1,1\n"), na=-999))
    assert schema.encode(pd.DataFrame({"x": [-999], "n": 1})).n_missing == 1


def test_a_file_of_one_column_is_not_split(path_of):
    schema = Schema.infer(read_table(path_of("x;n\n0,5;1\n"), drop="n"))
    assert features(path_of("x\n2,5\n3,5\n"), schema)["x"].tolist() == [2.5, 3.5]


@pytest.mark.parametrize("typed", ["1.0 0.0", "TRUE FALSE", "1,0 0,0", "+1 0e0"])
def test_labels_match_however_they_are_written(path_of, typed):
    schema = Schema.infer(pd.DataFrame({"x": [1]}))
    path = path_of("x;y\n1;{}\n2;{}\n".format(*typed.split()))
    y = read_like(path, schema, ReadOptions(), "y", ["0", "1"])["y"]
    assert y.tolist() == ["1", "0"]


def test_codes_in_frames_match_by_value_but_long_ones_stay_apart():
    def codes(trained, new):
        schema = Schema.infer(pd.DataFrame({"x": pd.Categorical(trained)}))
        return schema.encode(pd.DataFrame({"x": new})).matrix.ravel()

    np.testing.assert_array_equal(codes([False, True], [1, "0.0", "TRUE"]), [1, 0, 1])
    np.testing.assert_array_equal(codes([0.1, 2], np.float32([2, 0.1])), [1, 0])
    np.testing.assert_array_equal(codes([2**60], [2**60, 2**60 + 1]), [0, np.nan])


def test_frames_hold_times_in_any_type():
    typed = pd.DataFrame(
        {
            "at": [time(5, 17, 13)],
            "took": pd.to_timedelta(["26h"]),
            "month": pd.PeriodIndex(["1970-02"], freq="M"),
            "stamp": pd.to_datetime(["1970-01-02 14:00+02:00"]),
        }
    )
    text = typed.astype(str).assign(stamp="1970/01/02 2:00 PM GMT+2")
    for trained in (typed, text):
        for new in (typed, text):
            assert Schema.infer(trained).encode(new).matrix.tolist() == [[19033, 93600, 31, 1.5]]


def test_a_frame_is_read_as_in_training_but_its_numbers_stand(path_of):
    schema = Schema.infer(read_table(path_of("x;n\n55%;1.250,5\n")))
    assert schema.encode(pd.DataFrame({"x": ["5%"], "n": "8.500"})).matrix.tolist() == [[5, 8500]]
    with pytest.warns(ImpanelWarning, match="held 85% as 85.*like=model"):
        assert schema.encode(read_table(path_of(shown_as("0%", 0.5)))).matrix[0, 0] == 0.5
    with pytest.raises(InputError, match="'8.500' could separate"):
        read_table(path_of("x;n\n55%;8.500\n"))


SALES = "id;Net Sum;y\n" + "".join(f"00{i};{i}.250,5;{i // 5}\n" for i in range(1, 9))


def test_a_table_read_like_a_model_survives_a_merge(path_of):
    X = read_table(path_of(SALES), target="y").assign(age=[30, 40] * 4)
    model = fitted(X.drop(columns=["id", "y"]), X["y"])
    new = read_table(path_of("n;net_sum;id;y\n0,5;8.500;a;1.0\n"), like=model, target="y")
    assert new.to_dict("list") == {"n": [0.5], "Net Sum": [8500], "id": ["a"], "y": ["1"]}
    merged = new.merge(pd.DataFrame({"id": ["a"], "age": [30]}))
    assert model.encode(merged).matrix.tolist() == [[8500, 30]]
    with pytest.raises(InputError, match="fitted impanel model"):
        read_table(path_of(SALES), like="model.impanel")


def test_a_model_of_a_merged_table_never_takes_thousands_for_decimals(path_of):
    X = read_table(path_of(SALES), drop=["id", "y"])
    X.attrs.clear()  # as a merge does
    schema = Schema.infer(X)
    assert (schema[0].notation.low, schema[0].notation.high) == (1000, 9000)
    with pytest.raises(InputError, match="'8.500' .* two ways.*--decimal"):
        features(path_of("Net Sum;n\n8.500;1\n"), schema)


def test_each_record_is_matched_by_its_own_keys():
    schema = Schema.infer(pd.DataFrame({"income": [1.0]}))
    records = [{"income": 1}, {"Income": 2}, {"IN_COME": 3}]
    assert schema.encode(records).matrix.tolist() == [[1], [2], [3]]


def drawn_table(random, rows):
    table = pd.DataFrame(
        {
            "amount": random.integers(900, 20_000, rows),
            "ratio": random.uniform(0.5, 9, rows).round(3),
            "share": random.integers(1, 130, rows) / 100,
            "day": pd.Timestamp("1960-01-01") + pd.to_timedelta(random.choice(20_000, rows), "D"),
            "clock": [time(*random.integers(24, size=3)) for _ in range(rows)],
            "member": random.random(rows) < 0.5,
            "city": random.choice(["Köln", "Rome, Italy", "北京", "Iğdır", "Straße"], rows),
            "region": random.choice(["NA", "EU", "APAC"], rows),
        }
    )
    table.loc[1, "ratio"] = np.nan
    return table.assign(y=np.arange(rows) % 2)


def written(table, seed):
    """The table as some program would save it, in a notation that depends on the seed alone."""
    pick = np.random.default_rng(seed).choice
    kind = pick(["csv", "csv", "csv", "xlsx", "parquet", "arff"])
    if kind == "xlsx":
        return workbook(table, {"share": pick(["0%", "General"])})
    if kind == "parquet":
        return table.to_parquet()
    if kind == "arff":
        types = ["real"] * 3 + ["date yyyy-MM-dd", "date HH:mm:ss", "{True,False}"] + ["string"] * 3
        head = "".join(f"@attribute {n} {t}\n" for n, t in zip(table, types, strict=True))
        return f"@relation r\n{head}@data\n" + table.to_csv(header=False, index=False, na_rep="?")
    marks, missing = str.maketrans(".,", pick([".,", ",.", ", "])), pick(["", "NA", "#N/A"])
    forms = {
        "amount": pick(["{}", "{:,}", "{:,.2f}", "${:,}", "{}円", "{:,.2f} zł", "'{}", '="{}"']),
        "ratio": pick(["{}", "{:.3f}", "{:.3e}"]),
        "share": pick(["{}", "{:.0%}"]),
        "day": pick(
            [
                "{:%Y-%m-%d}",
                "{:%d/%m/%Y}",
                "{:%m/%d/%Y}",
                "{:%d.%m.%y}",
                "{:%d-%b-%y}",
                "{:%d. %m. %Y}",
            ]
        ),
        "clock": pick(["{:%H:%M:%S}", "{:%I:%M:%S %p}"]),
        "member": pick(["{}", "{:d}", "{:.1f}"]),
    }
    text, digits = table.astype(object), pick(["0123456789"] * 2 + ["٠١٢٣٤٥٦٧٨٩", "०१२३४५६७८९"])
    for name, form in forms.items():
        cells = [missing if pd.isna(cell) else form.format(cell) for cell in table[name]]
        text[name] = cells if name == "day" else [cell.translate(marks) for cell in cells]
    text["amount"] = text["amount"].str.translate(str.maketrans("0123456789", digits))
    text.loc[text.index % 3 == 2, "ratio"] += pick(["", "+", " or more"])
    serials = (table["day"] - pd.Timestamp("1899-12-30")).dt.days
    worded = table["day"].map(
        partial(format_date, format="long", locale=pick(["de", "pl", "ja", "es"]))
    )
    text["day"] = [text["day"], text["day"], serials, worded][pick(4)]
    ways = [str, str.upper, str.lower, partial(normalize, "NFD"), " {}\xa0".format]
    text["city"] = [pick(ways)(city) for city in table["city"]]
    text["y"] = [pick(["{}"] * 8 + ["+{}", "{}.0"]).format(label) for label in table["y"]]
    text["y"] = text["y"].str.translate(marks)
    # A program that does not escape quotes leaves those of a remark as they were typed.
    text["remark"] = np.where(text.index % pick([2, 7]), "fine", "@")
    content = text.to_csv(index=False, sep=pick([*",;\t"]))
    content = content.replace("@", pick(["fine", '"', '"as above', '5" disk']))
    return content.encode(pick(["utf-8", "utf-16"]))


def saved(table, seed, folder):
    """The path of the written table: one file, or a folder, a pattern or a list of its parts."""
    pick, folder = np.random.default_rng([seed, 1]).choice, Path(mkdtemp(dir=folder))
    size = -(-len(table) // pick([1, 2, 3]))
    files = [folder / f"part{start}" for start in range(0, len(table), size)]
    for i, file in enumerate(files):
        content = written(table.iloc[i * size : (i + 1) * size], seed)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
    return [folder, folder / "part*", files][pick(3)] if files[1:] else files[0]


def fitted(X, y):
    return SelectiveClassifier([LogisticRegression(tol=1e-10)], All(), cv=2, n_jobs=1).fit(X, y)


@pytest.mark.parametrize("seed", range(int(os.environ.get("IMPANEL_EXAMPLES", 6))))
def test_any_spelling_predicts_as_any_other(tmp_path, seed):
    random = np.random.default_rng(seed)
    training, new = drawn_table(random, 60), drawn_table(random, 4)
    expected = fitted(training.drop(columns="y"), training["y"]).predict_proba(new)
    X = read_table(saved(training, seed, tmp_path), target="y")[list(training)]
    assert len(X) == len(training)
    save(fitted(X, X.pop("y")), tmp_path / "model")
    model, answered = load(tmp_path / "model"), 0
    for spelling in [seed, *random.integers(1_000, 2_000, 3)]:
        for rows in [[0, 1, 2, 3], [0], [1], [2], [3]]:
            try:
                table = features(saved(new.iloc[rows], spelling, tmp_path), model.schema_)
            except InputError as error:
                message = str(error)
                assert spelling != seed, message  # training's own notation is never in doubt
                assert re.search("--decimal|--date-order|% sign|Convert that", message)
                continue
            assert len(table) == len(rows)
            agree = np.allclose(model.predict_proba(table), expected[rows], atol=1e-4)
            # Nothing can tell 03/04 from 04/03, if no day in the file is past the twelfth.
            swapped = (table["day"] != new["day"].iloc[rows].to_numpy()).any()
            # Nothing tells 03/04 from 04/03 if no day is past the 12th, or a bare 1 from 100%.
            blind = (swapped and new["day"].dt.day[rows].max() <= 12) or 1 in {*new["share"][rows]}
            assert agree or (blind and spelling != seed)
            answered += agree
    assert answered >= 5
