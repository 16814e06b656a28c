"""A score against the number of features that a method keeps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator
from sklearn.base import clone
from sklearn.model_selection import ValidationCurveDisplay

from .._runtime.types import Estimator, TableLike
from ..errors import InputError
from ..reports.formats import MEASURES
from ..reports.plots.canvas import drawing, label_text
from .compare import compare
from .methods import Method, named

_COUNT_NAMES = ("n_features", "k", "n_features_to_select")


def plot_feature_counts(
    methods: Any,
    X: TableLike,
    y: Any,
    counts: Sequence[int],
    *,
    ax: Axes | None = None,
    **settings: Any,
) -> Axes:
    """Each method's held-out score when it keeps each of `counts` features.

    `methods` and `settings` are as for `compare`. A method, or one step of it, must have the
    parameter `n_features`, `k` or `n_features_to_select`. Features are chosen anew in each fold,
    and bands are standard deviations over the folds.
    """
    if not (counts := sorted(set(counts))):
        raise InputError("counts must hold at least one number of features.")
    named_methods = named(methods)
    variants = {
        f"{method.name} ({count})": _keeping(method, count)
        for method in named_methods
        for count in counts
    }
    result = compare(variants, X, y, **settings)
    folds = result.scores.pivot(index="method", columns=["repeat", "fold"], values=result.metric)
    scores = folds.loc[list(variants)].to_numpy().reshape(len(named_methods), len(counts), -1)
    title = MEASURES[result.metric].title
    with drawing(ax) as ax:
        for method, own in zip(named_methods, scores, strict=True):
            display = ValidationCurveDisplay(
                param_name="Features kept",
                param_range=np.array(counts),
                train_scores=own,
                test_scores=own,
                score_name=title[0].upper() + title[1:],
            )
            display.plot(
                ax, score_type="test", line_kw={"marker": "o"}, fill_between_kw={"alpha": 0.12}
            )
            display.lines_[0].set_label(label_text(method.name))
        ax.set_xticks(counts, map(str, counts))
        ax.xaxis.set_minor_locator(NullLocator())
        ax.legend(fontsize="small")
        return ax


def _keeping(method: Method, count: int) -> Estimator:
    settings = method.estimator.get_params()
    found = [name for name in settings if name.rpartition("__")[2] in _COUNT_NAMES]
    if len(found) != 1:
        raise InputError(
            f"{method.name} must have one parameter for the number of features, and has "
            f"{len(found)}. Put it in a pipeline after one BlockFeatureSelector or SelectKBest."
        )
    return clone(method.estimator).set_params(**{found[0]: count})
