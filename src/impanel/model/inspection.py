"""Gives every classifier `explain`, `drift` and `report`."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._runtime.limits import MAX_BACKGROUND_ROWS
from .._runtime.types import Floats, Ints, Seed, TableLike
from ..errors import InputError, note
from ..explanation.background import MOST_ROWS
from ..explanation.explainer import Explainer
from ..explanation.values import Explanation
from ..heldout.intervals import effective_rows
from ..metrics.predictions import Predictions
from ..monitoring.drift import DriftCheck, DriftFindings
from ..monitoring.expected import ExpectedScores
from ..monitoring.profile import Profile
from ..table.schema import Schema, Table
from ..table.splits import IN_TIME, seed_from
from .record import FitRecord

if TYPE_CHECKING:
    from ..reports.of_model import ModelReport

_GIVE_ROWS = "Give some of its training rows with --background FILE (in Python, background=)."


class InspectionMixin:
    schema_: Schema
    classes_: Any
    class_names_: Any
    record_: FitRecord
    decision_: Any
    _in_blocks: Callable[..., Floats]
    positive_index: Callable[..., int | None]
    encode: Callable[..., Table]
    _answer: Callable[..., Floats]
    decide: Callable[..., Ints]

    def explain(
        self, X: TableLike, *, background: TableLike = None, random_state: Seed = 0
    ) -> Explanation:
        """Each column's Shapley contribution to each class's probability, for each row.

        They add up to the row's probabilities less the mean ones of the reference rows: up to 32
        made-up rows that the model keeps, or the rows `background`. They describe the model,
        not causes. A row takes some thousands of predictions, and depends on no other row.
        """
        table = self.encode(X)
        return Explanation.of(self.explainer(background, random_state), table, self.classes_)

    def drift(self, X: TableLike, *, background: TableLike = None) -> pd.DataFrame:
        """How the rows differ from the training table, or from the rows `background`.

        The frame has a row for each `column`, and one for the predicted class. `drifted` marks a
        change that is both significant and sizeable, and `change` describes it. Those come
        first, in the order of `reliance`, the column's share in the model's predictions.
        """
        return self.find_drift([X], background)[1]

    def report(self, path: Any = None) -> "ModelReport":
        """Say whether the model is any good, what to do with it, and how it is made.

        The result prints what `impanel show` prints, and has `to_dict()` and `to_html(path)`.
        Given a `path`, its page is written there: the page of `impanel fit --report`.
        """
        from ..reports.of_model import ModelReport

        check_is_fitted(self)
        report = ModelReport(self)  # type: ignore[arg-type]
        if path is not None:
            report.to_html(path)
        return report

    def find_drift(
        self, chunks: Iterable[TableLike], background: TableLike = None
    ) -> tuple[DriftFindings, pd.DataFrame]:
        """Check rows that come a chunk at a time. Return the findings, and the frame of `drift`."""
        check = self._drift_check(background)
        check.expected, trace = self._expected_scores(), self.record_.trace
        for table in map(self.encode, chunks):
            check.add(table, self._count_predicted(table, check.expected))
            check.has_training_rows |= trace is not None and trace.trained_share(table) > 0
        if (reliance := self.reliance()) is None:
            reliance = self.explainer(_sample(self.encode(background), MOST_ROWS)).reliance()
        return (findings := DriftFindings(check)), findings.frame(reliance, self.classes_)

    def reliance(self) -> Floats | None:
        """Each used column's share in the model's predictions, or None if that cannot be told."""
        record = self.record_
        if record.reliance is None and record.background is not None:
            rows = (record.background.of_every_class or record.background).table(self.schema_)
            record.reliance = self.explainer().reliance(rows)  # only now, so that folds never pay
        return record.reliance

    def _without_background(self) -> Self:
        bare = copy(self)
        bare.record_ = replace(self.record_, reliance=self.reliance(), background=None)
        return bare

    def explainer(self, background: TableLike = None, random_state: Seed = 0) -> Explainer:
        """Return what explains rows against the rows `background`, or against the model's own."""
        if background is not None:
            if (n_given := len(reference := self.encode(background))) > MAX_BACKGROUND_ROWS:
                note(
                    f"Drew {MAX_BACKGROUND_ROWS} of the background's {n_given:,} rows. "
                    "Fewer are quicker."
                )
            reference = _sample(reference, MAX_BACKGROUND_ROWS)
        elif self.record_.background is not None:
            reference = self.record_.background.table(self.schema_)
        else:
            raise InputError(f"The model's file holds no rows to explain against. {_GIVE_ROWS}")
        n_jobs, seed = getattr(self, "n_jobs", None), seed_from(random_state)
        return Explainer(self._answer, len(self.classes_), reference, seed, n_jobs)

    def _drift_check(self, background: TableLike = None) -> DriftCheck:
        if background is not None:
            table = self.encode(background)
            predicted = self._count_predicted(table)
            return DriftCheck(self.schema_, Profile.of_any(table), predicted, held_out=False)
        if (profile := self.record_.profile) is None:
            raise InputError(
                f"The model's file is too old to know its training table. {_GIVE_ROWS}"
            )
        return DriftCheck(self.schema_, profile, self._count_held_out())

    def _held_out_as_they_come(self) -> Predictions | None:
        """The held-out rows, each class in its own numbers, however it was weighted or thinned."""
        held_out, class_rows = self.record_.held_out, self.record_.class_rows
        if held_out is None or class_rows is None:
            return None
        rows = held_out.predictions(self.class_names_)
        # In time order they are the later rows, whose class shares are nearer to new rows'.
        if rows.row_weights.min() >= 1 and rows.row_weights.sum() <= class_rows.sum():
            return rows
        return replace(rows, weight=class_rows[rows.y] / np.bincount(rows.y)[rows.y])

    def _count_held_out(self) -> Floats | None:
        """The classes predicted for training rows while they were held out, if any were."""
        if (rows := self._held_out_as_they_come()) is None:
            return None
        weight = rows.row_weights * effective_rows(rows.row_weights) / rows.row_weights.sum()
        return np.bincount(self.decide(rows.support), weight, len(self.classes_)).astype(float)

    def _expected_scores(self) -> ExpectedScores | None:
        if (rows := self._held_out_as_they_come()) is None or self.record_.held_out is None:
            return None
        costs = None if self.decision_ is None else self.decision_.costs
        in_time = (self.record_.estimate or {}).get("split") == IN_TIME
        blocks = self.record_.held_out.blocks
        return ExpectedScores(rows, blocks, self.decide, self.positive_index(), costs, in_time)

    def _count_predicted(self, table: Table, expected: ExpectedScores | None = None) -> Ints:
        """The rows by predicted class. Their probabilities are also added to `expected`."""
        proba = self._in_blocks(self._answer, table)
        if expected is not None:
            expected.add(proba)
        return np.bincount(self.decide(proba), minlength=len(self.classes_))


def _sample(table: Table, most: int) -> Table:
    rows = np.random.default_rng(0).permutation(len(table))[:most]
    return table.take(rows if len(table) > most else np.arange(len(table)))
