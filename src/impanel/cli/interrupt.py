"""Ctrl-C during a search ends the search, and not the command."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._deadline import stoppable
from .console import show_note


@contextmanager
def stopping_on_interrupt() -> Iterator[None]:
    """The first Ctrl-C ends the time budget of the fit in this block. A second one aborts."""
    with stoppable() as deadline:

        def stop(*_: Any) -> None:
            signal.signal(signal.SIGINT, usual)
            deadline.expire()

        usual = signal.signal(signal.SIGINT, stop)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, usual)
    if deadline.passed:
        show_note("Interrupted: this is the best model so far.")
