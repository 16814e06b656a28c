"""Estimates the score of any method, by fitting it again without some of the rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._runtime.parallel import track
from .._runtime.types import Floats, Ints
from ..errors import without_notes
from ..heldout.estimate import Estimate, cross_validate
from ..metrics.metric import Metric
from ..table.dataset import Dataset

_MOST_ROWS_TO_CROSS_VALIDATE = 3_000


def estimate_by_refitting(
    fit: Callable[[Dataset], dict[str, Any]], data: Dataset, aim: Metric, seed: int, cv: Any = None
) -> Estimate:
    """`fit` gives the method and its rivals by name, fitted on the rows that it is given.

    Unless `cv` says how to split, a large table holds out only a quarter of its rows.
    """
    if cv is not None or len(data) <= _MOST_ROWS_TO_CROSS_VALIDATE:
        splits = data.splits(5 if cv is None else cv, seed)
        method = f"{len(splits)}-fold cross-validation of the whole method"
        method = method if len(splits) > 1 else "a second fit that held out some rows"
    else:
        splits, method = data.splits(0.25, seed), "a second fit that held out a quarter of the rows"
    if data.dependence.times is not None:
        method += ", in time order"
    elif data.dependence.groups is not None:
        method += ", with each group kept whole"
    rounds = track(splits, "Estimating the score", len(splits))
    return cross_validate(partial(refitted_proba, fit, data), data, rounds, method, aim)


def refitted_proba(
    fit: Callable[[Dataset], dict[str, Any]], data: Dataset, train: Ints, test: Ints
) -> dict[str, Floats]:
    """What each model that `fit` makes of the training rows says of the test rows."""
    if len(np.unique(data.y[train])) < 2:  # the fold holds the only row of the other class
        return {}
    with without_notes():
        fitted = fit(data.take(train).without_absent_classes())
    answers: dict[str, Floats] = {}
    rows = data.table.take(test)
    for name, one in fitted.items():
        answers[name] = np.zeros((len(test), data.n_classes))
        answers[name][:, np.searchsorted(data.classes, one.classes_)] = one.predict_proba(rows)
    return answers
