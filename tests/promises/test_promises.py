"""Programs and model files from earlier releases keep working.

`tests/record_promises.py` adds to the records.
"""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import surface
from specimens import behaviour
from subjects import concrete_subclasses

from impanel import load
from impanel._runtime.storable import CLASSES
from impanel.classifiers.base import TableClassifier
from impanel.classifiers.methods import METHODS
from impanel.storage.model_file import FORMAT_VERSION

HERE = Path(__file__).parent
MODELS = sorted(HERE.glob("format-*/*.impanel"))
PROMISED = json.loads((HERE / "public.json").read_text())


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_saved_model_opens_whole(path, run):
    expected = json.loads(path.with_suffix(".json").read_text())
    if path.stem == "embedded":
        pytest.importorskip("onnxruntime")
    model = load(path)
    found = behaviour(model, pd.read_csv(path.with_name("rows.csv")))
    for key, recorded in expected.items():
        if key in ("members", "predictions"):
            assert found[key] == recorded
        else:
            np.testing.assert_allclose(found[key], recorded, atol=1e-6, err_msg=key)
    if isinstance(model, TableClassifier):
        shown = json.loads(run("show", path, "--json").out)
        assert [member["member"] for member in shown["members"]] == expected["members"]


def test_every_method_and_every_storable_kind_is_in_a_saved_model():
    current = [path for path in MODELS if path.parent.name == f"format-{FORMAT_VERSION}"]
    assert set(METHODS) - {path.stem for path in current} == set()
    manifests = [json.loads(zipfile.ZipFile(path).read("model.json")) for path in current]
    kinds = {packed["kind"] for manifest in manifests for packed in manifest["objects"]}
    concrete_subclasses(TableClassifier)  # imports every module, which fills the register
    assert set(CLASSES) - kinds == set()


def assert_takes(offered, promised, name):
    positional, keyword = offered["positional"], offered["keyword"]
    assert positional[: len(promised["positional"])] == promised["positional"], name
    assert set(promised["keyword"]) <= {*positional, *keyword}, name


def test_every_promised_name_still_takes_its_parameters():
    offered = surface.parameters()
    assert offered.keys() == PROMISED["names"].keys()
    for name, promised in PROMISED["names"].items():
        assert_takes(offered[name], promised, name)


def test_every_documented_member_of_a_class_still_takes_its_parameters():
    classes = surface.public_objects()
    for path, promised in PROMISED["members"].items():
        owner, _, name = path.rpartition(".")
        assert_takes(surface.parameters_of(getattr(classes[owner], name)), promised, path)


def test_every_promised_key_is_still_in_the_json(tmp_path):
    offered = surface.json_keys(tmp_path)
    for command, promised in PROMISED["json"].items():
        assert set(promised) - set(offered[command]) == set(), command


def test_every_promised_flag_and_method_is_still_there():
    offered = surface.flags()
    for command, promised in PROMISED["flags"].items():
        assert set(promised) - set(offered[command]) == set(), command
    assert set(PROMISED["methods"]) - set(METHODS) == set()
