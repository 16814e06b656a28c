"""The decision and the constraints that a verb is asked for, checked before any long work."""

import shlex
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, listed, note
from ..heldout.costs import cost_matrix
from ..heldout.decisions import one_goal
from ..io.options import several
from ..io.sources import is_path, read_table
from ..table.cells import spelling
from ..table.classes import find_class, need_positive, usual_positive
from ..table.constraints import apparent_order, listed_levels
from ..table.dataset import encode_labels
from ..table.names import find_columns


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
    return usual_positive(names, np.bincount(codes).astype(float), yes_from=0)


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


@dataclass(frozen=True)
class DecisionRequest:
    """The keyword arguments of `with_decision`."""

    positive: Any
    wanted: dict[str, Any]

    @classmethod
    def of(cls, positive: Any, **goals: Any) -> "DecisionRequest":
        """Take the one goal that is not None. Costs may be the path of a file."""
        if (goal := one_goal(**goals)) is None:
            return cls(positive, {})
        name, value = goal
        return cls(positive, {name: _read_costs(value) if is_path(value) else value})

    def check(self, classes: list[str]) -> None:
        """Raise an `InputError` unless the request suits a model of these classes."""
        positive = find_class(classes, self.positive)
        if "costs" in self.wanted:
            cost_matrix(self.wanted["costs"], classes)
        elif self.wanted.keys() - {"accuracy"} and len(classes) > 2:
            need_positive(classes, positive, f"A {next(iter(self.wanted))}")

    def applied(self, model: Any) -> Any:
        """Return a copy that decides so. With no goal, it keeps the decision that it has."""
        decided = model.with_decision(positive=self.positive, **self.wanted)
        if not self.wanted:
            decided.decision_ = model.decision_
        return decided


def _read_costs(path: Any) -> Any:
    """Read costs by true and predicted class; or, from two columns, that of missing each class."""
    costs = read_table(path, target=0, header=True)
    costs = costs.set_index(costs.columns[0])
    if costs.empty or costs.index.has_duplicates:
        raise InputError(
            f"{path} must have a header with the predicted classes, and below it one row for each "
            "true class: its name, then its costs."
        )
    if len(gaps := costs.to_numpy()[costs.apply(pd.to_numeric, errors="coerce").isna()]):
        cell = "empty" if pd.isna(gaps[0]) else repr(gaps[0])
        raise InputError(
            f"Every cost in {path} must be a number, and one is {cell}. Write 0 for none."
        )
    if costs.shape[1] > 1:
        return costs
    if not pd.isna(pd.to_numeric(costs.columns[0], errors="coerce")):
        raise InputError(f"{path} needs a header above its costs, such as: class,cost")
    return costs.iloc[:, 0]
