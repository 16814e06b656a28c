"""The flags that say how to read a table, which every command that reads one shares."""

import dataclasses
import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer


def _flag(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


@dataclasses.dataclass(frozen=True)
class ReadingFlags:
    """Each field is a flag, and a keyword argument of `read_table`."""

    sep: Annotated[str | None, _flag("--sep", "CHAR", "The separator, such as ';' or tab.")] = None
    encoding: Annotated[str | None, _flag("--encoding", "NAME", "Such as cp1252 or gbk.")] = None
    decimal: Annotated[str | None, _flag("--decimal", "MARK", "The decimal mark: . or ,")] = None
    skip_rows: Annotated[int | None, _flag("--skip-rows", "N", "Lines to skip at the top.")] = None
    header: Annotated[
        bool | None, _flag("--header/--no-header", "", "Whether the first row holds names.")
    ] = None
    na: Annotated[
        list[str] | None,
        _flag("--na", "TEXT", "What marks a missing cell, in place of ? and NA. Repeatable."),
    ] = None
    sheet: Annotated[str | None, _flag("--sheet", "NAME", "The sheet of a workbook.")] = None
    query: Annotated[
        str | None, _flag("--query", "SQL", "The SQL to run, if FILE is a database.")
    ] = None
    date_order: Annotated[
        str | None, _flag("--date-order", "ORDER", "How to read 01/02/03: dmy, mdy or ymd.")
    ] = None
    similar_labels: Annotated[
        str | None, _flag("--similar-labels", "RULE", "For values like Yes and yes: merge or keep.")
    ] = None
    drop: Annotated[list[str] | None, _flag("--drop", "COLS", "Columns to leave out.")] = None
    categorical: Annotated[
        list[str] | None, _flag("--categorical", "COLS", "Columns whose numbers are categories.")
    ] = None
    numeric: Annotated[
        list[str] | None, _flag("--numeric", "COLS", "Columns of numbers that look like codes.")
    ] = None


def keywords(flags: dict[str, Any]) -> dict[str, Any]:
    """Turn a command's own arguments, from `locals()`, into the keywords of its function."""
    others = ("model_file", "file", "reading", "as_json")
    return {name: flags[name] for name in flags if name not in others} | vars(flags["reading"])


def with_reading_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command every reading flag, gathered into its parameter `reading`."""
    flags = inspect.signature(ReadingFlags).parameters
    own = inspect.signature(command).parameters

    @wraps(command)
    def gathered(**given: Any) -> None:
        command(reading=ReadingFlags(**{name: given.pop(name) for name in flags}), **given)

    parameters = [own[name] for name in own if name != "reading"] + list(flags.values())
    gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered
