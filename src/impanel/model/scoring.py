"""What a fitted model does on new rows: its scores, its members' diversity, and drift."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from .._runtime.types import Estimator, Floats, Ints, TableLike
from ..errors import InputError, listed, note
from ..heldout.estimate import PANEL, negligible_gap
from ..heldout.rows import HeldOut, effective_rows
from ..metrics.metric import ACCURACY, LOG_LOSS
from ..metrics.predictions import Predictions
from ..monitoring.drift import DriftCheck, DriftFindings
from ..monitoring.expected import ExpectedScores
from ..monitoring.profile import Profile
from ..selection.votes import MEASURES, Votes, diversity
from ..table.cells import spelling
from ..table.classes import label_codes, level_ranks
from ..table.clock import Clock
from ..table.column import Column
from ..table.dataset import Dataset
from ..table.dependence import row_hashes, with_copies_together
from ..table.keys import files_of
from ..table.names import match_names
from ..table.notation.base import DATE, NUMBER
from ..table.schema import Schema, Table
from ..table.splits import Dependence
from .fitted import GIVE_ROWS, FittedModel
from .record import FitRecord

_ALIKE = 15  # negligible gaps: 7.5 points of accuracy between two even classes


def predictions_of(model: Estimator, X: TableLike, y: Any, weight: Any = None) -> Predictions:
    """What any fitted classifier says of labelled rows.

    A label that training never saw is one more class, which the model gives no chance.
    """
    names = [spelling(label) for label in model.classes_.tolist()]
    codes, unseen = label_codes(names, y)
    if unseen:
        note(f"Training never saw the labels {listed(unseen)}, so their rows count as wrong.")
    proba = model.predict_proba(X)
    if len(codes) != len(proba):
        raise InputError(f"X has {len(proba):,} rows, but y has {len(codes):,}.")
    decided = order = ranks = None
    if isinstance(model, FittedModel):
        decided, order = model.decide(proba), model.record_.order
        ranks = level_ranks(model.record_.levels, names + unseen)
    proba = np.pad(proba, [(0, 0), (0, len(unseen))])
    weight = None if weight is None else np.asarray(weight, float)
    rows = Predictions(codes, proba, weight, names + unseen, decided, order=order, ranks=ranks)
    if order is not None and len(unlisted := np.flatnonzero(np.isnan(rows.level_places))):
        note(
            f"The levels lack {listed(np.array(rows.classes)[unlisted])}, so the mean distance "
            "and the quadratic kappa leave those rows out."
        )
    return rows


def held_out_of(
    model: FittedModel, X: TableLike, y: Any, weight: Any, table: Table, groups: Ints | None = None
) -> HeldOut:
    """A model's predictions on a test table, whose rows depend on each other as training's did.

    `table` is `X` as the model encodes it. The column of groups need not be one of its features.
    `groups` that are given overrule it.
    """
    rows, positions = predictions_of(model, table, y, weight), np.arange(len(table))
    if (groups := groups_in(model, X) if groups is None else groups) is not None:
        dependence = Dependence(groups)
    else:  # rows that come in time have their luck in spells
        dependence = Dependence(times=1.0 * positions if model.record_.is_in_time else None)
    data = Dataset(table, rows.y, np.array(rows.classes), None, positions, dependence)
    return HeldOut.of(rows, with_copies_together(data).dependence)


def people_in(model: FittedModel, X: TableLike, table: Table) -> Ints | None:
    """Whose each new row is. None if people have several rows, but `X` does not say which."""
    if model.record_.has_people:
        return groups_in(model, X)
    return pd.factorize(row_hashes(table))[0]


def groups_in(model: FittedModel, X: TableLike) -> Ints | None:
    """The groups of a frame, if it has the column or the files by which the fit found them."""
    if (key := model.record_.key) is None:
        return files_of(X) if model.record_.has_people else None
    return None if (cells := _column_in(X, key.column)) is None else key.groups(cells)


def share_in_training_period(model: FittedModel, X: TableLike, table: Table) -> float:
    """Of the rows, those that are dated before the model's last labels were known."""
    if (until := model.record_.labels_until) is None:
        return 0.0
    times = times_in(model, X, table, model.record_.clock)
    return 0.0 if times is None else float(np.mean(np.isfinite(times) & (times < until)))


def times_in(
    model: FittedModel, X: TableLike, table: Table, clock: Clock | None = None
) -> Floats | None:
    """When each new row came about, if `X` has the clock's column, which need not be a feature."""
    clock = clock or (profile.clock if (profile := model.record_.profile) else None)
    if clock is None or len(clock.columns) != 1:
        return None
    if (name := clock.columns[0]) in table.schema.used_names:
        return clock.times(table)
    if (cells := _column_in(X, name)) is None:
        return None
    notation = table.schema[name].notation
    column = Column(name, DATE if notation.form == DATE else NUMBER, notation)
    schema = Schema([name], np.arange(1), {name: column}, named=True, sparse=False)
    return clock.times(schema.encode(cells.to_frame(name)))


def _column_in(X: TableLike, name: str) -> pd.Series | None:
    by_text = {str(one): one for one in X.columns} if isinstance(X, pd.DataFrame) else {}
    found = match_names(list(by_text), [name])
    return X[by_text[found[name]]] if found else None


def pairwise_diversity(model: Estimator, X: TableLike, y: Any) -> pd.DataFrame:
    """A row for each pair of the model's members, on rows that it did not train on.

    The columns are `first`, `second`, their mean `error`, and the measures of
    `impanel.selection.diversity`: `q`, `correlation`, `disagreement`, `double_fault` and `kappa`.
    """
    if not (isinstance(model, FittedModel) and model.abilities.has_panel):
        raise InputError(
            "Diversity is measured on a SelectiveClassifier or an AutoClassifier. For the members "
            "of a forest, fit SelectiveClassifier(FrozenEstimator(forest), All())."
        )
    table = model.encode(X)
    if len(model.members_) < 2:
        raise InputError("This model kept one member. To see the whole pool, select with All().")
    votes = Votes(proba=model.panel_.predict_proba(table), y=predictions_of(model, table, y).y)
    first, second = np.triu_indices(votes.n_members, 1)
    names, errors = np.array(model.members_), 1 - votes.hits.mean(axis=1)
    return pd.DataFrame(
        {
            "first": names[first],
            "second": names[second],
            "error": (errors[first] + errors[second]) / 2,
            **{measure: diversity(votes, measure)[first, second] for measure in MEASURES},
        }
    )


class AgainstFit(TypedDict):
    value: float
    estimate: float
    standing: str  # "worse", "better", "as estimated" or "unclear"


def against_fit(model: FittedModel, today: HeldOut) -> dict[str, AgainstFit]:
    """Log loss and accuracy on new rows, beside those that the fit estimated.

    A gap must pass the chance variation of both. The fit's accuracy is of the likeliest class, so
    it is left out where the model decides otherwise.
    """
    if model.estimate_ is None or (held_out := model.record_.held_out) is None:
        return {}
    found: dict[str, AgainstFit] = {}
    estimated = model.estimate_["scores"][PANEL]
    for metric in (LOG_LOSS, ACCURACY) if model.decision_ is None else (LOG_LOSS,):
        if (promised := estimated.get(metric.name)) is None:
            continue
        now, then = today.score(metric), held_out.score(metric)
        chance = np.hypot(now.high - now.value, then.high - then.value)
        negligible = negligible_gap(metric, today)
        behind = metric.as_loss(now.value) - metric.as_loss(promised)
        if abs(behind) > max(chance, negligible):
            standing = "worse" if behind > 0 else "better"
        else:  # finding no gap shows a likeness only if a large one would have been found
            standing = "as estimated" if abs(behind) + chance <= _ALIKE * negligible else "unclear"
        found[metric.name] = {"value": now.value, "estimate": promised, "standing": standing}
    return found


def find_drift(
    model: FittedModel, chunks: Iterable[TableLike], background: TableLike = None
) -> DriftFindings:
    """Check rows that come a chunk at a time, against the training table or the `background`."""
    record, held_out = model.record_, _as_they_come(model.record_)

    def predicted_in(proba: Floats, weight: Floats | None = None) -> Floats:
        return np.bincount(model.decide(proba), weight, len(model.classes_)).astype(float)

    if background is not None:
        table = model.encode(background)
        predicted = predicted_in(model.predict_proba(table))
        check = DriftCheck(model.schema_, Profile.of_any(table), predicted, held_out=False)
    elif record.profile is None:
        raise InputError(f"The model's file is too old to know its training table. {GIVE_ROWS}")
    else:
        check = DriftCheck(model.schema_, record.profile)
        if held_out is not None:
            weight = held_out.row_weights
            weight = weight * effective_rows(weight) / weight.sum()
            check.predicted_before = predicted_in(held_out.support, weight)
    if held_out is not None:
        check.expected = ExpectedScores(
            held_out, model.decide, model.positive_index(), model.decision_, record.is_in_time
        )
    for chunk in chunks:
        proba = model.predict_proba(table := model.encode(chunk))
        people = partial(people_in, model, chunk, table)
        check.add(table, predicted_in(proba), people, times_in(model, chunk, table))
        if check.expected is not None:
            check.expected.add(proba)
        if record.trace is not None:
            check.has_training_rows |= record.trace.trained_share(table) > 0
    return DriftFindings(check)


def _as_they_come(record: FitRecord) -> HeldOut | None:
    """The held-out rows, each class in its own numbers, however it was weighted or thinned."""
    rows, class_rows = record.held_out, record.class_rows
    if rows is None or class_rows is None:
        return None
    # In time order they are the later rows, whose class shares are nearer to new rows'.
    if rows.row_weights.min() >= 1 and rows.row_weights.sum() <= class_rows.sum():
        return rows
    return replace(rows, weight=class_rows[rows.y] / np.bincount(rows.y)[rows.y])
