"""Fits and times one team of methods on one fold, as a task for any joblib backend."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from .._typing import Estimator, Floats, Ints, TableLike
from ..ensembles.base import TableClassifier
from ..errors import ImpanelWarning, check_choice
from ..folds import Split
from ..members.base import per_class
from ..members.fitting import encoding_for
from ..pool.judging import JudgedPool
from ..pool.training import describe_error
from ..tables.encoder import Encoder
from .answers import Answers
from .entrants import Entrant
from .trial import Trial


@dataclass(frozen=True)
class Result:
    answers: Answers | None = None
    fit_seconds: float = np.nan
    predict_seconds: float = np.nan
    notes: tuple[str, ...] = ()  # a worker's warnings would never reach the user
    error: str | None = None


def run_team(team: list[Entrant], trial: Trial, split: Split, seed: int) -> list[Result]:
    contest = _Contest(trial, *split, seed)
    return [contest.run(entrant) for entrant in team]


@dataclass
class _TimedPool(JudgedPool):
    """Knows what each of its parts cost, so that sharing it makes no method look faster."""

    judging_seconds: float = 0.0
    refit_seconds: dict[str, float] = field(default_factory=dict)

    def refit(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.fitted:
                start = perf_counter()
                super().refit([name])
                self.refit_seconds[name] = perf_counter() - start


class _Contest:
    def __init__(self, trial: Trial, train: Ints, test: Ints, seed: int) -> None:
        self._trial, self._train, self._test, self._seed = trial, train, test, seed
        self._training, self._testing = trial.data.take(train), trial.data.take(test)
        self._labels = trial.data.classes[self._training.y]
        self._pool: _TimedPool | None = None

    def run(self, entrant: Entrant) -> Result:
        with warnings.catch_warnings(record=True, action="ignore") as caught:
            warnings.simplefilter("always", ImpanelWarning)
            try:
                result = self._timed(entrant)
            except Exception as error:  # a method is anyone's code, and the others go on
                result = Result(error=describe_error(error))
        notes = [str(w.message) for w in caught if issubclass(w.category, ImpanelWarning)]
        return replace(result, notes=tuple(notes))

    def _timed(self, entrant: Entrant) -> Result:
        model, encoder, known = clone(entrant.estimator), None, None
        start = perf_counter()
        if entrant.selects_from_pool:
            X_test = self._testing.table.source
            fit_seconds = self._select(model)
        else:
            X, X_test, encoder = self._views(model)
            labels = self._labels
            if type(model).__module__.startswith("xgboost."):  # takes only the labels 0, 1, 2...
                known, labels = np.unique(self._training.y, return_inverse=True)
            model.fit(X, labels, **self._groups_for(model))
            fit_seconds = perf_counter() - start
        start = perf_counter()
        X_test = X_test if encoder is None else encoder.transform(X_test)
        support = _support(model, X_test)
        predicted = model.predict(X_test) if support is None else None
        predict_seconds = perf_counter() - start
        if predicted is None and not isinstance(model, TableClassifier):
            predicted = model.predict(X_test)  # which may apply a threshold of its own
        return Result(self._answers(model, predicted, support, known), fit_seconds, predict_seconds)

    def _views(self, model: Estimator) -> tuple[TableLike, TableLike, Encoder | None]:
        """The training rows as the model takes them, and the test rows before any encoder."""
        if isinstance(model, TableClassifier) or (encoding := encoding_for(model)) is None:
            return self._training.table.source, self._testing.table.source, None
        encoder, X = Encoder.fit_transform(self._training, encoding, self._seed)
        return X, self._testing.table.matrix, encoder

    def _groups_for(self, model: Estimator) -> dict[str, Any]:
        """A method that splits its training rows again should keep the groups apart there too."""
        if self._trial.groups is None or not has_fit_parameter(model, "groups"):
            return {}
        groups = self._trial.groups[self._train]
        return {"groups": groups} if groups.min() < groups.max() else {}

    def _select(self, model: Estimator) -> float:
        """Fit on the team's pool, and return the seconds that the model would take alone."""
        check_choice("voting", model.voting, ("soft", "hard"))
        if self._pool is None:
            start = perf_counter()
            X = self._training.table.source
            judged = model._judge(X, self._labels, **self._groups_for(model))
            parts = {part.name: getattr(judged, part.name) for part in fields(judged) if part.init}
            self._pool = _TimedPool(**parts, judging_seconds=perf_counter() - start)
        reused = dict(self._pool.refit_seconds)
        start = perf_counter()
        model._fit_judged(self._pool)
        saved = self._pool.judging_seconds + sum(reused.get(name, 0) for name in model.members_)
        return perf_counter() - start + saved

    def _answers(
        self, model: Estimator, labels: Any, support: Floats | None, known: Ints | None
    ) -> Answers:
        """`known` is the class behind each of the model's labels, if it was given codes."""
        classes = pd.Index(self._trial.data.classes if known is None else range(len(known)))
        places = np.arange(len(classes)) if known is None else known

        def codes(labels: Any) -> Ints:
            found = classes.get_indexer(np.ravel(labels))
            if (found < 0).any():
                raise ValueError("It predicts labels that the table does not have.")
            return places[found]

        columns = codes(getattr(model, "classes_", np.unique(self._labels)))
        is_proba = hasattr(model, "predict_proba")
        if support is None:
            support = np.eye(self._trial.data.n_classes)[codes(labels)]
        else:
            support = self._widened(support, columns, 0.0 if is_proba else support.min() - 1)
        predicted = support.argmax(axis=1) if labels is None else codes(labels)
        return Answers(self._trial.classes, self._testing.y, predicted, support, is_proba)

    def _widened(self, support: Floats, columns: Ints, least: float) -> Floats:
        """With columns for the classes that the training rows lacked."""
        if not np.isfinite(support).all():
            raise ValueError("Its probabilities or scores are not all finite.")
        widened = np.full((len(self._test), self._trial.data.n_classes), least)
        widened[:, columns] = support
        return widened


def _support(model: Estimator, X: TableLike) -> Floats | None:
    """Probabilities or else scores, for each of the model's classes, if it gives either."""
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X), dtype=float)
    if hasattr(model, "decision_function"):
        return per_class(np.asarray(model.decision_function(X), dtype=float))
    return None
