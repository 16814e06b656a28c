"""What `impanel fit` wrote beside a model, in formats 1 and 2, reaches today's record."""

import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import impanel
from impanel.storage.packing import Packer

HERE = Path(__file__).parent
ABOUT = {"method": "adacost", "rows": 90, "left_out": ["id"], "missing_cells": 7, "na": ["-99"]}
ABOUT |= {"class_rows": [30, 30, 30]}


@pytest.mark.parametrize("folder", ["format-1", "format-2"])
def test_the_facts_of_an_old_fit_are_shown_and_its_markers_still_count(folder, tmp_path):
    with (
        zipfile.ZipFile(HERE / folder / "adacost.impanel") as old,
        zipfile.ZipFile(path := tmp_path / "model", "w") as new,
    ):
        manifest = json.loads(old.read("model.json")) | {"about": Packer().pack(ABOUT)}
        new.writestr("model.json", json.dumps(manifest))
        new.writestr("arrays.bin", old.read("arrays.bin"))
    shown = impanel.load(path).report().to_dict()
    for key in ("method", "rows", "missing_cells", "class_rows"):
        assert shown[key] == ABOUT[key]
    assert shown["columns"]["id"] == "ignored"
    rows = pd.read_csv(HERE / folder / "rows.csv")
    rows.assign(height=-99).to_csv(marked := tmp_path / "marked.csv", index=False)
    rows.assign(height=None).to_csv(blank := tmp_path / "blank.csv", index=False)
    answers = [impanel.predict(path, table, proba=True) for table in (marked, blank)]
    pd.testing.assert_frame_equal(*answers)
