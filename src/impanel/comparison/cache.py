"""Finished folds on disk, under keys that change whenever their results might."""

import inspect
import io
import os
import pickle
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import FunctionType
from typing import Any

import joblib

from .._runtime import VERSION
from ..errors import InputError

_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "lightgbm")


class _Dissector(pickle.Pickler):
    """Pickles a value's data, and sets aside the classes and functions that it is made of."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.fast = True  # no memo, so that equal values give equal bytes whatever they share
        self.code: list[Any] = []

    def persistent_id(self, value: Any) -> int | None:
        if not isinstance(value, type | FunctionType):
            return None
        self.code.append(value)
        return len(self.code)


def fingerprint(value: Any) -> tuple[str, tuple[Any, ...]] | None:
    """A hash of the value's data, with its code; None if it cannot be pickled."""
    stream = io.BytesIO()
    dissector = _Dissector(stream)
    try:
        dissector.dump(value)
    except (pickle.PicklingError, AttributeError, TypeError, ValueError, RecursionError):
        return None
    return joblib.hash(stream.getvalue()), tuple(dissector.code)


def lasting_key(estimator: Any) -> str | None:
    """A hash of an estimator's settings and code, or None if a change could go unnoticed."""
    if (found := fingerprint(estimator)) is None:
        return None
    data, code = found
    if any("<" in part.__qualname__ for part in code):  # a lambda or a closure hides its values
        return None
    ancestry = [base for part in code for base in getattr(part, "__mro__", [part])]
    editions = [_edition(module) for module in sorted({part.__module__ for part in ancestry})]
    if None in editions:
        return None
    names = [f"{part.__module__}.{part.__qualname__}" for part in code]
    return joblib.hash((data, names, editions, _library_versions()))


def _edition(module: str) -> str | None:
    """The release of an installed library, or else the text of the user's own file."""
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names or package == "impanel":
        return ""
    try:
        path = Path(inspect.getfile(sys.modules[module]))
        release = getattr(sys.modules[package], "__version__", "")
        return f"{release} {joblib.hash(path.read_bytes())}"
    except (KeyError, OSError, TypeError):  # typed at a prompt or in a notebook
        return None


@cache
def _library_versions() -> list[str]:
    return [VERSION, *map(version, _LIBRARIES)]


class FoldCache:
    """Values on disk by key. Only the calling process uses it, so workers need no shared folder."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        path = Path(folder).expanduser()
        try:
            path.mkdir(parents=True, exist_ok=True)
            self._cached = joblib.Memory(path, verbose=0).cache(_cached, ignore=["value"])
        except OSError as error:
            raise InputError(
                f"Cannot keep folds in {folder}: {error.strerror}. Name a folder that you can "
                "write to."
            ) from None

    def get(self, key: str) -> Any:
        """The value, or None where there is none or its file is damaged."""
        return self._cached(key, None) if self._cached.check_call_in_cache(key, None) else None

    def put(self, key: str, value: Any) -> None:
        self._cached.call(key, value)


def _cached(key: str, value: Any) -> Any:
    return value
