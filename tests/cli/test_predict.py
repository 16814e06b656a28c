import gzip
import io
import re
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from impanel import SelectiveClassifier, read_table, save
from impanel.io import delimited
from impanel.selection import All

TRAINING = "code,size,day,y\n" + "".join(
    f"{code},{size}.5,2024-01-{size + 1:02},{label}\n"
    for size in range(12)
    for code, label in [("007", "+"), ("7", "-"), ("x", "=1+1")]
)


def saved(folder, X, y):
    model = SelectiveClassifier([LogisticRegression()], All(), cv=2, n_jobs=1).fit(X, y)
    save(model, folder / "model.impanel")
    return folder / "model.impanel"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    (folder / "train.csv").write_text(TRAINING)
    with pytest.warns(UserWarning, match="as text"):
        X = read_table(folder / "train.csv", target="y")
    return saved(folder, X, X.pop("y"))


@pytest.fixture
def predict(run, model, tmp_path):
    def predict_text(text, *flags, model=model):
        (tmp_path / "new.csv").write_text(text)
        return run("predict", model, tmp_path / "new.csv", *flags)

    return predict_text


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 3000)
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS_PER_COLUMN", 1)


def test_one_row_is_typed_as_in_training(predict):
    assert predict("code,size,day\n007,1,\n").out == "prediction\n+\n"
    assert predict("code,size,day\n7,?,31 Jan 2024\n").out == "prediction\n-\n"


def test_columns_are_found_in_any_order_and_case_below_a_title(predict):
    result = predict("New rows\n\nDay;Extra;SIZE;Code\n2024-01-03;a;1,5;007\n", "--proba")
    assert result.out == predict("code,size,day\n007,1.5,2024-01-03\n", "--proba").out


def test_without_a_header_columns_are_taken_in_order(predict):
    assert "--no-header" in predict("007,1,2024-01-03\n").err
    assert predict("007,1,2024-01-03\n", "--no-header").out == "prediction\n+\n"
    assert predict("a,007,1,\nb,7,1,2024-01-03\n", "--no-header", "--keep", "0").out.endswith(
        "b,-\n"
    )
    assert "model's 3 columns" in predict("007,1\n", "--no-header").err


def test_chunks_keep_order_and_report_unseen_categories_once(run, model, small_chunks, monkeypatch):
    codes = np.random.default_rng(0).choice(["007", "7", "new"], 1500)
    rows = "".join(f'{i:05},"a\nb",{code},1.50,2024-01-03\n' for i, code in enumerate(codes))
    text = f"id,note,code,size,day\n{rows}"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    result = run("predict", model, "-", "--keep", "id,size", "--keep", "note", "--raw")
    table = pd.read_csv(io.StringIO(result.out), dtype=str)
    assert table["id"].tolist() == [f"{i:05}" for i in range(1500)]
    assert table[["size", "note"]].drop_duplicates().to_numpy().tolist() == [["1.50", "a\nb"]]
    assert set(table["prediction"][codes == "007"]) == {"+"}
    assert set(table["prediction"][codes == "7"]) == {"-"}
    assert result.err.count("unseen in training") == 1
    assert f"'code' in {np.sum(codes == 'new')} rows, such as 'new'" in result.err


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("7,big,\n" * 400, "numbers in column 'size', but it has 'big' in data row 3001"),
        ("7,1,01/02/2024", "'01/02/2024' in data row 3001 of column 'day' can be read in two ways"),
        ("7,1", "Line 3002 has 2 cells"),
    ],
    ids=["words", "date", "short line"],
)
def test_a_late_fault_leaves_the_output_intact(predict, tmp_path, small_chunks, last, message):
    output = tmp_path / "out.csv"
    output.write_text("earlier")
    result = predict("code,size,day\n" + "7,1,2024-01-03\n" * 3000 + last, "-o", output)
    assert (result.status, output.read_text()) == (2, "earlier")
    assert message in result.err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new.csv", "out.csv"]


def test_formulas_are_escaped_but_signs_and_numbers_are_not(predict):
    text = "@id,code,size,day\n=A1,x,1,\n-5.5,007,1,\n-2+3,7,1,\n"
    result = predict(text, "--keep", "@id")
    assert result.out == "'@id,prediction\n'=A1,'=1+1\n-5.5,+\n'-2+3,-\n"
    assert "--raw" in result.err
    result = predict(text, "--keep", "@id", "--raw")
    assert (result.out, result.err) == ("@id,prediction\n=A1,=1+1\n-5.5,+\n-2+3,-\n", "")


def test_the_outputs_name_tells_the_truth(predict, tmp_path):
    predict("code,size,day\n007,1,\n", "-o", tmp_path / "out.csv.gz")
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()) == b"prediction\n+\n"
    predict("code,size,day\n007,1,\n", "--keep", "code", "-o", tmp_path / "out.xlsx")
    book = pd.read_excel(tmp_path / "out.xlsx", engine="calamine", dtype=object)
    assert book.iloc[0].tolist() == ["007", "+"]


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("code,sizes,day\n7,1,\n", [], "lacks 'size'.*Did you mean 'sizes'"),
        ("code,size,day\n", [], "no data rows"),
        ('[{"code": 7, "size": 1}]', [], "This is JSON"),
        ("<table>\n<tr><td>7</td></tr>\n", [], "HTML"),
        ("code,size,day\n7,1,\n", ["-o", "out.tsv"], "name it out.csv"),
        ("code,size,size,day\n7,1,2,\n", [], "Several columns are called 'size'"),
        ("code,size,day\n7,1,01/02/2024\n", [], "--date-order"),
        ("code,size,day\n7,1,\n", ["--keep", "id"], "no column 'id'"),
        ("code,size,day,prediction\n7,1,,a\n", ["--keep", "prediction"], "its own 'prediction'"),
    ],
)
def test_mistakes(predict, text, flags, message):
    result = predict(text, *flags)
    assert (result.status, result.out) == (2, "")
    assert re.search(message, result.err)


@pytest.mark.parametrize("named", [True, False])
def test_svmlight_takes_the_models_width(predict, tmp_path, named):
    (tmp_path / "train.svm").write_text("a 1:3\nb 2:3\nc 3:3\n" * 6)
    X = read_table(tmp_path / "train.svm", target="class")
    y = X.pop("class")
    model = saved(tmp_path, X if named else X.sparse.to_coo(), y)
    assert predict("a 3:3\n1:3\n", model=model).out == "prediction\nc\na\n"
    # A matrix's columns count from 0, also in a batch that happens to lack feature 0.
    wider = predict("a 2:3 9:1\n", model=model)
    assert wider.out == f"prediction\n{'b' if named else 'c'}\n"
    assert f"Ignored the features past {2 + named}" in wider.err
    from_zero = predict("a 0:3\nb 1:3\n", model=model)
    if named:
        assert "counts features from 0" in from_zero.err
    else:
        assert from_zero.out == "prediction\na\nb\n"
        assert "Feature 0 counts as the first column" in wider.err


def test_a_new_first_column_does_not_shift_a_headerless_file(run, predict, tmp_path):
    X = pd.DataFrame({"column_0": [1, 9] * 6, "column_1": [9, 1] * 6})
    model = saved(tmp_path, X, ["a", "b"] * 6)

    def shifted(*flags):
        return predict("9,1,9\n1,9,1\n", "--no-header", *flags, model=model)

    assert shifted("--drop", 0).out == "prediction\na\nb\n"
    assert shifted("--drop", 0, "--keep", 0).out == "column_0,prediction\n9,a\n1,b\n"
    assert "either 'column_0' or 'column_2'" in shifted("--keep", 0).err
    assert "passing over 'column_2'" in shifted().err
    assert shifted("--drop", -1)[1:] == ("prediction\nb\na\n", "")
    (tmp_path / "test.csv").write_text("a,1,9\nb,9,1\n")
    result = run("evaluate", model, tmp_path / "test.csv", "--no-header", "--target", 0, "--json")
    assert '"accuracy": 1.0' in result.out


def test_a_model_of_an_array_takes_columns_in_order_but_never_the_label(run, predict, tmp_path):
    model = saved(tmp_path, np.array([[1, 9], [9, 1]] * 6), [0, 1] * 6)
    assert "takes 'a', 'y' in this order" in predict("a,y\n1,0\n", model=model).err
    result = run("evaluate", model, tmp_path / "new.csv", "--target", "y")
    assert "model's 2 columns in their order, but it has 1" in result.err


def test_a_footnote_that_gets_a_prediction_is_pointed_out(predict):
    assert "Data row 2 has nothing" in predict("id,code,size,day\n1,7,1,\nSource: CRM,,,\n").err
