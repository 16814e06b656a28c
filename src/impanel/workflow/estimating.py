"""Fits any of impanel's classifiers, and estimates its score on rows that it did not see."""

from typing import Any

import numpy as np
from sklearn.base import clone

from .._parallel import track
from .._typing import Floats, Ints, TableLike
from ..auto import AutoClassifier
from ..decisions.classes import find_class
from ..ensembles.base import TableClassifier
from ..ensembles.boosting import AdaCostClassifier
from ..ensembles.boosting.base import first_weights
from ..ensembles.boosting.costs import balancing, stated_costs
from ..ensembles.selective import SelectiveClassifier, pool_is_cross_validated
from ..errors import keeping_notes, without_notes
from ..estimation.estimate import PANEL, Estimate, cross_validate
from ..folds import INDEPENDENT, Dependence
from ..metrics.metric import ACCURACY, Metric, cost_metric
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
    *,
    positive: Any = None,
    every_row: bool = False,
) -> Estimate:
    """The model keeps the results as `estimate_`, which speak of the `positive` class if named.

    Useless columns are left out, but for those in `use`. AutoClassifier has its own `use`.
    With `every_row`, a method that is fitted again for the estimate holds out each row in turn.
    """
    with keeping_notes() as notes:
        if isinstance(model, AutoClassifier):
            estimate = model._fit_and_estimate(X, y, sample_weight, dependence)
        else:
            data = screened(Dataset.of(X, y, sample_weight, dependence), Roles(use))
            estimate = _fit(model, data, y) or _by_refitting(model, data, seed, every_row)
    if model.estimate_ is None or positive is not None:
        model._keep_estimate(estimate, find_class(model.class_names_, positive))
    model.notes_ = notes
    return estimate


def _fit(model: TableClassifier, data: Dataset, y: Any) -> Estimate | None:
    """Return an estimate if the fit has what that takes."""
    X = data.table.source
    if not isinstance(model, SelectiveClassifier):
        model.fit(X, y, data.weight)
        return None
    model._fit_judged(pool := model._judge(X, y, data.weight, data.dependence))
    return model._estimate(pool) if pool_is_cross_validated(pool) else None


def _by_refitting(model: TableClassifier, data: Dataset, seed: int, every_row: bool) -> Estimate:
    def fit_and_predict(train: Ints, test: Ints) -> dict[str, Floats]:
        if len(np.unique(data.y[train])) < 2:  # the fold holds the only row of the other class
            return {}
        with without_notes():
            fitted = _fit_with_rivals(model, data.take(train))
        answers: dict[str, Floats] = {}
        rows = data.table.take(test).source
        for name, one in fitted.items():
            answers[name] = np.zeros((len(test), data.n_classes))
            answers[name][:, np.searchsorted(data.classes, one.classes_)] = one.predict_proba(rows)
        return answers

    if every_row or len(data) <= _MOST_ROWS_TO_CROSS_VALIDATE:
        splits = data.splits(5, seed)
        method = f"{len(splits)}-fold cross-validation of the whole method"
    else:
        splits, method = data.splits(0.25, seed), "a second fit that held out a quarter of the rows"
    if data.dependence.times is not None:
        method += ", in time order"
    rounds = track(splits, "Estimating the score", len(splits))
    return cross_validate(fit_and_predict, data, rounds, method, _aim(model, data))


def _aim(model: TableClassifier, data: Dataset) -> Metric:
    """The cost, where the method lowers one, with the cheapest mistake as its unit."""
    if not isinstance(model, AdaCostClassifier) or model.costs is None:
        return ACCURACY
    costs, weight = stated_costs(model.costs, data), first_weights(data)
    if isinstance(model.costs, str):
        costs = balancing(data.y, weight)
    by_class = np.bincount(data.y, costs) / np.bincount(data.y)
    return cost_metric(by_class[:, None] / by_class.min() * (1 - np.eye(data.n_classes)))


def _fit_with_rivals(model: TableClassifier, data: Dataset) -> dict[str, Any]:
    X, y, models = data.table.source, data.classes[data.y], {PANEL: clone(model), **model._rivals()}
    if not isinstance(model, SelectiveClassifier):
        return {name: one.fit(X, y, data.weight) for name, one in models.items()}
    pool = model._judge(X, y, data.weight, data.dependence)
    return {name: one._fit_judged(pool) for name, one in models.items()}
