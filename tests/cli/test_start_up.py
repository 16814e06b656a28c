"""A short `predict` loads nothing that trains, and no kernel, and answers as a long one does."""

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
from impanel._kernels.jit import one_off
from impanel.classifiers.base import TableClassifier
from impanel.cli import console

RECORDS = Path(__file__).parents[1] / "promises" / "format-2"
PREDICT_AND_LIST_MODULES = """
import atexit, sys
atexit.register(lambda: print(*sys.modules))
from impanel.cli import main
main(["predict", *sys.argv[1:]])
"""


@pytest.mark.parametrize("path", sorted(RECORDS.glob("*.impanel")), ids=lambda path: path.stem)
def test_few_rows_get_the_same_answer_without_kernels(path):
    model, rows = load(path), pd.read_csv(RECORDS / "rows.csv")[:8]
    answer = model.predict_proba if isinstance(model, TableClassifier) else model.transform
    expected = answer(rows)
    with one_off():
        np.testing.assert_allclose(answer(rows), expected, atol=1e-12)


@pytest.mark.parametrize("name", ["auto", "worded", "greedy"])
def test_one_row_loads_no_learner_and_no_kernel(name, tmp_path):
    pd.read_csv(RECORDS / "rows.csv")[:1].to_csv(tmp_path / "row.csv", index=False)
    files = [RECORDS / f"{name}.impanel", tmp_path / "row.csv"]
    out = subprocess.check_output([sys.executable, "-c", PREDICT_AND_LIST_MODULES, *files])
    assert out.startswith(b"prediction")
    unwanted = {"lightgbm", "matplotlib", "sklearn.ensemble", "sklearn.metrics", "numba.np.linalg"}
    assert unwanted.intersection(out.decode().split()) == set()


def test_a_kernel_is_compiled_once_numpy_has_cost_enough(monkeypatch):
    monkeypatch.setattr(jit, "SECONDS_WITHOUT_KERNEL", 1)
    never_called = jit.kernel(lambda: 0)
    assert [jit.is_worth_using(never_called, 5, 0.4) for _ in range(3)] == [False, False, True]


def test_a_terminal_is_told_of_each_compilation(monkeypatch):
    screen = io.StringIO()
    monkeypatch.setattr(console, "err", Console(file=screen, force_terminal=True))
    scope = {"__name__": "impanel._kernels.sums"}
    exec("def add_one(x): return x + 1", scope)  # has no file, and so no cache
    add_one = jit.kernel(scope["add_one"])
    with console.reporting():
        assert [add_one(1), add_one(2)] == [2, 3]
    assert screen.getvalue().count("Compiling sums.add_one") == 1
