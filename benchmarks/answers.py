"""How fast a saved model answers: a batch, one record, and a row's reasons.

The models are the defaults of the business and arena tables. With --released, that release fits
them, and both it and this code open the same files. Times are CPU time on one thread.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from common import (
    CACHE,
    compile_kernels,
    cpu_seconds,
    geometric_mean,
    in_turns,
    median_seconds,
    option,
    run,
    show,
    timed_fit,
)
from public_tables import load_table, paths_in, split, usual_cv

import impanel

ROWS, ROWS_OF_TEXT, ROWS_EXPLAINED = 100_000, 10_000, 6


def tables(args):
    return args.chosen(
        paths_in(args.data, "business", "arena") | {"adult": args.data / "adult.csv.gz"}
    )


def model_path(args, name):
    return CACHE / "answers" / f"{name}-{args.seconds}.impanel"


def in_the_release(args, part):
    """What the release prints for a part of this script."""
    variables = os.environ | {"PYTHONPATH": str(args.released)}
    command = [sys.executable, *sys.argv, "--only", part, "--is-released"]
    return subprocess.run(command, env=variables, check=True, stdout=subprocess.PIPE).stdout


def models(args):
    if args.released and not args.is_released:
        in_the_release(args, "models")
        return
    compile_kernels()
    for name, path in tables(args).items():
        if not (file := model_path(args, name)).exists():
            X, _, y, _ = split(path)
            file.parent.mkdir(parents=True, exist_ok=True)
            impanel.save(timed_fit(X, y, args.seconds, cv=usual_cv(name))[0], file)


def opened(args):
    for name, path in tables(args).items():
        model = impanel.load(model_path(args, name))
        model.n_jobs = 1
        yield name, model, split(path)[1]


def beside_the_release(args, part, measure):
    ours = {name: measure(model, rows) for name, model, rows in opened(args)}
    if args.is_released:
        print(json.dumps(ours))
        return
    table = pd.DataFrame({"now": ours})
    if args.released:
        table["released"] = pd.Series(json.loads(in_the_release(args, part)))
        table["times as fast"] = table["released"] / table["now"]
    table.loc["geometric mean"] = table.apply(geometric_mean)
    show(table, 3)


def batches(args):
    """Seconds for 100,000 rows of a frame. Texts repeat in a larger sample, so they get fewer."""

    def seconds(model, rows):
        n_rows = min(len(rows), ROWS_OF_TEXT) if model.schema_.free_text.any() else ROWS
        rows = rows.sample(n_rows, replace=n_rows > len(rows), random_state=0)
        model.predict_proba(rows[:5_000])
        return cpu_seconds(model.predict_proba, rows)[0] * ROWS / n_rows

    beside_the_release(args, "batches", seconds)


def records(args):
    """Milliseconds for one dict."""

    def milliseconds(model, rows):
        rows = rows[:200].astype(object).where(rows[:200].notna(), None)
        return 1_000 * median_seconds(model.predict_proba, rows.to_dict("records"))

    beside_the_release(args, "records", milliseconds)


def reasons(args):
    """Milliseconds for each row with three reasons."""

    def milliseconds(model, rows):
        impanel.predict(model, rows[:2], reasons=3)
        n_rows = ROWS_EXPLAINED * (1 if args.is_released else 5)
        without = cpu_seconds(lambda: impanel.predict(model, rows[:n_rows]))[0]
        seconds = cpu_seconds(lambda: impanel.predict(model, rows[:n_rows], reasons=3))[0]
        return 1_000 * (seconds - without) / n_rows

    beside_the_release(args, "reasons", milliseconds)


def trees(args):
    """Seconds for 100,000 rows through the same 500 LightGBM trees of 31 leaves."""
    import lightgbm
    import onnxruntime
    from onnxmltools import convert_lightgbm
    from onnxmltools.convert.common.data_types import FloatTensorType

    from impanel.members.tree_libraries import from_lightgbm_text

    found = {}
    for name in args.chosen(["credit-card-default", "electricity", "heloc"]):
        X, y = load_table(args.data, name)
        X = X.select_dtypes("number").to_numpy(float)
        booster = lightgbm.train(
            {"objective": "binary", "verbosity": -1}, lightgbm.Dataset(X, y == y.iloc[0]), 500
        )
        X = X[np.random.default_rng(0).integers(len(X), size=ROWS)]
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        graph = convert_lightgbm(
            booster, initial_types=[("X", FloatTensorType([None, X.shape[1]]))], zipmap=False
        )
        session, single = (
            onnxruntime.InferenceSession(graph.SerializeToString(), settings),
            np.float32(X),
        )
        own = from_lightgbm_text(booster.model_to_string())
        peers = {
            "impanel": lambda: own.predict_proba(X),  # noqa: B023
            "LightGBM": lambda: booster.predict(X, num_threads=1),  # noqa: B023
            "ONNX Runtime": lambda: session.run(None, {"X": single}),  # noqa: B023
            "TL2cgen": _compiled(booster, X, Path(CACHE, f"{name}.so")),
        }
        found[name] = dict(zip(peers, in_turns(list(peers.values()), 3)[0], strict=True))
    show(table := pd.DataFrame.from_dict(found, "index"), 3)
    print(f"Times as fast: {geometric_mean(table.iloc[:, 1:].min(axis=1) / table['impanel']):.1f}")


def _compiled(booster, X, path):
    import tl2cgen
    import treelite

    tl2cgen.export_lib(treelite.frontend.from_lightgbm(booster), "gcc", path, {"quantize": 1})
    predictor, rows = tl2cgen.Predictor(path, nthread=1), tl2cgen.DMatrix(X)
    return lambda: predictor.predict(rows)


if __name__ == "__main__":
    run(
        __doc__,
        [models, batches, records, reasons, trees],
        option("--released", None, "a release's src folder", metavar="SRC"),
        option("--seconds", 60, "of each model's budget"),
        option("--is-released", False, "set by the script itself"),
    )
