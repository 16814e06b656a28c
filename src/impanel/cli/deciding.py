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

    from ..tables.reading.formats import open_table
    from ..tables.reading.numbers import parse_numbers
    from ..tables.reading.options import ReadOptions
    from ..tables.reading.raw import as_typed, tidy
    from ..tables.reading.source import open_source

    with open_source(path, chunked=False) as source:
        raw = open_table(source, [], ReadOptions(header=True))
        cells = pd.concat(raw.chunks(raw.names)).apply(as_typed).map(tidy)
    cells = cells[(cells != "").any(axis=1)].set_index(raw.names[0])
    if cells.empty or cells.index.has_duplicates:
        raise InputError(
            f"{path} must have a header with the predicted classes, and below it one row for each "
            "true class: its name, then its costs."
        )
    typed = cells.to_numpy(dtype=object)
    numbers = parse_numbers("costs", typed.ravel().tolist(), given=None, shown=raw.decimal)[0]
    costs = pd.DataFrame(numbers.reshape(typed.shape), cells.index, cells.columns)
    if len(gaps := typed[costs.isna().to_numpy()]):
        raise InputError(
            f"Every cost in {path} must be a number, and one is {gaps[0]!r}. Write 0 for none."
        )
    if costs.shape[1] > 1:
        return costs
    if not pd.isna(pd.to_numeric(raw.names[1], errors="coerce")):
        raise InputError(f"{path} needs a header above its costs, such as: class,cost")
    return costs.iloc[:, 0]
