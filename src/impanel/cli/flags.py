"""Declares flags as data, so that each is written once and reaches its function as a keyword."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError, is_none

Command = Callable[..., None]
REQUIRED = inspect.Parameter.empty


def flag(usage: str, kind: Any, help: str, default: Any = None, **checks: Any) -> inspect.Parameter:
    """Declare a flag by its usage, such as "--output -o FILE". That one's keyword is `output`."""
    names = [word for word in usage.split() if word.startswith("-")]
    metavar = None if kind is bool else usage.split()[-1]
    option = typer.Option(*names, metavar=metavar, help=help, **checks)
    keyword = names[0].split("/")[0].removeprefix("--").replace("-", "_")
    return _parameter(keyword, Annotated[kind, option], default)


def switch(name: str, help: str) -> inspect.Parameter:
    return flag(name, bool, help, default=False)


def argument(keyword: str, metavar: str, kind: Any, help: str) -> inspect.Parameter:
    return _parameter(
        keyword, Annotated[kind, typer.Argument(metavar=metavar, help=help)], REQUIRED
    )


def _parameter(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    keyword_only = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, keyword_only, default=default, annotation=annotation)


def takes(*parameters: inspect.Parameter) -> Callable[[Command], Command]:
    """Give a command these arguments and flags. Typer reads them from its signature."""

    def with_signature(command: Any) -> Command:
        command.__signature__ = inspect.Signature(parameters)
        command.__annotations__ = {one.name: one.annotation for one in parameters}
        return command

    return with_signature


def _cores(jobs: int) -> int:
    if jobs == 0:
        raise InputError("--jobs must be a number of cores, or -1 for all.")
    return jobs


def _seconds(time: str | None) -> float | str | None:
    try:
        seconds = time if time is None or is_none(time) else float(time)
    except ValueError:
        seconds = 0
    if isinstance(seconds, float | int) and not 0 < seconds < 1e9:
        raise InputError(f"--time must be a number of seconds above 0, or none, not {time}.")
    return seconds


def _share(text: str) -> float:
    """From 0.98, 0,98 or 98%."""
    try:
        return float(text.strip().removesuffix("%").replace(",", ".") + "e-2" * ("%" in text))
    except ValueError:
        raise typer.BadParameter(f"write a share such as 0.8 or 80%, and not {text!r}.") from None


def share_flag(usage: str, help: str) -> inspect.Parameter:
    return flag(usage, float, help, parser=_share)


# A table is a string, since a Path would spoil a URL.
TABLE = argument(
    "table", "FILE", str, "A file, folder, pattern or database URL; - for standard input."
)
MODEL = argument("model", "MODEL", Path, "A file from `impanel fit -o`.")
TARGET = flag("--target COL", str, "The label column: a name, or a position such as -1.", REQUIRED)
WEIGHT = flag("--weight COL", str, "The column that says how much each row counts.")
COUNTS = flag("--counts/--no-counts", bool, "Whether the weights are counts of cases.")
GROUPS = flag("--groups COL", str, "Rows that share this value, such as a person's, stay together.")
BY = flag("--by COLS", list[str], "Give the figures of each group in these columns.")
HORIZON = flag("--horizon SPAN", str, "How long after its row a label is known, such as 90d.")
INDEPENDENT = switch("--independent", "Do not look for groups or time order: shuffle the rows.")
LEVELS = flag("--levels A,B,C", list[str], "The classes have this order, from lowest to highest.")
BACKGROUND = flag("--background FILE", str, "Compare with these rows, in place of training's.")
TIME = flag(
    "--time SECONDS", str, "The most that a fit of auto may take, or none.", callback=_seconds
)
SEED = flag("--seed N", int, "Seeds every random choice.", 0, min=0, max=2**32 - 1)
JOBS = flag("--jobs N", int, "Cores to use; -1 means all.", -1, callback=_cores)
REPORT = flag("--report HTML", Path, "Also write a report page.")
JSON = switch("--json", "Print the result as JSON.")

RELATED = [
    flag("--related FILE", list[str], "A table of events or attributes, by a key. Repeatable."),
    flag("--as-of COL|DATE", str, "Each row's date. It sees only the events before it."),
]
TRAINING = [SEED, JOBS, flag("--scheduler ADDRESS", str, "Train on this Dask cluster.")]
DECISION = [
    flag("--positive LABEL", str, "The class of interest; the fit says which it took."),
    share_flag("--recall R", "Catch this share of the positive class, such as 0.8."),
    share_flag("--precision P", "Flag so that this share of the flags is right."),
    share_flag("--share S", "Flag this share of the rows."),
    share_flag("--threshold T", "Flag from this probability of the positive class."),
    flag("--costs FILE", Path, "Lower these costs: true classes down, predicted ones across."),
    share_flag("--accuracy SHARE", "Answer only rows that are right this often; mark the rest."),
    flag("--value COL", str, "What each row is worth: rank by probability times this column."),
]
READING = [
    flag("--sep CHAR", str, "The separator, such as ';' or tab."),
    flag("--encoding NAME", str, "Such as cp1252 or gbk."),
    flag("--decimal MARK", str, "The decimal mark: . or ,"),
    flag("--skip-rows N", int, "Lines to skip at the top."),
    flag("--header/--no-header", bool, "Whether the first row holds names."),
    flag("--na TEXT", list[str], "What marks a missing cell, in place of ? and NA. Repeatable."),
    flag("--sheet NAME", str, "The sheet of a workbook."),
    flag("--query SQL", str, "The SQL to run, if FILE is a database."),
    flag("--date-order ORDER", str, "How to read 01/02/03: dmy, mdy or ymd."),
    flag("--similar-labels RULE", str, "For values like Yes and yes: merge or keep."),
    flag("--drop COLS", list[str], "Columns to leave out."),
    flag("--categorical COLS", list[str], "Columns whose numbers are categories."),
    flag("--numeric COLS", list[str], "Columns of numbers that look like codes."),
]
