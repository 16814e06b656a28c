"""Brings what earlier formats kept about a fit into today's `FitRecord`."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._runtime.storable import Fields
from ..classifiers.base import TableClassifier
from ..model.record import FitRecord

_ONCE_ATTRIBUTES = [
    "estimate",
    "notes",
    "held_out",
    "profile",
    "background",
    "class_rows",
    "reliance",
]


def with_record(cls: type, fitted: Fields) -> Fields:
    """Up to format 2, the parts of the record were attributes of the classifier."""
    if not issubclass(cls, TableClassifier) or "record" in fitted:
        return fitted
    parts = {name: fitted.pop(name) for name in _ONCE_ATTRIBUTES if name in fitted}
    parts["estimate"] = _estimate(parts.get("estimate"))
    return fitted | {"record": FitRecord(**parts)}


def take_in(model: TableClassifier, about: dict[str, Any]) -> None:
    """Up to format 2, `impanel fit` wrote what only it knew beside the model, as `about`."""
    if (markers := about.pop("na", None)) is not None:
        schema = model.schema_
        marked = {
            name: replace(schema.notation(j), na=markers) for j, name in enumerate(schema.names)
        }
        model.schema_ = replace(schema, notations=marked | schema.notations)
    if "estimate" in about:
        about["estimate"] = _estimate(about["estimate"])
    if "class_rows" in about:
        about["class_rows"] = np.array(about["class_rows"])
    model.record_ = replace(model.record_, **about)


def _estimate(stored: dict[str, Any] | None) -> dict[str, Any] | None:
    """Format 1 made no test of skill. Its verdict was the comparison with the best member."""
    return stored and {"titles": {}, "comparison": stored["verdict"]} | stored
