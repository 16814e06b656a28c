"""How every kernel is compiled, and when it is not worth loading."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numba

_FEW_ROWS = 10
_one_off: ContextVar[bool] = ContextVar("one_off", default=False)


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile serially and without the GIL, so that callers can thread the kernel.

    Numba's own `parallel=True` kills the process after a fork or under threads.
    """
    try:
        return numba.njit(nogil=True, cache=True, **options)(function)
    except RuntimeError:  # no folder is writable, so there is nowhere to cache
        return numba.njit(nogil=True, **options)(function)


@contextmanager
def one_off() -> Iterator[None]:
    """For a process that will soon end. Its first kernel takes longer to load than a few rows."""
    token = _one_off.set(True)
    try:
        yield
    finally:
        _one_off.reset(token)


def is_brief(n_rows: int) -> bool:
    return n_rows <= _FEW_ROWS and _one_off.get()


def for_rows(n_rows: int, compiled: Any) -> Callable[..., Any]:
    """The kernel, or for brief work its own Python."""
    return compiled.py_func if is_brief(n_rows) else compiled
