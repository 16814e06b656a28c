"""Monitoring: ties between seeds, alarms over time, and the score expected without labels.

To be quick, every model is auto with one small LightGBM, in three folds on one thread. It has no
time budget, or a busy machine would decide how good each model is.
"""

from collections import defaultdict
from itertools import combinations

import numpy as np
import pandas as pd
from common import repeatable_auto, run
from lightgbm import LGBMClassifier
from public_tables import halves, load_table, paths_in

import impanel
from impanel.monitoring.drift import DriftCheck, DriftFindings

TABLES = [
    "adult",
    "credit-approval",
    "ecommerce-shipping",
    "pima-diabetes",
    "segment",
    "spambase",
    "vehicle",
    "water-potability",
    "heloc",
    "bank-marketing",
    "credit-card-default",
]
SEEDS, MOST_TRAINING_ROWS, MOST_NEW_ROWS = 4, 3_000, 10_000
BATCHES, BATCH_ROWS, TILT = 10, 1_000, 1.5
# The rows trained on, and those of a month and of a week. Hotel bookings go by their dates.
IN_TIME = {"hotel-bookings": (None, "M", "W"), "electricity": (27_000, 1_440, 336)}


def fit(X, y, seed=0, trees=100):
    sampling = {"subsample": 0.8, "subsample_freq": 1, "colsample_bytree": 0.7}
    member = LGBMClassifier(n_estimators=trees, learning_rate=0.05, num_leaves=12, **sampling)
    return repeatable_auto([member], seed, cv=3).fit(X, y)


def ties(args):
    """Every pair of seeds; and as a check of power, a model of a fifth of the rows against each."""
    tied, found = [], []
    for name in args.chosen(TABLES):
        X, new, y, labels = halves(args.data, name, MOST_TRAINING_ROWS, MOST_NEW_ROWS)
        models, weak = [fit(X, y, seed) for seed in range(SEEDS)], fit(X[::5], y[::5])
        pairs = [*combinations(models, 2), (weak, models[0])]
        *of_seeds, of_weak = (impanel.evaluate(pair, new, target=labels).best for pair in pairs)
        tied += [best is None for best in of_seeds]
        found.append(of_weak == "model 2")
        print(f"{name}: {of_seeds.count(None)} of {len(of_seeds)} tie; {found[-1]}")
    print(f"ties between seeds: {sum(tied)} of {len(tied)}")
    print(f"five times the rows is called better: {sum(found)} of {len(found)}")


def broken(rows):
    for name, cells in rows.items():
        yield "blanked", name, cells.mask(np.ones(len(cells), dtype=bool))
        if cells.dtype.kind in "iuf":
            yield "times 100", name, cells * 100.0
            yield "times 2.54", name, cells * 2.54
        elif cells.dtype.kind == "O" and cells.notna().any():
            yield "renamed", name, cells.astype(object).replace(cells.mode()[0], "new")


def alarms(args):
    """Beside the same check without periods, for which the usual changes are alarms too."""
    for name, (n_trained, *lengths) in args.chosen(IN_TIME).items():
        X, y = load_table(args.data, name)
        dates = pd.to_datetime(X["arrival"]) if n_trained is None else None
        n_trained = n_trained or int((dates < "2017").sum())
        model = fit(X[:n_trained], y[:n_trained])
        estimate = model.estimate_["scores"]["panel"]["log_loss"]
        for length in lengths:
            period = np.arange(len(y)) // length if dates is None else dates.dt.to_period(length)
            counts = defaultdict(list)
            for places in X.groupby(np.asarray(period)).indices.values():
                rows, labels = X.iloc[places], y.iloc[places]
                truth = model.classes_ == labels.to_numpy()[:, None]
                is_worse = -np.log(model.predict_proba(rows)[truth]).mean() > estimate
                kind = "later" if places[0] >= n_trained else "training"
                found = model.drift(rows)
                raised = found["drifted"].any(), (found["drifted"] | found["usual_change"]).any()
                counts[f"{kind} periods, {'worse' if is_worse else 'no worse'}"].append(raised)
                if kind == "later" and length == lengths[0]:
                    _count_found(model, rows, counts)
            for what, raised in sorted(item for item in counts.items() if item[1]):
                now, before = np.sum(raised, axis=0)
                print(
                    f"{name} by {length}, {what}: {now} of {len(raised)} ({before} without periods)"
                )


def _count_found(model, rows, counts):
    """Without periods, a column counts as found even if it was an alarm before it was broken."""
    for kind, column, cells in broken(rows[model.schema_.used_names]):
        check = DriftCheck(model.schema_, model.record_.profile)
        check.add(model.encode(rows.assign(**{column: cells})))
        found = DriftFindings(check)
        place = found.names.index(column)
        counts[kind].append([found.drifted[place], found.drifted[place] or found.usual[place]])


def itself(args):
    paths, drifted = args.chosen(paths_in(args.data, "small", "business")), []
    for name in paths:
        X, y = load_table(args.data, name)
        rows = slice(None, None, 1 + len(y) // MOST_TRAINING_ROWS)
        model = fit(X[rows], y[rows], trees=10)
        model.record_.reliance = np.ones(len(model.schema_.used))  # slow, and only sorts the result
        found = model.drift(X[rows])
        drifted += [(name, *row) for row in found[found["drifted"]][["column", "change"]].values]
    print(f"of {len(paths)} tables, these drift against themselves: {drifted}")


def expected(args):
    """Each batch favours the high or the low values of one column, drawn by its reliance."""
    random, errors, sizes = np.random.default_rng(0), [], []
    for name in args.chosen(TABLES):
        X, new, y, labels = halves(args.data, name, MOST_TRAINING_ROWS, MOST_NEW_ROWS)
        model, of_table = fit(X, y), []
        is_right = model.predict(new) == labels.to_numpy()
        estimate = model.estimate_["scores"]["panel"]["accuracy"]
        reliance = model.reliance() / model.reliance().sum()
        for column in random.choice(model.schema_.used_names, BATCHES, p=reliance):
            ranks = new[column].rank().fillna(0).to_numpy()
            tilt = random.choice([-TILT, TILT]) * (ranks - ranks.mean()) / ranks.std()
            chances = np.exp(tilt) / np.exp(tilt).sum()
            rows = random.choice(len(new), min(BATCH_ROWS, len(new) // 3), False, chances)
            found, real = impanel.drift(model, new.iloc[rows]).expected, is_right[rows].mean()
            low, high = found["intervals"]["accuracy"]
            of_table.append(
                [abs(found["accuracy"] - real), abs(estimate - real), low <= real <= high]
            )
        sizes.append(len(rows))
        errors.append(np.mean(of_table, axis=0))
        print(f"{name}, {len(rows):,} rows: {_errors_text(errors[-1])}")
    for fewest in (0, 300):  # in a smaller batch, the labels' luck alone costs over two points
        some = np.array(errors)[np.array(sizes) >= fewest]
        print(f"{len(some)} tables with {fewest} rows or more: {_errors_text(some.mean(axis=0))}")


def _errors_text(errors):
    return "off by {:.2%}, the fit's estimate by {:.2%}; {:.0%} in the interval".format(*errors)


if __name__ == "__main__":
    run(__doc__, [ties, alarms, itself, expected])
