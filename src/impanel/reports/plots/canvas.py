"""What every plot shares: its axes, and users' text drawn as text."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.transforms import offset_copy

from ..._runtime.types import Floats

MOST_BARS = 15
GUIDE: dict[str, Any] = {"color": "0.6", "linestyle": ":", "linewidth": 1, "zorder": 0}
_LONGEST_LABEL = 26
_LEGEND_WIDTH = 56  # in characters
_CHINESE_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",  # the first face of the collection, and all that older Matplotlib finds
    "Microsoft YaHei",
    "PingFang SC",
    "Hiragino Sans GB",
    "Arial Unicode MS",
    "WenQuanYi Zen Hei",
    "WenQuanYi Micro Hei",
)


@contextmanager
def drawing(ax: Axes | None) -> Iterator[Axes]:
    """The given axes or new ones, whose text falls back on an installed Chinese font."""
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(layout="constrained")
    yield ax
    for text in ax.findobj(Text):
        text.set_fontfamily([*dict.fromkeys([*text.get_fontfamily(), *_chinese_font()])])


@cache
def _chinese_font() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [name for name in _CHINESE_FONTS if name in installed][:1]


def label_text(label: Any) -> str:
    """A name on one short line, which Matplotlib reads neither as a formula nor as hidden."""
    text = "".join(char if char.isprintable() else " " for char in str(label))
    if len(text) > _LONGEST_LABEL:  # numbered names differ only at the end
        text = f"{text[: _LONGEST_LABEL - 9]}…{text[-8:]}"
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def legend_below(ax: Axes, title: str | None = None) -> Legend:
    """Under the axis label, where it can cover no curve."""
    labels = ax.get_legend_handles_labels()[1]
    columns = int(np.clip(_LEGEND_WIDTH // (max(map(len, labels), default=0) + 7), 1, 5))
    under_label = offset_copy(ax.transAxes, ax.get_figure(), y=-32, units="points")  # type: ignore[arg-type]
    return ax.legend(
        title=title,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=under_label,
        ncols=columns,
        frameon=False,
        fontsize="small",
        title_fontsize="small",
        handlelength=1.2,
        columnspacing=1.2,
    )


def draw_bars(
    ax: Axes, names: Sequence[Any], values: Floats, title: str, errors: Floats | None = None
) -> None:
    """The largest values as bars, from the top down."""
    shown = np.argsort(-values, kind="stable")[:MOST_BARS]
    places = np.arange(len(shown))
    ax.barh(places, values[shown], 0.7, xerr=None if errors is None else errors[shown])
    ax.set_yticks(places, [label_text(names[i]) for i in shown])
    ax.set_ylim(max(len(shown), 3) - 0.5, -0.5)
    ax.locator_params(axis="x", nbins=4)
    ax.set_xlabel(
        title if len(shown) == len(values) else f"{title}\n(top {len(shown)} of {len(values):,})"
    )
