import sys
from pathlib import Path
from typing import Annotated

import typer

from .._files import replacing
from .options import File, ModelFile, check_outputs


def predict(
    model_file: ModelFile,
    file: File,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="Write the CSV here.")
    ] = None,
    proba: Annotated[bool, typer.Option("--proba", help="Add each class's probability.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Add who voted on each row.")] = False,
) -> None:
    """Predict the class of each row, as CSV."""
    from ..evaluation.predictions import prediction_table
    from ..storage import load
    from ..tables.reading import read_table

    check_outputs([output], [model_file, file])
    table = prediction_table(load(model_file), read_table(file), proba=proba, explain=explain)
    if output is None:
        table.to_csv(sys.stdout, index=False)
    else:
        with replacing(output) as draft:
            table.to_csv(draft, index=False)
