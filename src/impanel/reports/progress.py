"""Progress bars for the library's long pieces of work."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from ..io.outputs import printable


@contextmanager
def drawing_bars(console: Console) -> Iterator[None]:
    """Draw a bar for each piece of long work in this block."""
    from .._runtime.parallel import tracking  # which the command's help does without

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    progress = Progress(*columns, TimeElapsedColumn(), console=console, transient=True)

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
