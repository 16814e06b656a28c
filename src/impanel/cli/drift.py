from typing import Annotated

import typer

from .options import BackgroundFile, File, Json, ModelFile, Report
from .reading import ReadingFlags, keywords, with_reading_flags
from .results import show_result


@with_reading_flags
def drift(
    model_file: ModelFile,
    file: File,
    reading: ReadingFlags,
    ignore: Annotated[
        list[str] | None,
        typer.Option("--ignore", metavar="COLS", help="Columns that are meant to change."),
    ] = None,
    background: BackgroundFile = None,
    report: Report = None,
    as_json: Json = False,
) -> None:
    """Say how a table differs from a model's training table. Exits with 1 if it has drifted."""
    given = keywords(locals())
    from ..workflow.drift import drift

    show_result(result := drift(model_file, file, **given), as_json)
    raise typer.Exit(int(result.drifted))
