"""The public tables: where they are, how they are read and split, and how a model is scored.

docs/benchmarks.md lists them. A table is named by its file, whichever of the folders holds it.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

FOLDERS = {"small": ".", "business": "hard", "arena": "arena"}
IN_TIME_ORDER = ("electricity", "hotel-bookings", "bank-marketing")
A9A_TRAINING_ROWS = 22_696  # as in the min-max paper


def paths_in(data, *kinds, sparse=False):
    """By name, the path of every CSV table of these kinds, and if asked of every sparse one."""
    patterns = ["*.csv", "*.csv.gz", *["*.svm*"] * sparse]
    folders = [Path(data, FOLDERS[kind]) for kind in kinds or ["small"]]
    paths = sorted(path for folder in folders for one in patterns for path in folder.glob(one))
    return {
        path.name.partition(".")[0]: path
        for path in paths
        if not path.name.endswith((".folds.csv", "published.csv"))
    }


def path_of(data, name):
    if (path := paths_in(data, *FOLDERS, sparse=True).get(name)) is None:
        raise SystemExit(f"There is no table {name} in {data}.")
    return path


def load_table(data, name):
    """Features and labels, as impanel reads them."""
    from impanel import read_table

    X = read_table(path_of(data, name), target="class")
    return X, X.pop("class")


def split(path, seed=0):
    """X_train, X_test, y_train, y_test: two to one, stratified or else by position in time.

    pandas reads the file, so that every peer gets the same cells.
    """
    table = pd.read_csv(path, dtype={"class": str}, keep_default_na=False, na_values=[""])
    y = table.pop("class")
    if Path(path).name.startswith(IN_TIME_ORDER):
        return train_test_split(table, y, test_size=1 / 3, shuffle=False)
    return train_test_split(table, y, test_size=1 / 3, stratify=y, random_state=seed)


def usual_cv(name):
    return "time" if name in IN_TIME_ORDER else 5


def arena_split(data, name, X, y):
    """As `split`, but as TabArena's entries had it: folds 1 and 2 train, and fold 0 tests."""
    is_test = pd.read_csv(Path(data, "arena", f"{name}.folds.csv"))["fold"].to_numpy() == 0
    return X[~is_test], X[is_test], y[~is_test], y[is_test]


def halves(data, name, most_training_rows=np.inf, most_new_rows=None):
    """As `split`, but shuffled halves as impanel reads them, for what follows a fit."""
    X, y = load_table(data, name)
    order = np.random.default_rng(0).permutation(len(y))
    train, new = np.split(order, [min(len(y) // 2, most_training_rows)])
    new = new[:most_new_rows]
    return X.iloc[train], X.iloc[new], y.iloc[train], y.iloc[new]


def scores(y, proba, classes):
    classes = np.asarray(classes, dtype=str)
    order = np.argsort(classes)
    proba = np.clip(np.asarray(proba, dtype=float)[:, order], 1e-15, 1)
    proba /= proba.sum(axis=1, keepdims=True)
    y = np.asarray(y, dtype=str)
    return {
        "log_loss": float(log_loss(y, proba, labels=classes[order])),
        "accuracy": float(np.mean(classes[order][proba.argmax(axis=1)] == y)),
    }


def scores_of(model, X, y):
    return scores(y, model.predict_proba(X), model.classes_)
