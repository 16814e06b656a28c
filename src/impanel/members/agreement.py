"""Checks on a few rows that a member answers as the estimator that it was made from."""

import numpy as np

from .._typing import Bools, Estimator, Floats, Ints, Matrix, TableLike
from ..tables.schema import take
from .base import Member, Softmax
from .estimator import EstimatorMember
from .neighbors import Neighbors

_N_ROWS = 64
_TOLERANCE = 1e-4  # some libraries add up in float32
_MOST_TIES = 0.2  # the share of rows on which an SVM's votes for many classes may be level


def sample_rows(X: TableLike) -> TableLike:
    """Rows from all over the table, and some with missing numbers if it has any."""
    rows = _spread(np.arange(X.shape[0]))
    if getattr(X, "dtype", np.dtype(object)).kind == "f":
        rows = np.union1d(rows, _spread(np.flatnonzero(np.isnan(X @ np.ones(X.shape[1])))))
    return take(X, rows)


def _spread(rows: Ints) -> Ints:
    return rows[:: 1 + len(rows) // _N_ROWS]


def agrees(member: Member, model: Estimator, X: Matrix) -> bool:
    """Whether it gives the model's probabilities, or its labels if the model gives only those."""
    rows = sample_rows(X)
    if isinstance(member, Neighbors) and not (rows := _without_ties(member, model, rows)).shape[0]:
        return True
    if not hasattr(model, "predict_proba"):
        assert isinstance(member, Softmax)
        return bool(_leads(EstimatorMember(model).labels(rows), member.scorer.scores(rows)).all())
    return same_numbers(member.predict_proba(rows), model.predict_proba(rows))


def same_numbers(found: Floats, expected: Floats) -> bool:
    """Where the original has no answer, as naive Bayes on constant columns, any will do."""
    if found.shape != expected.shape:
        return False
    near = np.abs(found - expected) <= _TOLERANCE * (1 + np.abs(expected))
    return bool((near | np.isnan(expected)).all())


def has_class_scores(model: Estimator, X: TableLike) -> bool:
    """Whether the model's margins, but for some ties, are scores whose best is its prediction."""
    original, rows = EstimatorMember(model), sample_rows(X)
    margins = original.margins(rows)
    if margins.shape[1] != len(model.classes_):
        return False
    return bool(_leads(original.labels(rows), margins).mean() >= 1 - _MOST_TIES)


def _leads(labels: Ints, scores: Floats) -> Bools:
    """For each row, whether its label has the best score, but for rounding."""
    return scores[np.arange(len(labels)), labels] >= scores.max(axis=1) - _TOLERANCE


def _without_ties(member: Neighbors, model: Estimator, rows: Matrix) -> Matrix:
    """New rows with one set of nearest neighbours: scikit-learn's own searches differ on ties."""
    if len(member.y) <= member.k:
        return rows[:0]
    rows = 0.62 * rows + 0.38 * rows[::-1]
    distances = model.kneighbors(rows, member.k + 1)[0]
    gaps = np.minimum(distances[:, 0], distances[:, -1] - distances[:, -2])
    return rows[gaps > _TOLERANCE * (1 + distances[:, -1])]
