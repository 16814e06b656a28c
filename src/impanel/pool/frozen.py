"""Members that were fitted elsewhere, alone or inside a bagging ensemble or forest."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from .._typing import Estimator, Ints, Matrix
from ..encoding.encoder import Encoder, Encoding
from ..errors import InputError, listed
from ..members.convert import adapt, as_member, sample_rows, to_checked_plain, to_member
from ..members.fitting import encoding_for
from ..members.panel import Voter
from ..tables.dataset import Dataset
from .candidates import ENSEMBLES, kind_name, numbered


def is_frozen_ensemble(pool: Any) -> bool:
    return isinstance(pool, FrozenEstimator) and isinstance(pool.estimator, ENSEMBLES)


def with_classes_of(data: Dataset, name: str, frozen: FrozenEstimator) -> Dataset:
    """The data with room for every class that the frozen member can answer."""
    check_is_fitted(frozen.estimator)
    labels = np.asarray(frozen.classes_).tolist()
    if set(data.classes.tolist()).isdisjoint(labels):
        raise InputError(
            f"The frozen member {name!r} knows the classes {listed(labels)}, but y has "
            f"{listed(data.classes)}. Fit it on the same labels, or freeze its whole ensemble."
        )
    return data.with_classes(labels)


def _check_column_order(name: str, model: Estimator, names: list[str]) -> None:
    """LightGBM and CatBoost take reordered columns. The first writes spaces as underscores."""
    known = list(getattr(model, "feature_name_", getattr(model, "feature_names_", names)))
    given = [text.replace(" ", "_") for text in names]
    if known not in (names, given) and sorted(known) == sorted(given):
        raise InputError(f"{name!r} was fitted on the columns in the order {listed(known)}.")


class Adapter:
    """Makes voters of frozen members, as plain arrays where the table is only numbers."""

    def __init__(self, data: Dataset) -> None:
        self._data = data
        self._encoders: dict[Encoding, tuple[Encoder, Matrix]] = {}
        schema = data.table.schema
        self._only_numbers = not (schema.categorical.any() or schema.dates.any())

    def member(self, name: str, frozen: FrozenEstimator) -> Voter:
        model = frozen.estimator
        model.predict(self._data.table.take(slice(0, 1)).source)  # it checks the columns itself
        _check_column_order(name, model, self._data.table.schema.names)
        classes = self._positions(model.classes_)
        if self._only_numbers:
            encoder, rows = self._encoded(model)
            if (plain := to_checked_plain(model, rows)) is not None:
                return Voter(name, adapt(plain, classes, self._data.n_classes), encoder)
        member = as_member(model, self._data.table.source)
        return Voter(name, adapt(member, classes, self._data.n_classes), None)

    def members_of(self, frozen: FrozenEstimator) -> list[Voter]:
        """An ensemble's members saw arrays, codes for labels, and perhaps only some columns."""
        ensemble, parts = frozen.estimator, frozen.estimator.estimators_
        if not self._only_numbers:
            raise InputError(
                "A frozen ensemble takes only numbers, but the table has other columns."
            )
        ensemble.predict(self._data.table.take(slice(0, 1)).source)
        classes = self._positions(ensemble.classes_)
        subsets = getattr(ensemble, "estimators_features_", [None] * len(parts))
        voters = []
        for name, part, columns in zip(
            numbered([kind_name(part) for part in parts]), parts, subsets, strict=True
        ):
            encoder, rows = self._encoded(part)
            member = to_member(part, rows if columns is None else rows[:, columns])
            known = classes[part.classes_.astype(int)]
            member = adapt(member, known, self._data.n_classes, columns)
            voters.append(Voter(name, member, encoder))
        return voters

    def _positions(self, labels: Any) -> Ints:
        known = self._data.classes.tolist()
        return np.array([known.index(label) for label in np.asarray(labels).tolist()])

    def _encoded(self, model: Estimator) -> tuple[Encoder, Matrix]:
        """An encoder that only fills the cells that the member could not take, and a few rows."""
        encoding = replace(encoding_for(model) or Encoding(impute=False), scale="none")
        if encoding not in self._encoders:
            encoder, X = Encoder.fit_transform(self._data, encoding)
            self._encoders[encoding] = encoder, sample_rows(X)
        return self._encoders[encoding]
