"""From the user's `pool` argument, with its fitted and unfitted members, to a judged pool."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from .._runtime.parallel import map_blocks
from .._runtime.types import Estimator, Ints, Matrix
from ..encoding.encoder import Encoder
from ..encoding.step import Encoding
from ..errors import InputError, listed, note
from ..members.convert import adapt, as_member, sample_rows, to_checked_arrays, to_member
from ..members.fitting import encoding_for, takes_weights
from ..members.panel import Panel, Voter, checked_proba, view
from ..table.dataset import Dataset
from ..table.splits import Split, fold_numbers
from .candidates import ENSEMBLES, candidates_of, kind_name, numbered
from .pool import Pool
from .training import describe_error


def judge(members: Any, data: Dataset, cv: Any, n_jobs: int | None, seed: int) -> Pool:
    if is_frozen_ensemble(members):
        return _judge_ensemble(members, data, n_jobs, seed)
    candidates = [
        replace(one, encoding=one.encoding and replace(one.encoding, embed="scores"))
        for one in candidates_of(members, seed)
    ]
    frozen = [candidate for candidate in candidates if candidate.frozen]
    unfitted = [candidate for candidate in candidates if not candidate.frozen]
    for candidate in frozen:
        data = with_classes_of(data, candidate.name, candidate.estimator)
    splits = _every_row(data)
    if unfitted and isinstance(cv, str) and cv == "train":
        splits = [(splits[0][1],) * 2]
    elif unfitted:
        splits = data.splits(cv, seed)

    if data.weight is not None and (
        unweighted := [one.name for one in unfitted if not takes_weights(one.estimator)]
    ):
        note(f"These members take no weights, and train on unweighted rows: {listed(unweighted)}.")

    pool, adapter = Pool(data, splits, n_jobs, seed), Adapter(data)
    pool.judge(unfitted, "Judging the pool")
    tested = data.table.take(np.flatnonzero(fold_numbers(splits, len(data)) >= 0))
    for candidate in frozen:
        try:
            voter = adapter.member(candidate.name, candidate.estimator)
            pool.add_votes(voter.name, checked_proba(voter.member, view(tested, voter.encoder)))
            pool.fitted[voter.name] = voter
        except Exception as error:
            pool.fail(candidate.name, describe_error(error))
    pool.sort(candidate.name for candidate in candidates)
    return pool


def _every_row(data: Dataset) -> list[Split]:
    """Frozen members trained on none of these rows."""
    return [(np.arange(0), np.arange(len(data)))]


def _judge_ensemble(frozen: Any, data: Dataset, n_jobs: int | None, seed: int) -> Pool:
    data = with_classes_of(data, type(frozen.estimator).__name__, frozen)
    panel = Panel(Adapter(data).members_of(frozen), data.n_classes)
    blocks = map_blocks(lambda r: panel.predict_proba(data.table.take(r)), len(data), 4096, n_jobs)
    pool = Pool(data, _every_row(data), n_jobs, seed)
    for voter, proba in zip(panel.voters, np.concatenate(blocks, axis=1), strict=True):
        pool.add_votes(voter.name, proba)
        pool.fitted[voter.name] = voter
    return pool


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
            if (plain := to_checked_arrays(model, rows)) is not None:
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
