from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from ..methods import AUTO_METRICS, METHODS, make_method, method_name
from .cluster import on_cluster
from .console import progress_bars, show_json, show_note
from .interrupt import stopping_on_interrupt
from .options import File, Jobs, Json, Report, Scheduler, Seed, Target, Time, check_outputs
from .overview import show_summary
from .reading import ReadingFlags, read_labelled, with_reading_flags
from .suspects import Suspects, write_suspects

DEFAULT_METHOD = "auto"
_MOST_MEMBERS_SHOWN = 15

Method = Annotated[
    str, typer.Option("--method", metavar="NAME", help=f"One of {', '.join(METHODS)}.")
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
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Save the model here.")
]


@with_reading_flags
def fit(
    file: File,
    target: Target,
    reading: ReadingFlags,
    method: Method = DEFAULT_METHOD,
    time: Time = None,
    metric: Metric = None,
    groups: Groups = None,
    order: Order = None,
    in_order: InOrder = False,
    text: Text = None,
    use: Use = None,
    output: Output = None,
    report: Report = None,
    suspects: Suspects = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Train on a table, and say how well the model does beside simpler ones."""
    from ..tables.roles import columns_by_role

    method = method_name(method)
    settings = _auto_settings(method, time, metric, text)
    check_outputs([output, report, suspects], [file])
    with on_cluster(scheduler):
        X, y = read_labelled(file, target, reading)
        X, roles = columns_by_role(X, groups, order, in_order, text, use)
        settings |= {"text": roles.pop("text"), "use": roles["use"]}
        model = make_method(method, random_state=seed, n_jobs=jobs, **settings)
        about, estimate = train(model, method, X, y, seed, **roles)
    if reading.na:
        about["na"] = reading.na
    if output is None:
        show_note("The model is not saved. Add -o MODEL to keep it.")
    else:
        from ..storage.model_file import write_model

        write_model(model, output, about)
    if report is not None:
        from ..evaluation.report.of_model import write_fit_report
        from ..evaluation.summary import summarise

        write_fit_report(report, model, summarise(model, about), estimate, X)
    if suspects is not None:
        write_suspects(model, X, y, suspects, seed)
    show_result(model, about, as_json)


def _auto_settings(
    method: str, time: float | None, metric: str | None, text: list[str] | None
) -> dict[str, Any]:
    settings: dict[str, Any] = {} if time is None else {"time_budget": time}
    if metric is not None:
        settings["metric"] = method_name(metric, AUTO_METRICS, what="--metric")
    if (settings or text) and method != "auto":
        show_note(f"--time, --metric and --text are for auto. They have no effect on {method}.")
        return {}
    return settings


def train(
    model: Any, method: str, X: Any, y: Any, seed: int, **roles: Any
) -> tuple[dict[str, Any], Any]:
    """Fit the model. Return what its file should record of the fit, and the whole estimate."""
    from ..evaluation.estimate import fit_and_estimate
    from ..evaluation.summary import about_fit

    with stopping_on_interrupt() if method == "auto" else nullcontext(), progress_bars():
        estimate = fit_and_estimate(model, X, y, seed, **roles)
    return about_fit(model, method, X, y), estimate


def show_result(model: Any, about: dict[str, Any], as_json: bool) -> None:
    from ..evaluation.summary import summarise

    if as_json:
        show_json(summarise(model, about))
    else:
        show_summary(summarise(model, about), _MOST_MEMBERS_SHOWN)
