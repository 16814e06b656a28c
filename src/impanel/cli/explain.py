from typing import Annotated

import typer

from .console import progress_bars
from .options import BackgroundFile, File, Jobs, Json, ModelFile, Report, Seed
from .reading import ReadingFlags, keywords, with_reading_flags
from .results import show_result


@with_reading_flags
def explain(
    model_file: ModelFile,
    file: File,
    reading: ReadingFlags,
    row: Annotated[
        int | None,
        typer.Option("--row", min=1, metavar="N", help="Explain this data row; the first is 1."),
    ] = None,
    positive: Annotated[
        str | None, typer.Option("--positive", metavar="LABEL", help="The class to explain.")
    ] = None,
    sample: Annotated[
        int | None,
        typer.Option("--sample", min=1, metavar="N", help="Rows to draw; 300 unless told."),
    ] = None,
    background: BackgroundFile = None,
    report: Report = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    as_json: Json = False,
) -> None:
    """Rank the columns by their effect on a model's answers, or say why one row gets its own."""
    given = keywords(locals())
    from ..workflow.explain import explain

    with progress_bars():
        result = explain(model_file, file, **given)
    show_result(result, as_json)
