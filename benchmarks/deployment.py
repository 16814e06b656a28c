"""ONNX graphs against their models, one record beside a frame and AutoGluon, and start-up.

`--models` holds what `auto.py --models` and `business.py --models` saved. Run on an idle machine.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from auto import geometric_mean, timed_fit
from business import usual_cv
from common import parser_for
from holdout import csv_tables, scores, split
from peers import autogluon_scores

import impanel
from impanel.errors import InputError
from impanel.export.writing import feed, run

ONE_ANSWER = """
import sys, numpy, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1])
cells = {True: numpy.array([[""]], dtype=object), False: numpy.array([[1.0]])}
print(session.run(None, {i.name: cells["string" in i.type] for i in session.get_inputs()}))
"""
OLD_ONE_ROW = """
import json, sys, warnings, impanel
from holdout import one_row_seconds, split
warnings.simplefilter("ignore")
X, X_test, y, _ = split(sys.argv[1])
model = impanel.AutoClassifier(n_jobs=2, random_state=0).fit(X, y)
print(json.dumps(one_row_seconds(model.predict_proba, X_test, 50)))
"""
STARTED = ("heart-statlog", "adult", "hotel-bookings", "banking-intents")


def saved_models(args):
    paths = csv_tables(args.data) | csv_tables(args.data / "hard")
    for name, path in paths.items():
        if name in (args.tables or [name]) and (file := args.models / f"{name}.impanel").exists():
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
            before, after = (
                scores(y_test, one.predict_proba(X_test), one.classes_)["log_loss"]
                for one in (free, model)
            )
            cost = f"; exportable changes log loss {before:.4f} to {after:.4f}"
        gap = np.abs(run(graph, feed(model.schema_, X_test))[1] - model.predict_proba(X_test)).max()
        print(f"{name:26} gap {gap:.0e}, {graph.ByteSize() / 1e6:.1f} MB{cost}", flush=True)


def median_seconds(function, inputs):
    function(inputs[0])
    times = []
    for one in inputs:
        start = time.perf_counter()
        function(one)
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def records(args):
    found = {}
    for name, path, file in saved_models(args):
        model, rows = impanel.load(file), split(path)[1][:50]
        found[name] = {
            "record": median_seconds(model.predict_proba, rows.to_dict("records")),
            "frame": median_seconds(model.predict_proba, [rows[i : i + 1] for i in range(50)]),
        }
        if args.earlier and path.parent == args.data:
            command = [sys.executable, "-c", OLD_ONE_ROW, path]
            places = os.pathsep.join([str(args.earlier), str(Path(__file__).parent)])
            answer = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": places})
            found[name]["earlier frame"] = json.loads(answer)
    table = pd.DataFrame(found).T
    if args.autogluon:
        peers = [
            autogluon_scores(args.autogluon, folder, 0, names).one_row
            for folder in (args.data, args.data / "hard")
            if (names := [name for name in csv_tables(folder) if name in found])
        ]
        table["autogluon"] = pd.concat(peers)
    print((1000 * table).round(3).to_string())
    for rival in table.columns[1:]:
        ratios = (table[rival] / table["record"]).dropna()
        print(
            f"{rival}: {geometric_mean(ratios):.1f} times a record's time, on {len(ratios)} tables"
        )


def process(command):
    """Seconds and peak megabytes. `time` is the parent, since a peak starts from the parent's."""
    start = time.perf_counter()
    done = subprocess.run(["time", "-f", "%M", *command], check=True, capture_output=True)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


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
                f"{onnx[1]:.0f} MB ({onnx[1] / ours[1]:.2f})",
                flush=True,
            )


if __name__ == "__main__":
    parts = {"graphs": graphs, "records": records, "start-up": start_up}
    parser = parser_for(__doc__)
    parser.add_argument("--models", type=Path, metavar="DIR", required=True)
    parser.add_argument("--autogluon", metavar="PYTHON", help="the Python that has AutoGluon")
    parser.add_argument("--earlier", type=Path, metavar="SRC", help="an earlier release's source")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("tables", nargs="*")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in [arguments.only] if arguments.only else parts:
        parts[part](arguments)
