"""From `--increasing`, `--decreasing` and `--levels` to the settings of a classifier."""

import shlex
from typing import Any

import pandas as pd

from ..errors import InputError, listed, note
from ..io.options import several
from ..table.cells import spelling
from ..table.classes import find_class
from ..table.constraints import apparent_order, listed_levels
from ..table.dataset import encode_labels
from ..table.names import find_columns

_AFFIRMATIVE = {"1", "1.0", "yes", "y", "true"}


def constraint_settings(
    X: pd.DataFrame, y: pd.Series, increasing: Any, decreasing: Any, levels: Any, positive: Any
) -> dict[str, Any]:
    """Return `monotonic_cst` and `levels`, as far as they are given."""
    up, down = (find_columns(list(X.columns), several(one)) for one in (increasing, decreasing))
    if both := [name for name in up if name in down]:
        raise InputError(f"{listed(both)} cannot both increase and decrease. Choose one.")
    # The flags speak of the class of interest, and `monotonic_cst` of the second class.
    sign = -1 if levels is None and (up or down) and _class_of_interest(y, positive) == 0 else 1
    directions = dict.fromkeys(up, sign) | dict.fromkeys(down, -sign)
    settings = {"monotonic_cst": directions or None, "levels": listed_levels(levels)}
    return {name: one for name, one in settings.items() if one is not None}


def _class_of_interest(y: pd.Series, positive: Any) -> int:
    """Return the class that was named, or else a "yes", or else the rarer of two."""
    codes, classes = encode_labels(y)
    names = [spelling(label) for label in classes.tolist()]
    if (named := find_class(names, positive)) is not None:
        return named
    says_yes = names[-1].casefold() in _AFFIRMATIVE
    return int(says_yes or 2 * codes.sum() <= len(codes))


def suggest_levels(classes: list[str]) -> None:
    if (order := apparent_order(classes)) is not None:
        note(
            "The classes look ordered. If they are, add --levels "
            f"{_as_typed([classes[i] for i in order])} (in Python, levels=), so that a near miss "
            "counts for less than a far one."
        )


def _as_typed(levels: list[str]) -> str:
    if any("," in level for level in levels):
        return " --levels ".join(map(shlex.quote, levels))
    return shlex.quote(",".join(levels))
