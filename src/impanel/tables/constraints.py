"""Checks what a user knows beforehand: the directions of columns, and the order of classes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._typing import Ints
from ..errors import InputError, did_you_mean, listed
from .categories import Lookup
from .cells import CATEGORY, TEXT, spelling
from .names import match_names
from .schema import Schema


def column_directions(monotonic_cst: Any, schema: Schema) -> dict[str, int]:
    """Return 1 or -1 for each constrained column, under its name in the schema.

    As in scikit-learn, `monotonic_cst` is a dict by name, or has a number for every column.
    """
    if monotonic_cst is None:
        return {}
    if not isinstance(monotonic_cst, Mapping):
        if np.shape(monotonic_cst) != (len(schema.names),):
            raise InputError(
                "monotonic_cst must be a dict such as {'debt': 1}, or hold one number for each "
                f"of the {len(schema.names)} columns."
            )
        monotonic_cst = dict(zip(schema.names, monotonic_cst, strict=True))
    found, directions = match_names(schema.names, [*map(str, monotonic_cst)]), {}
    for typed, direction in monotonic_cst.items():
        if (name := found.get(str(typed))) is None:
            hint = did_you_mean(typed, schema.names)
            raise InputError(f"There is no column {str(typed)!r} to constrain.{hint}")
        if direction not in (-1, 0, 1):
            raise InputError(f"The direction of {name!r} must be 1, -1 or 0, not {direction!r}.")
        if direction and schema.kinds[schema.names.index(name)] in (CATEGORY, TEXT):
            raise InputError(
                f"Only numbers and dates can increase or decrease, and {name!r} holds text. "
                "Write its values as numbers, or leave it unconstrained."
            )
        if direction:
            directions[name] = int(direction)
    return directions


def level_order(levels: Any, classes: Sequence[str]) -> Ints | None:
    """Return the positions of the classes from the lowest level to the highest, if any are given.

    A level that no row has is passed over, since a fold may lack a rare one.
    """
    if levels is None:
        return None
    if np.ndim(levels) != 1:
        raise InputError(f"levels must list the classes from lowest to highest, not {levels!r}.")
    known = Lookup(classes)
    order = [place for level in levels if (place := known.find(spelling(level))) >= 0]
    if absent := [name for place, name in enumerate(classes) if place not in order]:
        raise InputError(
            f"The levels lack {listed(absent)}. List every class, from the lowest to the highest."
        )
    if repeated := [name for place, name in enumerate(classes) if order.count(place) > 1]:
        raise InputError(f"The levels name {listed(repeated)} more than once.")
    return np.array(order)
