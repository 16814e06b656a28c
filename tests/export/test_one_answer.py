"""A row in any spelling gets one answer from the command, a frame, a record and the graph."""

import csv
import locale
import os
import shutil
import subprocess
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import impanel
from impanel.selection import All

onnxruntime = pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")

CATEGORIES = {
    "city": ["Köln", "STRASSE", "New York", "İzmir", "Iğdır", "Huế", "Hà Nội", "서울", "ΟΔΟΣ"],
    "code": ["1", "2", "10", "A7", "0.5", "1152921504606846977", "true blue"],
    "region": ["NA", "EU", "APAC"],
    "cased": ["aB", "Ab", "é x", "éx"],
    "turkish": ["kır", "kir", "ılık"],
    "shop": [f"Café {letter}{other}" for letter in "abcdefgh" for other in "abcdefgh"],  # all rare
}
WORDS = ["ótimo", "péssimo", "टूटा", "straße", "İyi", "没有", "việt", "not", "the", "box", "😀"]
STRANGERS = ["", " ", "?", "N/A", "Paris", "ab", "-0", "1e1", "TRUE", "1,5", "e\u0301\u0323", "\\N"]


def decomposed_out_of_order(text):
    return unicodedata.normalize("NFD", text).replace("\u0323\u0302", "\u0302\u0323")


def respelled(name, text, random):
    """Another spelling of the same value."""
    ways = [
        decomposed_out_of_order,
        lambda text: f"\ufeff {text}\t\xa0",
        lambda text: text.replace(" ", "\xa0"),
    ]
    if name == "turkish":
        ways.append(lambda text: text.replace("i", "İ").upper())
    elif name != "cased":
        ways += [str.upper, str.lower, lambda text: text.replace("SS", "ß").replace(" ", "  ")]
    if name == "code" and text.isdigit() and len(text) < 9:
        text = random.choice(["{}.0", "+{}", "{},00", "{}e+00"]).format(text)
    for i in random.choice(len(ways), 2, replace=False):
        text = ways[i](text)
    return text


def drawn(random, n_rows):
    X = pd.DataFrame({name: random.choice(known, n_rows) for name, known in CATEGORIES.items()})
    remarks = [" ".join(random.choice(WORDS, 6)) for _ in range(n_rows)]
    return X.assign(remark=remarks, amount=random.normal(size=n_rows).round(2))


def untidy(X, random):
    texts = X.columns.drop("amount")
    return X.assign(**{name: [respelled(name, x, random) for x in X[name]] for name in texts})


def graph_of(model):
    session = onnxruntime.InferenceSession(impanel.to_onnx(model).SerializeToString())

    def answer(X):
        types = {
            one.name: object if "string" in one.type else float for one in session.get_inputs()
        }
        inputs = {name: X[[name]].to_numpy(dtype) for name, dtype in types.items()}
        return session.run(None, inputs)[1]

    return answer


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """A saved model that relies on every column, and its graph."""
    random, path = np.random.default_rng(0), tmp_path_factory.mktemp("doors") / "model.impanel"
    X = drawn(random, 200)
    X.loc[::9, "city"] = None
    odd = sum(X[name].isin(known[::2]) for name, known in CATEGORIES.items())
    y = odd + 2 * X["remark"].str.contains("ótimo") + X["city"].isna() > 4
    members = [LogisticRegression(), DecisionTreeClassifier(max_depth=2)]
    model = impanel.AutoClassifier(
        portfolio=members, time_budget=None, cv=2, text="remark", use=[*X], n_jobs=1, random_state=0
    )
    impanel.save(model.fit(X, y), path)

    return model, path, graph_of(model)


@pytest.mark.parametrize("seed", range(int(os.environ.get("IMPANEL_EXAMPLES", 3))))
def test_untidy_rows_get_one_answer_alone_and_among_others(fitted, seed, run, tmp_path):
    (model, path, graph), random = fitted, np.random.default_rng(seed + 1)
    clean = drawn(random, 70)
    for name in [*CATEGORIES, "remark"]:
        clean.loc[random.choice(70, 8), name] = random.choice(STRANGERS, 8)
    X = untidy(clean, random).mask(clean.isin(STRANGERS), " " + clean.astype(str))
    X = X.astype({"amount": float})
    expected = model.predict_proba(clean)
    assert len(np.unique(expected[:, 0].round(6))) > 60

    def command(rows):
        rows.to_csv(tmp_path / "new.csv", index=False, quoting=csv.QUOTE_ALL)
        run("predict", path, tmp_path / "new.csv", "--proba", "-o", tmp_path / "out.csv")
        return pd.read_csv(tmp_path / "out.csv").iloc[:, -2:]

    def records(rows):
        return model.predict_proba(rows.rename(columns={"city": "City"}).to_dict("records"))

    def plain_records(rows):
        return model.predict_proba(rows.to_dict("records"))

    for door in (command, model.predict_proba, records, plain_records, graph):
        for rows in (np.arange(70), *random.choice(70, (4, 1))):
            found = door(X.iloc[rows])
            np.testing.assert_allclose(found, expected[rows], atol=1e-6, err_msg=door.__name__)


@pytest.mark.parametrize("german", [False, True])
def test_the_graph_reads_codes_of_any_length_in_any_locale(fitted, german, tmp_path, monkeypatch):
    codes = ["0.50", "0,5", ".5", "5e-1", "+1.", "1.5", "2.75", "0.1e+2", "100e-02", "-0.0", "1e99"]
    codes += [
        "9" * 400,
        "0" * 400 + "2",
        "1." + "0" * 400,
        "0." + "0" * 400 + "1",
        "9" * 300 + "e99",
    ]
    X = drawn(np.random.default_rng(0), 1).iloc[[0] * len(codes)].assign(code=codes)
    expected, before = fitted[0].predict_proba(X), locale.setlocale(locale.LC_NUMERIC)
    try:
        if german:
            command = ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE"]
            if not shutil.which("localedef") or subprocess.run(command, check=False).returncode:
                pytest.skip("needs the sources of a German locale")
            monkeypatch.setenv("LOCPATH", str(tmp_path))
            locale.setlocale(locale.LC_NUMERIC, "de_DE")
        np.testing.assert_allclose(fitted[2](X), expected, atol=1e-6)
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)


def test_the_graph_answers_zero_rows(fitted):
    assert fitted[2](drawn(np.random.default_rng(0), 1)[:0]).shape == (0, 2)


def test_a_blank_beside_a_long_code_does_not_round_it(fitted):
    record = drawn(np.random.default_rng(0), 1).to_dict("records")[0] | {"code": 2**60 + 1}
    among = fitted[0].predict_proba([record] + [record | {"code": None}] * 200)
    np.testing.assert_allclose(among[:1], fitted[0].predict_proba(record))


def test_a_date_is_missing_or_refused_but_never_misread():
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=20)})
    model = impanel.SelectiveClassifier([LogisticRegression()], All()).fit(X, np.arange(20) > 5)
    graph, cast = graph_of(model), np.array(["NaT"], "datetime64[D]").astype(float)
    np.testing.assert_allclose(
        graph(pd.DataFrame({"day": cast})), model.predict_proba({"day": None})
    )
    with pytest.raises(Exception, match="Pass day as days since 1970"):
        graph(pd.DataFrame({"day": [1.7e9]}))


def test_the_graph_of_a_released_model_answers_as_that_does():
    folder = Path(__file__).parents[1] / "promises" / "format-2"
    model, X = impanel.load(folder / "worded.impanel"), pd.read_csv(folder / "rows.csv")
    X = X.assign(shop=" " + X["shop"].str.upper(), remark=X["remark"] + " Ko\u0308ln İ")
    X.loc[0, ["item", "remark"]] = "new", "NA"
    np.testing.assert_allclose(graph_of(model)(X), model.predict_proba(X), atol=1e-9)
