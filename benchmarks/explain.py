"""Reasons and drift: error, speed beside SHAP, memory, false alarms, detection and cost.

    python benchmarks/explain.py --data DIR [shapley] [memory] [drift] [cost]

Times are the process's CPU time on one thread. Every model is fitted on shuffled rows, and
judged on others.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from math import factorial
from pathlib import Path

import numpy as np
import pandas as pd
from common import load_table, parser_for
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import impanel
from impanel.cli import main as run_command
from impanel.selection import All

NARROW = ["pima-diabetes", "water-potability", "ecommerce-shipping", "car", "glass", "housing-loan"]
ROWS_EXPLAINED, SHAP_PERMUTATIONS = 8, (1, 4, 16, 64)
BATCHES, BATCHES_OF_A_SIZE, CHANGED_ROWS = (50, 200, 1_000), 20, 1_000


def split(folder, name, most_training_rows=None):
    X, y = load_table(folder, name)
    order = np.random.default_rng(0).permutation(len(y))
    train, test = np.split(order, [min(len(y) // 2, most_training_rows or len(y))])
    return X.iloc[train], y.iloc[train], X.iloc[test]


def auto(portfolio, cv=3):
    return impanel.AutoClassifier(
        portfolio=portfolio, time_budget=None, cv=cv, n_jobs=1, random_state=0
    )


def cpu_seconds(function):
    start = time.process_time()
    result = function()
    return time.process_time() - start, result


def as_numbers(model, rows):
    """SHAP mixes arrays of numbers, so categories go in as codes and come back as strings."""
    schema = model.schema_

    def predict_proba(matrix):
        if not schema.categorical.any():
            return model.predict_proba(pd.DataFrame(matrix, columns=schema.used_names))
        columns = {
            name: pd.Categorical.from_codes(np.nan_to_num(cells, nan=-1).astype(int), known)
            if (known := schema.categories[i])
            else cells
            for name, i, cells in zip(schema.used_names, schema.used, matrix.T, strict=True)
        }
        return model.predict_proba(pd.DataFrame(columns))

    return predict_proba, schema.encode(rows).matrix


def enumerated(predict_proba, row, background):
    n = len(row)
    present = (np.arange(2**n)[:, None] >> np.arange(n)) & 1 > 0
    mixed = np.where(present[:, None], row, background).reshape(-1, n)
    worth = predict_proba(mixed).reshape(2**n, len(background), -1).mean(axis=1)
    weight = np.array([factorial(k) * factorial(n - k - 1) / factorial(n) for k in range(n)])
    lacking = [np.flatnonzero(~present[:, j]) for j in range(n)]
    return [weight[present[s].sum(1)] @ (worth[s + 2**j] - worth[s]) for j, s in enumerate(lacking)]


def shapley(folder):
    print("table | columns | error | off the sum | ms a row | SHAP's at that error | ratio")
    for name in NARROW:
        X, y, new = split(folder, name, 1_000)
        model = auto(["linear", "lightgbm", "forest"], cv=0.3).fit(X.iloc[:, :10], y)
        print(name, "|", against_shap(model, new[:ROWS_EXPLAINED]), flush=True)


def against_shap(model, rows):
    import shap

    (predict_proba, matrix), background = as_numbers(model, rows), model.record_.background.matrix
    exact = np.array([enumerated(predict_proba, row, background) for row in matrix])

    def error_of(values):
        return np.abs(values - exact).mean() / np.abs(exact).mean()

    model.explain(rows[:1])
    seconds, ours = cpu_seconds(lambda: model.explain(rows))
    error = error_of(ours.values[:, model.schema_.used])
    gap = np.abs(ours.values.sum(axis=1) + ours.base_values - model.predict_proba(rows)).max()

    peer, walk = (
        shap.PermutationExplainer(predict_proba, background, seed=0),
        2 * exact.shape[1] + 1,
    )
    peer(matrix[:1], max_evals=walk, silent=True)  # it compiles
    runs = [
        cpu_seconds(lambda n=n: peer(matrix, max_evals=n * walk, silent=True))
        for n in SHAP_PERMUTATIONS
    ]
    # Its error falls with the root of its permutations, and its time is linear in them.
    spread = np.mean(
        [n * error_of(run[1].values) ** 2 for n, run in zip(SHAP_PERMUTATIONS, runs, strict=True)]
    )
    line = np.polyfit(SHAP_PERMUTATIONS, [run[0] for run in runs], 1)
    theirs = np.polyval(line, max(spread / error**2, 1))
    ours_ms, theirs_ms = 1000 * seconds / len(rows), 1000 * theirs / len(rows)
    return (
        f"{exact.shape[1]} | {error:.1%} | {gap:.0e} | {ours_ms:.1f} | {theirs_ms:.0f} | "
        f"{theirs / seconds:.1f}"
    )


def memory(folder):
    X, y, new = split(folder, "ecommerce-shipping")
    X, new = X.iloc[:, [3, 8, 9]], new.iloc[:, [3, 8, 9]]
    model = impanel.SelectiveClassifier([LogisticRegression()], All(), cv=2).fit(X, y)
    with tempfile.TemporaryDirectory() as scratch:
        saved, file, out = (
            str(Path(scratch) / name) for name in ("m.impanel", "in.csv", "out.csv")
        )
        impanel.save(model, saved)
        for n_rows in (10_000, 100_000):
            new.sample(n_rows, replace=True, random_state=0).to_csv(file, index=False)
            command = ["-m", "impanel", "predict", saved, file, "--reasons", "3", "-o", out]
            usage = os.wait4(subprocess.Popen([sys.executable, *command]).pid, 0)[2]
            print(
                f"{n_rows:,} rows: {usage.ru_maxrss / 1024:.0f} MB, {usage.ru_utime:.0f} s",
                flush=True,
            )


def changed(rows, X):
    """Each kind of change, made to each column that it can be made to."""
    for name, cells in rows.items():
        if X[name].nunique() < 2:
            continue
        yield "blanked", name, cells.mask(np.ones(len(cells), dtype=bool))
        if cells.dtype.kind in "iuf":
            yield "unit (times 100)", name, cells * 100.0
            yield "unit (times 2.54)", name, cells * 2.54
            yield "half a deviation up", name, cells + X[name].std() / 2
            yield "half a deviation down", name, cells - X[name].std() / 2
        elif cells.dtype.kind == "O":
            common = X[name].mode()[0]
            yield "commonest category renamed", name, cells.astype(object).replace(common, "new")


def drift(folder):
    random, alarms, named = np.random.default_rng(0), {}, {}
    for path in sorted([*folder.glob("*.csv*"), *(folder / "hard").glob("*.csv*")]):
        name = path.name.partition(".")[0]
        X, y, new = split(path.parent, name, 10_000)
        model = auto([GaussianNB()] if y.nunique() > 20 else ["linear"]).fit(X, y)
        sizes = [size for size in BATCHES if size < len(new)] * BATCHES_OF_A_SIZE
        raised = []
        for size in [*sizes, None]:
            found = model.drift(new if size is None else new.sample(size, random_state=random))
            alarms.setdefault(size or "all", []).append(found["drifted"].any())
            raised += found["column"][found["drifted"]].tolist()
        missed = []
        if len(new) >= CHANGED_ROWS:
            rows = new[:CHANGED_ROWS][model.schema_.used_names]
            for kind, column, cells in changed(rows, X):
                if column not in model.schema_.texts or kind == "blanked":
                    found = model.drift(rows.assign(**{column: cells})).set_index("column")
                    named.setdefault(kind, []).append(found["drifted"][column])
                    missed += [] if named[kind][-1] else [f"{column}: {kind}"]
        print(f"{name}: false alarms {raised}, missed {missed}", flush=True)
    for size, outcomes in alarms.items():
        print(f"false alarms in {size} rows: {sum(outcomes)} of {len(outcomes)}")
    for kind, outcomes in named.items():
        print(f"{kind}: named {sum(outcomes)} of {len(outcomes)}, {np.mean(outcomes):.1%}")


def cost(folder):
    """`predict` within this process, since the time of its start would hide the check."""
    for where, name in [
        (folder, "adult"),
        (folder / "hard", "hotel-bookings"),
        (folder, "spambase"),
    ]:
        X, y, new = split(where, name, 3_000)
        model = auto(["linear", "lightgbm"], cv=0.3).fit(X, y)
        with tempfile.TemporaryDirectory() as scratch:
            file, out, checked, unchecked = (
                Path(scratch) / name for name in ("in.csv", "out.csv", "a.impanel", "b.impanel")
            )
            impanel.save(model, checked)
            model.record_.profile = None
            impanel.save(model, unchecked)
            for n_rows in (1_000, 100_000):
                new.sample(n_rows, replace=True, random_state=0).to_csv(file, index=False)
                runs = [
                    [predict_seconds(saved, file, out) for saved in (checked, unchecked)]
                    for _ in range(4)
                ]
                with_check, without = np.min(runs, axis=0)
                print(
                    f"{name}, {n_rows:,} rows: {without:.3f} s, and {with_check:.3f} s with the "
                    f"check: {with_check / without - 1:+.1%}",
                    flush=True,
                )


def predict_seconds(saved, file, out):
    start = time.process_time()
    try:
        run_command(["predict", str(saved), str(file), "-o", str(out)])
    except SystemExit as stopped:
        if stopped.code:
            raise
    return time.process_time() - start


if __name__ == "__main__":
    parts = {part.__name__: part for part in (shapley, memory, drift, cost)}
    parser = parser_for(__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), metavar="PART")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in arguments.parts:
        parts[part](arguments.data)
