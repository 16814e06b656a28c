"""The flags that set a decision, which `fit`, `predict` and `evaluate` share."""

from pathlib import Path
from typing import Annotated, Any

import typer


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
