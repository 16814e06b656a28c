"""Tables with every kind of column, and new rows with every kind of surprise."""

import numpy as np
import pandas as pd
from samples import mixed_table


def messy_table(n_classes, seed, n_rows=150):
    """`mixed_table` with a date, a column of many categories and small whole numbers, which tie."""
    X, y = mixed_table(n_rows, n_classes, seed)
    random = np.random.default_rng(seed)
    hours = random.integers(-(10**6), 10**6, n_rows)
    X["since"] = pd.Series(pd.to_datetime(hours, unit="h")).mask(random.random(n_rows) < 0.05)
    X["town"] = [f"town {5 * random.integers(16) + len(label)}" for label in y]
    X["rooms"] = random.integers(4, size=n_rows)
    return X, y


def new_rows(n_classes, seed):
    """With gaps where training had none, unseen categories and wild numbers."""
    X = messy_table(n_classes, seed + 100)[0].astype({"member": float, "rooms": float})
    X = X.mask(np.random.default_rng(seed).random(X.shape) < 0.1)
    X.loc[:5, "colour"] = "mauve"
    X.loc[6:9, "income"] = [np.inf, -np.inf, 1e8, -1e8]
    return X
