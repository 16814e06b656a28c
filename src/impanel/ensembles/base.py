"""What all of impanel's classifiers share: they take real tables, and say who votes."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from .._parallel import map_blocks
from .._storable import storable
from .._typing import Estimator, Floats, TableLike
from ..decisions.held_out import HeldOut
from ..decisions.mixin import DecisionMixin
from ..errors import keeping_notes
from ..estimation.estimate import Estimate
from ..estimation.verdict import cv_results
from ..inspection.mixin import InspectionMixin
from ..tables.dataset import Dataset
from ..tables.estimator import TableEstimator
from ..tables.schema import Table


@storable(
    None, fitted=("schema_", "classes_", "target_name_"), defaults={"estimate_": None, "notes_": []}
)
class TableClassifier(ClassifierMixin, DecisionMixin, InspectionMixin, TableEstimator, ABC):
    """A subclass's `fit` builds a `Dataset` and hands it to `_remember`."""

    classes_: Any
    target_name_: str | None
    estimate_: dict[str, Any] | None  # the `cv_results` of its fit, where that estimated a score
    notes_: list[str]  # every warning of its fit

    _rows_per_block = 4096

    def __init_subclass__(cls, **kwargs: Any) -> None:
        if fit := vars(cls).get("fit"):
            cls.fit = _keeping_notes(fit)
        super().__init_subclass__(**kwargs)

    @property
    @abstractmethod
    def members_(self) -> list[str]:
        """The names of the members that can vote."""

    @abstractmethod
    def _proba(self, table: Table) -> Floats:
        """Probabilities for one block of rows. Threads call this at the same time."""

    @abstractmethod
    def _weights(self, table: Table) -> Floats:
        """Each member's weight on each row of one block."""

    @abstractmethod
    def _member_columns(self) -> dict[str, Any]:
        """The columns of `describe` after the names, one of them "weight"."""

    def facts(self) -> dict[str, str]:
        """What else a reader should know of the fitted model, as headings and short texts."""
        return {}

    def _rivals(self) -> dict[str, Estimator]:
        """Simpler unfitted models, by name, that this one has to beat to have helped."""
        return {}

    def predict_proba(self, X: TableLike) -> Floats:
        """The probability of each of `classes_`, for each row."""
        return self._in_blocks(self._proba, X)

    def predict(self, X: TableLike) -> Any:
        """The most probable class of each row, or the one that `with_decision` asked for."""
        proba = self.predict_proba(X)
        return self.classes_[self.decide(proba)]

    def member_weights(self, X: TableLike) -> Floats:
        """The weight of each of `members_` in each row's vote. Every row sums to 1."""
        return self._in_blocks(self._weights, X)

    def describe(self) -> pd.DataFrame:
        """A row for each member, with its weight and what is known of it."""
        check_is_fitted(self)
        return pd.DataFrame({"member": self.members_, **self._member_columns()})

    def _remember(self, data: Dataset) -> None:
        self.schema_ = data.table.schema
        self.classes_ = data.classes
        self.target_name_ = data.target_name
        self.estimate_, self.notes_ = None, []
        self._forget_decision()
        self._remember_rows(data)

    def _keep_estimate(self, estimate: Estimate, positive: int | None = None) -> None:
        self.estimate_, self.named_positive_ = cv_results(estimate, positive), positive
        self._held_out = HeldOut.of(estimate)

    def _in_blocks(self, function: Callable[[Table], Floats], X: TableLike) -> Floats:
        table, n_jobs = self.encode(X), getattr(self, "n_jobs", None)
        if len(table) == 1:  # limiting the libraries' threads would take a tenth of the time
            return function(table)
        return np.concatenate(
            map_blocks(
                lambda rows: function(table.take(rows)), len(table), self._rows_per_block, n_jobs
            )
        )


def _keeping_notes(fit: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(fit)
    def fit_and_keep_notes(self: TableClassifier, *args: Any, **kwargs: Any) -> Any:
        with keeping_notes() as notes:
            fitted = fit(self, *args, **kwargs)
        self.notes_ = notes
        return fitted

    return fit_and_keep_notes
