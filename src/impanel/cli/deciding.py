"""The flags that set a decision, which `fit`, `predict` and `evaluate` share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError


def _flag(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text)


Positive = Annotated[
    str | None, _flag("--positive", "LABEL", "The class of interest; by default the rarer of two.")
]
Recall = Annotated[
    float | None, _flag("--recall", "R", "Catch this share of the positive class, such as 0.8.")
]
Precision = Annotated[
    float | None, _flag("--precision", "P", "Flag so that this share of the flags is right.")
]
Share = Annotated[float | None, _flag("--share", "S", "Flag this share of the rows.")]
Threshold = Annotated[
    float | None, _flag("--threshold", "T", "Flag from this probability of the positive class.")
]
Costs = Annotated[
    Path | None,
    _flag("--costs", "FILE", "Lower these costs: true classes down, predicted ones across."),
]


@dataclass(frozen=True)
class Goal:
    """The keyword arguments of `with_decision`, checked before any long work."""

    positive: str | None
    wanted: dict[str, Any]

    @classmethod
    def of(cls, positive: str | None, **goals: Any) -> "Goal":
        from ..decisions.choosing import one_goal

        if (goal := one_goal(**goals)) is None:
            return cls(positive, {})
        name, value = goal
        return cls(positive, {name: _read_costs(value) if name == "costs" else value})

    def check(self, classes: list[str]) -> None:
        """That it suits a model of these classes."""
        from ..decisions.classes import find_class, need_positive
        from ..decisions.costs import cost_matrix

        positive = find_class(classes, self.positive)
        if "costs" in self.wanted:
            cost_matrix(self.wanted["costs"], classes)
        elif self.wanted and len(classes) > 2:
            need_positive(classes, positive, f"A {next(iter(self.wanted))}")

    def applied(self, model: Any) -> Any:
        """Without a goal the model keeps its decision, even if another class is named."""
        decided = model.with_decision(positive=self.positive, **self.wanted)
        if not self.wanted:
            decided.decision_ = model.decision_
        return decided


def _read_costs(path: Path) -> Any:
    """A frame by true and predicted class; from two columns, the cost of missing each class."""
    import pandas as pd

    from ..io.reading import read_table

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
