"""What all of impanel's classifiers share, and the one door into a fit."""

from abc import abstractmethod
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from .._runtime.parallel import restoring_warning_filters, track
from .._runtime.types import Floats, Ints, Seed, TableLike
from ..errors import InputError, keeping_notes, listed, without_notes
from ..explanation.background import Background
from ..heldout.decisions import choose, one_goal
from ..heldout.estimate import PANEL, Estimate, cross_validate
from ..heldout.stored import aligned, as_stored
from ..metrics.metric import ACCURACY, Metric
from ..model.fitted import FittedModel
from ..model.record import FitRecord
from ..model.scoring import held_out_of
from ..monitoring.profile import Profile, with_periods
from ..monitoring.review import weak_slices
from ..monitoring.trace import Trace
from ..reports.decision import described
from ..reports.findings import note_findings
from ..reports.verdict import summary
from ..screening.screen import Roles, screened, with_cost_of_privacy
from ..table.cells import spelling
from ..table.classes import find_class, label_codes
from ..table.dataset import Dataset
from ..table.privacy import coarse_quantiles
from ..table.sentence_encoder import Source, find_encoder
from ..table.splits import Dependence
from ..table.unseen import as_if_new, model_schema, under_the_privacy_rule

if TYPE_CHECKING:
    from ..reports.model import ModelReport

_MOST_ROWS_TO_CROSS_VALIDATE = 3_000


class TableClassifier(FittedModel):
    """Every fit is `prepare` and then `train`. A method fills in `_fit` and its rivals."""

    # Settings that only some methods take. Their `abilities` say which.
    cv: Any = None
    embed: Source = False
    monotonic_cst: Any = None
    levels: Any = None
    time_budget: float | None = None
    keep_rows: bool = False
    random_state: Seed

    def fit(self, X: TableLike, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train on the rows of `X` and their labels `y`.

        `sample_weight` says how much each row counts. Rows that share a value of `groups`, such
        as one person's rows, are never on both sides of a split that the method makes.
        """
        self.train(self.prepare(X, y, sample_weight, groups))
        return self

    @restoring_warning_filters()
    def prepare(
        self,
        X: TableLike,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        roles: Roles | None = None,
    ) -> Dataset:
        """Check the settings, and read the table as this model will learn from it.

        Given `roles`, the table is screened. Without, the method runs as it was published.
        """
        with keeping_notes() as notes:
            self._check_settings()
            if self.embed:
                find_encoder(self.embed)  # a download takes nothing from the budget
            started = perf_counter()
            data = self._dataset(X, y, sample_weight, Dependence.of(groups, self.cv, X), roles)
            if not (self.keep_rows or (roles and roles.keeps_rows)):
                private = under_the_privacy_rule(data)
                data = with_cost_of_privacy(data, private) if self.abilities.has_budget else private
            note_findings(data.findings)
            data = data.constrained(self.monotonic_cst, self.levels).with_positive()
            data.note_minus_one()
        if isinstance(X, pd.DataFrame) and not data.table.schema.sparse:
            data = replace(data, missing_cells=int(X.isna().to_numpy().sum()))
        return replace(data, notes=notes, seconds_to_build=perf_counter() - started)

    @restoring_warning_filters()
    def train(
        self, data: Dataset, *, seed: int | None = None, positive: Any = None, **extras: Any
    ) -> Estimate | None:
        """Fit on prepared rows, and record how that went. `extras` are for the method's `_fit`.

        Given a `seed` for its splits, there is an estimate even if that takes further fits. Its
        verdict speaks of the class `positive`.
        """
        data = data.with_positive(named := find_class(data.class_names, positive))
        with keeping_notes() as notes:
            self._check_settings()
            if seed is None:
                estimate = self._fit(data, **extras)
            else:
                estimate = self._fit_and_estimate(data, seed)
        record, self.named_positive_ = self.record_, named
        record.notes = self.shareable(dict.fromkeys([*data.notes, *notes]))
        if record.profile is not None:  # only now, so that folds never pay
            record.profile = with_periods(record.profile, data, self.schema_.used)
        if estimate is not None:
            places = data.places_of(estimate.rows)
            record.held_out = as_stored(
                estimate.held_out,
                lambda rows, kept: aligned(rows, places[kept], data, self.predict_proba),
            )
            record.weak_slices = weak_slices(estimate.held_out, data.table, places)
            record.estimate = summary(estimate, data, self.named_positive_, self.abilities.has_card)
        return estimate

    def with_decision(
        self,
        *,
        positive: Any = None,
        recall: float | None = None,
        precision: float | None = None,
        share: float | None = None,
        threshold: float | None = None,
        costs: Any = None,
        accuracy: float | None = None,
    ) -> Self:
        """A copy whose `predict` meets one goal. Nothing is trained, and no probability changes.

        `print(model.decision_)` says what to expect. With no goal, the copy predicts the
        likeliest class.

        Parameters
        ----------
        positive : label, default=None
            The class to flag. None means the one named before, or else the fit's positive class.
        recall, precision, share : float, default=None
            The share of that class to catch, of flags that are right, or of all rows to flag.
            The threshold that gives it is chosen on held-out predictions.
        threshold : float, default=None
            The probability from which a row is flagged.
        costs : frame, array or dict, default=None
            A row for each true class and a column for each predicted one; or by label, what it
            costs to miss a class; or by (true, predicted) pair. A mistake that a dict leaves out
            costs 1.
        accuracy : float, default=None
            How often the answered rows must be right, among any number of classes. `predict`
            still gives every row a class, and `decision_.unsure(proba)` marks those to pass on.

        Examples
        --------
        >>> from sklearn.datasets import load_breast_cancer
        >>> from impanel import AutoClassifier
        >>> X, y = load_breast_cancer(return_X_y=True)
        >>> model = AutoClassifier(portfolio=["linear"], random_state=0).fit(X, y)
        >>> careful = model.with_decision(positive=0, recall=0.99)
        >>> round(careful.decision_.expected["recall"]["value"], 2)
        0.99
        """
        check_is_fitted(self)
        goal = one_goal(
            recall=recall,
            precision=precision,
            share=share,
            threshold=threshold,
            costs=costs,
            accuracy=accuracy,
        )
        model, names = copy(self), self.class_names_
        if positive is not None:
            model.named_positive_ = find_class(names, positive)
        decision = goal and choose(*goal, names, model.positive_index(), self.record_.held_out)
        model.decision_ = decision and described(decision, names)
        return model

    def with_held_out(self, X: TableLike, y: Any) -> Self:
        """A copy that chooses decisions and sets on these rows, which it must never have seen.

        It serves a model that has no held-out predictions, and one whose rows have drifted.
        """
        check_is_fitted(self)
        if unseen := label_codes(self.class_names_, y)[1]:
            raise InputError(f"Training never saw the labels {listed(unseen)}. Drop those rows.")
        model, rows = copy(self), held_out_of(self, X, y, None, self.encode(X))
        model.record_ = replace(self.record_, held_out=as_stored(rows))
        return model

    def drift(self, X: TableLike, *, background: TableLike = None) -> pd.DataFrame:
        """How the rows differ from the training table, or from the rows `background`.

        The frame has a row for each `column`, and one for the predicted class. `drifted` marks a
        change that is both significant and sizeable, and `change` describes it. Those come
        first, in the order of `reliance`, the column's share in the model's predictions.
        """
        from ..reports.drift import Drift

        return Drift.of(self, [X], background).columns

    def report(self, path: Any = None) -> "ModelReport":
        """Say whether the model is any good, what to do with it, and how it is made.

        The result prints what `impanel show` prints, and has `to_dict()` and `to_html(path)`.
        Given a `path`, its page is written there: the page of `impanel fit --report`.
        """
        from ..reports.model import ModelReport

        check_is_fitted(self)
        report = ModelReport(self)
        if path is not None:
            report.to_html(path)
        return report

    @abstractmethod
    def _check_settings(self) -> None: ...

    @abstractmethod
    def _fit(self, data: Dataset) -> Estimate | None:
        """Train and call `_remember`. Return an estimate if that comes at little further cost."""

    def _dataset(
        self, X: TableLike, y: Any, weight: Any, dependence: Dependence, roles: Roles | None
    ) -> Dataset:
        data = Dataset.of(X, y, weight, dependence)
        return data if roles is None else screened(data, roles)

    def _fit_and_estimate(self, data: Dataset, seed: int) -> Estimate:
        """As `_fit`, but with an estimate even if the method has to be fitted again for it."""
        return self._fit(data) or estimate_by_refitting(
            self._fit_with_rivals, data, self._aim(data), seed, self.cv
        )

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

    def _remember(self, data: Dataset) -> None:
        """Become a fitted model of these rows, and forget any earlier fit."""
        counted = np.arange(len(data)) if data.weight is None else np.flatnonzero(data.weight)
        shuffled, schema = np.random.default_rng(0).permutation(counted), data.table.schema
        as_read, key = as_if_new(data.table), data.dependence.key
        self.record_ = FitRecord(
            rows=int(data.class_rows.sum()),
            class_rows=data.class_rows,
            missing_cells=data.table.n_missing
            if data.missing_cells is None
            else data.missing_cells,
            left_out=schema.ignored_names,
            positive=data.with_positive().positive,
            order=data.order,
            levels=None if data.levels is None else [*map(spelling, data.levels)],
            directions=data.directions,
            key=key,
            clock=data.dependence.clock,
            horizon=data.dependence.horizon,
            labels_until=_labels_until(data),
            has_people=data.dependence.groups is not None
            or bool(key and key.column not in schema.used_names),
            fewest_people=data.dependence.fewest_people,
            kept_keys=[name for name in data.kept_keys if name in schema.used_names],
            profile=Profile.of(as_read, shuffled, data.people, data.dependence.fewest_people),
            trace=Trace.of(replace(data, table=as_read)),
            background=Background.of(data, shuffled),
        )
        self.decision_ = self.named_positive_ = None
        self.classes_, self.target_name_ = data.classes, data.target_name
        self.schema_ = model_schema(data)


def _labels_until(data: Dataset) -> float | None:
    if (horizon := data.dependence.horizon) is None or (times := data.dependence.times) is None:
        return None
    [last] = coarse_quantiles(times[:, None], data.people, np.ones((1, 1)))
    return float(horizon.after(np.minimum(last, times.max()))[0]) if np.isfinite(last) else None


def refitted_proba(
    fit: Callable[[Dataset], dict[str, Any]], data: Dataset, train: Ints, test: Ints
) -> dict[str, Floats]:
    """What each model that `fit` makes of the training rows says of the test rows."""
    if len(np.unique(data.y[train])) < 2:  # the fold holds the only row of the other class
        return {}
    with without_notes():
        fitted = fit(data.take(train).without_absent_classes())
    answers: dict[str, Floats] = {}
    rows = data.table.take(test)
    for name, one in fitted.items():
        answers[name] = np.zeros((len(test), data.n_classes))
        answers[name][:, np.searchsorted(data.classes, one.classes_)] = one.predict_proba(rows)
    return answers


def estimate_by_refitting(
    fit: Callable[[Dataset], dict[str, Any]], data: Dataset, aim: Metric, seed: int, cv: Any = None
) -> Estimate:
    """`fit` gives the method and its rivals by name, fitted on the rows that it is given.

    Unless `cv` says how to split, a large table holds out only a quarter of its rows, or in time
    order has only three origins.
    """
    is_small = len(data) <= _MOST_ROWS_TO_CROSS_VALIDATE
    if cv is not None or is_small or data.dependence.times is not None:
        splits = data.splits((5 if is_small else 3) if cv is None else cv, seed)
        method = f"{len(splits)}-fold cross-validation of the whole method"
        method = method if len(splits) > 1 else "a second fit that held out some rows"
    else:
        splits, method = data.splits(0.25, seed), "a second fit that held out a quarter of the rows"
    if data.dependence.times is not None:
        method += ", in time order"
    elif data.dependence.groups is not None:
        method += ", with each group kept whole"
    rounds = track(splits, "Estimating the score", len(splits))
    return cross_validate(partial(refitted_proba, fit, data), data, rounds, method, aim)
