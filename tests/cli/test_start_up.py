"""A short `predict` loads nothing that trains, and answers as a long one does."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from rich.console import Console

from impanel import load
from impanel._kernels import jit
from impanel.classifiers.base import TableClassifier
from impanel.cli import console

RECORDS = Path(__file__).parents[1] / "promises" / "format-2"
PREDICT_AND_LIST_MODULES = """
import sys
from impanel.cli import main
for model in sys.argv[2:]:
    try:
        main(["predict", model, sys.argv[1]])
    except SystemExit:
        print("modules:", *sys.modules)
"""


@pytest.mark.parametrize("path", sorted(RECORDS.glob("*.impanel")), ids=lambda path: path.stem)
def test_few_rows_get_the_answer_that_they_get_among_many(path):
    model, rows = load(path), pd.read_csv(RECORDS / "rows.csv")
    answer = model.predict_proba if isinstance(model, TableClassifier) else model.transform
    np.testing.assert_allclose(answer(rows[:8]), answer(rows)[:8], atol=1e-12)


def test_one_row_loads_no_learner_and_kernels_only_if_it_needs_them(tmp_path):
    row = tmp_path / "row.csv"
    pd.read_csv(RECORDS / "rows.csv")[:1].to_csv(row, index=False)
    models = [RECORDS / f"{name}.impanel" for name in ("auto", "worded", "greedy")]
    models.insert(0, RECORDS.with_name("format-3") / "scorecard.impanel")
    out = subprocess.check_output([sys.executable, "-c", PREDICT_AND_LIST_MODULES, row, *models])
    lines = out.decode().splitlines()
    assert sum(line.startswith("prediction") for line in lines) == len(models)
    after_card, *_, after_all = (line.split() for line in lines if line.startswith("modules:"))
    assert "numba.np.linalg" not in after_card  # numba imports it with the first kernel
    assert {"lightgbm", "matplotlib", "sklearn.ensemble", "sklearn.metrics"}.isdisjoint(after_all)


def test_a_terminal_is_told_of_each_compilation(monkeypatch):
    screen = io.StringIO()
    monkeypatch.setattr(console, "err", Console(file=screen, force_terminal=True))
    scope = {"__name__": "impanel._kernels.sums"}
    exec("def add_one(x): return x + 1", scope)  # has no file, and so no cache
    add_one = jit.kernel(scope["add_one"])
    with console.reporting():
        assert [add_one(1), add_one(2)] == [2, 3]
    assert screen.getvalue().count("Compiling sums.add_one") == 1
