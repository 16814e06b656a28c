"""The members of a fitted model's panel, and how they were selected."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..._runtime.types import Estimator, TableLike
from ...errors import InputError
from ...metrics.metric import METRICS
from ...model.fitted import FittedModel
from ...model.scoring import pairwise_diversity
from ...selection.base import SelectionPath
from .canvas import draw_bars, drawing, label_text

_MOST_NAMED = 10
_LOSS_TITLES = {
    name: "1 − " * one.higher_is_better + one.title for name, one in METRICS.items()
} | {
    "f1": "1 − F1 (of the rarer of two classes, else the mean)",
    "mcen": "MCEN",
    "coverage_cen": "CEN of coverage",
    "coverage_mcen": "MCEN of coverage",
}


def plot_member_weights(model: Estimator, *, ax: Axes | None = None) -> Axes:
    """The heaviest members' weights; where weights vary by row, their means."""
    members = model.describe()
    with drawing(ax) as ax:
        draw_bars(ax, members["member"].tolist(), members["weight"].to_numpy(), "Weight")
        return ax


def plot_kappa_error(
    model: Estimator, X: TableLike, y: Any, *, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """A dot for each pair of members. Accurate pairs are low, and diverse ones to the left.

    To set pools side by side, give each a `label` and the same `ax`. After Margineantu and
    Dietterich (1997).
    """
    pairs = pairwise_diversity(model, X, y)
    size, alpha = (30, 0.8) if len(pairs) < 100 else (8, 0.35)
    with drawing(ax) as ax:
        name = None if label is None else label_text(label)
        ax.scatter(pairs["kappa"], pairs["error"], size, alpha=alpha, linewidths=0, label=name)
        ax.set(xlabel="Kappa of the pair (1: the same answers)", ylabel="Mean error of the pair")
        if label is not None:
            ax.legend(fontsize="small")
        return ax


def path_of(model: Estimator) -> SelectionPath | None:
    is_panel = isinstance(model, FittedModel) and model.abilities.has_panel
    return getattr(model.selector_, "path_", None) if is_panel else None  # a user's may lack it


def plot_selection_path(model: Estimator, *, ax: Axes | None = None) -> Axes:
    """The selection loss as each member joined. It chose them, so it is no estimate of a score."""
    if (path := path_of(model)) is None:
        raise InputError(
            "This model has no selection path. Greedy, ConfusionEntropy and SingleBest record one."
        )
    names = dict(zip(model.selector_.kept_.tolist(), model.members_, strict=True))
    steps = np.arange(1, len(path.losses) + 1)
    arrivals = np.sort(np.unique(path.members, return_index=True)[1])
    with drawing(ax) as ax:
        ax.plot(steps, path.losses, color="0.6", marker=".", markersize=4, linewidth=1)
        for step in arrivals[:_MOST_NAMED]:
            ax.plot(step + 1, path.losses[step], "o", label=label_text(names[path.members[step]]))
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        title = _LOSS_TITLES.get(path.metric, label_text(path.metric.replace("_", " ")))
        ax.set(xlabel="Step", ylabel=f"Selection score: {title}")
        ax.legend(loc="upper right", title="First added", fontsize="small", title_fontsize="small")
        return ax
