"""`compare`: from the user's methods and tables to a `Comparison`."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from rich.console import Console

from .._runtime.types import Row, Seed, TableLike
from ..classifiers.base import TableClassifier
from ..classifiers.methods import method_name
from ..errors import InputError, note
from ..metrics.metric import LEVEL_METRICS, all_scores, metric_named, metrics_for
from ..metrics.predictions import Predictions
from ..reports.comparison import Comparison, TableFacts
from ..reports.formats import MEASURES
from ..reports.progress import drawing_bars
from ..table.classes import find_class, level_ranks
from ..table.clock import Horizon
from ..table.constraints import level_order, listed_levels
from ..table.containers import as_table
from ..table.dataset import Dataset
from ..table.splits import Split, seed_from
from .methods import methods_of, pool_names
from .protocol import Protocol, prepare
from .scoring import FoldResult, Place, run_all


def compare(
    methods: Any,
    X: TableLike | Mapping[str, tuple[TableLike, Any]],
    y: Any = None,
    *,
    cv: Any = 5,
    repeats: int = 1,
    groups: Any = None,
    order: Any = None,
    horizon: Any = None,
    sample_weight: Any = None,
    independent: bool = False,
    screen: bool = False,
    metric: str = "accuracy",
    positive: Any = None,
    levels: Any = None,
    control: str | None = None,
    time_budget: float | str | None = None,
    cache: str | os.PathLike[str] | None = None,
    progress: bool = False,
    n_jobs: int | None = None,
    random_state: Seed = 0,
) -> Comparison:
    """Score methods on the same folds of one table or of many, and test their differences.

    Parameters
    ----------
    methods : list or dict
        Names of methods and baselines, or unfitted classifiers; a dict names them. Pipelines get
        the table as given, and other libraries' bare classifiers get encoded numbers.
        "module:name" imports a method of your own, and "oracle" adds each pool's ceiling.
    X, y : a table and its labels
        For many tables, `X` is a dict of `(X, y)` or `(X, y, sample_weight)` by name.
    cv : int, float or splitter, default=5
        A number of stratified folds, a share of the rows to hold out, or any splitter.
    repeats : int, default=1
        How often to split, each time with another shuffle.
    groups : str or array, default=None
        A column, which is then no feature, or a value per row. A group is never both trained
        and tested on.
    order : str or array, default=None
        A column of dates or numbers, a value per row, or "rows" for the rows' own order. Each
        fold is then tested on later rows than it trains on.
    horizon : str or timedelta, default=None
        How long after its row a label is known, such as "90d". No fold learns from a later one.
    sample_weight : str or array, default=None
        A column, which is then no feature, or a value per row: how much each row counts, in every
        score and in the training of every method that takes weights.
    independent : bool, default=False
        Whether to take the rows as independent. Otherwise groups and an order in time are looked
        for, as `AutoClassifier` does, unless `cv` is a splitter or `order` is given.
    screen : bool, default=False
        Whether to leave out the columns that a fit would: constants, identifiers, keys of
        people, and leaks. The command does. It is off here, as a pipeline may name them.
    metric : str, default="accuracy"
        The score that the verdict is about. All scores are computed in any case.
    positive : label, default=None
        The class that precision, recall, F1 and AUC are of. None means the mean over classes.
    levels : list, default=None
        The classes from lowest to highest. The scores then include "mean_distance" and
        "quadratic_kappa", every method with probabilities predicts its median level, and methods
        that take `levels` are given them.
    control : str, default=None
        The method that each other one is tested against. None means the first.
    time_budget : float, default=None
        Seconds for each fit of the named methods that take a budget. None means 10, and "none"
        no limit.
    cache : path, default=None
        A folder that keeps finished folds, so that an interrupted or extended run resumes.
    progress : bool, default=False
        Whether to draw a progress bar.
    n_jobs : int, default=None
        Fits to run at once, each on one core. -1 means all cores.
    random_state : int, RandomState or None, default=0
        Seeds the folds, and the methods that have no seed of their own.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> compare(["naive-bayes", "majority"], *load_iris(return_X_y=True)).means().round(2)
    method  naive-bayes  majority
    table
    table          0.96      0.33
    """
    seed = int(random_state) if isinstance(random_state, Integral) else seed_from(random_state)
    protocol = Protocol(cv, repeats, groups, order, seed, independent, screen, Horizon.of(horizon))
    metric = metric_named(metric, MEASURES)
    methods = methods_of(methods, seed, time_budget)
    if (levels := listed_levels(levels)) is None and metric in LEVEL_METRICS:
        raise InputError(f"The {MEASURES[metric].title} needs the classes' order: give --levels.")
    for model in (method.estimator for method in methods):
        if isinstance(model, TableClassifier) and model.abilities.keeps_constraints:
            model.set_params(levels=levels if model.levels is None else model.levels)
    names = [method.name for method in methods]
    rivals = [method.name for method in methods if not method.is_oracle]
    if control not in rivals:
        control = rivals[0] if control is None else method_name(control, rivals)

    tables = _named_tables(X, y, sample_weight)
    datasets, positives, orders = {}, {}, {}
    splits: dict[Place, Split] = {}
    for table, (features, labels, weight) in tables.items():
        with _naming(table if len(tables) > 1 else None):
            datasets[table], folds = prepare(features, labels, weight, protocol)
            positives[table] = find_class(datasets[table].class_names, positive)
            orders[table] = level_order(levels, datasets[table].class_names)
        splits |= {(table, *place): split for place, split in folds.items()}

    with drawing_bars(Console(stderr=True)) if progress else nullcontext():
        results = run_all(methods, datasets, splits, seed, cache, n_jobs)
    _pass_on_notes(results)
    results = {key: _with_levels(result, levels) for key, result in results.items()}
    rows = [
        _row(
            place, name, splits[place], results[place, name], positives[place[0]], orders[place[0]]
        )
        for place in splits
        for name in names
    ]
    return Comparison(
        scores=pd.DataFrame(rows),
        metric=metric,
        control=str(control),
        _protocol=" or ".join(
            dict.fromkeys(protocol.wording(d.dependence) for d in datasets.values())
        ),
        _positive=None if positive is None else str(positive),
        _tables={table: _about(data, tables[table][0]) for table, data in datasets.items()},
        _answers=_first_repeat(results, rivals) if len(tables) == 1 else {},
        _budgets={
            method.name: seconds
            for method in methods
            if isinstance(model := method.estimator, TableClassifier)
            and (seconds := model.time_budget)
        },
        _pools=pool_names(methods),
        _oracles=tuple(method.name for method in methods if method.is_oracle),
    )


def _named_tables(X: Any, y: Any, weight: Any) -> dict[str, Any]:
    """Each table's features, labels and weights."""
    if not isinstance(X, Mapping):
        return {"table": (X, y, weight)}
    is_pair = [isinstance(pair, tuple | list) and len(pair) in (2, 3) for pair in X.values()]
    if y is not None or not X or not all(is_pair):
        raise InputError("Give many tables as a dict of (X, y) pairs by name, and no separate y.")
    return {str(name): (*pair, weight)[:3] for name, pair in X.items()}


@contextmanager
def _naming(table: str | None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if table is None:
            raise
        raise InputError(f"In {table}: {error}") from None


def _pass_on_notes(results: dict[tuple[Place, str], FoldResult]) -> None:
    notes = [f"{name}: {text}" for (_, name), result in results.items() for text in result.notes]
    for text in dict.fromkeys(notes):
        note(text)
    failed = {(at[0], name): r.error for (at, name), r in reversed(results.items()) if r.error}
    many_tables = len({at[0] for at, _ in results}) > 1
    for (table, name), error in reversed(failed.items()):
        where = f" on {table}" if many_tables else ""
        note(f"The method {name!r} failed{where}, and the others went on. {error}")


def _with_levels(result: FoldResult, levels: Any) -> FoldResult:
    """Let every method predict its median level, or the gaps would be those of that rule alone."""
    if levels is None or (rows := result.predictions) is None:
        return result
    decided = None if rows.is_proba else rows.decided
    order, ranks = level_order(levels, rows.classes), level_ranks(levels, rows.classes)
    return replace(result, predictions=replace(rows, order=order, ranks=ranks, decided=decided))


def _row(
    place: Place, name: str, split: Split, result: FoldResult, positive: int | None, order: Any
) -> Row:
    predictions = result.predictions
    return {
        "table": place[0],
        "method": name,
        "repeat": place[1],
        "fold": place[2],
        "train_rows": len(split[0]),
        "test_rows": len(split[1]),
        **(
            dict.fromkeys(metrics_for(order), np.nan)
            if predictions is None
            else all_scores(predictions, positive)
        ),
        "fit_seconds": result.fit_seconds,
        "predict_seconds": result.predict_seconds,
        "error": result.error,
    }


def _about(data: Dataset, X: TableLike) -> TableFacts:
    """The whole table, with the columns that no method was given."""
    schema = data.table.schema
    names = schema.ignored_names if schema.named else []
    ignored = as_table(X).rename(columns=str)[names] if names else pd.DataFrame()
    return {
        "rows": len(data),
        "classes": data.class_names,
        "is_weighted": data.weight is not None,
        "missing_cells": data.table.n_missing + int(ignored.isna().to_numpy().sum()),
        "columns": schema.kinds,
    }


def _first_repeat(
    results: dict[tuple[Place, str], FoldResult], names: list[str]
) -> dict[str, Predictions]:
    """The held-out predictions of each method that gave them in every fold."""
    joined = {}
    for name in names:
        folds = [
            r.predictions for (at, method), r in results.items() if method == name and at[1] == 1
        ]
        if None not in folds:
            joined[name] = Predictions.joined(list(filter(None, folds)))
    return joined
