"""Fits any of impanel's classifiers, and estimates its score on rows that it did not see."""

from functools import partial
from typing import Any

from .._runtime.types import TableLike
from ..classifiers.base import TableClassifier
from ..heldout.estimate import Estimate
from ..screening.screen import Roles
from ..table.classes import find_class
from ..table.splits import Dependence


def fit_and_estimate(
    model: TableClassifier,
    X: TableLike,
    y: Any,
    seed: int,
    sample_weight: Any = None,
    dependence: Dependence | None = None,
    use: Any = None,
    *,
    independent: bool = False,
    positive: Any = None,
) -> Estimate:
    """The model keeps the results as `estimate_`, which speak of the `positive` class if named.

    Useless columns are left out, but for those in `use`. Groups and time order are looked for
    unless the rows are `independent`. AutoClassifier has both settings of its own.
    """
    fit = partial(model._fit_and_estimate, seed=seed)
    roles = Roles(use, independent=independent)
    estimate = model._run_fit(fit, X, y, sample_weight, dependence, roles)
    if positive is not None:
        model._keep_estimate(estimate, find_class(model.class_names_, positive))
    return estimate
