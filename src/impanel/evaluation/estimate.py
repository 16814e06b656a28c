"""Fits any of impanel's classifiers, and estimates its score on rows that it did not see."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone

from .._parallel import track
from .._typing import Floats, Ints, TableLike
from ..auto import AutoClassifier
from ..ensembles.base import TableClassifier
from ..ensembles.selective import SelectiveClassifier
from ..errors import ImpanelWarning
from ..estimation.estimate import PANEL, Estimate, cross_validate
from ..folds import INDEPENDENT, Dependence
from ..tables.dataset import Dataset
from ..tables.screening import Roles, screened

_MOST_ROWS_TO_CROSS_VALIDATE = 3_000


def fit_and_estimate(
    model: TableClassifier,
    X: TableLike,
    y: Any,
    seed: int,
    sample_weight: Any = None,
    dependence: Dependence = INDEPENDENT,
    use: Any = None,
) -> Estimate:
    """The model keeps the results as `estimate_`.

    Useless columns are left out, but for those in `use`. AutoClassifier has its own `use`.
    """
    if isinstance(model, AutoClassifier):
        return model._fit_and_estimate(X, y, sample_weight, dependence)
    data = screened(Dataset.of(X, y, sample_weight, dependence), Roles(use))
    X = data.table.source
    if isinstance(model, SelectiveClassifier):
        pool = model._judge(X, y, data.weight, data.dependence)
        model._fit_judged(pool)
        is_judged = not pool.in_sample and len(pool.splits) > 1
        estimate = model._estimate(pool) if is_judged else _by_refitting(model, data, seed)
    else:
        estimate = _by_refitting(model.fit(X, y, data.weight), data, seed)
    model._keep_estimate(estimate)
    return estimate


def _by_refitting(model: TableClassifier, data: Dataset, seed: int) -> Estimate:
    def fit_and_predict(train: Ints, test: Ints) -> dict[str, Floats]:
        if len(np.unique(data.y[train])) < 2:  # the fold holds the only row of the other class
            return {}
        with warnings.catch_warnings(action="ignore", category=ImpanelWarning):  # said once already
            fitted = _fit_with_rivals(model, data.take(train))
        answers: dict[str, Floats] = {}
        rows = data.table.take(test).source
        for name, one in fitted.items():
            answers[name] = np.zeros((len(test), data.n_classes))
            answers[name][:, np.searchsorted(data.classes, one.classes_)] = one.predict_proba(rows)
        return answers

    if len(data) <= _MOST_ROWS_TO_CROSS_VALIDATE:
        splits = data.splits(5, seed)
        method = f"{len(splits)}-fold cross-validation of the whole method"
    else:
        splits, method = data.splits(0.25, seed), "a second fit that held out a quarter of the rows"
    if data.dependence.times is not None:
        method += ", in time order"
    rounds = track(splits, "Estimating the score", len(splits))
    return cross_validate(fit_and_predict, data, rounds, method)


def _fit_with_rivals(model: TableClassifier, data: Dataset) -> dict[str, Any]:
    X, y, models = data.table.source, data.classes[data.y], {PANEL: clone(model), **model._rivals()}
    if not isinstance(model, SelectiveClassifier):
        return {name: one.fit(X, y, data.weight) for name, one in models.items()}
    pool = model._judge(X, y, data.weight, data.dependence)
    return {name: one._fit_judged(pool) for name, one in models.items()}
