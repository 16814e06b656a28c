"""Ctrl-C during a search ends the search, and the fit keeps the best model so far."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._deadline import stoppable
from ..errors import note


@contextmanager
def stopping_on_interrupt() -> Iterator[None]:
    """The first Ctrl-C ends the time budget of the fit in this block. A second one aborts."""
    if threading.current_thread() is not threading.main_thread():  # no other gets signals
        yield
        return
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
        note("Interrupted: this is the best model so far.")
