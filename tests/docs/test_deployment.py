"""The deployment page's commands, and the examples that it links to, on the page's own model."""

import json
import os
import re
import runpy
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import impanel
from impanel.selection import All

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "deployment.md").read_text(encoding="utf-8")
RECORD = {"income": 36_000, "purpose": None, "opened": "2024-03-01"}


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("deployment")):
        exec(blocks("python")[0], {})
    return folder


@pytest.fixture
def model(folder, monkeypatch):
    monkeypatch.chdir(folder)
    return impanel.load("loans.impanel")


def test_the_commands_score_a_batch_and_export(model, run):
    pytest.importorskip("onnxruntime")
    for command in "".join(blocks("sh")).splitlines():
        assert run(*command.split()[1:]).status == 0
    expected = model.predict(pd.read_csv("new.csv")).tolist()
    assert pd.read_parquet("scored.parquet")["prediction"].tolist() == expected
    assert Path("loans.onnx").exists()


def test_the_service_answers_and_names_a_bad_record(model, monkeypatch):
    from fastapi.testclient import TestClient

    monkeypatch.setenv("IMPANEL_MODEL", "loans.impanel")
    client = TestClient(runpy.run_path(str(ROOT / "examples" / "service.py"))["app"])
    answer = client.post("/predict", json=RECORD).json()
    assert answer["label"] == model.predict(RECORD)[0]
    assert answer["probabilities"]["late"] == model.predict_proba(RECORD)[0, 0]
    refusal = client.post("/predict", json={"income": 1})
    assert (refusal.status_code, "lacks 'purpose', 'opened'" in refusal.text) == (422, True)


def test_the_service_keeps_long_codes_apart(tmp_path, monkeypatch):
    from fastapi.testclient import TestClient

    X = pd.DataFrame({"code": pd.Categorical([2**60, 2**60 + 1] * 10)})
    model = impanel.SelectiveClassifier([LogisticRegression()], All()).fit(X, ["a", "b"] * 10)
    impanel.save(model, tmp_path / "codes.impanel")
    monkeypatch.setenv("IMPANEL_MODEL", str(tmp_path / "codes.impanel"))
    client = TestClient(runpy.run_path(str(ROOT / "examples" / "service.py"))["app"])
    assert client.post("/predict", json={"code": 2**60 + 1}).json()["label"] == "b"


@pytest.fixture(scope="module")
def node(folder):
    """Runs the Node example on a record, in a zone far from UTC."""
    pytest.importorskip("onnxruntime")
    probe = ["node", "-e", "require('onnxruntime-node')"]
    if not shutil.which("node") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs onnxruntime-node on NODE_PATH, which .ci/run installs")
    impanel.to_onnx(impanel.load(folder / "loans.impanel"), folder / "node.onnx")
    command = ["node", ROOT / "examples" / "score.cjs", folder / "node.onnx"]
    settings = {"capture_output": True, "text": True, "env": os.environ | {"TZ": "Asia/Tokyo"}}
    return lambda record: subprocess.run([*command, json.dumps(record)], **settings)


@pytest.mark.parametrize(
    "cells",
    [
        {"opened": None},
        {"income": "31000", "purpose": " CAR", "opened": "2024-03-01 03:00"},
        {"opened": "2024-03-01T03:00:00+05:30"},
    ],
    ids=str,
)
def test_node_runs_the_graph(model, node, cells):
    record = RECORD | cells
    answer = json.loads(node(record).stdout)
    assert answer["label"] == model.predict(record)[0]
    np.testing.assert_allclose(answer["probabilities"], model.predict_proba(record)[0], atol=1e-9)


@pytest.mark.parametrize(
    "cells",
    [{"opened": "03/01/2024"}, {"opened": "2024-02-30"}, {"opened": 1.7e9}, {"purpose": 2**60}],
    ids=str,
)
def test_node_names_a_cell_that_it_cannot_read(node, cells):
    refusal = node(RECORD | cells)
    assert (refusal.returncode, next(iter(cells)) in refusal.stderr) == (1, True)


@pytest.mark.filterwarnings("ignore")
def test_mlflow_stores_a_signature_and_no_pickle(model, folder, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
    pytest.importorskip("mlflow")
    shutil.copytree(ROOT / "examples", "examples")
    names = {"loans": pd.read_csv("new.csv")}
    exec(blocks("py")[0], names)
    assert names["labels"].tolist() == model.predict(names["loans"]).tolist()
    assert names["logged"].signature.inputs.input_names() == ["income", "purpose", "opened"]
    stored = {path.suffix for path in (folder / "mlruns").rglob("*")}
    assert (".impanel" in stored, ".pkl" in stored) == (True, False)
