"""What all of impanel's classifiers share: they take real tables, and say who votes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import replace
from time import perf_counter
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from .._runtime.parallel import map_blocks, restoring_warning_filters
from .._runtime.storable import storable
from .._runtime.types import Floats, TableLike
from ..errors import keeping_notes
from ..explanation.background import Background
from ..heldout.estimate import PANEL, Estimate
from ..heldout.stored import HeldOut
from ..metrics.metric import ACCURACY, Metric
from ..model.decisions import DecisionMixin
from ..model.inspection import InspectionMixin
from ..model.record import FitRecord
from ..monitoring.periods import with_periods
from ..monitoring.profile import Profile
from ..monitoring.slices import weak_slices
from ..monitoring.trace import Trace
from ..reports.verdict import cv_results
from ..screening.screen import Roles, screened
from ..table.dataset import Dataset
from ..table.estimator import TableEstimator
from ..table.privacy import without_cells
from ..table.schema import Table
from ..table.splits import Dependence
from ..table.unseen import model_schema, with_stand_ins
from .refitting import estimate_by_refitting

Outcome = TypeVar("Outcome", Estimate, Estimate | None)


@storable(None, fitted=("schema_", "classes_", "target_name_", "record_"))
class TableClassifier(ClassifierMixin, DecisionMixin, InspectionMixin, TableEstimator, ABC):
    """Every fit runs through `_run_fit`. A method fills in `_fit`, and how it is estimated."""

    classes_: Any
    target_name_: str | None
    record_: FitRecord

    _rows_per_block = 4096

    def fit(self, X: TableLike, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train on the rows of `X` and their labels `y`.

        `sample_weight` says how much each row counts. Rows that share a value of `groups`, such
        as one person's rows, are never on both sides of a split that the method makes.
        """
        self._run_fit(self._fit, X, y, sample_weight, groups)
        return self

    @property
    def estimate_(self) -> dict[str, Any] | None:
        """The scores on held-out rows and their verdict, or None if the fit made no estimate."""
        return self.record_.estimate

    @property
    def notes_(self) -> list[str]:
        """Every warning of the fit, without the cells that it quoted."""
        return self.record_.notes

    @abstractmethod
    def _check_settings(self) -> None: ...

    @abstractmethod
    def _fit(self, data: Dataset) -> Estimate | None:
        """Train and call `_remember`. Return an estimate if that comes at little further cost."""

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

    def predict_proba(self, X: TableLike) -> Floats:
        """The probability of each of `classes_`, for each row."""
        return self._in_blocks(self._answer, X)

    def predict(self, X: TableLike) -> Any:
        """Each row's likeliest class or median level, or the one that `with_decision` asked for."""
        proba = self.predict_proba(X)
        return self.classes_[self.decide(proba)]

    def member_weights(self, X: TableLike) -> Floats:
        """The weight of each of `members_` in each row's vote. Every row sums to 1."""
        return self._in_blocks(self._weights, X)

    def describe(self) -> pd.DataFrame:
        """A row for each member, with its weight and what is known of it."""
        check_is_fitted(self)
        return pd.DataFrame({"member": self.members_, **self._member_columns()})

    @restoring_warning_filters()
    def _run_fit(
        self,
        fit: Callable[[Dataset], Outcome],
        X: TableLike,
        y: Any,
        sample_weight: Any,
        groups: Any,
        roles: Roles | None = None,
    ) -> Outcome:
        """Build the one `Dataset` of a fit, hand it to `fit`, and record how that went."""
        with keeping_notes() as notes:
            self._check_settings()  # which may download an encoder, at no cost to the budget
            started = perf_counter()
            dependence = Dependence.of(groups, getattr(self, "cv", None), X)
            data = self._dataset(X, y, sample_weight, dependence, roles)
            known = (getattr(self, name, None) for name in ("monotonic_cst", "levels"))
            data = data.constrained(*known)
            data.note_minus_one()
            estimate = fit(replace(data, seconds_to_build=perf_counter() - started))
        self.record_.notes = self._without_cells(notes)
        if (profile := self.record_.profile) is not None:  # only now, so that folds never pay
            used = self.schema_.used
            self.record_.profile = with_periods(profile, data, X, dependence.times, used)
        if isinstance(X, pd.DataFrame) and not self.schema_.sparse:  # with those not trained on
            self.record_.missing_cells = int(X.isna().to_numpy().sum())
        if estimate is None:
            return estimate
        estimate = replace(estimate, trained_on=data)
        self.record_.held_out = HeldOut.of(estimate, self.predict_proba)
        self.record_.weak_slices = weak_slices(
            estimate, data.table, np.searchsorted(data.rows, estimate.rows)
        )
        self._keep_estimate(estimate)
        return estimate

    def _dataset(
        self, X: TableLike, y: Any, weight: Any, dependence: Dependence, roles: Roles | None
    ) -> Dataset:
        """Given `roles`, useless columns are left out. Without, the method runs as published."""
        data = Dataset.of(X, y, weight, dependence)
        return data if roles is None else screened(data, roles)

    def _fit_and_estimate(self, data: Dataset, seed: int) -> Estimate:
        """As `_fit`, but with an estimate even if the method has to be fitted again for it."""
        return self._fit(data) or self._estimate_by_refitting(data, seed)

    def _estimate_by_refitting(self, data: Dataset, seed: int) -> Estimate:
        return estimate_by_refitting(self._fit_with_rivals, data, self._aim(data), seed)

    def _fit_with_rivals(self, data: Dataset) -> dict[str, Any]:
        models = {PANEL: clone(self), **self._rivals()}
        for model in models.values():
            model._fit(data)
        return models

    def _rivals(self) -> dict[str, Any]:
        """Simpler unfitted models, by name, that this one has to beat to have helped."""
        return {}

    def _aim(self, data: Dataset) -> Metric:
        """The metric by which the method is set against its rivals."""
        return ACCURACY

    def _remember(self, data: Dataset, keeps_rows: bool = False) -> None:
        """Become a fitted model of these rows, and forget any earlier fit."""
        counted = np.arange(len(data)) if data.weight is None else np.flatnonzero(data.weight)
        shuffled, schema = np.random.default_rng(0).permutation(counted), data.table.schema
        self.record_ = FitRecord(
            rows=int(data.class_rows.sum()),
            class_rows=data.class_rows,
            missing_cells=data.table.n_missing,
            left_out=schema.ignored_names,
            order=data.order,
            directions=data.directions,
            profile=Profile.of(data.table, shuffled, data.people),
            trace=Trace.of(data),
            background=Background.of(data, shuffled),
        )
        self.decision_ = self.named_positive_ = None
        self.classes_, self.target_name_ = data.classes, data.target_name
        self.schema_ = model_schema(data, hide=not keeps_rows)

    def _without_cells(self, notes: list[str], more_names: Iterable[object] = ()) -> list[str]:
        """The notes as a file or a report may hold them: they quote names, and no cell."""
        members = [*self.members_, *getattr(self, "failures_", ())]
        names = [*self.schema_.names, *self.record_.left_out, self.target_name_, *self.class_names_]
        return without_cells(notes, [*names, *members, *more_names])

    def _keep_estimate(self, estimate: Estimate, positive: int | None = None) -> None:
        self.record_.estimate, self.named_positive_ = cv_results(estimate, positive), positive

    def _answer(self, table: Table) -> Floats:
        """As `_proba`, but a category that training never saw is not taken for a blank."""
        return with_stand_ins(self._proba, self.schema_, table)

    def _in_blocks(self, function: Callable[[Table], Floats], X: TableLike) -> Floats:
        table, n_jobs = self.encode(X), getattr(self, "n_jobs", None)
        if len(table) == 1:  # limiting the libraries' threads would take a tenth of the time
            return function(table)
        return np.concatenate(
            map_blocks(
                lambda rows: function(table.take(rows)), len(table), self._rows_per_block, n_jobs
            )
        )
