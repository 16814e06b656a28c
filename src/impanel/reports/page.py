"""Renders sections as HTML. The templates escape all but the figures' SVG."""

import io
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import jinja2
from markupsafe import Markup
from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from .._runtime import VERSION
from ..errors import InputError
from .plots.canvas import drawing, legend_below
from .sections import Block, Page, Picture, Section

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


def as_html(page: Page) -> str:
    """Render a whole page, with every detail and figure."""
    contents = [
        _content(section, [*section.summary, *section.details])
        for section in page.sections
        if section.is_on_page
    ]
    return _render("page.html", page, contents)


def as_notebook_html(page: Page) -> str:
    """Render what the text shows. It has no styles, which would spread over the notebook."""
    contents = [_content(replace(one, folded=False), one.summary) for one in page.sections]
    return _render("body.html", page, contents)


def _content(section: Section, blocks: Sequence[Block]) -> tuple[Section, list[Any], list[Any]]:
    """The section, its blocks other than pictures, and its pictures as they were drawn."""
    others = [block for block in blocks if not isinstance(block, Picture)]
    return section, others, [_drawn(block) for block in blocks if isinstance(block, Picture)]


def _render(template: str, page: Page, contents: list[Any]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__ or ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template(template).render(page=page, contents=contents, version=VERSION)


def _drawn(picture: Picture) -> tuple[str, str, str]:
    """Return the title, the SVG at a phone's width, and the caption; or say why there is none."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(4.5, picture.height), layout="constrained")
        try:
            with drawing(figure.subplots()) as ax:
                picture.draw(ax=ax)
        except InputError as error:
            return picture.title, "", f"Not drawn. {error}"
        if (legend := ax.get_legend()) is not None:
            legend = legend_below(ax, legend.get_title().get_text() or None)
            figure.set_figheight(picture.height + legend.get_window_extent().height / figure.dpi)
        text = io.StringIO()
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    svg = text.getvalue()
    # Numbered group ids would repeat from figure to figure, and nothing refers to them.
    svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])
    return picture.title, Markup(svg), picture.caption
