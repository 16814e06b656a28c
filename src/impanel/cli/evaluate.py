from typing import Annotated

import typer

from .console import say, show_json, show_table
from .deciding import Costs, Positive, Precision, Recall, Share, Threshold
from .options import File, Json, ModelFile, Report
from .reading import ReadingFlags, with_reading_flags

_HEADLINES = ("accuracy", "balanced_accuracy", "auc", "log_loss", "g_mean", "mcc", "cen")


@with_reading_flags
def evaluate(
    model_file: ModelFile,
    file: File,
    reading: ReadingFlags,
    target: Annotated[
        str | None,
        typer.Option("--target", metavar="COL", help="The label column, if not as in training."),
    ] = None,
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
    from ..workflow.evaluate import evaluate

    sheet = evaluate(
        model_file,
        file,
        target=target,
        positive=positive,
        recall=recall,
        precision=precision,
        share=share,
        threshold=threshold,
        costs=costs,
        report=report,
        **vars(reading),
    ).to_dict()
    if as_json:
        show_json(sheet)
        return
    say(sheet["verdict"], style="bold")
    if decision := sheet["decision"]:
        say(f"\nDecision: {decision['text']} {decision['tested_text']}")
    say(f"\n{sheet['rows']:,} rows; the most common class has {sheet['majority_accuracy']:.2%}.\n")
    show_table([{sheet["titles"][name]: sheet[name] for name in _HEADLINES}])
    say()
    show_table(sheet["classes"])
