"""The commands that take a saved model."""

from pathlib import Path
from typing import Any

import typer

import impanel

from . import flags
from .console import progress_bars, say, show_result
from .flags import flag, share_flag, switch, takes


@takes(
    flags.MODEL,
    flags.TABLE,
    *flags.RELATED,
    flag("--output -o OUT", Path, "Write a .csv, .xlsx or .parquet."),
    switch("--proba", "Add each class's probability."),
    switch("--explain", "Add who voted on each row."),
    flag("--keep COLS", list[str], "Copy these columns to the output, as typed."),
    flag("--top N", int, "List the N likeliest of the positive class.", min=1),
    flag("--unsure N", int, "List the N rows whose labels would teach most.", min=1),
    share_flag("--coverage C", "Add sets that hold the true class this often."),
    flag("--per-class/--overall", bool, "Cover every class (the default), or all rows."),
    flag("--reasons N", int, "Add each row's N strongest columns.", min=1),
    flags.BACKGROUND,
    *flags.DECISION,
    switch("--raw", "Do not escape text that a spreadsheet would run."),
    *flags.READING,
)
def predict(output: Path | None, **given: Any) -> None:
    """Predict the class of each row, or list the likeliest rows of one class."""
    impanel.predict(output=output or "-", **given)


@takes(
    flags.argument(
        "model", "MODEL...", list[str], "Files from `impanel fit -o`, the old one first."
    ),
    flags.TABLE,
    *flags.RELATED,
    flag("--target COL", str, "The label column, if not as in training."),
    flags.WEIGHT,
    flags.COUNTS,
    flags.GROUPS,
    flags.BY,
    *flags.DECISION,
    flags.REPORT,
    flags.JSON,
    *flags.READING,
)
def evaluate(json: bool, **given: Any) -> None:
    """Score saved models on labelled rows that they never saw, and say which is best."""
    show_result(impanel.evaluate(**given), json)


@takes(
    flags.MODEL,
    flags.TABLE,
    *flags.RELATED,
    flag("--row N", int, "Explain this data row; the first is 1.", min=1),
    flag("--positive LABEL", str, "The class to explain."),
    flag("--sample N", int, "Rows to draw; 300 unless told.", min=1),
    flags.BACKGROUND,
    flags.REPORT,
    flags.SEED,
    flags.JOBS,
    flags.JSON,
    *flags.READING,
)
def explain(json: bool, **given: Any) -> None:
    """Rank the columns by their effect on a model's answers, or say why one row gets its own."""
    with progress_bars():
        result = impanel.explain(**given)
    show_result(result, json)


@takes(
    flags.MODEL,
    flags.TABLE,
    *flags.RELATED,
    flag("--ignore COLS", list[str], "Columns that are meant to change."),
    flags.BACKGROUND,
    flags.REPORT,
    flags.JSON,
    *flags.READING,
)
def drift(json: bool, **given: Any) -> None:
    """Say how a table differs from a model's training table. Exits with 1 if it has drifted."""
    show_result(result := impanel.drift(**given), json)
    raise typer.Exit(int(result.drifted))


@takes(flags.MODEL, flags.JSON)
def show(model: Path, json: bool) -> None:
    """Describe a saved model: its columns, its panel and its estimated score."""
    from ..workflow.inputs import open_model

    show_result(open_model(model).report(), json)


@takes(
    flags.MODEL,
    flag(
        "--output -o OUT",
        Path,
        "An .onnx; for a scorecard also .sql, .csv or .xlsx.",
        flags.REQUIRED,
    ),
    flag("--positive LABEL", str, "The class whose probability the SQL gives."),
)
def export(model: Path, output: Path, positive: str | None) -> None:
    """Write a saved model as one ONNX graph, or a scorecard as SQL or as a table."""
    from ..workflow.export import export_model

    say(export_model(model, output, positive))
