"""The tables, the split and the scores that AutoClassifier and its peers share.

This file does not import impanel, because AutoGluon runs it in an environment of its own.
"""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

CACHE = Path(__file__).parent / ".cache"
IN_TIME_ORDER = ("bank-marketing", "electricity", "hotel-bookings")


def csv_tables(folder):
    """Table name to path, for every CSV file in the folder."""
    return {path.name.split(".")[0]: path for path in sorted(Path(folder).glob("*.csv*"))}


def split(path, seed=0):
    """X_train, X_test, y_train, y_test: two to one, stratified or else by position in time."""
    table = pd.read_csv(path, dtype={"class": str}, keep_default_na=False, na_values=[""])
    y = table.pop("class")
    if Path(path).name.startswith(IN_TIME_ORDER):
        return train_test_split(table, y, test_size=1 / 3, shuffle=False)
    return train_test_split(table, y, test_size=1 / 3, stratify=y, random_state=seed)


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


def one_row_seconds(predict, X, rows=15):
    """Median time to predict one row, after a first call that warms the model up."""
    predict(X.iloc[:1])
    times = []
    for position in range(rows):
        row = X.iloc[position : position + 1]
        start = time.perf_counter()
        predict(row)
        times.append(time.perf_counter() - start)
    return float(np.median(times))
