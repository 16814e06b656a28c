"""What it costs that a default model holds nobody's data: in log loss, and in its reasons.

`--released` is the `src` folder of the release to compare with. Both get the same splits. Small
tables are fitted without a clock; large ones race the default budget, so use an idle machine.
"""

import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import CACHE, option, repeatable_auto, run, show
from joblib import Parallel, delayed
from public_tables import paths_in, scores_of, split

from impanel import AutoClassifier

LARGE = ["amazon-access", "open-payments", "employee-salaries", "banking-intents"]
MOST_SMALL_ROWS = 1_000
NEARLY_SOLVED = 0.1  # the release's log loss, below which a ratio is mostly noise
ROWS_EXPLAINED, REAL_BACKGROUNDS, BACKGROUND_ROWS = 40, 3, 32


def log_loss(path, seed, is_large):
    warnings.simplefilter("ignore")
    X, X_test, y, y_test = split(path, seed)
    settings = {} if is_large else {"time_budget": None, "n_jobs": 1}
    model = AutoClassifier(random_state=seed, **settings).fit(X, y)
    return scores_of(model, X_test, y_test)["log_loss"]


def released_log_loss(released, path, seed, is_large):
    """From a process that imports the release. Without a clock the result is cached."""
    cached = CACHE / f"released-{path.name}-{seed}.json"
    if is_large or not cached.exists():
        call = f"from privacy import *; print(log_loss({str(path)!r}, {seed}, {is_large}))"
        folders = os.pathsep.join([str(released), str(Path(__file__).parent)])
        environment = os.environ | {"PYTHONPATH": folders}
        CACHE.mkdir(exist_ok=True)
        cached.write_bytes(subprocess.check_output([sys.executable, "-c", call], env=environment))
    return json.loads(cached.read_text())


def losses(args, paths, seeds, is_large):
    def both(name, seed):
        case = paths[name], seed, is_large
        return name, released_log_loss(args.released, *case), log_loss(*case)

    runs = [delayed(both)(name, seed) for name in paths for seed in seeds]
    results = Parallel(1 if is_large else args.jobs)(runs)
    table = pd.DataFrame(results, columns=["table", "released", "now"]).groupby("table").mean()
    table["ratio"] = table["now"] / table["released"]
    show(table)
    return table


def small_tables(args):
    paths = args.chosen(paths_in(args.data))
    return {name: path for name, path in paths.items() if len(pd.read_csv(path)) <= MOST_SMALL_ROWS}


def small(args):
    table = losses(args, small_tables(args), args.seeds, is_large=False)
    logs = np.log(table["ratio"][table["released"] >= NEARLY_SOLVED])
    print(f"log loss to the release's on {len(logs)} tables: {np.exp(logs.mean()):.4f}", end=" ")
    print(f"± {logs.sem():.4f}")


def large(args):
    paths = paths_in(args.data, "business")
    losses(args, args.chosen({name: paths[name] for name in LARGE}), args.seeds[:1], is_large=True)


def agreement(path, seed):
    """How often two backgrounds give the same strongest reason for a row's predicted class."""
    warnings.simplefilter("ignore")
    X, X_test, y, _ = split(path, seed)
    model = repeatable_auto(seed=seed, cv=0.25)
    model, rows = model.fit(X[:3_000], y[:3_000]), X_test[:ROWS_EXPLAINED]
    predicted = model.predict_proba(rows).argmax(axis=1)

    def strongest(background):
        values = model.explain(rows, background=background).values
        return values[np.arange(len(rows)), :, predicted].argmax(axis=1)

    parts = [X[i * BACKGROUND_ROWS :][:BACKGROUND_ROWS] for i in range(REAL_BACKGROUNDS)]
    real, own = np.array([strongest(part) for part in parts]), strongest(None)
    return {"real": np.mean(real == np.roll(real, 1, axis=0)), "made up": np.mean(real == own)}


def reasons(args):
    hard = paths_in(args.data, "business")
    paths = small_tables(args) | args.chosen({name: hard[name] for name in LARGE[:3]})
    results = Parallel(args.jobs)(
        delayed(agreement)(path, args.seeds[0]) for path in paths.values()
    )
    table = 100 * pd.DataFrame(results, index=list(paths))
    table.loc["mean"] = table.mean()
    print("Percent of rows whose strongest reason is that of a background of real rows")
    print(table.assign(difference=table["made up"] - table["real"]).round(1).to_string())


if __name__ == "__main__":
    run(
        __doc__,
        [small, large, reasons],
        option("--released", metavar="SRC"),
        option("--seeds", [0, 1, 2]),
        option("--jobs", 2),
    )
