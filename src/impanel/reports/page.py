"""The parts of a page, and their rendering. The template escapes all but the figures' SVG."""

import io
import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jinja2
from markupsafe import Markup
from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from .. import __version__
from .._files import replacing
from ..errors import InputError, listed
from .formats import Sheet
from .plots.canvas import legend_below

_MOST_ROWS_LISTED = 300
_COLOURS = "2563a8 d9730d 1a8a6a b5437c 6f55b5 8a6d1d 3aa0c9 c23b32 5b6570 7f9c1c"
_STYLE = {
    "svg.fonttype": "none",  # the browser draws the text, so it needs no font here
    "svg.hashsalt": "impanel",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a929c",
    "axes.prop_cycle": cycler(color=[f"#{colour}" for colour in _COLOURS.split()]),
    "legend.edgecolor": "none",
}


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    svg: Markup | None = None


@dataclass(frozen=True)
class Section:
    title: str
    text: str | Sequence[str] = ""  # a paragraph, or several
    sheets: Sequence[Sheet] = ()
    pictures: Sequence[Picture] = ()
    facts: Mapping[str, str] | None = None
    folded: bool = False
    side_by_side: bool = False  # its table and its picture, where there is room
    warnings: Sequence[str] = ()

    @property
    def paragraphs(self) -> list[str]:
        return list(filter(None, [self.text] if isinstance(self.text, str) else self.text))


def picture(title: str, caption: str, draw: Callable[..., Any], height: float = 3.5) -> Picture:
    """What `draw(ax=...)` draws, at a phone's width; or the reason why it cannot be drawn."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(4.5, height), layout="constrained")
        try:
            draw(ax=(ax := figure.subplots()))
        except InputError as error:
            return Picture(title, f"Not drawn. {error}")
        if (legend := ax.get_legend()) is not None:
            legend = legend_below(ax, legend.get_title().get_text() or None)
            figure.set_figheight(height + legend.get_window_extent().height / figure.dpi)
        text = io.StringIO()
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    svg = text.getvalue()
    # Numbered group ids would repeat from figure to figure, and nothing refers to them.
    return Picture(title, caption, Markup(re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])))


def height_for(n_rows: int) -> float:
    return max(3.5, 0.8 + 0.22 * n_rows)


def sheet_of(rows: list[dict[str, Any]]) -> Sheet:
    """A table of these rows, cut short where there are very many."""
    if (more := len(rows) - _MOST_ROWS_LISTED) > 0:
        last = dict.fromkeys(rows[0], "") | {next(iter(rows[0])): f"and {more:,} more"}
        rows = [*rows[:_MOST_ROWS_LISTED], last]
    return Sheet.of_records(rows)


def columns_section(columns: Mapping[str, str]) -> Section:
    kinds = ", ".join(f"{n:,} {kind}" for kind, n in Counter(columns.values()).items())
    rows = [{"column": name, "read as": kind} for name, kind in columns.items()]
    return Section("Columns", f"{kinds}.", [sheet_of(rows)], folded=len(rows) > 20)


def classes_text(classes: Sequence[Any]) -> str:
    return ", ".join(map(str, classes)) if len(classes) <= 8 else listed(classes)


def render(
    title: str,
    verdict: str,
    facts: Mapping[str, Any],
    sections: list[Section],
    *,
    alarming: bool = False,
) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__ or ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("page.html").render(
        title=title,
        verdict=verdict,
        facts=facts,
        sections=sections,
        alarming=alarming,
        version=__version__,
    )


def write_page(path: str | os.PathLike[str], page: str) -> None:
    with replacing(path, "report") as draft:
        draft.write_text(page, encoding="utf-8")
