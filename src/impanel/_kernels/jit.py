"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile serially and without the GIL, so that callers can thread the kernel.

    Numba's own `parallel=True` kills the process after a fork or under threads.
    """
    try:
        return numba.njit(nogil=True, cache=True, **options)(function)
    except RuntimeError:  # no folder is writable, so there is nowhere to cache
        return numba.njit(nogil=True, **options)(function)
