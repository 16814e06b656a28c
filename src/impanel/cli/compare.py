import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from .._files import check_outputs
from ..comparison.baselines import BASELINES, DEFAULT_METHODS
from ..errors import InputError, listed
from ..workflow.cluster import on_cluster
from .console import progress_bars
from .options import Independent, Jobs, Json, Report, Scheduler, Seed, Target, Time, Weight
from .reading import ReadingFlags, with_reading_flags
from .results import show_result

_WRITERS = {".csv": "to_csv", ".json": "to_json", ".md": "to_markdown", ".tex": "to_latex"}


def _text_flag(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help)


Positive = Annotated[
    str | None,
    _text_flag("--positive", "LABEL", "The class that precision, recall, F1 and AUC are of."),
]


@with_reading_flags
def compare(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="One table, or many.")],
    target: Target,
    reading: ReadingFlags,
    methods: Annotated[
        str,
        _text_flag(
            "--methods",
            "A,B",
            f"Any method of fit; {', '.join(BASELINES)}; module:name for your own; and oracle "
            "for the ceiling of each pool.",
        ),
    ] = ",".join(DEFAULT_METHODS),
    control: Annotated[
        str | None, _text_flag("--control", "NAME", "Test against this method, not the first.")
    ] = None,
    metric: Annotated[
        str,
        _text_flag(
            "--metric",
            "NAME",
            "What the verdict is about: accuracy, auc, f1, log-loss, fit-seconds and more, which a "
            "wrong name lists.",
        ),
    ] = "accuracy",
    positive: Positive = None,
    folds: Annotated[
        int, typer.Option("--folds", min=2, metavar="N", help="Folds per repeat.")
    ] = 5,
    repeats: Annotated[
        int, typer.Option("--repeats", min=1, metavar="N", help="Shuffle and split this often.")
    ] = 1,
    groups: Annotated[
        str | None, _text_flag("--groups", "COL", "Keep rows that share this value in one fold.")
    ] = None,
    order: Annotated[
        str | None,
        _text_flag("--order", "COL", "Test on later rows, by this column or by 'rows'."),
    ] = None,
    weight: Weight = None,
    independent: Independent = False,
    time: Time = None,
    cache: Annotated[
        Path | None, _text_flag("--cache", "DIR", "Keep finished folds here, and resume from them.")
    ] = None,
    outputs: Annotated[
        list[Path] | None,
        typer.Option(
            "--output", "-o", metavar="OUT", help="Write .csv, .json, .md or .tex; may be repeated."
        ),
    ] = None,
    report: Report = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Score methods on the same folds, and say whether they really differ."""
    from ..comparison.files import compare_files
    from ..workflow.training_table import read_labelled

    outputs = outputs or []
    check_outputs(files, table=outputs, report=report)
    if unknown := [path for path in outputs if path.suffix.lower() not in _WRITERS]:
        raise InputError(
            f"Cannot tell the format of {unknown[0]}. End its name in one of {listed(_WRITERS)}."
        )
    if ":" in methods:  # as `python -m` would, but behind the installed packages
        sys.path.append(str(Path.cwd()))
    with on_cluster(scheduler), progress_bars():
        result = compare_files(
            methods,
            files,
            lambda file: read_labelled(file, target, vars(reading), weight, seed, order == "rows"),
            cv=folds,
            repeats=repeats,
            groups=groups,
            order=order,
            independent=independent,
            metric=metric,
            positive=positive,
            control=control,
            time_budget=time,
            cache=cache,
            n_jobs=jobs,
            random_state=seed,
        )
    for path in outputs:
        getattr(result, _WRITERS[path.suffix.lower()])(path)
    if report is not None:
        result.to_html(report)
    show_result(result, as_json)
