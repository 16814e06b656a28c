"""What users see of export: the file, its interface, its refusals and its check of itself."""

import json
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from messy import messy_table
from samples import mixed_table
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.tree import DecisionTreeClassifier
from subjects import quick

import impanel
from impanel import GranularClassifier, MinMaxClassifier, SelectiveClassifier
from impanel.errors import ImpanelWarning, InputError
from impanel.members.trees import Trees
from impanel.selection import All, KnoraU

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")

from impanel.export import writing  # noqa: E402
from impanel.export.graph import predict_proba  # noqa: E402
from impanel.export.writing import feed  # noqa: E402
from impanel.export.writing import run as run_graph  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::impanel.errors.ImpanelWarning")


def panel_of(*members):
    return SelectiveClassifier(list(members), All(), cv="train", random_state=0)


def answer(graph, **cells):
    inputs = {
        name: np.array([[cell]], dtype=object if isinstance(cell, str) else float)
        for name, cell in cells.items()
    }
    return onnxruntime.InferenceSession(graph.SerializeToString()).run(None, inputs)


@pytest.fixture(scope="module")
def model():
    return panel_of(LogisticRegression(), DecisionTreeClassifier()).fit(*messy_table(3, 0))


def test_the_command_writes_a_graph_that_takes_raw_cells(model, run, tmp_path):
    impanel.save(model, tmp_path / "m.impanel")
    result = run("export", tmp_path / "m.impanel", "-o", tmp_path / "m.onnx")
    assert (result.status, "days since 1970" in result.out) == (0, True)
    graph = onnx.load(tmp_path / "m.onnx")
    onnx.checker.check_model(graph, full_check=True)
    assert [output.name for output in graph.graph.output] == ["label", "probabilities"]
    metadata = {entry.key: entry.value for entry in graph.metadata_props}
    assert json.loads(metadata["classes"]) == ["maybe", "no", "yes"]
    assert json.loads(metadata["columns"])["since"] == "date"

    cells = {"height": np.nan, "income": 2e4, "noise": 0, "size": "LARGE", "town": "?", "rooms": 2}
    label, proba = answer(graph, **cells, colour="", member=1, since=365.5)
    row = pd.DataFrame([cells | {"colour": None, "member": True, "since": "1971-01-01 12:00"}])
    np.testing.assert_allclose(proba, model.predict_proba(row), atol=1e-12)
    assert label.tolist() == model.predict(row).tolist()


@pytest.mark.parametrize("labels", [[3, 7], [False, True], [1.0, 2.0], ["é", "字"]])
def test_labels_keep_their_type(labels):
    model = panel_of(DecisionTreeClassifier()).fit([[0], [1]] * 5, labels * 5)
    (label,) = answer(impanel.to_onnx(model), x0=1)[0].tolist()
    assert (label, type(label)) == (labels[1], type(labels[1]))


@pytest.mark.parametrize(
    "goal", [{"threshold": 0.1}, {"threshold": 0.9}, {"costs": {"maybe": 9, ("no", "yes"): 4}}]
)
def test_the_label_follows_the_decision(model, goal):
    decided, X = model.with_decision(positive="maybe", **goal), messy_table(3, 1)[0]
    labels, proba = run_graph(impanel.to_onnx(decided), feed(model.schema_, X))
    assert labels.tolist() == decided.predict(X).tolist() != model.predict(X).tolist()
    np.testing.assert_allclose(proba, model.predict_proba(X), atol=1e-12)


def test_a_column_may_have_any_name():
    X = pd.DataFrame({"label": [0, 1] * 5, "label_": 0, "_0": 0, "_1": 0, "größe [m]": 0})
    model = panel_of(DecisionTreeClassifier()).fit(X + np.eye(10, 5) / 10, ["a", "b"] * 5)
    with pytest.warns(ImpanelWarning, match="pass that column as 'label__'"):
        graph = impanel.to_onnx(model)
    assert answer(graph, **dict.fromkeys(X.columns[1:], 0), label__=1)[0].tolist() == ["b"]


@pytest.mark.parametrize(
    ("unfitted", "names"),
    [
        (quick(SelectiveClassifier, selector=KnoraU()), "KnoraU, which selects members for each"),
        (quick(GranularClassifier, estimator=LogisticRegression()), "GranularClassifier"),
        (quick(MinMaxClassifier, clean=True), "clean=True"),
        (
            panel_of(("q", QuadraticDiscriminantAnalysis()), ("g", GaussianProcessClassifier())),
            r"'q' \(QuadraticDiscriminantAnalysis\).*'g' \(GaussianProcessClassifier\)",
        ),
        (panel_of(make_pipeline(Normalizer(), LogisticRegression())), "pipeline with Normalizer"),
    ],
)
def test_the_rest_is_refused_by_name(unfitted, names, tmp_path):
    X, y = mixed_table(40, missing=0)
    with pytest.raises(InputError, match=f"Cannot export .*{names}.*--exportable"):
        impanel.to_onnx(unfitted.fit(X[["height", "noise"]], y), tmp_path / "m.onnx")
    assert list(tmp_path.iterdir()) == []


def with_lower_thresholds(trees):
    return replace(trees, threshold=np.nextafter(trees.threshold, -np.inf))


def with_missing_cells_turned(trees):
    return replace(trees, flags=trees.flags ^ 1)


@pytest.mark.parametrize("fault", [with_lower_thresholds, with_missing_cells_turned])
def test_a_graph_that_differs_in_the_least_is_not_written(model, fault, tmp_path, monkeypatch):
    sound = predict_proba.parts[Trees]
    monkeypatch.setitem(predict_proba.parts, Trees, lambda trees, X: sound(fault(trees), X))
    (tmp_path / "m.onnx").write_text("earlier")
    with pytest.raises(InputError, match="differ from the model's on .* probe rows"):
        impanel.to_onnx(model, tmp_path / "m.onnx")
    assert (tmp_path / "m.onnx").read_text() == "earlier"


def test_a_graph_too_large_for_its_format_is_refused(model, monkeypatch):
    monkeypatch.setattr("impanel.export.graph._MOST_BYTES", 500)
    with pytest.raises(InputError, match="the most that an ONNX file holds"):
        impanel.to_onnx(model)


def test_without_the_extra_the_message_names_it(model, monkeypatch):
    monkeypatch.delitem(sys.modules, writing.__name__)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(InputError, match=r"needs onnx.*impanel\[onnx\]"):
        impanel.to_onnx(model)
