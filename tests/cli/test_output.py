"""Output arrives or the command says why not, whatever state the streams and folders are in."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from impanel.cli import console
from impanel.errors import InputError
from impanel.io.outputs import check_writable, replacing
from impanel.io.writing import write_table
from impanel.reports.formats import Sheet, as_plain_text

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs sh, /dev/full and /proc")

TABLE = pd.DataFrame({"a": [1]})
PRELUDE = """
import os, signal, sys
from impanel.cli.console import *
from impanel.io.outputs import check_outputs, replacing
prepare_streams()
def write(path):
    with replacing(path, "table") as draft:
        draft.write_text("new\\n")
"""


@pytest.fixture
def shell(tmp_path):
    def run_python(code, redirection="", **environment):
        command = ["sh", "-c", f'"$0" -c "$1" {redirection}', sys.executable, PRELUDE + code]
        return subprocess.run(
            command, cwd=tmp_path, capture_output=True, env=os.environ | environment
        )

    return run_python


@pytest.mark.parametrize(("path", "number"), [("/dev/stdout", 1), ("/dev/fd/3", 3)])
def test_an_open_stream_is_added_to(shell, tmp_path, path, number):
    (tmp_path / "all.csv").write_text("old\n")
    shell(f"write({path!r})", f"{number}>> all.csv")
    assert (tmp_path / "all.csv").read_text() == "old\nnew\n"


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full", "2</dev/null"])
def test_a_useless_standard_error_loses_nothing(shell, tmp_path, redirection):
    result = shell("show_note('a'); sys.stderr.flush(); write('model')", redirection)
    assert (result.returncode, (tmp_path / "model").read_text()) == (0, "new\n")


@pytest.mark.parametrize("redirection", [">&-", ">/dev/full"])
def test_results_never_vanish_in_silence(shell, redirection):
    assert b"Cannot write standard output" in shell("show_json(1)", redirection).stderr


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("write", ["sys.stdout.buffer.write(bytes(5000))", "show_json('x' * 5000)"])
def test_a_write_that_is_cut_short_fails_once(shell, tmp_path, write, unbuffered):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    result = shell(f"{limit}; {write}", "> out", PYTHONUNBUFFERED=unbuffered)
    assert (result.returncode, (tmp_path / "out").stat().st_size) == (1, 1000)
    assert result.stderr.lower().count(b"file too large") == 1


@pytest.mark.parametrize(
    ("code", "redirection"),
    [("['-'], table='in.csv'", "< in.csv"), ("['in.csv'], table='-'", ">> in.csv")],
)
def test_an_input_behind_a_standard_stream_is_not_written(shell, tmp_path, code, redirection):
    (tmp_path / "in.csv").write_text("a,b\n1,2\n")
    assert b"overwrite a file in use" in shell(f"check_outputs({code})", redirection).stderr
    assert shell(f"check_outputs({code})").returncode == 0


def test_a_standard_output_that_is_not_utf8(shell):
    code = r"say('\u662f'); show_json(['\u662f\xe9'])"
    said, result = shell(code, PYTHONIOENCODING="cp1252").stdout.split(b"\n", 1)
    assert (said, json.loads(result)) == (rb"\u662f", ["是é"])


def test_termination_leaves_no_draft(shell, tmp_path):
    code = "with replacing('out', 'table'): signal.raise_signal(signal.SIGTERM)"
    assert (shell(code).returncode, list(tmp_path.iterdir())) == (143, [])


def test_a_failed_write_names_its_path():
    with pytest.raises(InputError, match="/dev/full: no space"):
        write_table([TABLE], Path("/dev/full"))


def test_places_that_cannot_be_written_are_found_early(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "gone" / "model")
    for path in (tmp_path / "link", tmp_path / ("x" * 300), Path("/proc/model")):
        with pytest.raises(InputError, match=f"Cannot write {path}"):
            check_writable(path, "model")
    with replacing(longest := tmp_path / ("x" * 255), "table") as draft:
        draft.write_text("kept")
    assert longest.read_text() == "kept"


def test_control_characters_are_spelled_out(capsys):
    text = "a\x1b[2J\x9b\r\u202e"
    for show in (console.say, console.show_note, console.show_error):
        show(text)
    print(as_plain_text(Sheet.of_records([{text: text}])))
    assert "".join(capsys.readouterr()).count(r"a\x1b[2J\x9b\r\u202e") == 5
    console.show_json(text)
    assert (shown := capsys.readouterr().out).strip().isprintable()
    assert json.loads(shown) == text
