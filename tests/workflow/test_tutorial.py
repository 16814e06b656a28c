"""The tutorial's every step gives the same through the commands as through Python."""

import json
import re
import shlex
import zipfile
from functools import partial
from pathlib import Path

import impanel
from impanel.classifiers.methods import METHODS

TUTORIAL = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text(encoding="utf-8")
SHELL, (MAKE_FILES, *PYTHON) = (
    re.findall(rf"^```{language}\n(.*?)^```", TUTORIAL, re.DOTALL | re.MULTILINE)
    for language in ("sh", "python")
)
WRITTEN = {"loans.impanel", "calls.csv", "flags.csv"}
WRITTEN |= {f"{name}.html" for name in ("fit", "reasons", "drift", "scores")}


def content(path):
    if path.suffix != ".impanel":
        return path.read_text(encoding="utf-8")
    with zipfile.ZipFile(path) as model:  # parsed, since the command's 20 seconds are 20.0
        return json.loads(model.read("model.json")), model.read("arrays.bin")


def test_both_ways_give_the_same_model_lists_json_and_reports(
    run, tmp_path, monkeypatch, capsys, recwarn
):
    # With one family, the clock has no say in which members are tried.
    monkeypatch.setitem(METHODS, "auto", partial(impanel.AutoClassifier, portfolio=["linear"]))
    shell, python, results = tmp_path / "shell", tmp_path / "python", []
    names = {"print": lambda result: (results.append(result), print(result))}
    for folder in (shell, python):
        folder.mkdir()
        monkeypatch.chdir(folder)
        exec(MAKE_FILES, {})
    given = {path.name for path in shell.iterdir()}

    for command, code in zip(SHELL, PYTHON, strict=True):
        monkeypatch.chdir(python)
        recwarn.clear(), results.clear(), capsys.readouterr()
        exec(code, names)
        printed, warned = capsys.readouterr().out, {str(one.message) for one in recwarn}

        monkeypatch.chdir(shell)
        arguments = shlex.split(command)[1:]
        done = run(*arguments)
        assert done.status == 0, done.err
        assert {line.removeprefix("Note: ") for line in done.err.splitlines()} == warned
        if arguments[0] == "fit":  # which has just said the notes that `show` repeats
            assert done.out == results[0].in_brief("loans.impanel") + "\n"
            done = run(*(arguments := ["show", "loans.impanel"]))
        assert done.out == printed
        if results:
            without_report = re.sub(r"--report \S+", "", " ".join(arguments)).split()
            assert json.loads(run(*without_report, "--json").out) == results[0].to_dict()

    assert {path.name for path in shell.iterdir()} - given == WRITTEN
    for name in sorted(WRITTEN):
        assert content(python / name) == content(shell / name), name
    assert impanel.load("loans.impanel").report().to_html() == content(shell / "fit.html")

    late = impanel.read_table("ended.csv")["status"] == "late"
    assert late[names["calls"].index].mean() > 3 * late.mean()
