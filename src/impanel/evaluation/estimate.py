"""Fits a model, and estimates its score on rows that neither it nor its selection saw."""

import warnings
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from .._parallel import one_core, track
from .._typing import Floats, TableLike
from ..auto import AutoClassifier
from ..ensembles.base import TableClassifier
from ..ensembles.scorecard import (
    BEST_MEMBER,
    MAJORITY,
    PANEL,
    Estimate,
    class_shares,
    rival_proba,
    rival_selectors,
    scorecard,
)
from ..ensembles.selective import SelectiveClassifier
from ..errors import ImpanelWarning, InputError
from ..folds import stratified_folds, stratified_holdout
from ..selection.nested import held_out_proba, selection_splits
from ..tables.dataset import encode_labels
from ..tables.schema import take

_MOST_ROWS_TO_CROSS_VALIDATE = 3_000


def fit_and_estimate(model: TableClassifier, X: TableLike, y: Any, seed: int) -> Estimate:
    if isinstance(model, AutoClassifier):
        return model._fit_and_estimate(X, y)
    if not isinstance(model, SelectiveClassifier):
        return _by_refitting(model.fit(X, y), X, y, seed)
    pool = model._judge(X, y)
    model._fit_judged(pool)
    if pool.in_sample or pool.votes.n_rows < len(y):
        return _by_refitting(model, X, y, seed)
    # The members voted on rows that they did not see, so only the selection is left to repeat.
    votes, selector = replace(pool.votes, voting=model.voting), model._seeded_selector(pool.seed)
    splits = selection_splits(votes.y, pool.folds, seed)
    with one_core():
        proba = {PANEL: held_out_proba(selector, votes, splits)}
        proba |= rival_proba(selector, votes, splits)
    method = f"{len(splits)}-fold cross-validation of the members and of their selection"
    return Estimate(scorecard(votes.y, proba, method), votes.y, proba[PANEL])


def _by_refitting(model: TableClassifier, X: TableLike, y: Any, seed: int) -> Estimate:
    codes, classes = encode_labels(y)
    if len(codes) <= _MOST_ROWS_TO_CROSS_VALIDATE:
        splits = stratified_folds(codes, 5, seed)
        method = f"{len(splits)}-fold cross-validation of the whole method"
    else:
        splits = [stratified_holdout(codes, 0.25, seed)]
        method = "a second fit that held out a quarter of the rows"
    parts: dict[str, list[Floats]] = defaultdict(list)
    tested = []
    for train, test in track(splits, "Estimating the score", len(splits)):
        if len(np.unique(codes[train])) < 2:  # the fold holds the only row of the other class
            continue
        with warnings.catch_warnings(action="ignore", category=ImpanelWarning):  # said once already
            fitted = _fit_with_rivals(model, take(X, train), classes[codes[train]])
        for name, one in fitted.items():
            proba = np.zeros((len(test), len(classes)))
            proba[:, np.searchsorted(classes, one.classes_)] = one.predict_proba(take(X, test))
            parts[name].append(proba)
        parts[MAJORITY].append(np.tile(class_shares(codes[train], len(classes)), (len(test), 1)))
        tested.append(test)
    if not tested:
        raise InputError(f"{len(codes)} rows are too few to estimate a score on. Add more.")
    rows = np.concatenate(tested)
    pooled = {name: np.vstack(blocks) for name, blocks in parts.items()}
    return Estimate(scorecard(codes[rows], pooled, method), codes[rows], pooled[PANEL])


def _fit_with_rivals(model: TableClassifier, X: TableLike, y: Any) -> dict[str, Any]:
    if not isinstance(model, SelectiveClassifier):
        models = {PANEL: model, **model._rivals()}
        return {name: clone(one).fit(X, y) for name, one in models.items()}
    pool = model._judge(X, y)
    selectors = {PANEL: model.selector, **rival_selectors(model.selector_)}
    models = {name: clone(model).set_params(selector=one) for name, one in selectors.items()}
    models[BEST_MEMBER].set_params(voting="soft")  # its hard vote would hide its probabilities
    return {name: one._fit_judged(pool) for name, one in models.items()}
