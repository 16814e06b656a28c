"""Moments by which work has to end."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from ..errors import note


class Deadline:
    """A moment on the wall clock, so that it holds on a cluster's other machines too."""

    def __init__(self, seconds: float | None = None, within: "Deadline | None" = None) -> None:
        self._at = math.inf if seconds is None else time.time() + seconds
        self._within = within
        self.budget: Deadline = self if within is None else within.budget  # that this is a part of

    @property
    def left(self) -> float:
        own = self._at - time.time()
        return own if self._within is None else min(own, self._within.left)

    @property
    def passed(self) -> bool:
        return self.left <= 0

    @property
    def is_interrupted(self) -> bool:
        """Whether it was made to `expire`, and did not merely pass."""
        return self.left == -math.inf

    def before(self, seconds: float) -> "Deadline":
        """A deadline that is this much earlier."""
        return Deadline(self.left - seconds, within=self)

    def share(self, part: float) -> "Deadline":
        """An earlier deadline, after this part of the time that is left."""
        return Deadline(self.left * part, within=self)

    def expire(self) -> None:
        """Make this deadline pass now, and with it all that lie within it."""
        self._at = -math.inf


NEVER = Deadline()

_enclosing: ContextVar[Deadline] = ContextVar("enclosing_deadline", default=NEVER)


def deadline_in(seconds: float | None) -> Deadline:
    """Start a time budget, which `stoppable` can end early. With None it has no end of its own."""
    deadline = Deadline(seconds, within=_enclosing.get())
    deadline.budget = deadline
    return deadline


@contextmanager
def stoppable() -> Iterator[Deadline]:
    """Yields a deadline. Expiring it ends every budget that was started in this block."""
    token = _enclosing.set(Deadline())
    try:
        yield _enclosing.get()
    finally:
        _enclosing.reset(token)


@contextmanager
def stopping_on_interrupt() -> Iterator[Deadline]:
    """The first Ctrl-C ends the time budget of the fit in this block. A second one aborts."""
    if threading.current_thread() is not threading.main_thread():  # no other gets signals
        yield NEVER
        return
    with stoppable() as deadline:

        def stop(*_: Any) -> None:
            signal.signal(signal.SIGINT, usual)
            deadline.expire()

        usual = signal.signal(signal.SIGINT, stop)
        try:
            yield deadline
        finally:
            signal.signal(signal.SIGINT, usual)
    if deadline.passed:
        note("Interrupted: this is the best model so far.")
