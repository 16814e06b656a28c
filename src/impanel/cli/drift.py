from typing import Annotated

import typer

from .console import say, show_json, show_table
from .inspecting import BackgroundFile, feature_chunks, read_background
from .options import File, Json, ModelFile, Report, check_outputs
from .reading import ReadingFlags, with_reading_flags

_MOST_SHOWN = 30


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
    from ..inspection.drift import Findings
    from ..inspection.wording import drift_headline, drift_rows
    from ..reports.formats import records
    from ..storage.model_file import read_model
    from ..tables.names import find_columns

    check_outputs([report], [model_file, file, *filter(None, [background])])
    model, about = read_model(model_file)
    options = reading.as_in_training(about).options()
    ignored = find_columns(model.schema_.names, ignore or ())
    reference = read_background(background, model, options)
    check = model._drift_check(reference)
    for table in map(model.encode, feature_chunks(file, model, options)):
        check.add(table, model._count_predicted(table))
    findings = Findings(check)
    frame = findings.frame(model._reliance_or_that_on(reference), model.class_names_)
    frame = frame[~frame["column"].isin(ignored)]
    headline = drift_headline(frame, findings.now.rows, background.name if background else None)
    if report is not None:
        from ..reports.of_drift import write_drift_report

        write_drift_report(
            report, findings, frame, headline, model, f"{model_file.name} on {file.name}"
        )
    has_drifted = bool(frame["drifted"].any())
    if as_json:
        show_json({"rows": findings.now.rows, "drifted": has_drifted, "columns": records(frame)})
    else:
        say(headline, style="bold")
        if has_drifted:
            show_table(drift_rows(frame[frame["drifted"]]), _MOST_SHOWN)
    raise typer.Exit(int(has_drifted))
