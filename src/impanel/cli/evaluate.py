from typing import Annotated

import typer

from ..errors import InputError
from .console import say, show_json, show_table
from .options import File, Json, ModelFile
from .reading import ReadingFlags, read_labelled, with_reading_flags

_HEADLINES = ("accuracy", "balanced_accuracy", "log_loss", "g_mean", "cen")


@with_reading_flags
def evaluate(
    model_file: ModelFile,
    file: File,
    reading: ReadingFlags,
    target: Annotated[
        str | None,
        typer.Option("--target", metavar="COL", help="The label column, if not as in training."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Score a saved model on a labelled table, which should hold rows that it never saw."""
    from ..evaluation.predictions import labelled_proba, score_sheet
    from ..storage.model_file import read_model

    model, _ = read_model(model_file)
    if (target := target or model.target_name_) is None:
        raise InputError(f"{model_file} does not name its label column. Give it with --target.")
    sheet = score_sheet(*labelled_proba(model, *read_labelled(file, target, reading, model)))
    if as_json:
        show_json(sheet)
        return
    say(f"{sheet['rows']:,} rows; the most common class has {sheet['majority_accuracy']:.2%}.\n")
    show_table([{name: sheet[name] for name in _HEADLINES}])
    say()
    show_table(sheet["classes"])
