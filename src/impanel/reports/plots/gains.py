"""What acting on the model's surest rows would bring."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ...heldout.thresholds import Gains
from ...metrics.predictions import Predictions
from .canvas import GUIDE, legend_below, plain

_MOST_POINTS = 400


def draw_gains(gains: list[Gains], marked: tuple[float, float] | None = None, *, ax: Axes) -> None:
    """The share of each class that is caught, against the share of rows flagged."""
    for one in gains:
        shown = _some(len(one.share))
        ax.plot([0, *one.share[shown]], [0, *one.recall[shown]], label=plain(one.label))
    ax.plot([0, 1], [0, 1], label="chance", **GUIDE)
    if marked is not None:
        ax.plot(*marked, "o", color="C1", label="the decision")
    ax.set(xlabel="Rows flagged, likeliest first", ylabel="Share of the class caught")
    _in_percent(ax)
    legend_below(ax)


def draw_triage(rows: Predictions, ax: Axes) -> None:
    """The accuracy of the rows that the model answers, as it leaves the least sure to a person."""
    surest_first = np.argsort(-rows.support.max(axis=1), kind="stable")
    weight = rows.row_weights[surest_first]
    right = (rows.support.argmax(axis=1) == rows.y)[surest_first]
    answered = np.cumsum(weight)
    shown = _some(len(weight))
    shown = shown[answered[shown] >= answered[-1] / 20]  # the accuracy of fewer is noise
    ax.plot(answered[shown] / answered[-1], np.cumsum(weight * right)[shown] / answered[shown])
    ax.set(xlabel="Rows answered, surest first", ylabel="Accuracy on those rows")
    _in_percent(ax)


def _some(n_points: int) -> np.ndarray:
    return np.unique(np.linspace(0, n_points - 1, _MOST_POINTS).round().astype(int))


def _in_percent(ax: Axes) -> None:
    ax.set_xlim(-0.02, 1.02)
    ax.grid(color="0.93")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
