"""ONNX graphs against their models, one record beside a frame and AutoGluon, and start-up.

`--models` holds what `auto.py --models` and `business.py --models` saved. Run on an idle machine.
"""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import (
    IMPANEL,
    geometric_mean,
    median_seconds,
    one_row_seconds,
    option,
    run,
    show,
    timed,
    timed_fit,
    usage_of,
)
from peers import AUTOGLUON, autogluon_scores
from public_tables import path_of, paths_in, scores_of, split, usual_cv

import impanel
from impanel.errors import InputError
from impanel.export.writing import feed
from impanel.export.writing import run as run_graph

ONE_ANSWER = """
import sys, numpy, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1])
cells = {True: numpy.array([[""]], dtype=object), False: numpy.array([[1.0]])}
print(session.run(None, {i.name: cells["string" in i.type] for i in session.get_inputs()}))
"""
FIRST_COMMANDS = {
    "fit": "fit loans.csv --target class -o loans.impanel",
    "predict": "predict loans.impanel loans.csv -o predictions.csv",
}
STARTED = ("heart-statlog", "adult", "hotel-bookings", "banking-intents")


def saved_models(args):
    if args.models is None:
        raise SystemExit("This part needs the saved models: give --models DIR.")
    for name, path in args.chosen(paths_in(args.data, "small", "business")).items():
        if (file := args.models / f"{name}.impanel").exists():
            yield name, path, file


def graphs(args):
    """A model that does not export is fitted again with `exportable`, which is all it can cost."""
    for name, path, file in saved_models(args):
        X, X_test, y, y_test = split(path)
        model, cost = impanel.load(file), ""
        try:
            graph = impanel.to_onnx(model)
        except InputError:
            free, model = model, timed_fit(X, y, 60, cv=usual_cv(name), exportable=True)[0]
            graph = impanel.to_onnx(model)
            before, after = (scores_of(one, X_test, y_test)["log_loss"] for one in (free, model))
            cost = f"; exportable changes log loss {before:.4f} to {after:.4f}"
        gap = np.abs(
            run_graph(graph, feed(model.schema_, X_test))[1] - model.predict_proba(X_test)
        ).max()
        print(f"{name:26} gap {gap:.0e}, {graph.ByteSize() / 1e6:.1f} MB{cost}")


def records(args):
    found = {}
    for name, path, file in saved_models(args):
        model, rows = impanel.load(file), split(path)[1][:50]
        found[name] = {
            "record": median_seconds(model.predict_proba, rows.to_dict("records")),
            "frame": one_row_seconds(model.predict_proba, rows, 50),
        }
    table = pd.DataFrame(found).T
    if args.autogluon:
        paths = {name: path for name, path, _ in saved_models(args)}
        table["autogluon"] = autogluon_scores(args.autogluon, paths, 0).one_row
    show(1000 * table, 3)
    for rival in table.columns[1:]:
        ratios = (table[rival] / table["record"]).dropna()
        print(
            f"{rival}: {geometric_mean(ratios):.1f} times a record's time, on {len(ratios)} tables"
        )


def process(command):
    """Seconds and peak megabytes. `time` is the parent, since a peak starts from the parent's."""
    start = partial(subprocess.run, check=True, capture_output=True)
    seconds, done = timed(start, ["time", "-f", "%M", *command])
    return seconds, int(done.stderr.split()[-1]) / 1024


def start_up(args):
    with tempfile.TemporaryDirectory() as folder:
        bare, row, graph = (Path(folder, name) for name in ("bare", "row.csv", "model.onnx"))
        subprocess.run([sys.executable, "-m", "venv", bare], check=True)
        subprocess.run([bare / "bin/pip", "install", "-q", "numpy", "onnxruntime"], check=True)
        for name, path, file in saved_models(args):
            if name not in STARTED:
                continue
            split(path)[1][:1].to_csv(row, index=False)
            impanel.to_onnx(impanel.load(file), graph)
            commands = [
                [bare / "bin/python", "-c", ONE_ANSWER, graph],
                [Path(sys.executable).with_name("impanel"), "predict", file, row],
                [sys.executable, "-c", "import pandas, numba, sklearn.base"],
            ]
            runs = [[process(command) for command in commands] for _ in range(8)]
            onnx, ours, imports = np.median(runs[1:], axis=0)
            print(
                f"{name}: predict {ours[0]:.2f} s, {ours[1]:.0f} MB, {ours[0] / imports[0]:.2f} "
                f"times the imports; ONNX {onnx[0]:.2f} s ({onnx[0] / ours[0]:.2f} of that), "
                f"{onnx[1]:.0f} MB ({onnx[1] / ours[1]:.2f})"
            )


def first_and_second(source, command, folder):
    install = Path(tempfile.mkdtemp(dir=folder))
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(source / "impanel", install / "impanel", ignore=ignored)
    for path in install.rglob("*"):
        path.chmod(0o700)  # a release's source may be read-only
    compileall.compile_dir(install, quiet=1)
    variables = os.environ | {"PYTHONPATH": str(install), "NUMBA_CACHE_DIR": str(install / "cache")}
    options = {"cwd": folder, "env": variables, "stderr": subprocess.DEVNULL}
    return [usage_of(*IMPANEL, *command.split(), **options).seconds for _ in range(2)]


def first_run(args):
    """The first and the second `fit` and `predict` after a fresh install, beside a release's.

    A fresh install is a byte-compiled copy of the source, as pip leaves it, with no compiled
    kernels. The first `predict` has one of its own, as on a machine that is only sent a model.
    """
    sources = {"released": args.released} if args.released else {}
    print(f"{'':18} first  second  difference, in seconds")
    for version, source in (sources | {"this": Path(impanel.__file__).parents[1]}).items():
        with tempfile.TemporaryDirectory() as folder:
            pd.read_csv(path_of(args.data, "credit-approval")).to_csv(
                Path(folder, "loans.csv"), index=False
            )
            for name, command in FIRST_COMMANDS.items():
                first, second = first_and_second(source, command, folder)
                print(f"{version:9} {name:8} {first:5.1f}  {second:6.1f}  {first - second:10.1f}")


if __name__ == "__main__":
    run(
        __doc__,
        [graphs, records, start_up, first_run],
        option("--models", metavar="DIR"),
        AUTOGLUON,
        option("--released", None, "a release's src folder, for `first-run`", metavar="SRC"),
    )
