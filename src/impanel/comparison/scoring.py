"""Fits and times every method on every fold, except what an earlier run finished."""

import os
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Integral
from time import perf_counter
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from .._runtime.parallel import stream_tasks, track
from .._runtime.storable import stored_fields
from .._runtime.types import Estimator, Floats, Ints, TableLike
from ..classifiers.base import TableClassifier
from ..classifiers.selective import SelectiveClassifier, SharedPool
from ..encoding.encoder import Encoder
from ..errors import ImpanelWarning, InputError, listed, note
from ..heldout.rows import HeldOut
from ..members.base import per_class
from ..members.fitting import encoding_for, weight_keyword
from ..pool.training import describe_error
from ..selection.votes import Votes
from ..table.dataset import Dataset
from ..table.splits import Split
from .cache import FoldCache, lasting_key
from .methods import Method, batches_of

_USUAL_FOLDS = 5  # what scikit-learn takes `cv=None` for

Place = tuple[str, int, int]  # a table, a repeat and a fold
Run = tuple[Place, str]  # one method, by name, in one place


@dataclass(frozen=True)
class FoldResult:
    predictions: HeldOut | None = None
    fit_seconds: float = np.nan
    predict_seconds: float = np.nan
    notes: tuple[str, ...] = ()  # a worker's warnings would never reach the user
    error: str | None = None


def fit_and_score(batch: list[Method], data: Dataset, split: Split, seed: int) -> list[FoldResult]:
    scorer = _FoldScorer(data, *split, seed)
    return [scorer.run(method) for method in batch]


class _FoldScorer:
    def __init__(self, data: Dataset, train: Ints, test: Ints, seed: int) -> None:
        self._data, self._seed = data, seed
        self._training, self._testing = data.take(train), data.take(test)
        self._labels = data.classes[self._training.y]
        self._shared = SharedPool()
        self._prepared: Dataset | None = None

    def run(self, method: Method) -> FoldResult:
        with warnings.catch_warnings(record=True, action="ignore") as caught:
            warnings.simplefilter("always", ImpanelWarning)
            try:
                result = self._timed(method)
            except Exception as error:  # a method is anyone's code, and the others go on
                result = FoldResult(error=describe_error(error))
        notes = [str(w.message) for w in caught if issubclass(w.category, ImpanelWarning)]
        return replace(result, notes=tuple(notes))

    def _timed(self, method: Method) -> FoldResult:
        model, encoder, known = clone(method.estimator), None, None
        start = perf_counter()
        if method.selects_from_pool:
            X_test = self._testing.table.source
            fit_seconds = self._select(model)
        elif isinstance(model, FrozenEstimator):  # which reads the columns that it was fitted on
            X_test, fit_seconds = self._testing.table.source, 0.0
        else:
            X, X_test, encoder = self._inputs(model)
            labels = self._labels
            if type(model).__module__.startswith("xgboost."):  # takes only the labels 0, 1, 2...
                known, labels = np.unique(self._training.y, return_inverse=True)
            self._set_inner_splits(model)
            model.fit(X, labels, **self._groups_for(model), **self._weights_for(model))
            fit_seconds = perf_counter() - start
        start = perf_counter()
        X_test = X_test if encoder is None else encoder.transform(X_test)
        support = self._oracles_choice(model) if method.is_oracle else _support(model, X_test)
        predicted = model.predict(X_test) if support is None else None
        predict_seconds = perf_counter() - start
        if predicted is None and not isinstance(model, TableClassifier):
            predicted = model.predict(X_test)  # which may apply a threshold of its own
        return FoldResult(
            self._predictions(model, predicted, support, known), fit_seconds, predict_seconds
        )

    def _oracles_choice(self, model: Estimator) -> Floats:
        """For each row, the member that is surest of the truth, among those that are right."""
        proba = model.panel_.predict_proba(model.encode(self._testing.table.source))
        # A class that the training rows lacked has the place -1, and no member names it.
        truth = pd.Index(model.classes_).get_indexer(self._data.classes[self._testing.y])
        votes = Votes(proba=proba, y=truth)
        return proba[(votes.hits + votes.true_proba).argmax(axis=0), np.arange(votes.n_rows)]

    def _inputs(self, model: Estimator) -> tuple[TableLike, TableLike, Encoder | None]:
        """The training rows as the model takes them, and the test rows before any encoder."""
        if isinstance(model, TableClassifier) or (encoding := encoding_for(model)) is None:
            return self._training.table.source, self._testing.table.source, None
        encoder, X = Encoder.fit_transform(self._training, encoding, self._seed)
        return X, self._testing.table, encoder

    def _groups_for(self, model: Estimator) -> dict[str, Any]:
        """A method that splits its training rows again should keep the groups apart there too."""
        if isinstance(model, TableClassifier):
            return {"groups": self._training.dependence}
        groups = self._training.dependence.groups
        if groups is None or not has_fit_parameter(model, "groups"):
            return {}
        return {"groups": groups} if groups.min() < groups.max() else {}

    def _weights_for(self, model: Estimator) -> dict[str, Any]:
        if (weight := self._training.weight) is None:
            return {}
        if (keyword := weight_keyword(model)) is None:
            note("It takes no weights, so it trains on unweighted rows. Its scores are weighted.")
            return {}
        # Other libraries' penalties and smallest leaves suit weights of about 1.
        return {keyword: weight if isinstance(model, TableClassifier) else weight / weight.mean()}

    def _set_inner_splits(self, model: Estimator) -> None:
        """Where another library's `cv` is a number of folds, make them respect groups and time."""
        dependence, y = self._training.dependence, self._training.y
        if dependence.is_independent or isinstance(model, TableClassifier):
            return
        if type(model) is Pipeline:  # a subclass may resample the rows
            for _, step in model.steps:
                self._set_inner_splits(step)
        elif hasattr(model, "cv") and isinstance(n_folds := model.cv or _USUAL_FOLDS, Integral):
            # These need an answer for every row, so in time they get whole stretches.
            is_whole = isinstance(model, StackingClassifier) or vars(model).get("ensemble") is False
            split = dependence.blocks if is_whole else dependence.folds
            with suppress(InputError):  # the rows may all be of one date
                splits = split(y, int(n_folds), self._seed)
                if splits := [(train, test) for train, test in splits if len(train) and len(test)]:
                    model.set_params(cv=splits)

    def _select(self, model: SelectiveClassifier) -> float:
        """Fit on the batch's pool, and return the seconds that the model would take alone."""
        rows, shared = self._training, self._shared
        if self._prepared is None:
            self._prepared = model.prepare(
                rows.table.source, self._labels, rows.weight, rows.dependence
            )
        saved = self._prepared.seconds_to_build + shared.seconds_to_judge
        reused = {} if shared.pool is None else dict(shared.pool.refit_seconds)
        start = perf_counter()
        model.train(self._prepared, shared=shared)
        return perf_counter() - start + saved + sum(reused.get(name, 0) for name in model.members_)

    def _predictions(
        self, model: Estimator, labels: Any, support: Floats | None, known: Ints | None
    ) -> HeldOut:
        """`known` is the class behind each of the model's labels, if it was given codes."""
        classes = pd.Index(self._data.classes if known is None else range(len(known)))
        places = np.arange(len(classes)) if known is None else known

        def codes(labels: Any) -> Ints:
            found = classes.get_indexer(np.ravel(labels))
            if (found < 0).any():
                raise ValueError("It predicts labels that the table does not have.")
            return places[found]

        columns = codes(getattr(model, "classes_", np.unique(self._labels)))
        is_proba = hasattr(model, "predict_proba")
        if support is None:
            support = np.eye(self._data.n_classes)[codes(labels)]
        else:
            support = self._widened(support, columns, 0.0 if is_proba else support.min() - 1)
        predicted = support.argmax(axis=1) if labels is None else codes(labels)
        return HeldOut(
            self._testing.y,
            support,
            self._testing.weight,
            self._data.class_names,
            predicted,
            is_proba,
            dependence=self._testing.dependence,
        )

    def _widened(self, support: Floats, columns: Ints, least: float) -> Floats:
        """With columns for the classes that the training rows lacked."""
        if not np.isfinite(support).all():
            raise ValueError("Its probabilities or scores are not all finite.")
        widened = np.full((len(self._testing), self._data.n_classes), least)
        widened[:, columns] = support
        return widened


def _support(model: Estimator, X: TableLike) -> Floats | None:
    """Probabilities or else scores, for each of the model's classes, if it gives either."""
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X), dtype=float)
    if hasattr(model, "decision_function"):
        return per_class(np.asarray(model.decision_function(X), dtype=float))
    return None


def run_all(
    methods: list[Method],
    tables: dict[str, Dataset],
    splits: dict[Place, Split],
    seed: int,
    cache: str | os.PathLike[str] | None,
    n_jobs: int | None,
) -> dict[Run, FoldResult]:
    results: dict[Run, FoldResult] = {}
    folder_cache, keys = None, {}
    if cache is not None:
        folder_cache, keys = FoldCache(cache), _keys(methods, tables, splits, seed)
        results = {run: found for run, key in keys.items() if (found := folder_cache.get(key))}

    batches = batches_of(methods)
    plan = [
        (place, waiting)
        for place in splits
        for batch in batches
        if (waiting := [method for method in batch if (place, method.name) not in results])
    ]
    tasks = ((batch, tables[place[0]], splits[place], seed) for place, batch in plan)
    finished = track(stream_tasks(fit_and_score, tasks, n_jobs), "Comparing", len(plan))
    for of_batch, (place, batch) in zip(finished, plan, strict=True):
        for method, result in zip(batch, of_batch, strict=True):
            results[place, method.name] = result
            # A failure may come from the machine, so it is tried again next time.
            if folder_cache and not result.error and (key := keys.get((place, method.name))):
                folder_cache.put(key, result)
    return {(at, e.name): results[at, e.name] for at in splits for e in methods}


def _keys(
    methods: list[Method], tables: dict[str, Dataset], splits: dict[Place, Split], seed: int
) -> dict[Run, str]:
    """What each result depends on: the table, the fold's rows, the seed and the method."""
    codes = {method.name: lasting_key((method.estimator, method.is_oracle)) for method in methods}
    if unkept := [name for name, key in codes.items() if key is None]:
        note(
            f"The folds of {listed(unkept)} are not cached, since a change to a lambda, or to code "
            "that is local or not in a file, would go unnoticed. Define that code in a module."
        )
    contents = {name: _table_key(data) for name, data in tables.items()}
    folds = {at: joblib.hash((contents[at[0]], split, seed)) for at, split in splits.items()}
    return {(at, name): folds[at] + key for at in folds for name, key in codes.items() if key}


def _table_key(data: Dataset) -> str:
    """By content, since equal frames can differ in how pandas lays them out in memory."""
    table = data.table
    schema, types = table.schema, list(map(str, getattr(table.source, "dtypes", [])))
    categories = [column.categories for column in schema.category_columns.values()]
    columns = repr((schema.kinds, categories, types, data.classes.tolist()))
    return joblib.hash((columns, table.matrix, data.y, data.weight, stored_fields(data.dependence)))
