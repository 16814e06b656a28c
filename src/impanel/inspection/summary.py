"""Explanations as plain data, for the command's text, its JSON and its report."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..tables.cells import spelling
from ..tables.schema import Schema, Table
from .effects import Effect
from .explainer import Explainer
from .explanation import Explanation
from .wording import describe_cell

_MOST_VALUES = 20_000_000
_MOST_WORDS = 8


def rows_to_explain(schema: Schema, n_classes: int, most: int) -> int:
    """How many rows a summary explains. Wide rows take long, and many classes take room."""
    width = len(schema.used)
    by_time = most if width <= 100 else max(most * 100 // width, most // 10)
    return max(min(by_time, _MOST_VALUES // (len(schema.names) * n_classes)), 1)


def explain_roughly(explainer: Explainer, table: Table, classes: Any) -> Explanation:
    return Explanation.of(replace(explainer, thorough=False), table, classes)


def column_records(effects: list[Effect]) -> list[dict[str, Any]]:
    return [
        {
            "column": effect.name,
            "importance": effect.importance,
            "class": effect.class_name,
            "direction": effect.direction(),
        }
        for effect in effects
    ]


def row_record(explanation: Explanation, label: int) -> dict[str, Any]:
    """How an explanation's only row comes to its probability of one class."""
    table = explanation._table
    schema, base = table.schema, float(explanation.base_values[0, label])
    values = explanation.values[0, schema.used, label]
    columns = []
    for j in np.argsort(-np.abs(values), kind="stable")[: np.count_nonzero(values)].tolist():
        name = schema.used_names[j]
        record = {
            "column": name,
            "value": describe_cell(table, 0, j),
            "contribution": float(values[j]),
        }
        if words := explanation.words[0].get(name):
            pushes = [(word, float(of[label])) for word, of in words.items() if of[label]]
            record["words"] = dict(sorted(pushes, key=lambda pair: -abs(pair[1]))[:_MOST_WORDS])
        columns.append(record)
    return {
        "class": spelling(explanation.classes[label]),
        "probability": base + float(values.sum()),
        "base_value": base,
        "columns": columns,
    }
