from pathlib import Path
from typing import Annotated

import typer

from .deciding import Costs, Positive, Precision, Recall, Share, Threshold
from .options import BackgroundFile, File, ModelFile
from .reading import ReadingFlags, keywords, with_reading_flags


@with_reading_flags
def predict(
    model_file: ModelFile,
    file: File,
    reading: ReadingFlags,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="OUT", help="Write a .csv, .xlsx or .parquet."),
    ] = None,
    proba: Annotated[bool, typer.Option("--proba", help="Add each class's probability.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Add who voted on each row.")] = False,
    keep: Annotated[
        list[str] | None,
        typer.Option("--keep", metavar="COLS", help="Copy these columns to the output, as typed."),
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(
            "--top", min=1, metavar="N", help="List the N likeliest of the positive class."
        ),
    ] = None,
    coverage: Annotated[
        float | None,
        typer.Option(
            "--coverage", metavar="C", help="Add sets that hold the true class this often."
        ),
    ] = None,
    per_class: Annotated[
        bool | None,
        typer.Option("--per-class/--overall", help="Cover every class (the default), or all rows."),
    ] = None,
    reasons: Annotated[
        int | None,
        typer.Option("--reasons", min=1, metavar="N", help="Add each row's N strongest columns."),
    ] = None,
    background: BackgroundFile = None,
    positive: Positive = None,
    recall: Recall = None,
    precision: Precision = None,
    share: Share = None,
    threshold: Threshold = None,
    costs: Costs = None,
    raw: Annotated[
        bool, typer.Option("--raw", help="Do not escape text that a spreadsheet would run.")
    ] = False,
) -> None:
    """Predict the class of each row, or list the likeliest rows of one class."""
    given = keywords(locals()) | {"output": output or "-"}
    from .._kernels.jit import one_off
    from ..workflow.predict import predict

    with one_off():
        predict(model_file, file, **given)
