"""Columns' scores as a bar chart in a file."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from ...io.outputs import replacing
from .canvas import MOST_BARS, draw_bars, drawing


def write_score_plot(scores: pd.Series, title: str, path: Path) -> None:
    figure = Figure(figsize=(6, 1.2 + 0.25 * min(len(scores), MOST_BARS)), layout="constrained")
    with drawing(figure.subplots()) as ax:
        draw_bars(ax, list(scores.index), scores.to_numpy(), title)
    with replacing(path, "picture") as draft:
        figure.savefig(draft, format=path.suffix[1:].lower(), dpi=150)
