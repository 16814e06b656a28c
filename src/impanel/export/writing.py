"""Builds the whole graph, checks it against the model, and writes it."""

import json
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from sklearn.utils.validation import check_is_fitted

from .._runtime import VERSION
from ..classifiers.base import TableClassifier
from ..errors import InputError, note
from ..io.outputs import check_writable, replacing
from ..metrics.confusion import distances
from ..reports.decision import rule_text
from ..table.column import CATEGORY, DATE, NUMBER, TEXT
from . import classifiers, steps, texts  # noqa: F401  (they register their parts)
from .checking import check
from .columns import OUTPUTS, answer, declare_inputs, input_names, read_columns
from .graph import Graph, NotExportableError, Value

_ROWS_PER_BLOCK = 64
_HOW_TO_PASS = {
    NUMBER: "doubles; NaN if missing; true is 1 and false is 0",
    DATE: "doubles: days since 1970-01-01 00:00 UTC, with the time as a fraction; NaN if missing",
    CATEGORY: 'strings, in any spelling that the model knows; "" if missing',
    TEXT: 'strings; "" if missing',
}


def write_graph(model: TableClassifier, path: str | os.PathLike[str] | None) -> onnx.ModelProto:
    if not isinstance(model, TableClassifier):
        raise InputError(f"to_onnx takes impanel's classifiers, not {type(model).__name__}.")
    check_is_fitted(model)
    if path is not None:
        check_writable(path, "graph")
    try:
        graph = _build(model)
    except NotExportableError as part:
        raise InputError(
            f"Cannot export {part}. Fit again without it: `impanel fit --exportable` and "
            "AutoClassifier(exportable=True) keep to what exports."
        ) from None
    check(model, graph)
    for column, name in zip(model.schema_.used_names, input_names(model.schema_), strict=True):
        if name != column:
            note(f"An input cannot be named {column!r}, so pass that column as {name!r}.")
    if path is not None:
        with replacing(path, "graph") as draft:
            draft.write_bytes(graph.SerializeToString())
    return graph


def _build(model: TableClassifier) -> onnx.ModelProto:
    schema, labels = model.schema_, _labels(model.classes_)
    graph = Graph(input_names(schema))
    inputs = declare_inputs(graph, schema)

    def of_block(cut: Callable[[Value], Value]) -> Value:
        return answer(model, read_columns(schema, [*map(cut, inputs)]))

    proba = graph.in_blocks(inputs[0], _ROWS_PER_BLOCK, len(labels), of_block)
    graph.output(OUTPUTS[0], _decided(model, proba).look_up(labels), labels.dtype, [])
    graph.output(OUTPUTS[1], proba, float, [len(labels)])
    kinds = {name: column.kind for name, column in zip(input_names(schema), schema, strict=True)}
    metadata = {
        "classes": json.dumps(labels.tolist()),
        "columns": json.dumps(kinds),
        **{kind: how for kind, how in _HOW_TO_PASS.items() if kind in kinds.values()},
    }
    if model.decision_ is not None:
        metadata["decision"] = rule_text(model.decision_, model.class_names_)
    return graph.model(metadata, producer_name="impanel", producer_version=VERSION)


def _decided(model: TableClassifier, proba: Value) -> Value:
    decision, order, n_classes = model.decision_, model.record_.order, len(model.classes_)
    if decision is None:
        return (proba if order is None else proba @ -distances(order)).argmax()
    if decision.payoffs is not None:
        return (proba @ decision.payoffs).argmax()
    is_positive = proba.graph.constant(np.arange(n_classes) == decision.positive)
    return is_positive.where((proba < decision.threshold).where(-1.0, 2.0), proba).argmax()


def _labels(classes: Any) -> Any:
    """As booleans, int64, doubles or else strings, which every runtime can return."""
    plain = np.array(classes.tolist())
    if classes.dtype.kind not in "Mm" and plain.dtype.kind in "bif":
        return plain
    return np.array([str(label) for label in classes], dtype=object)
