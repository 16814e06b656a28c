"""The flags that say how to read a table, which every command that reads one shares."""

import dataclasses
import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any


@dataclasses.dataclass(frozen=True)
class ReadingFlags:
    """Each field is a flag."""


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


def read_labelled(file: Path, target: str, reading: ReadingFlags, model: Any = None) -> Any:
    """The features and the labels: of a table to train on, or of one to test `model` on."""
    from ..tables.reading import read_table, target_column
    from ..tables.screening import refuse_continuous

    table = read_table(file, target=target)
    labels = table.pop(target_column(table, target))
    if model is None:
        refuse_continuous(labels)
    return table, labels
