"""Checks what a user knows beforehand: the directions of columns, and the order of classes."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.types import Floats, Ints
from ..errors import InputError, did_you_mean, listed
from .categories import Lookup
from .cells import spelling
from .column import CATEGORY
from .names import match_names
from .notation.base import TEXT
from .schema import Schema

# The words of common scales, each from low to high. A table's labels may be any part of one.
_SCALES = (
    "none, very low, lowest, low, medium, mid, middle, moderate, normal, high, very high, highest, "
    "urgent, critical",
    "none, minimal, minor, slight, mild, moderate, major, serious, severe, critical, fatal",
    "very bad, very poor, bad, poor, fair, average, ok, good, very good, great, excellent",
    "strongly disagree, disagree, neutral, agree, strongly agree",
    "very dissatisfied, dissatisfied, neutral, satisfied, very satisfied",
    "very negative, negative, neutral, positive, very positive",
    "never, rarely, sometimes, often, always",
    "tiny, small, medium, large, huge",
)
_MOST_LEVELS_SUGGESTED = 11  # as on a scale from 0 to 10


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
        if direction and schema[name].kind in (CATEGORY, TEXT):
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


def level_values(classes: Sequence[str], order: Ints, ranks: Floats | None = None) -> Floats:
    """Return each class's number if all are numbers that run one way, or else its level from 1."""
    numbers = np.asarray(pd.to_numeric(list(classes), errors="coerce"), dtype=float)
    steps = np.diff(numbers[order])
    places = np.argsort(order) if ranks is None else ranks
    return numbers if (steps > 0).all() or (steps < 0).all() else places + 1.0


def apparent_order(classes: Sequence[str]) -> Ints | None:
    """Return the order that the labels' own text suggests, if any.

    They may be numbered, as "1 star" and "2 stars" are, or be the words of a common scale. Words
    that all of them share are passed over, as in "low risk" and "high risk".
    """
    are_codes = set(classes) == set(map(str, range(len(classes))))  # as any classes are encoded
    if are_codes or not 3 <= len(classes) <= _MOST_LEVELS_SUGGESTED:
        return None
    words = [re.findall(r"(?<!\w)-?\d+(?:\.\d+)?|[^\W_]+", name.casefold()) for name in classes]
    shared = set(words[0]).intersection(*words)
    own = [" ".join(word for word in of_one if word not in shared) for of_one in words]
    for scale in (text.split(", ") for text in _SCALES):
        if set(own) <= set(scale):
            return np.argsort([scale.index(text) for text in own])
    numbers = [re.search(r"-?\d+(?:\.\d+)?", text) for text in own]
    values = [float(number[0]) for number in numbers if number]
    return np.argsort(values) if len(set(values)) == len(classes) else None


def listed_levels(levels: Any) -> Any:
    """Split one text at its commas. Several, as from a repeated flag, are each one level."""
    if levels is None:
        return None
    levels = [levels] if isinstance(levels, str) else list(levels)
    is_one_text = len(levels) == 1 and isinstance(levels[0], str)
    return [level.strip() for level in levels[0].split(",")] if is_one_text else levels
