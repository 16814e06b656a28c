"""Results go to standard output; progress, notes and errors go to standard error."""

import errno
import io
import json
import logging
import os
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from rich.console import Console

from ..errors import ImpanelWarning
from ..io.outputs import CONTROL_CHARACTER, naming_failures, printable
from ..reports.progress import drawing_bars

if TYPE_CHECKING:
    from ..reports.result import Result

# Users' text is printed as it is, never read as markup.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def prepare_streams() -> None:
    """Let no result vanish in silence, and no character or broken standard error end a command."""
    for number, (name, mode) in enumerate([("stdin", "r"), ("stdout", "w"), ("stderr", "w")]):
        if getattr(sys, name) is None:  # closed: the next file opened would take its number
            # Results must not vanish in silence, so writing them is left to fail.
            null = os.open(os.devnull, os.O_WRONLY if name == "stderr" else os.O_RDONLY)
            os.set_inheritable(os.dup2(null, number), True)
            setattr(sys, name, os.fdopen(number, mode, closefd=False))
    if sys.stdout is sys.__stdout__:
        sys.stdout = _rewrapped(sys.stdout, ignore_failures=False)
    elif isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if sys.stderr is sys.__stderr__:  # a lost note is no reason to lose a model
        sys.stderr = _rewrapped(sys.stderr, ignore_failures=True)


def _rewrapped(stream: Any, ignore_failures: bool) -> io.TextIOWrapper:
    # Python's own raw stream stays underneath: on a Windows console, it turns UTF-8 into UTF-16.
    writer: Any = _WholeWriter(getattr(stream.buffer, "raw", stream.buffer), ignore_failures)
    return io.TextIOWrapper(writer, stream.encoding, "backslashreplace", write_through=True)


class _WholeWriter(io.BufferedIOBase):
    """Writes all that it is given, at once, or fails.

    A raw stream may take only a part, as on a disk that fills up. Python overlooks that when it
    runs unbuffered, and otherwise keeps the rest and fails again on exit.
    """

    def __init__(self, raw: io.RawIOBase, ignore_failures: bool) -> None:
        self._raw, self._ignore_failures = raw, ignore_failures

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._raw.fileno()

    def isatty(self) -> bool:
        return self._raw.isatty()

    def write(self, data: Any, /) -> int:
        rest = memoryview(data)
        try:
            while rest:
                if written := self._raw.write(rest):
                    rest = rest[written:]
                else:  # a pipe that does not block is full
                    time.sleep(0.01)
        except OSError as error:
            if self._ignore_failures:
                return len(data)
            if sys.platform == "win32" and error.errno == errno.EINVAL:  # the reader has left
                raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from None
            raise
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


def show_result(result: "Result", as_json: bool) -> None:
    """Print the result's JSON, or else its text with the first paragraph in bold."""
    if as_json:
        show_json(result.to_dict())
        return
    show_text(result.to_text())


def show_text(text: str) -> None:
    first, _, rest = text.partition("\n\n")
    say(first, style="bold")
    if rest:
        say(f"\n{rest}")


@contextmanager
def reporting() -> Iterator[None]:
    """Print each of impanel's notes once, and hush the libraries' warnings."""
    said = set()

    def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        if issubclass(category, ImpanelWarning) and str(message) not in said:
            said.add(str(message))
            show_note(str(message))

    with warnings.catch_warnings(action="always", category=ImpanelWarning), _showing_log():
        warnings.showwarning = show
        yield


class _DimLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if err.is_terminal:
            err.print(record.getMessage(), style="dim", soft_wrap=True)


@contextmanager
def _showing_log() -> Iterator[None]:
    """On a terminal, show what the library logs about a wait that has no bar."""
    log, handler = logging.getLogger("impanel"), _DimLines()
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def progress_bars() -> AbstractContextManager[None]:
    """Bars for the work in this block, if there is a terminal to see them."""
    return drawing_bars(err) if err.is_terminal else nullcontext()
