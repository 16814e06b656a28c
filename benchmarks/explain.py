"""Reasons and drift: error, speed beside SHAP, memory, false alarms, detection and cost.

Times are the process's CPU time on one thread. Every model is fitted on shuffled rows, and
judged on others.
"""

import tempfile
from math import factorial
from pathlib import Path

import numpy as np
import pandas as pd
from common import IMPANEL, cpu_seconds, repeatable_auto, run, usage_of
from public_tables import halves, paths_in
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import impanel
from impanel.cli import main as run_command
from impanel.selection import All

NARROW = ["pima-diabetes", "water-potability", "ecommerce-shipping", "car", "glass", "housing-loan"]
ROWS_EXPLAINED, SHAP_PERMUTATIONS = 8, (1, 4, 16, 64)
BATCHES, BATCHES_OF_A_SIZE, CHANGED_ROWS = (50, 200, 1_000), 20, 1_000


def as_numbers(model, rows):
    """SHAP mixes arrays of numbers, so categories go in as codes and come back as strings."""
    schema = model.schema_

    def predict_proba(matrix):
        if not schema.categorical.any():
            return model.predict_proba(pd.DataFrame(matrix, columns=schema.used_names))
        columns = {
            column.name: pd.Categorical.from_codes(np.nan_to_num(cells, nan=-1).astype(int), known)
            if (known := column.categories)
            else cells
            for column, cells in zip(schema, matrix.T, strict=True)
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


def shapley(args):
    print("table | columns | error | off the sum | ms a row | SHAP's at that error | ratio")
    for name in args.chosen(NARROW):
        X, new, y, _ = halves(args.data, name, 1_000)
        model = repeatable_auto(["linear", "lightgbm", "forest"], cv=0.3).fit(X.iloc[:, :10], y)
        print(name, "|", against_shap(model, new[:ROWS_EXPLAINED]))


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
        [n * error_of(call[1].values) ** 2 for n, call in zip(SHAP_PERMUTATIONS, runs, strict=True)]
    )
    line = np.polyfit(SHAP_PERMUTATIONS, [call[0] for call in runs], 1)
    theirs = np.polyval(line, max(spread / error**2, 1))
    ours_ms, theirs_ms = 1000 * seconds / len(rows), 1000 * theirs / len(rows)
    return (
        f"{exact.shape[1]} | {error:.1%} | {gap:.0e} | {ours_ms:.1f} | {theirs_ms:.0f} | "
        f"{theirs / seconds:.1f}"
    )


def memory(args):
    X, new, y, _ = halves(args.data, "ecommerce-shipping")
    X, new = X.iloc[:, [3, 8, 9]], new.iloc[:, [3, 8, 9]]
    model = impanel.SelectiveClassifier([LogisticRegression()], All(), cv=2).fit(X, y)
    with tempfile.TemporaryDirectory() as scratch:
        saved, file, out = (
            str(Path(scratch) / name) for name in ("m.impanel", "in.csv", "out.csv")
        )
        impanel.save(model, saved)
        for n_rows in (10_000, 100_000):
            new.sample(n_rows, replace=True, random_state=0).to_csv(file, index=False)
            usage = usage_of(*IMPANEL, "predict", saved, file, "--reasons", 3, "-o", out)
            print(f"{n_rows:,} rows: {usage.megabytes:.0f} MB, {usage.cpu_seconds:.0f} s")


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


def drift(args):
    random, alarms, named = np.random.default_rng(0), {}, {}
    for name in args.chosen(paths_in(args.data, "small", "business")):
        X, new, y, _ = halves(args.data, name, 10_000)
        model = repeatable_auto([GaussianNB()] if y.nunique() > 20 else ["linear"], cv=3).fit(X, y)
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
                if not model.schema_[column].is_text or kind == "blanked":
                    found = model.drift(rows.assign(**{column: cells})).set_index("column")
                    named.setdefault(kind, []).append(found["drifted"][column])
                    missed += [] if named[kind][-1] else [f"{column}: {kind}"]
        print(f"{name}: false alarms {raised}, missed {missed}")
    for size, outcomes in alarms.items():
        print(f"false alarms in {size} rows: {sum(outcomes)} of {len(outcomes)}")
    for kind, outcomes in named.items():
        print(f"{kind}: named {sum(outcomes)} of {len(outcomes)}, {np.mean(outcomes):.1%}")


def cost(args):
    """`predict` within this process, since the time of its start would hide the check."""
    for name in args.chosen(["adult", "hotel-bookings", "spambase"]):
        X, new, y, _ = halves(args.data, name, 3_000)
        model = repeatable_auto(["linear", "lightgbm"], cv=0.3).fit(X, y)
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
                    [cpu_seconds(predict, saved, file, out)[0] for saved in (checked, unchecked)]
                    for _ in range(4)
                ]
                with_check, without = np.min(runs, axis=0)
                print(
                    f"{name}, {n_rows:,} rows: {without:.3f} s, and {with_check:.3f} s with the "
                    f"check: {with_check / without - 1:+.1%}"
                )


def predict(saved, file, out):
    try:
        run_command(["predict", str(saved), str(file), "-o", str(out)])
    except SystemExit as stopped:
        if stopped.code:
            raise


if __name__ == "__main__":
    run(__doc__, [shapley, memory, drift, cost])
