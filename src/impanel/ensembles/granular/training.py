"""Training and judging one granule's member, as a task that any joblib backend can run."""

from dataclasses import replace

import numpy as np

from ..._typing import Floats, Ints
from ...folds import stratified_folds
from ...members.base import Constant, Member
from ...metrics.metric import ACCURACY
from ...metrics.predictions import Predictions
from ...pool.candidates import Candidate
from ...pool.training import EncodedFold, out_of_fold, train

_MOST_ROWS_FOR_EVERY_FOLD = 1_000


def train_granule(
    candidate: Candidate, whole: EncodedFold, seed: int
) -> tuple[Member, float] | str:
    """The member and its accuracy on rows that it did not train on, or why there is none."""
    rows, n_classes = whole.train, len(whole.classes)
    if len(np.unique(rows.y)) == 1 or not rows.X.shape[1]:
        return _from_shares(rows.y, rows.weight, n_classes)
    [outcome] = train(candidate, [whole], seed)
    if outcome.member is None:
        return outcome.error
    if np.isfinite(outcome.out_of_bag):
        return outcome.member, float(outcome.out_of_bag)
    splits = stratified_folds(rows.y, 3, seed)[
        : 3 if len(rows.y) <= _MOST_ROWS_FOR_EVERY_FOLD else 1
    ]
    folds = [replace(whole, train=rows.take(seen), test=rows.take(held)) for seen, held in splits]
    outcomes = train(replace(candidate, calibrate=False), folds, seed, keep=False)
    if outcomes[0].error:  # it has trained on the whole granule, so these rows are too few
        return outcome.member, 1 / n_classes
    held = rows.take(np.sort(np.concatenate([held for _, held in splits])))
    proba = out_of_fold(outcomes, splits)
    return outcome.member, ACCURACY.score(Predictions(held.y, proba, held.weight))


def _from_shares(y: Ints, weight: Floats | None, n_classes: int) -> tuple[Member, float]:
    """With nothing to learn from, the class shares. One more row keeps them short of certain."""
    counts = np.bincount(y, None if weight is None else weight / weight.mean(), n_classes)
    shares = (counts + 1 / n_classes) / (counts.sum() + 1)
    return Constant(shares), float(shares.max())
