"""The register of what a model file may hold, and in what form.

A kind's name and its stored names are the file format. Code may gain a field that has a default.
Any other change to a kind takes one more step in `storage/upgrades.py`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeVar, dataclass_transform

import numpy as np

C = TypeVar("C", bound=type)

Fields = dict[str, Any]


@dataclass(frozen=True)
class StoredForm:
    kind: str
    fitted: Mapping[str, str]  # each stored name, and the attribute that holds it
    defaults: Fields  # by stored name, for files from before that name was added


CLASSES: dict[str, type] = {}
FORMS: dict[type, StoredForm] = {}


def storable(
    kind: str | None,
    *,
    fitted: Sequence[str] = (),
    defaults: Fields | None = None,
) -> Callable[[C], C]:
    """Let model files hold this exact class under the name `kind`.

    A dataclass is stored by its fields, and checks them in `__post_init__`. An estimator is
    stored by its plain parameters, the attributes in `fitted`, and those in `defaults`, which it
    or a file may lack. With no `kind`, a base class declares attributes for all its subclasses.
    """

    def register(cls: C) -> C:
        attributes = {stored_name(name): name for name in (*fitted, *(defaults or ()))}
        values = {stored_name(name): value for name, value in (defaults or {}).items()}
        for base in (FORMS[c] for c in cls.__mro__ if c in FORMS and not FORMS[c].kind):
            attributes, values = {**base.fitted, **attributes}, base.defaults | values
        FORMS[cls] = StoredForm(kind or "", attributes, values)
        if kind is not None:
            CLASSES[kind] = cls
        return cls

    return register


@dataclass_transform(eq_default=False, frozen_default=True)
def storable_dataclass(kind: str) -> Callable[[C], C]:
    """Make the class a frozen dataclass that is `storable`, and that compares by identity.

    A pickle also holds only its fields: a cached search index or plan would double its size.
    """

    def declare(cls: Any) -> Any:
        cls.__getstate__ = lambda self: {
            name: vars(self)[name] for name in cls.__dataclass_fields__
        }
        return storable(kind)(dataclass(frozen=True, eq=False)(cls))

    return declare


def stored_fields(part: Any) -> Fields:
    """The fields of a storable dataclass, or the fitted attributes of a storable estimator."""
    form = FORMS[type(part)]
    if not hasattr(part, "get_params"):
        return {one.name: getattr(part, one.name) for one in fields(part)}
    return {
        name: getattr(part, attribute)
        for name, attribute in form.fitted.items()
        if name not in form.defaults or hasattr(part, attribute)
    }


def stored_parts(whole: Any) -> Iterator[Any]:
    """Each storable object within `whole`, once."""
    waiting, seen = [whole], set()
    while waiting:
        if isinstance(part := waiting.pop(), list | tuple | dict):
            waiting += part.values() if isinstance(part, dict) else part
        elif type(part) in FORMS and id(part) not in seen:
            seen.add(id(part))
            waiting += stored_fields(part).values()
            yield part


def stored_name(attribute: str) -> str:
    """Whether an attribute is public or private is no part of the format."""
    return attribute.strip("_")


def require(condition: Any, fault: str) -> None:
    """Check stored data before anything indexes with it: kernels do no bounds checks."""
    if not np.all(condition):
        raise ValueError(fault)


def within(indices: Any, stop: int) -> bool:
    """Whether `indices` is an integer array with all its values in `range(stop)`."""
    return indices.dtype.kind in "iu" and bool(np.all((indices >= 0) & (indices < stop)))
