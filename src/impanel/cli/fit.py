from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError, keeping_notes, note
from ..methods import AUTO_METRICS, make_method, method_name
from .cluster import on_cluster
from .console import progress_bars, show_note
from .deciding import Costs, Goal, Positive, Precision, Recall, Share, Threshold
from .inspecting import NoBackground
from .interrupt import stopping_on_interrupt
from .options import File, Jobs, Json, Report, Scheduler, Seed, Target, Time
from .reading import ReadingFlags, read_labelled, with_reading_flags
from .results import show_result
from .suspects import Suspects, write_suspects

DEFAULT_METHOD = "auto"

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
        "--metric", metavar="NAME", help=f"What auto aims for: {', '.join(AUTO_METRICS)}."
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
    typer.Option("--use", metavar="COLS", help="Keep these, even if they look like identifiers."),
]
Exportable = Annotated[
    bool, typer.Option("--exportable", help="Keep auto to what `impanel export` can write.")
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Save the model here.")
]


@with_reading_flags
def fit(
    file: File,
    target: Target,
    reading: ReadingFlags,
    method: MethodName = DEFAULT_METHOD,
    time: Time = None,
    metric: Metric = None,
    groups: Groups = None,
    order: Order = None,
    in_order: InOrder = False,
    text: Text = None,
    use: Use = None,
    exportable: Exportable = False,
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
    from .._files import check_outputs
    from ..storage import save
    from ..tables.roles import columns_by_role
    from ..workflow.estimating import fit_and_estimate

    method = method_name(method)
    settings = _auto_settings(method, time, metric, text, exportable)
    check_outputs([file, costs], model=output, report=report, table=suspects)
    goal = Goal.of(
        positive, recall=recall, precision=precision, share=share, threshold=threshold, costs=costs
    )
    with keeping_notes() as notes:
        with on_cluster(scheduler):
            X, y = read_labelled(file, target, reading, seed=seed)
            goal.check(sorted(y.unique()))
            X, roles = columns_by_role(X, groups, order, in_order, text, use)
            settings |= {"text": roles.pop("text"), "use": roles["use"]}
            model = make_method(method, random_state=seed, n_jobs=jobs, **settings)
            with stopping_on_interrupt() if method == "auto" else nullcontext(), progress_bars():
                estimate = fit_and_estimate(
                    model, X, y, seed, positive=positive, every_row=suspects is not None, **roles
                )
        _note_other_class(model, estimate)
        model, unmet = _decided(model, goal)
    model.record_ = replace(model.record_, notes=notes, method=method)
    if output is None:
        show_note("The model is not saved. Add -o MODEL to keep it.")
    else:
        save(model, output, background=not no_background)
    result = model.report(report)
    if suspects is not None:
        write_suspects(model, estimate, X, y, suspects)
    show_result(result, as_json, notes=False)  # they were just printed
    if unmet is not None:
        saved = " The model is saved without a decision: give one to `impanel predict`."
        raise InputError(f"{unmet}{saved if output else ''}")


def _auto_settings(
    method: str, time: float | None, metric: str | None, text: list[str] | None, exportable: bool
) -> dict[str, Any]:
    settings: dict[str, Any] = {} if time is None else {"time_budget": time}
    if metric is not None:
        settings["metric"] = method_name(metric, AUTO_METRICS, what="--metric")
    if exportable:
        settings["exportable"] = True
    if (settings or text) and method != "auto":
        show_note(
            f"--time, --metric, --text and --exportable are for auto. They have no effect on "
            f"{method}."
        )
        return {}
    return settings


def _note_other_class(model: Any, estimate: Any) -> None:
    metric, rows, named = estimate.metric, estimate.panel, model.named_positive_
    if named is not None and metric.title_for(rows) != metric.of_class(named).title_for(rows):
        note(
            f"The fit aimed for the {metric.title_for(rows)}. --positive chooses the class of "
            "the verdict and the decision, and not that of --metric."
        )


def _decided(model: Any, goal: Goal) -> tuple[Any, InputError | None]:
    """A goal that turns out to be beyond the model is no reason to lose the model."""
    try:
        return goal.applied(model), None
    except InputError as unmet:
        return model, unmet
