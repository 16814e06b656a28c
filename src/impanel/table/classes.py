"""Finds a model's classes by the names that a user gives them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.types import Floats, Ints
from ..errors import InputError, did_you_mean, listed
from .categories import Lookup
from .cells import distinct, spelling

NEAR_EVEN = 0.35  # the rarer class's share, from which its being rarer says little
_YES, _NO = {"yes", "y", "true", "positive"}, {"0", "0.0", "-1", "-1.0"}


def usual_positive(classes: Sequence[str], totals: Floats, yes_from: float = NEAR_EVEN) -> int:
    """The rarer of two classes, or a label such as 1 or "yes" if the rarer has `yes_from`."""
    names = [name.casefold() for name in classes]
    words = _YES | {"1", "1.0", "+1"} if _NO.intersection(names) else _YES  # 1 beside 2 is a code
    says_yes = [place for place, name in enumerate(names) if name in words]
    if len(says_yes) == 1 and totals.min() >= yes_from * totals.sum():
        return says_yes[0]
    return int(totals[1] <= totals[0])


def level_ranks(levels: Any, classes: Sequence[str]) -> Floats | None:
    """Each class's place among all the listed levels, from 0. NaN if it is not listed."""
    if levels is None:
        return None
    known, ranks = Lookup(classes), np.full(len(classes), np.nan)
    for rank, level in enumerate(levels):
        if (place := known.find(spelling(level))) >= 0:
            ranks[place] = rank
    return ranks


def find_class(classes: Sequence[str], label: Any) -> int | None:
    """The position of the positive class, if one is named."""
    return None if label is None else class_position(classes, label, "The positive class")


def class_position(classes: Sequence[str], label: Any, role: str) -> int:
    if (position := Lookup(classes).find(spelling(label))) < 0:
        raise InputError(
            f"{role} must be one of {listed(classes)}, not {str(label)!r}."
            + did_you_mean(label, classes)
        )
    return position


def need_positive(classes: Sequence[str], positive: int | None, purpose: str) -> int:
    if positive is None:
        raise InputError(
            f"{purpose} is of one class. Name it with --positive, or positive= in Python: one of "
            f"{listed(classes)}."
        )
    return positive


def label_codes(classes: Sequence[str], y: Any) -> tuple[Ints, list[str]]:
    """Each label's position among the classes and then the unseen labels; and those labels."""
    known = Lookup(classes)
    places, labels = distinct(pd.Series(y))
    if (missing := places < 0).any():
        raise InputError(
            f"{missing.sum():,} rows have no label, the first of them row {missing.argmax() + 1}. "
            "Drop those rows."
        )
    unseen = [label for label in labels if known.find(label) < 0]
    if len(unseen) == len(labels):
        raise InputError(
            f"The table's labels are {listed(labels)}, but the model's are {listed(classes)}. "
            "Check the target column, and spell its labels as in training."
        )
    codes = [len(classes) + unseen.index(x) if x in unseen else known.find(x) for x in labels]
    return np.array(codes)[places], unseen
