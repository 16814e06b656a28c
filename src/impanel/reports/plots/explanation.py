"""How one row comes to its probability, and what one column does in many rows."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..._runtime.limits import FEWEST_PEOPLE
from ..._runtime.types import Json
from ...explanation.effects import MISSING_OR_RARE, Effect
from ...monitoring.bands import in_own_order
from ...table.column import CATEGORY
from ...table.notation.base import DATE, TEXT
from ..wording import signed
from .canvas import draw_bars, label_text

_UP, _DOWN = "C1", "C0"
_MOST_STEPS, _MOST_GROUPS = 9, 12


def draw_waterfall(record: Json, ax: Axes) -> None:
    """From the reference rows' probability at the top, down to the row's own."""
    shown, rest = record["columns"][:_MOST_STEPS], record["columns"][_MOST_STEPS:]
    names = [f"{label_text(one['column'])}\n= {label_text(one['value'])}" for one in shown]
    steps = [one["contribution"] for one in shown]
    if rest:
        names.append(f"{len(rest):,} more")
        steps.append(sum(one["contribution"] for one in rest))
    ends = record["base_value"] + np.cumsum([0, *steps])
    places = np.arange(1, len(steps) + 1)
    ax.barh(places, steps, 0.6, ends[:-1], color=_colours(steps))
    ax.vlines(ends, np.arange(len(ends)), np.arange(len(ends)) + 1, "#8a929c", lw=0.8, zorder=0)
    ax.plot(ends[[0, -1]], [0, len(ends)], "o", color="#1c2430")
    marks = [f"{ends[0]:.2f}", *map(signed, steps), f"{ends[-1]:.2f}"]
    rightmost = [ends[0], *np.maximum(ends[:-1], ends[1:]), ends[-1]]
    for place, (mark, x) in enumerate(zip(marks, rightmost, strict=True)):
        ax.annotate(mark, (x, place), (6, 0), textcoords="offset points", va="center", size=9)
    ax.set_yticks(range(len(marks)), ["Reference rows", *names, "This row"], size=9)
    ax.set_ylim(len(ends) + 0.6, -0.6)
    margin = max(np.ptp(ends), 0.01)
    ax.set_xlim(ends.min() - 0.05 * margin, ends.max() + 0.25 * margin)
    ticks = ax.get_xticks()
    low, high = ax.get_xlim()
    ax.set_xticks(ticks[(ticks >= max(low, 0)) & (ticks <= min(high, 1 + 1e-9))])
    ax.set_xlabel(f"Probability of {label_text(record['class'])}")


def draw_effect(effect: Effect, ax: Axes) -> None:
    title = f"Added to the probability of {label_text(effect.class_name)}"
    if effect.kind == TEXT:
        words = effect.by_word()
        _draw_signed_bars(ax, words[words.abs().nlargest(_MOST_GROUPS).index], title)
    elif effect.kind == CATEGORY:
        _draw_signed_bars(ax, _category_means(effect), title, is_in_order=True)
    else:
        _draw_rows(ax, effect, title)


def _category_means(effect: Effect) -> pd.Series:
    """Of the commonest categories, in their own order if they have one, or else by their means."""
    groups = effect.by_group()
    groups = groups[groups["size"].rank(method="first", ascending=False) <= _MOST_GROUPS]
    if not effect.is_synthetic:
        groups = groups[groups["size"] >= FEWEST_PEOPLE]
    ordered = in_own_order([name for name in groups.index if name != MISSING_OR_RARE])
    groups = (
        groups.loc[[*ordered, *groups.index.difference(ordered)]]
        if ordered
        else groups.sort_values("mean", ascending=False)
    )
    names = [f"{name} ({size})" for name, size in groups["size"].items()]
    return groups["mean"] if effect.is_synthetic else groups["mean"].set_axis(names)


def draw_ranking(sizes: pd.Series, title: str, ax: Axes) -> None:
    draw_bars(ax, list(sizes.index), sizes.to_numpy(), title)


def draw_words(words: dict[str, float], label: str, ax: Axes) -> None:
    _draw_signed_bars(ax, pd.Series(words), f"Added to the probability of {label_text(label)}")


def _draw_signed_bars(ax: Axes, values: pd.Series, title: str, is_in_order: bool = False) -> None:
    values = values if is_in_order else values.sort_values(ascending=False)
    ax.barh(range(len(values)), values, 0.7, color=_colours(values))
    ax.set_yticks(range(len(values)), [label_text(name) for name in values.index])
    ax.set_ylim(max(len(values), 3) - 0.5, -0.5)
    ax.axvline(0, color="#8a929c", lw=0.8)
    ax.locator_params(axis="x", nbins=4)
    ax.set_xlabel(title, loc="right")


def _draw_rows(ax: Axes, effect: Effect, title: str) -> None:
    missing = np.isnan(effect.cells)
    # Sorted, or the order of the dots in each picture would join a row's cells together again.
    order = np.argsort(effect.shown_cells)[: np.count_nonzero(~np.isnan(effect.shown_cells))]
    cells, values = effect.shown_cells[order], effect.contributions[order]
    ax.axhline(0, color="#8a929c", lw=0.8)
    if effect.kind == DATE:
        ax.xaxis_date()  # Matplotlib counts days from 1970 too
        ax.tick_params(axis="x", labelrotation=30)
    else:
        _scale_to(ax, cells)
    ax.scatter(cells, values, 14, _colours(values), alpha=0.6, linewidths=0)
    if missing.any():
        mean = effect.contributions[missing].mean()
        ax.axhline(mean, color="C2", ls="--", label=f"mean where missing ({missing.sum()})")
        ax.legend()
    ax.set_xlabel(label_text(effect.name))
    ax.set_ylabel(title, size=9)


def _scale_to(ax: Axes, cells: Any) -> None:
    """A few huge values would otherwise press all the rest against one side."""
    sizes = np.abs(cells[cells != 0])
    if len(sizes) and np.ptp(cells) > 30 * (usual := np.median(sizes)):
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(usual)))
        ax.xaxis.set_major_formatter("{x:g}")
    else:
        ax.locator_params(axis="x", nbins=5, integer=bool((cells % 1 == 0).all()))


def _colours(values: Any) -> list[str]:
    return [_UP if value > 0 else _DOWN for value in values]
