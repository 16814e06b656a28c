from typing import Annotated

import typer

from ..errors import InputError
from .console import say, show_json, show_table
from .deciding import Costs, Goal, Positive, Precision, Recall, Share, Threshold
from .options import File, Json, ModelFile, Report, check_outputs
from .reading import ReadingFlags, read_labelled, with_reading_flags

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
    from ..errors import keeping_notes
    from ..reports.predictions import predictions_of
    from ..reports.summary import estimate_on_test, summarise_test
    from ..storage.model_file import read_model

    check_outputs([report], [model_file, file, *filter(None, [costs])])
    goal = Goal.of(
        positive, recall=recall, precision=precision, share=share, threshold=threshold, costs=costs
    )
    model, about = read_model(model_file)
    if (target := target or model.target_name_) is None:
        raise InputError(f"{model_file} does not name its label column. Give it with --target.")
    with keeping_notes() as notes:
        model = goal.applied(model)
        X, y = read_labelled(file, target, reading.as_in_training(about), model)
        estimate = estimate_on_test(model, predictions_of(model, X, y))
    sheet = summarise_test(model, estimate, notes)
    if report is not None:
        from ..reports.of_model import write_evaluation_report

        title = f"{model_file.name} on {file.name}"
        write_evaluation_report(report, model, sheet, estimate, X, y, title)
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
