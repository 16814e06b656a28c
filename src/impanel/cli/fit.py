from pathlib import Path
from typing import Annotated

import typer

from ..methods import DEFAULT_METHOD
from .console import progress_bars, show_note
from .deciding import Costs, Positive, Precision, Recall, Share, Threshold
from .options import File, Independent, Jobs, Json, Report, Scheduler, Seed, Target, Time, Weight
from .reading import ReadingFlags, keywords, with_reading_flags
from .results import show_result

MethodName = Annotated[
    str,
    typer.Option(
        "--method",
        metavar="NAME",
        help="auto, greedy, eabc, adacost and many more, which a wrong name lists.",
    ),
]
Metric = Annotated[
    str | None,
    typer.Option(
        "--metric",
        metavar="NAME",
        help="What auto aims for: log-loss, auc, f1 and more, which a wrong name lists.",
    ),
]
Groups = Annotated[
    str | None,
    typer.Option(
        "--groups",
        metavar="COL",
        help="Rows that share this value, such as a person's, stay together.",
    ),
]
Order = Annotated[
    str | None,
    typer.Option("--order", metavar="COL", help="Test on rows that are later by this column."),
]
InOrder = Annotated[
    bool, typer.Option("--in-order", help="The file is oldest first: test on later rows.")
]
Text = Annotated[
    list[str] | None,
    typer.Option("--text", metavar="COLS", help="Read these columns as free text."),
]
Use = Annotated[
    list[str] | None,
    typer.Option("--use", metavar="COLS", help="Keep these columns, which would be left out."),
]
Exportable = Annotated[
    bool, typer.Option("--exportable", help="Keep auto to what `impanel export` can write.")
]
KeepRows = Annotated[
    bool, typer.Option("--keep-rows", help="Let auto choose members that store training rows.")
]
NoBackground = Annotated[
    bool,
    typer.Option("--no-background", help="Save no reference rows for reasons to compare with."),
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Save the model here.")
]
Suspects = Annotated[
    Path | None,
    typer.Option(
        "--suspects",
        metavar="FILE",
        help="List the rows that may be mislabelled, in a .csv, .xlsx or .parquet.",
    ),
]


@with_reading_flags
def fit(
    file: File,
    target: Target,
    reading: ReadingFlags,
    weight: Weight = None,
    method: MethodName = DEFAULT_METHOD,
    time: Time = None,
    metric: Metric = None,
    groups: Groups = None,
    order: Order = None,
    in_order: InOrder = False,
    independent: Independent = False,
    text: Text = None,
    use: Use = None,
    exportable: Exportable = False,
    keep_rows: KeepRows = False,
    positive: Positive = None,
    recall: Recall = None,
    precision: Precision = None,
    share: Share = None,
    threshold: Threshold = None,
    costs: Costs = None,
    output: Output = None,
    no_background: NoBackground = False,
    report: Report = None,
    suspects: Suspects = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Train on a table, and say whether the model is any good and what to do with it."""
    flags = keywords(locals())
    from ..workflow.fit import UnmetGoalError, fit

    try:
        with progress_bars():
            model = fit(file, **flags)
    except UnmetGoalError as unmet:
        show_result(unmet.model.report(), as_json, notes=False)
        raise
    if output is None:
        show_note("The model is not saved. Add -o MODEL to keep it.")
    show_result(model.report(), as_json, notes=False)  # they were printed as they arose
