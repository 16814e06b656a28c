"""How kernels are compiled.

Every kernel is compiled on its first use after an install, while the user waits. In a kernel, write
plain loops: numba compiles each NumPy function that it meets as well, and assigning an array to a
slice alone takes it seconds.
"""

import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event
from numba.extending import register_jitable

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


class _CompilationLog(event.Listener):
    """Logs each kernel as its compilation starts, for the command line to show."""

    def on_start(self, started: event.Event) -> None:
        if (compiled := started.data["dispatcher"]) in _kernels:
            name = f"{compiled.__module__.rpartition('.')[2]}.{compiled.__name__}"
            logging.getLogger("impanel").info("Compiling %s for its first use...", name)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationLog())
