"""Cheap models, which measure how much a split or a column flatters an estimate."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd

from .._runtime.types import Floats, Ints
from ..metrics.predictions import Predictions
from ..table.dataset import Dataset
from ..table.splits import Split, stratified_sample

CLEAR = 3.5  # standard errors. Many columns are checked, so the usual two would cry wolf
N_FOLDS = 3
_MOST_ROWS, _MOST_ROWS_TIMES_CLASSES, _MOST_COLUMNS = 6_000, 18_000, 60
_MOST_CLASSES_COMPARED = 8


def most_rows(data: Dataset) -> int:
    """How many rows a quick model takes. It grows a tree for each class."""
    return min(_MOST_ROWS, max(_MOST_ROWS_TIMES_CLASSES // data.n_classes, 1_000))


def affordable(data: Dataset) -> Dataset:
    return data.take(stratified_sample(data.y, most_rows(data), 0))


def one_row_each(data: Dataset, groups: Ints | None) -> Dataset:
    """One row of each group, so that a person's rows or a row's copies count once as evidence."""
    if groups is None:
        return data
    shuffled = np.random.default_rng(0).permutation(len(data))
    return data.take(np.sort(shuffled[~pd.Series(groups[shuffled]).duplicated().to_numpy()]))


def quick_predictions(
    data: Dataset, splits: list[Split], without: Iterable[int] = ()
) -> Predictions:
    """What a few boosted trees say of each split's test rows, in the order of those rows."""
    proba = np.full((len(data), data.n_classes), np.nan)
    columns = np.setdiff1d(np.arange(data.table.matrix.shape[1]), list(without))
    for train, test in splits:
        proba[test] = _boosted(data, train, test, columns)
    tested = np.flatnonzero(~np.isnan(proba[:, 0]))
    return Predictions(data.y, proba, data.weight, data.class_names).take(tested)


def _boosted(data: Dataset, train: Ints, test: Ints, columns: Ints) -> Floats:
    X, y, n_classes = data.table.matrix, data.y[train], data.n_classes
    if len(columns) > _MOST_COLUMNS:
        telling = _separation(X[np.ix_(train, columns)], y)
        columns = columns[np.argsort(-telling)[:_MOST_COLUMNS]]
    if not len(columns):
        return np.tile(np.bincount(y, minlength=n_classes) / len(y), (len(test), 1))
    settings = _SETTINGS | {"num_leaves": int(np.clip(len(y) // 100, 4, 16))}
    categorical = np.flatnonzero(data.table.schema.categorical[columns]).tolist()
    model = QuickModel(settings, 25 if n_classes <= 10 else 10, n_classes)
    return model.fit(X[np.ix_(train, columns)], y, None, categorical).proba(
        X[np.ix_(test, columns)]
    )


class QuickModel:
    """A few rounds of LightGBM on one core, for questions about a table and never for a panel."""

    def __init__(self, settings: dict[str, Any], n_rounds: int, n_classes: int) -> None:
        many = {"objective": "multiclass", "num_class": n_classes}
        self._settings = settings | (many if n_classes > 2 else {"objective": "binary"})
        self._settings |= {"lambda_l2": 3, "max_bin": 63, "force_col_wise": True}
        self._settings |= {"num_threads": 1, "verbosity": -1}
        self._n_rounds = n_rounds

    def fit(self, X: Floats, y: Ints, weight: Floats | None, categorical: list[int]) -> Self:
        import lightgbm

        rows = lightgbm.Dataset(X, y, weight=weight, categorical_feature=categorical)
        self.booster = lightgbm.train(self._settings, rows, self._n_rounds)
        return self

    def proba(self, X: Floats) -> Floats:
        proba = np.asarray(self.booster.predict(X, num_threads=1))
        return proba if proba.ndim == 2 else np.column_stack([1 - proba, proba])


_SETTINGS = {
    "learning_rate": 0.25,
    "min_data_in_leaf": 8,
    "min_data_per_group": 10,
    "feature_pre_filter": False,
    "deterministic": True,
}


def _separation(X: Floats, y: Ints) -> Floats:
    """How far each column's ranks differ between the classes."""
    return np.square(centred_labels(y).T @ centred_ranks(X)).sum(axis=0)


def centred_ranks(X: Floats) -> Floats:
    """Each cell's rank in its column, from -0.5 to 0.5. Missing cells rank lowest."""
    ranks = pd.DataFrame(X).rank(pct=True, na_option="top").to_numpy()
    return ranks - ranks.mean(axis=0)


def centred_labels(y: Ints) -> Floats:
    """An indicator for each of the largest classes, less its mean."""
    largest = np.argsort(-np.bincount(y))[:_MOST_CLASSES_COMPARED]
    indicators = (y[:, None] == largest).astype(float)
    return indicators - indicators.mean(axis=0)


def is_clearly_positive(values: Floats) -> bool:
    """Whether the mean of independent values is above zero beyond chance."""
    return bool(len(values) > 1 and values.sum() > CLEAR * values.std() * np.sqrt(len(values)))
