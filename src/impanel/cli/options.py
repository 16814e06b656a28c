"""Arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError


def _cores(jobs: int) -> int:
    if jobs == 0:
        raise InputError("--jobs must be a number of cores, or -1 for all.")
    return jobs


def _seconds(time: float | None) -> float | None:
    if time is not None and not 0 < time < 1e9:
        raise InputError(f"--time must be a number of seconds above 0, not {time:g}.")
    return time


File = Annotated[
    str,  # since a Path would spoil a URL
    typer.Argument(
        metavar="FILE", help="A file, folder, pattern or database URL; - for standard input."
    ),
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `impanel fit -o`.")]
Target = Annotated[
    str,
    typer.Option(
        "--target", metavar="COL", help="The label column: a name, or a position such as -1."
    ),
]
Weight = Annotated[
    str | None,
    typer.Option("--weight", metavar="COL", help="The column that says how much each row counts."),
]
BackgroundFile = Annotated[
    str | None,
    typer.Option(
        "--background", metavar="FILE", help="Compare with these rows, in place of training's."
    ),
]
Seed = Annotated[
    int,
    typer.Option("--seed", min=0, max=2**32 - 1, metavar="N", help="Seeds every random choice."),
]
Jobs = Annotated[
    int, typer.Option("--jobs", metavar="N", callback=_cores, help="Cores to use; -1 means all.")
]
Time = Annotated[
    float | None,
    typer.Option(
        "--time", metavar="SECONDS", callback=_seconds, help="The most that a fit of auto may take."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Report = Annotated[
    Path | None, typer.Option("--report", metavar="HTML", help="Also write a report page.")
]
Scheduler = Annotated[
    str | None,
    typer.Option(
        "--scheduler", metavar="ADDRESS", help="Train on the Dask cluster at this address."
    ),
]
Independent = Annotated[
    bool,
    typer.Option("--independent", help="Do not look for groups or time order: shuffle the rows."),
]
