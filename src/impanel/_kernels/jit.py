"""How kernels are compiled, and when work is too small to compile or load one for it.

Every kernel is compiled on its first use after an install, while the user waits. In a kernel, write
plain loops: numba compiles each NumPy function that it meets as well, and assigning an array to a
slice alone takes it seconds.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.extending import register_jitable

SECONDS_WITHOUT_KERNEL = 0.4  # that a process spends in NumPy before it compiles a kernel
_FEW_ROWS = 10

_one_off: ContextVar[bool] = ContextVar("one_off", default=False)
_seconds_in_numpy: dict[Any, float] = defaultdict(float)
_kernels: set[Any] = set()


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile serially and without the GIL, so that callers can thread the kernel.

    Numba's own `parallel=True` kills the process after a fork or under threads.
    """
    options |= {"nogil": True, "no_cfunc_wrapper": True}
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder is writable, so there is nowhere to cache
        compiled = numba.njit(**options)(function)
    _kernels.add(compiled)
    return compiled


def inner_kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Mark a function that only kernels call. With no entry from Python it compiles faster."""
    return register_jitable(no_cpython_wrapper=True, **options)(function)


@contextmanager
def one_off() -> Iterator[None]:
    """For a process that will soon end. Its first kernel takes longer to load than a few rows."""
    token = _one_off.set(True)
    try:
        yield
    finally:
        _one_off.reset(token)


def is_one_off() -> bool:
    return _one_off.get()


def is_brief(n_rows: int) -> bool:
    """Whether these rows are done sooner without any kernel, even one that is in the cache."""
    return n_rows <= _FEW_ROWS and is_one_off()


def is_worth_using(compiled: Any, n_rows: int, numpy_seconds: float) -> bool:
    """Whether to call this kernel, where NumPy gives the very same result in `numpy_seconds`.

    A kernel that has never been compiled is left alone until NumPy has cost noticeable time.
    """
    if is_brief(n_rows):
        return False
    if compiled.signatures:
        return True
    _seconds_in_numpy[compiled] += numpy_seconds
    return _seconds_in_numpy[compiled] > SECONDS_WITHOUT_KERNEL or _is_cached(compiled)


@cache
def _is_cached(compiled: Any) -> bool:
    folder = compiled.stats.cache_path
    return folder is not None and any(Path(folder).glob(f"*.{compiled.__name__}-*.nbi"))


class _CompilationLog(event.Listener):
    """Logs each kernel as its compilation starts, for the command line to show."""

    def on_start(self, started: event.Event) -> None:
        if (compiled := started.data["dispatcher"]) in _kernels:
            name = f"{compiled.__module__.rpartition('.')[2]}.{compiled.__name__}"
            logging.getLogger("impanel").info("Compiling %s for its first use...", name)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationLog())
