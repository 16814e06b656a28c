"""Measures what monotone constraints and ordered classes do to a model's test scores.

`monotone` sets `auto` against LightGBM with the same constraints, and sweeps each constrained
column. `levels` sets `auto` with `levels` against `auto` without. Each table is cut once into
three stratified folds, of which the first `--folds` are tested.
"""

import lightgbm
import numpy as np
import pandas as pd
from common import option, run, show
from public_tables import load_table
from sklearn.metrics import cohen_kappa_score, log_loss
from sklearn.model_selection import StratifiedKFold, train_test_split

from impanel import AutoClassifier, read_table

# Directions that are common knowledge in each field, towards the label that sorts second.
DIRECTIONS = {
    "diabetes": {"plas": 1, "mass": 1, "pedi": 1},
    "blood-transfusion-service-center": {"MonthsSinceLastDonation": -1, "NumberOfDonations": 1},
    "heloc": {
        "ExternalRiskEstimate": 1,
        "AverageMInFile": 1,
        "PercentTradesNeverDelq": 1,
        "NumInqLast6M": -1,
        "NetFractionRevolvingBurden": -1,
    },
    "simulated": {"x0": 1, "x1": -1, "x2": 1},
}
LEVELS = {
    "winequality-red": ["3", "4", "5", "6", "7", "8"],
    "maternal_health_risk": ["low risk", "mid risk", "high risk"],
    "students_dropout_and_academic_success": ["Dropout", "Enrolled", "Graduate"],
    "car": ["unacc", "acc", "good", "vgood"],
    "employee-salaries": ["q1", "q2", "q3", "q4"],
}


def simulated(n_rows=6_000):
    """A table whose constraints are true by construction, with steps and interactions."""
    random = np.random.default_rng(0)
    x = random.normal(size=(8, n_rows))
    log_odds = 2 * (x[0] > 0.5) - np.tanh(x[1]) * (1 + (x[3] > 0)) + np.exp(x[2] / 2) + x[4] * x[5]
    y = log_odds - 1.7 > random.logistic(size=n_rows)
    return pd.DataFrame(x.T).add_prefix("x"), pd.Series(y)


def table(data, name):
    if name == "simulated":
        return simulated()
    if name == "winequality-red":
        X = read_table(data / "as-found" / f"{name}.csv", target="quality")
        return X, X.pop("quality")
    return load_table(data, name)


def folds(X, y, n_folds):
    splits = [*StratifiedKFold(3, shuffle=True, random_state=0).split(X, y)][:n_folds]
    return [(X.iloc[a], y.iloc[a], X.iloc[b], y.iloc[b]) for a, b in splits]


def auto(args, **settings):
    return AutoClassifier(
        time_budget=args.time, n_jobs=1, random_state=0, independent=True, **settings
    )


def lightgbm_peers(X, y, directions):
    """LightGBM as it comes, and with small steps that stop early and are refitted on all rows."""
    same = {"monotone_constraints": [directions.get(c, 0) for c in X], "verbose": -1, "n_jobs": 1}
    X = X.to_numpy(float)
    train, held, labels, held_labels = train_test_split(
        X, y, test_size=0.2, stratify=y, random_state=0
    )
    stopped = lightgbm.LGBMClassifier(n_estimators=3_000, learning_rate=0.03, **same)
    stop = lightgbm.early_stopping(50, verbose=False)
    stopped.fit(train, labels, eval_set=[(held, held_labels)], callbacks=[stop])
    return {
        "LightGBM": lightgbm.LGBMClassifier(**same).fit(X, y),
        "LightGBM, stopped": stopped.set_params(n_estimators=stopped.best_iteration_).fit(X, y),
    }


def worst_violation(model, X, directions):
    worst = 0.0
    for name, direction in directions.items():
        values = [-1e9, *X[name].quantile(np.linspace(0, 1, 40)), 1e9]
        rows = X.iloc[np.arange(min(len(X), 200)).repeat(len(values))]
        rows = rows.assign(**{name: np.resize(values, len(rows))})
        steps = np.diff(model.predict_proba(rows)[:, 1].reshape(-1, len(values)))
        worst = max(worst, (-direction * steps).max())
    return worst


def monotone_scores(args, name, X, y, new, truth):
    model = auto(args, monotonic_cst=DIRECTIONS[name]).fit(X, y)
    scores = {"auto": log_loss(truth, model.predict_proba(new))}
    for peer, fitted in lightgbm_peers(X, y, DIRECTIONS[name]).items():
        scores[peer] = log_loss(truth, fitted.predict_proba(new.to_numpy(float)))
    return scores | {"violation / 1e-12": 1e12 * worst_violation(model, new, DIRECTIONS[name])}


def level_scores(args, name, X, y, new, truth):
    scores, places = {}, pd.Index(LEVELS[name])
    true_level = places.get_indexer(truth.astype(str))
    for title, given in (("without", None), ("with", LEVELS[name])):
        model = auto(args, levels=given).fit(X, y)
        said = places.get_indexer(model.predict(new).astype(str))
        scores |= {
            ("distance", title): np.abs(said - true_level).mean(),
            ("kappa", title): cohen_kappa_score(true_level, said, weights="quadratic"),
            ("log loss", title): log_loss(truth, model.predict_proba(new), labels=model.classes_),
            ("members tried", title): len(model.tried_),
        }
    return dict(sorted(scores.items()))


def show_means(args, measure, names):
    for name in args.chosen(names):
        parts = folds(*table(args.data, name), args.folds)
        show(pd.DataFrame([measure(args, name, *part) for part in parts]).mean().to_frame(name).T)


def monotone(args):
    show_means(args, monotone_scores, DIRECTIONS)


def levels(args):
    show_means(args, level_scores, LEVELS)


if __name__ == "__main__":
    run(
        __doc__,
        [monotone, levels],
        option("--folds", 3),
        option("--time", None, "seconds for each fit; by default no limit", type=float),
    )
