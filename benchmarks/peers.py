"""The other libraries that AutoClassifier is measured against. Their scores are cached.

AutoGluon has an environment of its own, whose Python runs this file.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from common import CACHE, one_row_seconds, option
from joblib import Memory
from public_tables import scores, split
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

from impanel.members.linear import logistic_regression

cached = Memory(CACHE, verbose=0).cache
AUTOGLUON = option("--autogluon", None, "the Python that has AutoGluon", metavar="PYTHON")
AUTOGLUON_SECONDS = 60
DATES = ("arrival", "date_first_hired")


def _with_days(X):
    """Peers would take a date for a category, so they get it as a number."""
    days = {
        name: (pd.to_datetime(X[name]) - pd.Timestamp(0)).dt.days for name in DATES if name in X
    }
    return X.assign(**days)


@cached
def booster_scores(name, path, seed):
    from catboost import CatBoostClassifier
    from lightgbm import LGBMClassifier
    from xgboost import XGBClassifier

    X, X_test, y, y_test = split(path, seed)
    both = _with_days(pd.concat([X, X_test]))
    both = both.set_axis([f"x{i}" for i in range(X.shape[1])], axis=1)
    text = both.select_dtypes(exclude="number").columns.tolist()
    if name == "catboost":  # takes text, but no missing text
        both[text] = both[text].astype(object).fillna("missing").astype(str).astype(object)
        model = CatBoostClassifier(cat_features=text, verbose=0, allow_writing_files=False)
    else:
        both[text] = both[text].astype("category")
        model = (
            LGBMClassifier(verbose=-1)
            if name == "lightgbm"
            else XGBClassifier(enable_categorical=True)
        )
    classes, codes = np.unique(y, return_inverse=True)
    return scores(y_test, model.fit(both[: len(X)], codes).predict_proba(both[len(X) :]), classes)


@cached
def tfidf_scores(path, seed):
    """Word and character n-grams of the strings, and standardised numbers, under one regression."""

    X, X_test, y, y_test = split(path, seed)
    X, X_test = _with_days(X), _with_days(X_test)
    text, numbers = (list(X.select_dtypes(**{side: "number"})) for side in ("exclude", "include"))
    grams = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True),
    )
    parts = [(make_pipeline(SimpleImputer(), StandardScaler()), numbers)]
    if text:
        parts.append((grams, "joined"))
        X, X_test = (t.assign(joined=t[text].fillna("").agg(" ".join, axis=1)) for t in (X, X_test))
    model = make_pipeline(make_column_transformer(*parts), logistic_regression(10, max_iter=300))
    return scores(y_test, model.fit(X, y).predict_proba(X_test), model.classes_)


def autogluon_scores(python, paths, seed):
    """Its fitted predictors are cached. Their scores and one-row times are measured anew."""
    command = [python, __file__, str(seed), *paths.values()]
    lines = subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).splitlines()
    return pd.DataFrame(map(json.loads, lines), index=list(paths))


def _autogluon(folder, X, y):
    from autogluon.tabular import TabularPredictor

    finished = folder / "finished"
    if not finished.exists():
        TabularPredictor("class", eval_metric="log_loss", path=str(folder), verbosity=0).fit(
            X.assign(**{"class": y}),
            time_limit=AUTOGLUON_SECONDS,
            presets="best_quality",
            num_stack_levels=0,
            dynamic_stacking=False,
            excluded_model_types=["NN_TORCH", "FASTAI"],
            num_cpus=2,
        )
        finished.touch()
    predictor = TabularPredictor.load(str(folder))
    predictor.persist()  # or every prediction reads the models from disk
    return predictor


def _autogluon_on(path, seed):
    X, X_test, y, y_test = split(path, seed)
    folder = CACHE / f"autogluon-{AUTOGLUON_SECONDS}s-seed{seed}" / path.name.partition(".")[0]
    try:
        predictor = _autogluon(folder, X, y)
    except RuntimeError:  # it finished no model in time
        return {"log_loss": None}
    proba = predictor.predict_proba(X_test)
    seconds = one_row_seconds(predictor.predict_proba, X_test)
    return scores(y_test, proba, proba.columns) | {"one_row": seconds}


if __name__ == "__main__":
    for file in sys.argv[2:]:
        print(json.dumps(_autogluon_on(Path(file), int(sys.argv[1]))))
