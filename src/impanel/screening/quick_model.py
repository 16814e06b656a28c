"""The quick model, which measures how much a split or a column flatters an estimate."""

import warnings
from collections.abc import Collection
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax

from .._runtime.types import Floats, Ints, Matrix
from ..metrics.predictions import Predictions
from ..table.dataset import Dataset
from ..table.keys import groups_of
from ..table.schema import Table
from ..table.splits import Split, stratified_sample
from ..table.texts import ANALYZERS, WORDS

N_FOLDS = 3
_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS, _MOST_COLUMNS = 3_000, 600, 1_200_000, 40
_MOST_ROWS_TIMES_CLASSES, _MOST_CLASSES_COMPARED, _MOST_CATEGORIES = 18_000, 8, 32
_CHARACTERS_READ = 500
_SHARED = {"lambda_l2": 3, "max_bin": 63, "force_col_wise": True, "num_threads": 1, "verbosity": -1}
_SMALL_LEAVES = {"min_data_per_group": 5, "feature_pre_filter": False, "deterministic": True}
_BOOSTED = _SMALL_LEAVES | {"learning_rate": 0.15, "min_data_in_leaf": 8, "feature_fraction": 0.8}
# Extra trees recall the rows that they trained on, as well as any member of a panel does.
_RECALLING = _SMALL_LEAVES | {
    **{"boosting": "rf", "objective": "l2", "extra_trees": True, "lambda_l2": 0},
    **{"num_leaves": 128, "min_data_in_leaf": 2, "feature_fraction": 0.8},
}


class QuickModel:
    """A few rounds of LightGBM on one core, for questions about a table and never for a panel."""

    def __init__(self, settings: dict[str, Any], n_rounds: int, n_classes: int) -> None:
        many = {"objective": "multiclass", "num_class": n_classes}
        own = many if n_classes > 2 else {"objective": "binary"}
        self._settings = {**own, **_SHARED, **settings}
        self._n_rounds = n_rounds

    def fit(
        self,
        X: Floats,
        y: Ints,
        weight: Floats | None,
        categorical: list[int],
        start: Floats | None = None,
    ) -> Self:
        import lightgbm

        rows = lightgbm.Dataset(
            X, y, weight=weight, categorical_feature=categorical, init_score=start
        )
        self.booster = lightgbm.train(self._settings, rows, self._n_rounds)
        return self

    def proba(self, X: Floats) -> Floats:
        proba = np.asarray(self.booster.predict(X, num_threads=1))
        return proba if proba.ndim == 2 else np.column_stack([1 - proba, proba])


def affordable(data: Dataset, groups: Ints | None = None, times: int = 1) -> Ints:
    """The rows that a quick model takes, in their order. Small groups stay whole."""
    by_width = _MOST_CELLS // len(data.table.schema)
    by_classes = _MOST_ROWS_TIMES_CLASSES // data.n_classes
    most = np.clip(min(by_width, by_classes), _FEWEST_ROWS, times * _MOST_ROWS)
    if groups is None or len(data) <= most:
        return stratified_sample(data.y, most, 0)
    random = np.random.default_rng(0)
    rows = random.permutation(len(data))
    rows = rows[pd.Series(rows).groupby(groups[rows]).cumcount().to_numpy() < most // 30]
    turns = random.permutation(groups.max() + 1)[groups[rows]]
    return np.sort(rows[np.argsort(turns, kind="stable")[:most]])


def one_row_each(data: Dataset, groups: Ints | Floats | None, or_up_to: int = 1) -> Dataset:
    """One row of each group, so that a person's rows or a row's copies count once as evidence."""
    if groups is None:
        return data
    rows = np.random.default_rng(0).permutation(len(data))
    turns = pd.Series(rows).groupby(groups[rows], dropna=False).cumcount().to_numpy()
    return data.take(np.sort(rows[turns < or_up_to]))


def quick_predictions(
    data: Dataset, splits: list[Split], without: Collection[str] = (), recalls: bool = False
) -> Predictions:
    """What the quick model says of each row, or NaN if no split tests it.

    It is a logistic regression with a few boosted trees on top. If it `recalls`, it is a forest.
    """
    schema, proba = data.table.schema, np.full((len(data), data.n_classes), np.nan)
    columns = np.flatnonzero([name not in without for name in schema.used_names])
    for train, test in splits:
        X, categorical = _features(data, train, columns)
        y, weight = (
            data.y[train],
            data.weight[train] if recalls and data.weight is not None else None,
        )
        if not X.shape[1] or len(np.unique(y)) < 2:
            proba[test] = np.bincount(y, weight, data.n_classes) / len(y)
            continue
        boosted = _BOOSTED | {"num_leaves": int(np.clip(len(y) // 120, 3, 16))}
        n_rounds = 16 if recalls or data.n_classes > 10 else 25
        model = QuickModel(_RECALLING if recalls else boosted, n_rounds, data.n_classes)
        if recalls:
            proba[test] = model.fit(X[train], y, weight, categorical).proba(X[test])
            continue
        start = _linear_scores(np.delete(X, categorical, axis=1), data, train)
        model.fit(X[train], y, None, categorical, start[train])
        scores = start[test] + model.booster.predict(X[test], raw_score=True, num_threads=1)
        proba[test] = softmax(scores if scores.ndim == 2 else np.c_[0 * scores, scores], axis=1)
    return Predictions(data.y, proba, data.weight, data.class_names)


def _linear_scores(X: Floats, data: Dataset, train: Ints) -> Floats:
    """Each row's log odds by a logistic regression, which needs fewer rows than trees do."""
    from sklearn.linear_model import LogisticRegression

    ordered = np.sort(X[train], axis=0)
    ranks = [ordered[:, j].searchsorted(X[:, j]) / len(train) for j in range(X.shape[1])]
    centred = 3 * np.column_stack([np.full(len(X), 0.5), *ranks]) - 1.5
    with warnings.catch_warnings(action="ignore"):  # it need not converge
        model = LogisticRegression(C=0.3, max_iter=40).fit(centred[train], data.y[train])
    logs = np.full((len(X), data.n_classes), -20.0)
    logs[:, model.classes_] = np.log(model.predict_proba(centred) + 1e-9)
    return logs[:, 1] - logs[:, 0] if data.n_classes == 2 else logs


def tested(rows: Predictions) -> Predictions:
    return rows.take(~np.isnan(rows.support[:, 0]))


def _features(data: Dataset, train: Ints, columns: Ints) -> tuple[Floats, list[int]]:
    """The most telling columns of all rows, and the categories among them.

    Texts and large categories come as the mean labels of the training rows that share their words
    or their value.
    """
    table, schema = data.table, data.table.schema
    if len(columns) > _MOST_COLUMNS:
        order = most_telling(table.matrix[np.ix_(train, columns)], data.y[train])
        columns = columns[order[:_MOST_COLUMNS]]
    counts = {
        j: term_counts(table, j)
        for j in columns.tolist()
        if schema[j].is_text or len(schema[j].categories) > _MOST_CATEGORIES
    }
    plain = [j for j in columns.tolist() if j not in counts]
    means = [_mean_labels(terms, data.y, train) for terms in counts.values()]
    categorical = np.flatnonzero(schema.categorical[plain]).tolist()
    return np.hstack([table.matrix[:, plain], *means]), categorical


def term_counts(table: Table, column: int) -> Matrix:
    """For each row, which words its text has, or else which category it is."""
    if (own := table.schema[column]).is_text:
        used, places = np.unique(table.matrix[:, column], return_inverse=True)
        texts = ["" if np.isnan(code) else own.text_of(code)[:_CHARACTERS_READ] for code in used]
        return ANALYZERS[WORDS].count(texts).matrix.sign()[places]
    codes = groups_of(table.matrix[:, column])
    return sparse.csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))


def _mean_labels(terms: Matrix, y: Ints, train: Ints) -> Floats:
    """A training row's own label never reaches it."""
    labels, means = centred_labels(y, train), np.zeros((len(y), 0))
    for fold in (None, *range(4)):
        rows = train if fold is None else np.delete(train, np.s_[fold::4])
        by_term = terms[rows].T @ labels[rows] / (terms[rows].sum(axis=0)[:, None] + 2)
        if fold is None:
            means = terms @ by_term
        else:
            means[train[fold::4]] = terms[train[fold::4]] @ by_term
    return means


def most_telling(X: Floats, y: Ints) -> Ints:
    """The columns in the order of how far their values, or their blanks, differ by class."""
    labels, is_blank = centred_labels(y), np.isnan(X)
    sizes = np.zeros(X.shape[1])
    for cells in (np.where(is_blank, 0, X), is_blank)[: 1 + is_blank.any()]:
        sizes += np.square(labels.T @ cells).sum(axis=0) / (cells.var(axis=0) + 1e-12)
    return np.argsort(-sizes, kind="stable")


def centred_ranks(X: Floats) -> Floats:
    """Each cell's rank in its column, from -0.5 to 0.5. Missing cells rank lowest."""
    ranks = pd.DataFrame(X).rank(pct=True, na_option="top").to_numpy()
    return ranks - ranks.mean(axis=0)


def centred_labels(y: Ints, among: Ints | slice = slice(None)) -> Floats:
    """An indicator for each of the largest classes, less its mean `among` some rows."""
    largest = np.argsort(-np.bincount(y[among]), kind="stable")
    indicators = y[:, None] == largest[: 1 if len(largest) == 2 else _MOST_CLASSES_COMPARED]
    return indicators - indicators[among].mean(axis=0)
