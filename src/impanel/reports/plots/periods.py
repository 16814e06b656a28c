"""A backtest's scores and base rates, period by period."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ...heldout.estimate import PANEL
from ...metrics.metric import AUC
from ...model.record import Period
from .canvas import GUIDE, drawing, label_text, legend_below


def draw_period_scores(periods: list[Period], ax: Axes | None = None) -> Axes:
    with drawing(ax) as ax:
        ax.plot(np.array([one["scores"][PANEL][AUC.name] for one in periods], dtype=float), "o-")
        ax.axhline(0.5, **GUIDE)
        ax.set(ylabel="AUC", ylim=(None, 1.01))
        return _along(periods, ax)


def draw_period_shares(periods: list[Period], label: str, ax: Axes | None = None) -> Axes:
    with drawing(ax) as ax:
        ax.plot([one["shares"][label] for one in periods], "o-", label="true")
        ax.plot([one["predicted"][label] for one in periods], "s--", label="expected")
        ax.set(ylabel=f"share of {label_text(label)}", ylim=(0, 1.1 * ax.get_ylim()[1]))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        legend_below(ax)
        return _along(periods, ax)


def _along(periods: list[Period], ax: Axes) -> Axes:
    shown = range(0, len(periods), -(-len(periods) // 3))
    ax.set_xticks(shown, [label_text(periods[i]["first"]) for i in shown])
    ax.set_xlabel("start of the period")
    return ax
