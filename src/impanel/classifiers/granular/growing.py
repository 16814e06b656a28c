"""A table that grows: each batch is joined to the rows before it, whose codes stay as they are."""

from abc import abstractmethod
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import column_or_1d

from ..._runtime.storable import require, within
from ..._runtime.types import Estimator, TableLike
from ...errors import InputError, keeping_notes, note
from ...members.fitting import encoding_for
from ...table.categories import usual_spellings
from ...table.containers import dense, take_columns
from ...table.dataset import Dataset, _checked_weights, encode_labels
from ...table.schema import Schema, Table
from ..base import TableClassifier
from .granules import columns_with_values

_OWNER = "GranularClassifier"


class GrowingClassifier(TableClassifier):
    """Keeps its training rows, so that `partial_fit` can add to them."""

    _seen: Dataset | None = None
    _grows = False  # only then do the rows go into a pickle or a model file

    @property
    @abstractmethod
    def _member(self) -> Estimator: ...

    @property
    @abstractmethod
    def _member_is_default(self) -> bool:
        """A model file keeps no other estimator, so only then can a loaded model train on."""

    @abstractmethod
    def _learn(self, data: Dataset, resume: bool) -> None:
        """Learn all of `data`. With `resume`, its first rows and its classes are those so far."""

    def _fit(self, data: Dataset) -> None:
        self._grow(data, resume=False, grows=False)

    def partial_fit(
        self, X: TableLike, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Add rows, which may bring new patterns, categories and classes.

        The model retains every row, in its model file too. `classes` is needed only if the first
        batch has a single class.
        """
        with keeping_notes() as notes:
            self._check_settings()
            self._add(X, y, classes, sample_weight)
        self.record_.notes = notes
        return self

    def _add(self, X: TableLike, y: Any, classes: Any, sample_weight: Any) -> None:
        if not self.__sklearn_is_fitted__():
            return self._grow(_first_batch(X, y, sample_weight, classes), resume=False, grows=True)
        if self._seen is None:
            raise InputError(
                "This model was saved without its training rows, so it cannot take more. Train "
                "one with partial_fit from the first batch on, and if it has an estimator of your "
                "own, save it with joblib.dump."
            )
        seen = replace(self._seen, target_name=self.target_name_)
        data = _joined(seen, X, y, sample_weight, classes)
        before = copy(self)
        self._grow(data, resume=data.n_classes == len(self.classes_), grows=True)
        return self._keep_choices(before)

    def _keep_choices(self, before: Self) -> None:
        """Keep what the user chose for the model as it was `before` these rows."""
        self.record_.method = before.record_.method
        if before.record_.background is None:
            self.record_ = self.without_background().record_
        places = np.searchsorted(self.classes_, before.classes_).tolist()
        if len(places) == len(self.classes_):
            self.record_.positive = before.record_.positive
        if before.named_positive_ is not None:
            self.named_positive_ = places[before.named_positive_]
        if (decision := before.decision_) is None or len(places) == len(self.classes_):
            self.decision_ = decision
        elif decision.sure_from is not None:
            note("The decision's accuracy was measured without the new class, so it is dropped.")
        elif decision.positive is not None and decision.costs is None:
            self.decision_ = replace(decision, positive=places[decision.positive])
        else:
            note("The decision's costs lack the new class, so it is dropped. Set it again.")

    def _grow(self, data: Dataset, *, resume: bool, grows: bool) -> None:
        data = data.without_zero_weights()
        self._learn(data, resume)
        table = data.table
        source = table.source.copy() if encoding_for(self._member) is None else None
        kept = replace(data.dependence, persons=None, fewest_people=1)  # more rows lift the rule
        self._seen = replace(data, table=Table(table.schema, source, table.matrix), dependence=kept)
        self._grows = grows
        self._remember(data)

    @property
    def _stored_rows(self) -> list[Any] | None:
        if self._seen is None or not (self._grows and self._member_is_default):
            return None
        return [
            self.schema_,
            self.classes_,
            self._seen.table.matrix,
            self._seen.y,
            self._seen.weight,
        ]

    @_stored_rows.setter
    def _stored_rows(self, stored: list[Any] | None) -> None:
        if stored is not None:
            schema, classes, matrix, y, weight = stored
            require(matrix.shape == (len(y), len(schema)), "kept rows disagree")
            require(within(y, len(classes)), "kept row's class out of range")
            table, rows = Table(schema, None, matrix), np.arange(len(y))
            self._seen, self._grows = Dataset(table, y, classes, weight, rows), True

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if not self._grows:
            state.pop("_seen", None)
        return state


def _first_batch(X: TableLike, y: Any, sample_weight: Any, classes: Any) -> Dataset:
    if classes is None:
        return Dataset.of(X, y, sample_weight)
    return _batch(Schema.infer(X).encode(X), y, sample_weight, np.unique(classes))


def _joined(seen: Dataset, X: TableLike, y: Any, sample_weight: Any, classes: Any) -> Dataset:
    """The rows `seen` and then these, with room for new categories and classes."""
    if classes is not None:
        seen = seen.with_classes(np.unique(classes).tolist())
    schema = _extended(seen.table, X)
    new = _batch(schema.encode(X, _OWNER), y, sample_weight, seen.classes)
    seen = seen.with_classes(new.classes.tolist())
    weights = [np.ones(len(part)) if part.weight is None else part.weight for part in (seen, new)]
    sources = [seen.table.source, new.table.source]
    table = Table(
        schema,
        None if sources[0] is None else _stacked(*sources),
        _stacked(seen.table.matrix, new.table.matrix),
    )
    return replace(
        seen,
        table=table,
        y=np.concatenate([seen.y, new.y]),
        weight=None if seen.weight is None and new.weight is None else np.concatenate(weights),
        rows=np.arange(len(table)),
    )


def _batch(table: Table, y: Any, sample_weight: Any, known: Any) -> Dataset:
    """Unlike a whole table, a batch may have one class. It is coded together with the `known`."""
    if y is None:
        encode_labels(y)  # which says what is wrong
    labels = column_or_1d(np.asarray(y, dtype=object), warn=True)
    codes, classes = encode_labels(np.concatenate([labels, known.astype(object)]))
    if len(labels) != len(table):
        raise InputError(
            f"X and y have inconsistent numbers of samples: {len(table)} and {len(labels)}."
        )
    weight, rows = _checked_weights(sample_weight, len(table)), np.arange(len(table))
    classes = known if len(classes) == len(known) else classes
    name = None if getattr(y, "name", None) is None else str(y.name)
    return Dataset(table, codes[: len(table)], classes, weight, rows, target_name=name)


def _extended(seen: Table, X: TableLike) -> Schema:
    """New categories get the next codes. A column that was empty so far gets its kind only now."""
    schema = seen.schema
    source = schema.align(X, _OWNER)
    empty = np.setdiff1d(np.arange(len(schema)), columns_with_values(seen.matrix))
    if len(empty) and not schema.sparse:
        found = zip(empty, Schema.infer(take_columns(source, empty)), strict=True)
        schema = schema.with_columns(
            replace(column, name=schema[j].name, salt=schema.salt) for j, column in found
        )
    grown = []
    for name, rows in schema.unseen(X).items():
        rarer = usual_spellings(rows, (column := schema[name]).matching)[0]
        new = [text for text in rows if text not in rarer]
        grown.append(replace(column, categories=column.categories + new))
    return schema.with_columns(grown)


def _stacked(top: TableLike, bottom: TableLike) -> TableLike:
    if sparse.issparse(top):
        return sparse.vstack([top, sparse.csr_array(bottom)], format="csr")
    bottom = dense(bottom)
    if isinstance(top, pd.DataFrame):
        return pd.concat([top, pd.DataFrame(bottom).set_axis(top.columns, axis=1)])
    return np.vstack([top, bottom])
