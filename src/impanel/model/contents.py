"""Counts the training rows that can be read back from a model."""

from collections.abc import Callable
from typing import Any

from .._runtime.storable import FORMS, stored_parts
from .fitted import FittedModel

# Every stored kind that holds training rows, and how many one of its objects holds.
_ROWS_IN: dict[str, Callable[[Any], int]] = {
    "background": lambda part: 0 if part.is_synthetic else part.matrix.shape[0],
    "granular_classifier": lambda part: len(part._stored_rows[3]) if part._stored_rows else 0,
    "kernel_machine": lambda part: part.support.shape[0],
    "neighbors": lambda part: part.rows.shape[0],
    "row_space": lambda part: part.rows.shape[0],
    "trees": lambda part: part.lone_leaves,
}


def rows_held(model: FittedModel, *, in_graph: bool = False) -> int:
    """The most training rows that the model's file, or its ONNX graph, can hold.

    A row that two members hold may count twice, but the total never exceeds the table's rows.
    """
    kinds = ((FORMS[type(part)].kind, part) for part in stored_parts(model))
    counted = _ROWS_IN.keys() - ({"background"} if in_graph else set())
    total = sum(_ROWS_IN[kind](part) for kind, part in kinds if kind in counted)
    return min(total, model.record_.rows or total)
