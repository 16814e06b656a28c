"""No output takes the place of an input or of a file of another kind, on any system."""

import errno
import io
import os
import sys
from pathlib import Path

import joblib
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB

import impanel
from impanel.cli import console
from impanel.errors import InputError
from impanel.io.outputs import check_outputs, check_writable, replacing
from impanel.io.writing import write_table
from impanel.reports.plots.importance import write_score_plot
from impanel.reports.result import written

TABLE = pd.DataFrame({"a": [1, 2], "b": ["x", "y"]})
KINDS = ["model", "table", "report", "graph", "picture"]


@pytest.fixture(scope="module")
def model():
    return impanel.SelectiveClassifier([GaussianNB()], cv=2).fit(*load_iris(return_X_y=True))


@pytest.mark.parametrize(
    ("name", "kind", "write"),
    [
        ("m.impanel", "model", lambda model, path: impanel.save(model, path)),
        ("m.onnx", "graph", lambda model, path: impanel.to_onnx(model, path)),
        ("t.csv", "table", lambda _, path: write_table([TABLE], path)),
        ("t.xlsx", "table", lambda _, path: write_table([TABLE], path)),
        ("t.parquet", "table", lambda _, path: write_table([TABLE], path)),
        ("r.html", "report", lambda _, path: written("<!doctype html>\n<p>a, b\n", path, "report")),
        ("p.png", "picture", lambda _, path: write_score_plot(TABLE["a"], "a", path)),
        ("p.svg", "picture", lambda _, path: write_score_plot(TABLE["a"], "a", path)),
    ],
)
def test_only_its_own_kind_replaces_a_file_whatever_its_name(model, tmp_path, name, kind, write):
    if kind == "graph":
        pytest.importorskip("onnxruntime")
    write(model, path := tmp_path / name)
    write(model, path)
    for suffix in ("", ".impanel", ".csv"):
        path = path.rename(tmp_path / f"renamed{suffix}")
        check_writable(path, kind)
        for other in set(KINDS) - {kind}:
            with pytest.raises(InputError, match=f"holds a {kind}, which a {other} would"):
                check_writable(path, other)


def test_saving_from_python_spares_a_table(model, tmp_path):
    (path := tmp_path / "names.csv").write_text("name\nAda\n")
    with pytest.raises(InputError, match="delete it first"):
        impanel.save(model, path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("name\nAda\n", [path])


def test_an_unknown_file_is_spared_but_an_empty_or_damaged_one_is_not(tmp_path):
    joblib.dump([0] * 9, unknown := tmp_path / "model.pkl")
    (empty := tmp_path / "empty").touch()
    for kind in KINDS:
        check_writable(empty, kind)
        with pytest.raises(InputError, match="holds something else"):
            check_writable(unknown, kind)
    check_writable(unknown.rename(tmp_path / "model.impanel"), "model")


def test_files_are_compared_by_identity(tmp_path):
    write_table([TABLE], table := tmp_path / "in.csv")
    os.link(table, tmp_path / "twin.csv")
    with pytest.raises(InputError, match="twin.csv would overwrite a file in use"):
        check_outputs([TABLE, None, str(table)], table=tmp_path / "twin.csv")
    check_outputs([table], table=tmp_path / "other.csv", report=os.devnull, model=os.devnull)


@pytest.mark.parametrize("twin", ["KÖLN", "ko\u0308ln", "sub/../köln"])
def test_two_new_outputs_may_not_be_one_file_on_macos(tmp_path, twin):
    (tmp_path / "sub").mkdir()
    with pytest.raises(InputError, match="would overwrite"):
        check_outputs([], model=tmp_path / "köln", report=tmp_path / twin)


def test_an_output_is_made_in_its_folder_with_the_usual_permissions(tmp_path):
    """On Windows a file inherits its permissions from the folder where it is first made."""
    (usual := tmp_path / "usual").touch()
    with replacing(path := tmp_path / "out.csv", "table") as draft:
        assert draft.parent == tmp_path
    assert path.stat().st_mode == usual.stat().st_mode
    path.chmod(0o600)
    private = path.stat().st_mode
    with replacing(path, "table") as draft:
        assert draft.stat().st_mode == private
    assert path.stat().st_mode == private


def refuse(*_, **__):
    raise PermissionError(errno.EACCES, "Access is denied")


def test_a_folder_that_refuses_is_asked_once(tmp_path, monkeypatch):
    tries = []
    with monkeypatch.context() as patch:
        patch.setattr(os, "open", lambda *_: tries.append(1) or refuse())
        with pytest.raises(InputError, match="permission denied. Choose another place"):
            check_writable(tmp_path / "out.csv", "table")
    assert tries == [1]


def test_a_workbook_that_is_open_in_excel_is_refused_before_the_work(tmp_path, monkeypatch):
    write_table([TABLE], path := tmp_path / "out.xlsx")
    monkeypatch.setattr(Path, "open", refuse)  # as Windows answers, while `os.access` agrees
    with pytest.raises(InputError, match="open in Excel"):
        check_outputs([], table=path)


class WindowsConsole(io.RawIOBase):
    """Has no use for its descriptor, and takes only some bytes at a time."""

    shown = b""

    def writable(self):
        return True

    def write(self, data):
        self.shown += bytes(data[:4])
        return len(data[:4])


def test_notes_reach_a_console_through_pythons_own_stream(monkeypatch):
    stream = io.TextIOWrapper(io.BufferedWriter(raw := WindowsConsole()), "utf-8")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        patch.setattr(sys, "__stderr__", stream)
        console.prepare_streams()
        console.show_note("Köln 北京")
    assert raw.shown.decode().strip() == "Note: Köln 北京"
