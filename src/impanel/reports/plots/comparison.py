"""How methods compare: fold by fold on one table, or by rank over many."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.stats import studentized_range

from ...heldout.rows import LEVEL
from ..significance import checked_scores, rank_error
from .canvas import drawing, label_text


def plot_critical_difference(
    scores: Any, higher_is_better: bool = True, *, ax: Axes | None = None
) -> Axes:
    """Mean ranks of a table like `friedman_holm`'s, with bars that join what cannot be told apart.

    The bars are Nemenyi's test of all pairs at 0.05, which is stricter than Holm's test against
    one control.
    """
    from scikit_posthocs import critical_difference_diagram

    table = checked_scores(scores)
    n, k = table.shape
    ranks = table.rank(axis=1, ascending=not higher_is_better).mean()
    unit = rank_error(n, k) / np.sqrt(2)
    gaps = np.abs(np.subtract.outer(ranks.to_numpy(), ranks.to_numpy()))
    critical = studentized_range.ppf(1 - LEVEL, k, np.inf) * unit
    names = [_Label(name) for name in ranks.index]
    with drawing(ax) as ax:
        parts = critical_difference_diagram(
            ranks.set_axis(names),
            pd.DataFrame((gaps < critical).astype(float), names, names),  # as p-values of 1 and 0
            ax=ax,
            label_fmt_left="{label} ({rank:.2f})\N{NO-BREAK SPACE}",
            left_only=True,
            text_h_margin=0.05 * k,
            elbow_props={"linewidth": 1},
        )
        ax.spines["top"].set_visible(True)
        for label in parts["labels"]:
            label.set_color("black")
        ax.set_title(f"Mean rank (critical difference {critical:.2f})", fontsize="medium")
        return ax


class _Label:
    """Prints as a plain label, yet stays apart from another name that is shortened alike."""

    def __init__(self, name: Any) -> None:
        self._text = label_text(name)

    def __str__(self) -> str:
        return self._text


def draw_fold_scores(
    scores: pd.DataFrame, title: str, higher_is_better: bool, ax: Axes | None
) -> Axes:
    """A row for each method, the best at the top, with its folds as dots and their mean."""
    means = scores.mean().sort_values(ascending=not higher_is_better, kind="stable")
    places = np.arange(len(means))
    offsets = np.linspace(-0.18, 0.18, len(scores) + 2)[1:-1]  # so that equal scores all show
    with drawing(ax) as ax:
        dots = scores[means.index].to_numpy()
        ax.scatter(dots, places + offsets[:, None], s=14, alpha=0.5, linewidths=0)
        ax.vlines(means, places - 0.32, places + 0.32, color="black")
        ax.set_yticks(places, [label_text(name) for name in means.index])
        ax.set(xlabel=title[0].upper() + title[1:], ylim=(len(means) - 0.5, -0.5))
        ax.locator_params(axis="x", nbins=5)
        return ax
