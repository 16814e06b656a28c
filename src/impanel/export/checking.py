"""Runs a graph on probe rows, and compares it with the model."""

from typing import Any

import numpy as np
import onnx
import onnxruntime
import pandas as pd

from .._typing import Floats, TableLike
from ..ensembles.base import TableClassifier
from ..errors import InputError, without_notes
from ..tables.cells import spelling
from ..tables.schema import Schema
from .columns import OUTPUTS, input_names, takes_strings
from .probes import N_ROWS, probe_rows

TOLERANCE = 1e-6


def feed(schema: Schema, X: TableLike) -> dict[str, Any]:
    """A table as the graph's inputs."""
    table, inputs = schema.encode(X), {}
    matrix = table.matrix.toarray() if schema.sparse else table.matrix
    for j, (name, is_string) in enumerate(
        zip(input_names(schema), takes_strings(schema), strict=True)
    ):
        if is_string:
            cells = pd.DataFrame(table.source).iloc[:, j]
            inputs[name] = np.array(
                [["" if pd.isna(c) else spelling(c)] for c in cells], dtype=object
            )
        else:
            inputs[name] = matrix[:, [j]]
    return inputs


def run(graph: onnx.ModelProto, inputs: dict[str, Any]) -> tuple[Any, Floats]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        graph.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    return session.run(list(OUTPUTS), inputs)


def check(model: TableClassifier, graph: onnx.ModelProto) -> None:
    schema = model.schema_
    rows = probe_rows(model)
    if not schema.named:
        rows = rows.reindex(columns=schema.names)
    for name, known in zip(schema.names, schema.categories, strict=True):
        if "" in known:  # the graph has no other way to say that the cell is missing
            rows[name] = rows[name].fillna("")
    with without_notes():
        try:
            expected = model.predict_proba(rows)
        except ValueError:  # a pipeline without an imputer
            rows = rows[: N_ROWS // 2]
            expected = model.predict_proba(rows)
        proba = run(graph, feed(schema, rows))[1]
    gaps = np.nan_to_num(np.abs(proba - expected), nan=1).max(axis=1)
    if (gaps > TOLERANCE).any():
        raise InputError(
            f"The graph's probabilities differ from the model's on {(gaps > TOLERANCE).sum()} of "
            f"{len(rows)} probe rows, by up to {gaps.max():.2g}, so nothing was written. Upgrade "
            f"onnxruntime (this is {onnxruntime.__version__}), or deploy the model file itself."
        )
