from typing import Annotated

import typer

from .deciding import Costs, Positive, Precision, Recall, Share, Threshold
from .options import File, Json, ModelFile, Report, Weight
from .reading import ReadingFlags, keywords, with_reading_flags
from .results import show_result


@with_reading_flags
def evaluate(
    model_file: ModelFile,
    file: File,
    reading: ReadingFlags,
    target: Annotated[
        str | None,
        typer.Option("--target", metavar="COL", help="The label column, if not as in training."),
    ] = None,
    weight: Weight = None,
    positive: Positive = None,
    recall: Recall = None,
    precision: Precision = None,
    share: Share = None,
    threshold: Threshold = None,
    costs: Costs = None,
    report: Report = None,
    as_json: Json = False,
) -> None:
    """Score a saved model on a labelled table, which should hold rows that it never saw."""
    given = keywords(locals())
    from ..workflow.evaluate import evaluate

    show_result(evaluate(model_file, file, **given), as_json)
