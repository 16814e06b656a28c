from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError, listed
from ..evaluation.baselines import BASELINES, DEFAULT_METHODS
from .cluster import on_cluster
from .console import progress_bars, say
from .options import Jobs, Json, Report, Scheduler, Seed, Target, Time, check_outputs
from .reading import ReadingFlags, read_labelled, with_reading_flags

_WRITERS = {".csv": "to_csv", ".json": "to_json", ".md": "to_markdown", ".tex": "to_latex"}
_ON_SCREEN = ("accuracy", "f1", "auc", "log_loss", "fit_seconds")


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
        str, _text_flag("--methods", "A,B", f"Any method of fit, and {', '.join(BASELINES)}.")
    ] = ",".join(DEFAULT_METHODS),
    control: Annotated[
        str | None, _text_flag("--control", "NAME", "Test against this method, not the first.")
    ] = None,
    metric: Annotated[
        str,
        _text_flag(
            "--metric",
            "NAME",
            "What the verdict is about: accuracy, balanced-accuracy, precision, recall, f1, auc, "
            "log-loss, g-mean, mcc, cen, fit-seconds or predict-seconds.",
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
    from ..evaluation import comparing
    from ..tables.reading.names import match_names

    outputs = outputs or []
    check_outputs([*outputs, report], files)
    if unknown := [path for path in outputs if path.suffix.lower() not in _WRITERS]:
        raise InputError(
            f"Cannot tell the format of {unknown[0]}. End its name in one of {listed(_WRITERS)}."
        )
    tables, left_out = {}, {}
    for name, file in _named(files).items():
        X, y = read_labelled(file, target, reading)
        splitting = match_names(list(X.columns), [*filter(None, [groups, order])])
        X = X.rename(columns={found: typed for typed, found in splitting.items()})
        useless = _useless(X.drop(columns=[groups, order], errors="ignore"))
        tables[name], left_out[name] = (X.drop(columns=useless), y), X[useless]
    with on_cluster(scheduler), progress_bars():
        result = comparing.compare(
            methods,
            tables,
            cv=folds,
            repeats=repeats,
            groups=groups,
            order=order,
            metric=metric,
            positive=positive,
            control=control,
            time_budget=time,
            cache=cache,
            n_jobs=jobs,
            random_state=seed,
        )
    if result.scores["error"].notna().all():
        raise InputError(f"Every method failed. The first, with {result.scores['error'].iloc[0]}")
    for name, columns in left_out.items():
        result._count_ignored(name, columns)
    for path in outputs:
        getattr(result, _WRITERS[path.suffix.lower()])(path)
    if report is not None:
        result.to_html(report)
    if as_json:
        print(result.to_json(), end="")
    else:
        say(f"{result._caption}\n\n{result._as_text(_ON_SCREEN)}")


def _useless(X: Any) -> list[str]:
    """The columns that `fit` would leave out. The labels play no part in finding them."""
    from ..tables.schema import Schema
    from ..tables.screening import useless_columns

    return useless_columns(Schema.infer(X).encode(X)) if X.shape[1] else []


def _named(files: list[Path]) -> dict[str, Path]:
    """By the files' names, or by their whole paths where names repeat."""
    if len({file.resolve() for file in files}) < len(files):
        raise InputError("A file is given twice, and would count as two tables. Give each once.")
    stems = [Path(file.name.removesuffix(".gz")).stem for file in files]
    counts = Counter(stems)
    return {s if counts[s] == 1 else str(file): file for s, file in zip(stems, files, strict=True)}
