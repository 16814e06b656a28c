"""Between a fitted model and plain data: JSON values and arrays of numbers."""

import inspect
import math
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from .._runtime.storable import FORMS, Fields, require, stored_fields, stored_name
from .._runtime.types import Json
from ..errors import listed
from ..selection.base import GivenWeights, StaticSelector
from .kinds import class_of
from .upgrades import upgraded, version_of


class UnstorableError(Exception):
    """A value that is not plain data."""


class UnknownKindError(Exception):
    """A kind of object, or a field of one, that a later release added."""


class Packer:
    """Collects objects, each once and after its parts, and the arrays that they hold."""

    def __init__(self) -> None:
        self.objects: list[Json] = []
        self.arrays: list[np.ndarray] = []
        self.refused: dict[str, str] = {}  # a member's name, and the type in it that is not plain
        self._packed: dict[int, tuple[Any, Any]] = {}  # holds the value, so its id stays unique

    def pack(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": repr(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list | tuple):
            return [self.pack(item) for item in value]
        if isinstance(value, dict):
            return {"dict": [[self.pack(key), self.pack(item)] for key, item in value.items()]}
        if id(value) not in self._packed:
            self._packed[id(value)] = value, self._pack_shared(value)
        return self._packed[id(value)][1]

    def _pack_shared(self, value: Any) -> Any:
        if sparse.issparse(value):
            csr = sparse.csr_array(value)
            return {"csr": self.pack([csr.data, csr.indices, csr.indptr, csr.shape])}
        if isinstance(value, np.ndarray):
            if value.dtype.kind in "OU" and value.ndim == 1:
                return {"text" if value.dtype.kind == "U" else "labels": self.pack(value.tolist())}
            if value.dtype.kind not in "biufMm":
                raise UnstorableError(f"array of {value.dtype}")
            self.arrays.append(value)
            return {"array": len(self.arrays) - 1}
        if isinstance(value, StaticSelector) and type(value) not in FORMS:
            value = GivenWeights.of(value)
        if type(value) not in FORMS:
            raise UnstorableError(type(value).__name__)
        try:
            packed = self._pack_object(value)
        except UnstorableError as error:
            if not isinstance(getattr(value, "name", None), str):
                raise
            self.refused[value.name] = str(error)  # and go on, to name them all
            return None
        self.objects.append(packed)
        return {"object": len(self.objects) - 1}

    def _pack_object(self, value: Any) -> Json:
        form = FORMS[type(value)]
        packed = {"kind": form.kind, "version": version_of(form.kind)}
        if not isinstance(value, BaseEstimator):
            return packed | {"init": self._pack_fields(stored_fields(value))}
        settings = value.get_params(deep=False).items()
        init = {name: item for name, item in settings if _is_plain_setting(item)}
        fitted = stored_fields(value)
        return packed | {"init": self._pack_fields(init), "fitted": self._pack_fields(fitted)}

    def _pack_fields(self, fields: Fields) -> Fields:
        return {name: self.pack(item) for name, item in fields.items()}


def _is_plain_setting(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_plain_setting, [*value, *value.values()]))
    # Only flat lists: a nested one is a list of folds, which means nothing without the table.
    items = value if isinstance(value, list | tuple) else [value]
    return all(isinstance(item, bool | int | float | str | np.number | None) for item in items)


class Unpacker:
    """Builds the objects in order, so that each can refer only to earlier ones."""

    def __init__(self, objects: list[Json], arrays: list[np.ndarray]) -> None:
        self._arrays = arrays
        self._objects: list[Any] = []
        for packed in objects:
            self._objects.append(self._build(packed))

    def unpack(self, value: Any) -> Any:
        match value:
            case list():
                return [self.unpack(item) for item in value]
            case {"float": str(text)}:
                return float(text)
            case {"dict": pairs}:
                return {self.unpack(key): self.unpack(item) for key, item in pairs}
            case {"text": list(items)}:
                return np.array(items, dtype=str)
            case {"labels": list(items)}:
                return np.array(self.unpack(items), dtype=object)
            case {"array": int(index)}:
                return self._arrays[index]
            case {"object": int(index)}:
                return self._objects[index]
            case {"csr": parts}:
                data, indices, indptr, shape = self.unpack(parts)
                matrix = sparse.csr_array((data, indices, indptr), shape=tuple(shape))
                matrix.check_format(full_check=True)
                # SciPy skips this check where the last row ends at 0.
                require(matrix.indptr[:-1] <= matrix.indptr[1:], "sparse rows out of order")
                return matrix
        require(not isinstance(value, dict), "unknown kind of value")
        return value

    def _build(self, packed: Json) -> Any:
        if (cls := class_of(packed["kind"])) is None:
            raise UnknownKindError(packed["kind"])
        form, version = FORMS[cls], packed.get("version", 0)
        if version > version_of(form.kind):
            raise UnknownKindError(f"{form.kind} of version {version}")
        init = {name: self.unpack(item) for name, item in packed["init"].items()}
        fitted = {stored_name(n): self.unpack(item) for n, item in packed.get("fitted", {}).items()}
        if issubclass(cls, BaseEstimator):
            fitted = upgraded(cls, fitted, version)
        else:
            init = upgraded(cls, init, version)
        if added := (init.keys() - _parameters(cls)) | (fitted.keys() - form.fitted.keys()):
            raise UnknownKindError(f"{form.kind} with {listed(sorted(added))}")
        built = cls(**init)
        for name, attribute in form.fitted.items():
            setattr(built, attribute, fitted[name])
        return built


@cache
def _parameters(cls: type) -> set[str]:
    return set(inspect.signature(cls).parameters)
