"""The decision that `fit`, `predict` or `evaluate` is asked for, checked before any long work."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..errors import InputError
from ..heldout.choosing import one_goal
from ..heldout.costs import cost_matrix
from ..io.sources import is_path, read_table
from ..table.classes import find_class, need_positive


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
        elif self.wanted and len(classes) > 2:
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
