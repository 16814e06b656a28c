"""The rows whose labels are probably wrong, from the held-out probabilities of a fit."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from .._runtime.parallel import one_core, track
from .._runtime.types import Estimator, Floats, Seed, TableLike
from ..classifiers.auto import AutoClassifier
from ..classifiers.base import TableClassifier, refitted_proba
from ..classifiers.selective import SelectiveClassifier
from ..errors import note
from ..heldout.estimate import PANEL, Estimate
from ..heldout.label_noise import LabelNoise
from ..heldout.skill import ranks_better_than_chance
from ..io.writing import write_table
from ..screening.screen import Roles
from ..selection import All
from ..table.classes import label_codes
from ..table.containers import as_table, take
from ..table.dataset import Dataset
from ..table.splits import seed_from

# A few wrong labels are too few to show a rate. Of sound ones, under this share have such a lift.
_SURPRISING_LIFT, _MOST_SURPRISES = 0.1, 20
_FOLDS = 3


def find_label_errors(
    X: TableLike,
    y: Any,
    model: Estimator = None,
    *,
    groups: Any = None,
    random_state: Seed = 0,
) -> pd.DataFrame:
    """Judge every label by a model that did not train on its row.

    `model` is any classifier, of which a copy is fitted. None means `AutoClassifier()`.

    Returns
    -------
    DataFrame
        With the rows of `X`, in their order and under their index. `suspicion` is the chance
        that the `label` is wrong, so its sum estimates how many are. `suspect` marks the rows
        that are more likely wrong than right even on a cautious estimate, and up to 20 whose
        label has under a tenth of its usual probability. `prediction` is the model's likeliest
        class, and `suggested` the likeliest true class other than the label.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2
    >>> int(find_label_errors(X, y, GaussianNB())["suggested"][7])
    0
    """
    seed, model = seed_from(random_state), AutoClassifier() if model is None else clone(model)
    if not isinstance(model, TableClassifier):
        model = SelectiveClassifier([model], All())
    if model.random_state is None:
        model.set_params(random_state=seed)
    data = model.prepare(X, y, groups=groups, roles=Roles())
    return label_errors(model, data, model.train(data, seed=seed), X, y)


def label_errors(
    model: TableClassifier, data: Dataset, estimate: Estimate, X: TableLike, y: Any
) -> pd.DataFrame:
    """What `find_label_errors` returns, for a model that was just fitted on these rows."""
    codes = label_codes(model.class_names_, np.ravel(y))[0]
    proba = _held_out_proba(model, data, estimate, as_table(X))
    with one_core():
        noise = LabelNoise.fit(proba, codes)
    suspicion = noise.suspicion(proba, codes)
    n_suspects = np.count_nonzero(noise.suspicion(proba, codes, cautious=True) > 0.5)
    rank = np.argsort(np.argsort(-suspicion, kind="stable"))
    lift = proba[np.arange(len(codes)), codes] / (np.bincount(codes)[codes] / len(codes))
    is_suspect = (rank < n_suspects) | ((rank < _MOST_SURPRISES) & (lift < _SURPRISING_LIFT))
    others = noise.true_proba(proba)
    others[np.arange(len(codes)), codes] = -1
    return pd.DataFrame(
        {
            "label": model.classes_[codes],
            "prediction": model.classes_[proba.argmax(axis=1)],
            "suspicion": suspicion,
            "suggested": model.classes_[others.argmax(axis=1)],
            "suspect": is_suspect,
        },
        index=X.index if isinstance(X, pd.DataFrame) else None,
    )


def _held_out_proba(
    model: TableClassifier, data: Dataset, estimate: Estimate, X: TableLike
) -> Floats:
    """Each row's probabilities, from a model that did not train on it.

    Where the fit held out only a part, the method is fitted again in folds, which share one more
    time budget. They ignore time: later rows help to judge an earlier label.
    """

    def fit(part: Dataset) -> dict[str, Any]:
        twin = clone(model)
        if budget := model.time_budget:
            twin.set_params(time_budget=budget / _FOLDS)
        twin.train(part)
        return {PANEL: twin}

    data = replace(data.without_zero_weights(), seconds_to_build=0)
    proba = np.full((X.shape[0], data.n_classes), np.nan)
    proba[estimate.rows] = estimate.held_out.support
    if np.isnan(proba[data.rows]).any():
        splits = replace(data.dependence, times=None).blocks(data.y, _FOLDS, 0)
        for train, test in track(splits, "Judging the labels", len(splits)):
            proba[data.rows[test]] = refitted_proba(fit, data, train, test).get(PANEL, np.nan)
    if len(never_trained_on := np.flatnonzero(np.isnan(proba[:, 0]))):
        proba[never_trained_on] = model.predict_proba(take(X, never_trained_on))
    return proba


def write_suspects(
    model: Any, data: Dataset, estimate: Estimate, X: Any, y: Any, path: Any, may_refit: bool
) -> None:
    """The most suspect first. `X` is indexed by position among the file's data rows."""
    if not may_refit and len(estimate.rows) < len(data.without_zero_weights()):
        note(f"{path} is not written, since judging every label would take more fits.")
        return
    every_row = label_errors(model, data, estimate, X, y)
    table = every_row[every_row.pop("suspect")]
    table = table.sort_values("suspicion", ascending=False, kind="stable").round({"suspicion": 4})
    table = table[~table.index.duplicated()]  # the cases of one counted row
    write_table([table.set_axis(table.index + 1).reset_index(names="row")], path)
    wrong = f"An estimated {every_row['suspicion'].sum():,.0f} of {len(y):,} labels are wrong"
    if not ranks_better_than_chance(model.estimate_["skill"]):
        wrong = "A model without skill cannot tell how many labels are wrong"
    if len(table):
        note(
            f"{wrong}. {path} lists the {len(table):,} most suspect, each with its chance of "
            "being wrong and a suggested label. Row 1 is the first row of data."
        )
    else:
        note(f"{wrong}. None stands out, so {path} has no rows.")
