"""Tables of scores as text, CSV, JSON, Markdown and LaTeX. Users' names stay text in each."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from rich.cells import cell_len

from .._runtime.types import Row
from ..io.outputs import printable
from ..metrics.metric import LEVEL_METRICS, METRICS, Metric

TIMES = {
    name: Metric(name, name.replace("_", " "), None, higher_is_better=False)
    for name in ("fit_seconds", "predict_seconds")
}
MEASURES = LEVEL_METRICS | METRICS | TIMES
_NUMBER = re.compile(r"[-+]?\d")
_LATEX_WORDS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # or a row that starts with it is read as an option of the line before
    "*": "{*}",
    "±": r"$\pm$",
}


@dataclass(frozen=True)
class Cell:
    text: str
    best: bool = False


@dataclass(frozen=True)
class Sheet:
    """A table ready to print, whose first column names the rows."""

    headings: list[str]
    rows: list[list[Cell]]

    @classmethod
    def of_records(cls, rows: list[Row]) -> "Sheet":
        headings = [
            MEASURES[key].title if key in MEASURES else key.replace("_", " ") for key in rows[0]
        ]
        return cls(headings, [[Cell(cell_text(cell)) for cell in row.values()] for row in rows])

    @property
    def long_columns(self) -> set[int]:
        """The places of those that hold phrases, and not just a number or a word."""
        return {i for row in self.rows for i, cell in enumerate(row) if i and len(cell.text) > 30}


def cell_text(cell: Any, digits: int = 4) -> str:
    if cell is None or cell != cell:
        return "-"
    if isinstance(cell, float):
        return f"{cell:.{digits}f}"
    return f"{cell:,}" if type(cell) is int else str(cell)


def digits_of(metric: str) -> int:
    return 3 if metric in TIMES else 4


def methods_by_metric(
    summary: pd.DataFrame, metric: str, metrics: Iterable[str], ceilings: Collection[str] = ()
) -> Sheet:
    """`ceilings` are methods that can never be marked as the best."""
    names = list(dict.fromkeys([metric, *metrics]))
    columns = [_score_cells(summary, name, name == metric, ceilings) for name in names]
    rows = [list(row) for row in zip(map(Cell, summary["method"]), *columns, strict=True)]
    return Sheet(["method", *(MEASURES[name].title for name in names)], rows)


def tables_by_method(
    summary: pd.DataFrame,
    metric: str,
    footer: Mapping[str, Mapping[str, Cell]] | None = None,
    ceilings: Collection[str] = (),
    *,
    with_spread: bool = False,
) -> Sheet:
    """`footer` has more rows by their names, each with cells for some of the methods."""
    methods = list(summary["method"].unique())
    rows = [
        [Cell(table), *_score_cells(part, metric, with_spread, ceilings)]
        for table, part in summary.groupby("table", sort=False)
    ]
    for name, cells in (footer or {}).items():
        rows.append([Cell(name), *(cells.get(method, Cell("-")) for method in methods)])
    return Sheet(["table", *methods], rows)


def _score_cells(
    part: pd.DataFrame, metric: str, with_spread: bool, ceilings: Collection[str]
) -> list[Cell]:
    digits = digits_of(metric)
    scores, competes = part[metric].round(digits), ~part["method"].isin(ceilings)
    best = scores[competes].max() if MEASURES[metric].higher_is_better else scores[competes].min()
    marks = competes & (scores == best) & (competes.sum() > 1)
    cells = []
    for score, spread, failed, is_best in zip(
        scores, part["std"], part["failed_folds"], marks, strict=True
    ):
        text = "failed" if failed else cell_text(score, digits)
        if with_spread and pd.notna(spread):
            text += f" ± {spread:.3f}"
        cells.append(Cell(text, is_best))
    return cells


def records(frame: pd.DataFrame) -> list[Row]:
    """Rows as plain data, with None for what is missing or infinite."""
    return json.loads(frame.to_json(orient="records", double_precision=15))


def as_plain_text(sheet: Sheet) -> str:
    """Lay out words on the left and numbers on the right, never folded on any screen."""
    columns = []
    for place, heading in enumerate(sheet.headings):
        texts = [heading, *(row[place].text for row in sheet.rows)]
        texts = [printable(re.sub(r"[\t\n]", " ", text)) for text in texts]
        width = max(map(cell_len, texts))
        is_numeric = (
            place and place not in sheet.long_columns and any(map(_NUMBER.match, texts[1:]))
        )
        gaps = [(text, " " * (width - cell_len(text))) for text in texts]
        columns.append([gap + text if is_numeric else text + gap for text, gap in gaps])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def as_markdown(sheet: Sheet, caption: str, verdict: str) -> str:
    headings, *rows = _marked_up(sheet, _markdown_text, "**{}**")
    rule = ["---"] + ["--:"] * (len(headings) - 1)
    table = "\n".join(f"| {' | '.join(row)} |" for row in [headings, rule, *rows])
    return f"{_markdown_text(caption)}\n\n{table}\n\n{_markdown_text(verdict)}\n"


def as_latex(sheet: Sheet, caption: str) -> str:
    headings, *rows = (
        " & ".join(row) + r" \\" for row in _marked_up(sheet, _latex_text, r"\textbf{{{}}}")
    )
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_latex_text(caption)}}}",
        rf"\begin{{tabular}}{{l{'r' * (len(sheet.headings) - 1)}}}",
        r"\toprule",
        headings,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _marked_up(sheet: Sheet, escape: Callable[[str], str], bold: str) -> list[list[str]]:
    return [
        [bold.format(escape(cell.text)) if cell.best else escape(cell.text) for cell in row]
        for row in [list(map(Cell, sheet.headings)), *sheet.rows]
    ]


def _markdown_text(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]|$~#])", r"\\\1", " ".join(text.split()))
    return escaped.replace("&", "&amp;").replace("<", "&lt;")


def _latex_text(text: str) -> str:
    return "".join(
        _LATEX_WORDS.get(char, f"\\{char}" if char in "&%$#_{}" else char)
        for char in " ".join(text.split())
    )
