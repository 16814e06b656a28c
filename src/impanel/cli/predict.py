from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError, listed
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
    raw: Annotated[
        bool, typer.Option("--raw", help="Do not escape text that a spreadsheet would run.")
    ] = False,
) -> None:
    """Predict the class of each row, as CSV."""
    import pandas as pd

    from ..evaluation.predictions import prediction_table
    from ..storage.model_file import read_model
    from ..tables.reading.for_model import read_chunks
    from ..tables.writing import check_table_name, write_table

    output = None if output == Path("-") else output
    check_outputs([output], [model_file, file])
    check_table_name(output)
    model, about = read_model(model_file)
    options = reading.as_in_training(about).options()

    def predicted() -> Iterator[pd.DataFrame]:
        for features, kept in read_chunks(file, model.schema_, options, keep or ()):
            table = prediction_table(model, features, proba=proba, explain=explain)
            if clashes := [name for name in kept if name in table]:
                raise InputError(
                    f"The output has its own {listed(clashes)}. Rename it to --keep it."
                )
            yield pd.concat([kept, table.set_axis(kept.index)], axis=1)

    write_table(predicted(), output, raw=raw)
