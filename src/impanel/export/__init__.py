"""A fitted classifier as one ONNX graph. docs/deployment.md describes the graph."""

import os
from typing import TYPE_CHECKING

from ..errors import InputError

if TYPE_CHECKING:
    import onnx

    from ..classifiers.base import TableClassifier

__all__ = ["to_onnx"]


def to_onnx(
    model: "TableClassifier", path: str | os.PathLike[str] | None = None
) -> "onnx.ModelProto":
    """One ONNX graph from a fitted classifier's raw columns to its label and probabilities.

    The graph is first run on rows made to probe it. It is returned, and written to `path` if
    that is given, only if it answers as the model does. Needs the extra `impanel[onnx]`.
    """
    try:
        from .writing import write_graph
    except ModuleNotFoundError as error:
        raise InputError(
            f"Export needs {error.name}. Install it with: pip install 'impanel[onnx]'"
        ) from None
    return write_graph(model, path)
