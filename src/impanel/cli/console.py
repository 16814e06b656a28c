"""Results go to standard output; progress, notes and errors go to standard error."""

import io
import json
import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

from .._files import CONTROL_CHARACTER, naming_failures, printable
from ..errors import ImpanelWarning

# Users' text is printed as it is, never read as markup.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def prepare_streams() -> None:
    """Let no character, and no closed or broken standard error, end a command."""
    for number, (name, mode) in enumerate([("stdin", "r"), ("stdout", "w"), ("stderr", "w")]):
        if getattr(sys, name) is None:  # closed: the next file opened would take its number
            # Results must not vanish in silence, so writing them is left to fail.
            null = os.open(os.devnull, os.O_WRONLY if name == "stderr" else os.O_RDONLY)
            os.set_inheritable(os.dup2(null, number), True)
            setattr(sys, name, os.fdopen(number, mode, closefd=False))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if sys.stderr is sys.__stderr__:
        stream = _Forgiving(2, "w", closefd=False)
        sys.stderr = io.TextIOWrapper(stream, err.encoding, "backslashreplace", write_through=True)


class _Forgiving(io.FileIO):
    """Drops what cannot be written: a lost note is no reason to lose a model."""

    def write(self, data: Any, /) -> int:
        with suppress(OSError):
            return super().write(data) or len(data)
        return len(data)


def say(text: str = "", style: str | None = None) -> None:
    with naming_failures("standard output"):
        out.print(printable(text), style=style, soft_wrap=True)


def show_note(text: str) -> None:
    err.print(f"Note: {printable(text)}", style="yellow", soft_wrap=True)


def show_error(text: str) -> None:
    err.print(f"Error: {printable(text)}", style="red", soft_wrap=True)


def show_json(result: Any) -> None:
    is_utf8 = out.encoding.replace("-", "") == "utf8"
    text = json.dumps(result, indent=2, ensure_ascii=not is_utf8, allow_nan=False)
    with naming_failures("standard output"):
        print(CONTROL_CHARACTER.sub(lambda found: f"\\u{ord(found[0]):04x}", text), flush=True)


def show_table(rows: Sequence[Mapping[str, Any]], most: int | None = None) -> None:
    """A table with the rows' keys as headings, and numbers on the right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading, cell in rows[0].items():
        justify: Any = "left" if isinstance(cell, str) else "right"
        table.add_column(printable(heading.replace("_", " ")), justify=justify, overflow="fold")
    for row in rows[:most]:
        table.add_row(*map(_cell_text, row.values()))
    with naming_failures("standard output"):
        out.print(table)
    if most is not None and len(rows) > most:
        say(f"and {len(rows) - most:,} more")


def _cell_text(cell: Any) -> str:
    if cell is None or cell != cell:
        return "-"
    return f"{cell:.4f}" if isinstance(cell, float) else printable(str(cell))


@contextmanager
def reporting() -> Iterator[None]:
    """Print each of impanel's notes once, and hush the libraries' warnings."""
    said = set()

    def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        if issubclass(category, ImpanelWarning) and str(message) not in said:
            said.add(str(message))
            show_note(str(message))

    with warnings.catch_warnings(action="always", category=ImpanelWarning):
        warnings.showwarning = show
        yield


@contextmanager
def progress_bars() -> Iterator[None]:
    """Draw a bar for each piece of long work in this block, if there is a terminal to see it."""
    if not err.is_terminal:
        yield
        return
    from .._parallel import tracking

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    progress = Progress(*columns, TimeElapsedColumn(), console=err, transient=True)

    def draw(steps: Iterable[Any], label: str, total: int | None) -> Iterator[Any]:
        bar = progress.add_task(printable(label), total=total)
        try:
            for step in steps:
                yield step
                progress.advance(bar)
        finally:
            progress.remove_task(bar)

    with progress, tracking(draw):
        yield
