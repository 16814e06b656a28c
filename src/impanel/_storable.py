"""The register of what a model file may hold.

A kind's name and its fields are part of the file format. Add kinds, and add dataclass fields
with defaults; never rename or remove either without a migration.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

C = TypeVar("C", bound=type)

CLASSES: dict[str, type] = {}
KINDS: dict[type, str] = {}
FITTED: dict[type, tuple[str, ...]] = {}


def storable(kind: str, *, fitted: tuple[str, ...] = ()) -> Callable[[C], C]:
    """Let model files hold this exact class under the name `kind`.

    A dataclass is stored by its fields, and checks them in `__post_init__`. An estimator is
    stored by its plain parameters and the attributes named in `fitted`.
    """

    def register(cls: C) -> C:
        CLASSES[kind], KINDS[cls], FITTED[cls] = cls, kind, fitted
        return cls

    return register


def require(condition: Any, fault: str) -> None:
    """Check stored data before anything indexes with it: kernels do no bounds checks."""
    if not np.all(condition):
        raise ValueError(fault)


def within(indices: Any, stop: int) -> bool:
    """Whether `indices` is an integer array with all its values in `range(stop)`."""
    return indices.dtype.kind in "iu" and bool(np.all((indices >= 0) & (indices < stop)))
