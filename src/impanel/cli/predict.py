from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError, listed
from .console import show_note
from .deciding import Costs, Goal, Positive, Precision, Recall, Share, Threshold
from .inspecting import BackgroundFile, Reasons, ReasonWriter, in_pieces
from .options import File, ModelFile, check_outputs
from .reading import ReadingFlags, with_reading_flags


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
        bool, typer.Option("--per-class", help="Keep that coverage within every class.")
    ] = False,
    reasons: Reasons = None,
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
    import pandas as pd

    from .._kernels.jit import one_off
    from ..decisions.classes import need_positive
    from ..decisions.sets import set_outcome, set_text
    from ..inspection.watch import watched
    from ..io.reading.for_model import read_chunks
    from ..io.writing import check_table_name, write_table
    from ..reports.predictions import likeliest_rows, prediction_table
    from ..storage.model_file import read_model

    output = None if output == Path("-") else output
    check_outputs([output], [model_file, file, *filter(None, [costs, background])])
    check_table_name(output)
    if per_class and coverage is None:
        raise InputError("--per-class goes with --coverage, such as --coverage 0.9.")
    if background is not None and reasons is None:
        raise InputError("--background goes with --reasons, such as --reasons 3.")
    goal = Goal.of(
        positive, recall=recall, precision=precision, share=share, threshold=threshold, costs=costs
    )
    with one_off():
        model, about = read_model(model_file)
    model = goal.applied(model)
    names, cutoffs = model.class_names_, None
    ranked = None if top is None else need_positive(names, model.positive_index(), "A ranked list")
    options = reading.as_in_training(about).options()
    why = ReasonWriter.of(model, reasons, ranked, background, options)
    if model.decision_ is not None:
        show_note(model.decision_.text)
    if coverage is not None:
        cutoffs = model._cutoffs(coverage, per_class)
        show_note(set_text(set_outcome(model._held_out_rows("A prediction set"), cutoffs)))

    def table_of(features: pd.DataFrame, kept: pd.DataFrame) -> pd.DataFrame:
        shown = range(len(names)) if proba else [] if ranked is None else [ranked]
        table = prediction_table(model, features, shown, cutoffs, explain=explain)
        table = table if why is None else table.join(why.columns(features))
        places = pd.DataFrame({} if ranked is None else {"row": kept.index + 1}, kept.index)
        places = places.drop(columns=list(kept), errors="ignore")  # the user's own says as much
        if clashes := [name for name in kept if name in table]:
            raise InputError(f"The output has its own {listed(clashes)}. Rename it to --keep it.")
        return pd.concat([places, kept, table.set_axis(kept.index)], axis=1)

    def predicted() -> Iterator[pd.DataFrame]:
        chunks = watched(model, read_chunks(file, model.schema_, options, keep or ()))
        if top is not None and ranked is not None:
            yield table_of(*likeliest_rows(model, chunks, ranked, top))
        else:
            yield from (table_of(*chunk) for chunk in (in_pieces(chunks) if why else chunks))

    with one_off():
        write_table(predicted(), output, raw=raw)
