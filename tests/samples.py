"""Small generated tables, and the way to the real ones."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from impanel import read_table
from impanel.screening.screen import Roles
from impanel.selection.votes import Votes

DATA = Path(__file__).parents[2] / "shared" / "data"

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public tables are not at hand")


def real_table(file_name):
    X = read_table(DATA / file_name, target="class")
    return X, X.pop("class")


def mixed_table(n_rows=150, n_classes=2, seed=0, missing=0.05):
    """Numbers, text, a category, a boolean and missing cells; all but `noise` tell the class."""
    random = np.random.default_rng(seed)
    code = random.permutation(n_rows) % n_classes
    told = np.where(random.random(n_rows) < 0.8, code, random.integers(n_classes, size=n_rows))
    X = pd.DataFrame(
        {
            "height": 170 + 10 * (1.5 * code + random.normal(size=n_rows)).round(2),
            "income": 30_000 + 5_000 * (random.normal(size=n_rows) - code).round(3),
            "noise": random.normal(size=n_rows).round(3),
            "colour": np.array(["red", "green", "blue", "grey", "pink"])[told],
            "size": pd.Categorical(np.where(code + random.random(n_rows) > 0.8, "large", "small")),
            "member": random.random(n_rows) < 0.3 + 0.4 * (code == 0),
        }
    )
    for name in ("height", "colour"):
        X[name] = X[name].mask(random.random(n_rows) < missing)
    return X, pd.Series(np.array(["no", "yes", "maybe", "never", "always"])[code], name="answer")


def votes_of(second_class_proba, y, **more):
    """Two-class votes from each member's probability of class 1 on each row."""
    p = np.array(second_class_proba, dtype=float)
    return Votes(proba=np.stack([1 - p, p], axis=2), y=np.array(y), **more)


def estimate_of_fit(model, X, y, seed=0, sample_weight=None, dependence=None):
    """Fit as `impanel.fit` does, and return the held-out rows of the model and its rivals."""
    return model.train(model.prepare(X, y, sample_weight, dependence, Roles()), seed=seed)
