"""Which of the user's own columns a model's score depends on."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.inspection import permutation_importance

from ..._runtime.types import Estimator, Seed, TableLike
from ...errors import InputError
from ...heldout.stored import thin_large_classes
from ...io.outputs import replacing
from ...metrics.metric import METRICS, metric_named
from ...model.fitted import FittedModel
from ...model.scoring import predictions_of
from ...table.containers import as_table, take
from ...table.splits import seed_from, stratified_sample
from .canvas import MOST_BARS, draw_bars, drawing

_MOST_COLUMNS = 500
_MOST_ROWS, _FEWEST_ROWS = 1_000, 100
_ROWS_TO_PREDICT = 100_000  # over all columns and shuffles, which keeps wide tables quick
_SHUFFLES = 5


def plot_importance(
    model: Estimator,
    X: TableLike,
    y: Any = None,
    *,
    metric: str = "log_loss",
    sample_weight: Any = None,
    random_state: Seed = 0,
    ax: Axes | None = None,
) -> Axes:
    """How much worse a score gets when one column is shuffled, on rows the model never saw.

    Without `y` it shows how far the probabilities move instead. That is what the model relies
    on, rightly or not, and holds on its training rows too.

    A column of categories counts as one, however it is encoded. Bars are means of five shuffles
    of at most 1,000 rows, and whiskers their standard deviations. A rare class keeps its rows.
    """
    measure, X = METRICS[metric_named(metric)], as_table(X)
    if isinstance(model, FittedModel) and model.schema_.named:
        X = model.encode(X).source  # only the columns that it reads
    if X.shape[1] > _MOST_COLUMNS:
        raise InputError(
            f"Permutation importance takes at most {_MOST_COLUMNS:,} columns, and the "
            f"model reads {X.shape[1]:,}. Rank them with `impanel features` instead."
        )
    whole = None if y is None else predictions_of(model, X, y, sample_weight)
    n_rows = int(np.clip(_ROWS_TO_PREDICT // (_SHUFFLES * X.shape[1]), _FEWEST_ROWS, _MOST_ROWS))
    if whole is None:
        rows = stratified_sample(np.zeros(X.shape[0], dtype=int), n_rows, 0)
    else:
        rows, some = thin_large_classes(whole, n_rows)
    sample = _dense(take(X, rows))
    unshuffled = model.predict_proba(sample)
    sign = 1 if measure.higher_is_better else -1

    def merit(model: Estimator, shuffled: TableLike, _: Any) -> float:
        proba = model.predict_proba(shuffled)
        if whole is None:
            return -np.abs(proba - unshuffled).sum(axis=1).mean() / 2
        proba = np.pad(proba, [(0, 0), (0, len(whole.classes) - proba.shape[1])])
        return sign * measure.score(replace(some, support=proba, decided=None))

    losses = permutation_importance(
        model,
        sample,
        None,
        scoring=merit,
        n_repeats=_SHUFFLES,
        random_state=seed_from(random_state),
    )
    names = list(getattr(X, "columns", [f"x{i}" for i in range(X.shape[1])]))
    title = "Shift in predicted probability"
    if whole is not None:
        title = f"{'Fall' if sign > 0 else 'Rise'} in {measure.title_for(whole)}"
    with drawing(ax) as ax:
        draw_bars(ax, names, losses.importances_mean, title, losses.importances_std)
        return ax


def _dense(X: TableLike) -> TableLike:
    if not isinstance(X, pd.DataFrame):
        return X.toarray() if hasattr(X, "toarray") else X
    X = X.reset_index(drop=True)  # shuffling aligns on the index, which may repeat
    return X.sparse.to_dense() if hasattr(X, "sparse") else X


def write_score_plot(scores: pd.Series, title: str, path: Path) -> None:
    figure = Figure(figsize=(6, 1.2 + 0.25 * min(len(scores), MOST_BARS)), layout="constrained")
    with drawing(figure.subplots()) as ax:
        draw_bars(ax, list(scores.index), scores.to_numpy(), title)
    with replacing(path, "picture") as draft:
        figure.savefig(draft, format=path.suffix[1:].lower(), dpi=150)
