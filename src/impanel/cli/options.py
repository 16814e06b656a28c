"""Arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from .._files import check_writable
from ..errors import InputError


def _cores(jobs: int) -> int:
    if jobs == 0:
        raise InputError("--jobs must be a number of cores, or -1 for all.")
    return jobs


def _seconds(time: float | None) -> float | None:
    if time is not None and not 0 < time < 1e9:
        raise InputError(f"--time must be a number of seconds above 0, not {time:g}.")
    return time


File = Annotated[Path, typer.Argument(metavar="FILE", help="The table; - for standard input.")]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `impanel fit -o`.")]
Target = Annotated[
    str,
    typer.Option(
        "--target", metavar="COL", help="The label column: a name, or a position such as -1."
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


def check_outputs(outputs: list[Path | None], inputs: list[Path]) -> None:
    """Before any long work: each output can be written, and overwrites no other file in use."""
    in_use = {path.resolve() for path in inputs}
    for path in filter(None, outputs):
        if path == Path("-"):
            raise InputError("This output cannot go to standard output. Give a file name, not -.")
        check_writable(path)
        if path.resolve() in in_use:
            raise InputError(f"Writing {path} would overwrite a file in use. Choose another name.")
        in_use.add(path.resolve())
