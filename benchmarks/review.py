"""Measures the figures by group and the weak slices.

peer: the largest difference from fairlearn's MetricFrame, on two public tables.
no-gap: how often a gap or a slice is claimed in 200 tables that have none. Ten models, which do
    not read the groups' columns, evaluate 20 tables each.
learned: models that do read those columns learn some noise from them, and so have gaps. Each gap
    that is claimed in 100 tables is looked up again in 30,000 new rows.
made-up: how often a tenth of 3,000 rows with random labels is named first, in 200 tables.
real: the same slice, planted 25 times in held-out rows of each of four public tables.
fits: the same of `fit` itself, whose model reads the groups and trains on the random labels.
"""

from collections import Counter

import numpy as np
import pandas as pd
from common import option, run
from public_tables import load_table
from sklearn import metrics

import impanel

N_ROWS, GROUPS = 3_000, {"sex": 2, "age": 6, "region": 12}
REAL = ["adult", "credit-card-default", "hotel-bookings", "bank-marketing"]


def simulated(kind, seed):
    """Tables of one `kind` share a rule, in which the columns `GROUPS` have no part."""
    rule, random = np.random.default_rng(kind), np.random.default_rng([kind, seed])
    numbers, shop = random.normal(size=(N_ROWS, 8)).round(3), random.integers(10, size=N_ROWS)
    odds = numbers @ rule.normal(0, rule.uniform(0.4, 1.2), 8) + rule.normal(0, 0.5, 10)[shop]
    odds += rule.uniform(-2.5, 0)
    table = pd.DataFrame(numbers).add_prefix("x").assign(shop=[f"s{i}" for i in shop])
    for name, n_groups in GROUPS.items():
        table[name] = [f"g{i}" for i in random.integers(n_groups, size=N_ROWS)]
    table["class"] = np.where(random.random(N_ROWS) < 1 / (1 + np.exp(-odds)), "yes", "no")
    return table


def planted(table, seed):
    """Give random labels to a tenth of the rows: a category, or a range of one column's numbers."""
    random, slices = np.random.default_rng(seed), []
    for name, cells in table.drop(columns="class").items():
        if cells.dtype.kind in "if":
            start = random.choice([0, 0.9, random.uniform(0, 0.9)])
            options = [cells.between(*cells.quantile([start, min(start + 0.1, 1)]))]
        else:
            options = [cells == value for value in cells.value_counts().index[:12]]
        slices += [(name, rows) for rows in options if 0.08 <= rows.mean() <= 0.12][:1]
    name, rows = slices[random.integers(len(slices))]
    labels = random.choice(table["class"].unique(), len(table))
    return table.assign(**{"class": table["class"].where(~rows, labels)}), name


def quick_model(table):
    model = impanel.AutoClassifier(
        portfolio=["linear", "lightgbm"], cv=0.25, time_budget=2, n_jobs=1, random_state=0
    )
    return model.fit(table.drop(columns="class"), table["class"])


def claims(result):
    found = result.to_dict()
    gap, weak = any(one["beyond_chance"] for one in found["gaps"]), bool(found["weak_slices"])
    return Counter({"tables": 1, "a gap": +gap, "a slice": +weak, "either": +(gap or weak)})


def naming(result, column):
    slices = result.to_dict()["weak_slices"]
    is_first = bool(slices) and column in slices[0]["columns"]
    return Counter({"tables": 1, "named first": +is_first, "no slice": +(not slices)})


def shuffled_table(folder, name):
    X, y = load_table(folder, name)
    return X.assign(**{"class": y}).sample(frac=1, random_state=0).reset_index(drop=True)


def peer(args):
    from fairlearn.metrics import MetricFrame, mean_prediction, selection_rate

    for name, by in [("adult", ["sex", "race"]), ("hotel-bookings", ["customer_type"])]:
        table = shuffled_table(args.data, name)
        model, test = quick_model(table[:N_ROWS]).with_decision(recall=0.8), table[-10_000:]
        positive = model.positive_index()
        y, flagged = (of == model.classes_[positive] for of in (test["class"], model.predict(test)))
        proba = model.predict_proba(test)[:, positive]
        figures = {
            "base_rate": (selection_rate, y),
            "flagged": (selection_rate, flagged),
            "recall": (metrics.recall_score, flagged),
            "precision": (metrics.precision_score, flagged),
            "accuracy": (metrics.accuracy_score, flagged),
            "auc": (metrics.roc_auc_score, proba),
            "calibration": (mean_prediction, proba - y),
        }
        theirs = {
            (column, figure): MetricFrame(
                metrics=metric, y_true=y, y_pred=said, sensitive_features=test[column]
            ).by_group
            for column in by
            for figure, (metric, said) in figures.items()
        }
        groups = impanel.evaluate(model, test, by=by).to_dict()["groups"]
        gaps = [abs(x[f] - theirs[x["column"], f][x["value"]]) for x in groups for f in figures]
        print(f"{name}: {len(gaps)} figures, which differ by at most {max(gaps):.1e}")


def no_gap(args):
    claimed = Counter()
    for kind in range(args.models):
        model = quick_model(simulated(kind, 0).drop(columns=list(GROUPS)))
        for seed in range(1, 21):
            claimed.update(claims(impanel.evaluate(model, simulated(kind, seed), by=list(GROUPS))))
    print(f"Nothing to find: {dict(claimed)}")


def learned(args):
    found = Counter()
    for kind in range(args.models):
        model, by = quick_model(simulated(kind, 0)), list(GROUPS)
        more = pd.concat([simulated(kind, seed) for seed in range(200, 210)])
        again = {
            (x["column"], x["value"]): x
            for x in impanel.evaluate(model, more, by=by).to_dict()["groups"]
        }
        for seed in range(1, 11):
            found.update(claims(result := impanel.evaluate(model, simulated(kind, seed), by=by)))
            for one in result.to_dict()["gaps"]:
                for figure, pair in one["beyond_chance"].items():
                    low, high = (again[one["column"], value][figure] for value in pair)
                    found.update({"gaps": 1, "the same way in new rows": +(low < high)})
    print(f"Models that read the groups' columns: {dict(found)}")


def made_up(args):
    named = Counter()
    for kind in range(args.models):
        model = quick_model(simulated(kind, 0))
        for seed in range(1, 21):
            table, column = planted(simulated(kind, 100 + seed), [kind, seed])
            named.update(naming(impanel.evaluate(model, table), column))
    print(f"A planted slice: {dict(named)}")


def real(args):
    for name in args.chosen(REAL):
        whole, named = shuffled_table(args.data, name), Counter()
        model = quick_model(whole[:8_000])
        for seed in range(25):
            table, column = planted(whole[8_000:].sample(N_ROWS, random_state=seed), seed)
            named.update(naming(impanel.evaluate(model, table), column))
        print(f"{name}: {dict(named)}")


def fits(args):
    claimed, named = Counter(), Counter()
    settings = {"target": "class", "time": args.seconds, "jobs": 1}
    for kind in range(100, 100 + args.fits):
        claimed.update(
            claims(impanel.fit(simulated(kind, 0), by=list(GROUPS), **settings).report())
        )
        table, column = planted(simulated(kind, 1), kind)
        named.update(naming(impanel.fit(table, **settings).report(), column))
    print(f"Fits with nothing to find: {dict(claimed)}\nFits with a planted slice: {dict(named)}")


if __name__ == "__main__":
    run(
        __doc__,
        [peer, no_gap, learned, made_up, real, fits],
        option("--models", 10, "for the made-up tables"),
        option("--fits", 20, "tables of each kind, for `fits`"),
        option("--seconds", 3.0, "the time of each of those"),
    )
