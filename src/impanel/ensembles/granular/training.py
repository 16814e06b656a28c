"""Training and judging one granule's member, as a task that any joblib backend can run."""

from typing import Any

import numpy as np
from sklearn.base import clone

from ..._typing import Estimator, Floats, Ints, TableLike
from ...folds import stratified_folds
from ...members.base import Constant, Member
from ...members.fitting import fit_member
from ...members.panel import checked_proba
from ...pool.training import describe_error
from ...tables.schema import take

_MOST_ROWS_FOR_EVERY_FOLD = 1_000


def train(
    estimator: Estimator, X: TableLike, y: Ints, weight: Floats | None, options: dict[str, Any]
) -> tuple[Member, float] | str:
    """The member and its accuracy on rows that it did not train on, or why there is none."""
    if len(np.unique(y)) == 1 or not X.shape[1]:
        return _from_shares(y, weight, options["n_classes"])
    try:
        fitted = clone(estimator)
        member = fit_member(fitted, X, y, weight=weight, **options)
        checked_proba(member, take(X, slice(1)))  # k-NN fits too few rows, and fails only here
        if np.isfinite(out_of_bag := getattr(fitted, "oob_score_", np.nan)):
            return member, float(out_of_bag)
    except Exception as error:  # a member is anyone's code, and the others go on without it
        return describe_error(error)
    return member, _held_out_accuracy(estimator, X, y, weight, options)


def _from_shares(y: Ints, weight: Floats | None, n_classes: int) -> tuple[Member, float]:
    """With nothing to learn from, the class shares. One more row keeps them short of certain."""
    counts = np.bincount(y, None if weight is None else weight / weight.mean(), n_classes)
    shares = (counts + 1 / n_classes) / (counts.sum() + 1)
    return Constant(shares), float(shares.max())


def _held_out_accuracy(
    estimator: Estimator, X: TableLike, y: Ints, weight: Floats | None, options: dict[str, Any]
) -> float:
    folds = stratified_folds(y, 3, options["seed"])
    hits, judged = [], []
    for train, test in folds if len(y) <= _MOST_ROWS_FOR_EVERY_FOLD else folds[:1]:
        part = None if weight is None else weight[train]
        try:
            member = fit_member(
                clone(estimator), take(X, train), y[train], weight=part, calibrate=False, **options
            )
            hits.append(checked_proba(member, take(X, test)).argmax(axis=1) == y[test])
        except Exception:  # it has trained on the whole granule, so these rows are too few
            continue
        judged.append(test)
    if not judged:
        return 1 / options["n_classes"]
    rows = np.concatenate(judged)
    return float(np.average(np.concatenate(hits), weights=None if weight is None else weight[rows]))
