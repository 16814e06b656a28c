"""From the graph's inputs to the schema's matrix."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._runtime.types import Ints
from ..table.categories import UNSEEN
from ..table.column import N_STAND_INS
from ..table.notation.numbers import LARGEST_NUMBER
from ..table.schema import Schema
from ..table.unseen import rare_codes, stand_in_codes
from .graph import Graph, NotExportableError, Value, predict_proba, transform
from .spellings import category_codes

OUTPUTS = ("label", "probabilities")
_NOT_A_TIME = -(2.0**63)  # what NumPy makes of a missing date when it casts one to a number
_MOST_DAYS = 3e6  # since 1970, which is past the year 9999


@dataclass(frozen=True, eq=False)
class GraphTable:
    """The twin of a `Table`."""

    schema: Schema
    matrix: Value
    strings: dict[int, Value] = field(default_factory=dict)  # the cells of categories and texts
    unseen: Value | None = None  # which cells of the matrix hold an unseen category
    computed: dict[object, Value] = field(default_factory=dict)

    def once(self, key: object, compute: Callable[[], Value]) -> Value:
        if key not in self.computed:
            self.computed[key] = compute()
        return self.computed[key]

    def encoded(self, step: object) -> Value:
        """Members share encoders, and encoders share steps."""
        return self.once(step, lambda: transform(step, self))

    def of_columns(self, columns: Ints) -> "GraphTable":
        strings = {i: self.strings[j] for i, j in enumerate(columns.tolist()) if j in self.strings}
        return GraphTable(self.schema.of_columns(columns), self.matrix.columns(columns), strings)


def input_names(schema: Schema) -> list[str]:
    """The columns' own names, with underscores after one that is empty or an output's."""
    names, taken = [], {"", *OUTPUTS, *schema.used_names}
    for name in schema.used_names:
        if name in ("", *OUTPUTS):
            while name in taken:
                name += "_"
            taken.add(name)
        names.append(name)
    return names


def takes_strings(schema: Schema) -> list[bool]:
    return (schema.categorical | schema.free_text).tolist()


def declare_inputs(graph: Graph, schema: Schema) -> list[Value]:
    pairs = zip(input_names(schema), takes_strings(schema), strict=True)
    inputs = [graph.input(name, str if is_string else float) for name, is_string in pairs]
    for j in np.flatnonzero(schema.dates).tolist():
        days = inputs[j].op("Equal", _NOT_A_TIME).where(np.nan, inputs[j])
        size = days.op("Abs")
        fault = f"Pass {input_names(schema)[j]} as days since 1970, not in seconds or smaller units"
        inputs[j] = days.checked((size > _MOST_DAYS).op("And", size < np.inf), fault)
    return inputs


def read_columns(schema: Schema, cells: list[Value]) -> GraphTable:
    """The twin of `Schema.encode`. Each of `cells` is a matrix of one column."""
    graph, columns = cells[0].graph, list(cells)
    strings = {j: cells[j] for j in np.flatnonzero(takes_strings(schema)).tolist()}
    for j in strings:  # a text's length is left out, as only dynamic rules read it
        columns[j] = cells[j].per_row([np.nan])
    if not (categories := schema.category_columns):
        return GraphTable(schema, _bounded(graph.hstack(columns)), strings)
    codes = category_codes([cells[j] for j in categories], [c.lookup for c in categories.values()])
    for place, j in enumerate(categories):
        columns[j] = codes.columns([place]).cast(float)
    matrix = graph.hstack(columns)
    unseen = matrix.op("Equal", float(UNSEEN)).op("And", schema.categorical)
    matrix = (matrix < 0.0).op("And", schema.categorical).where(np.nan, matrix)
    return GraphTable(schema, _bounded(matrix), strings, unseen)


def answer(model: Any, rows: GraphTable) -> Value:
    """The twin of `with_stand_ins`: a classifier's probabilities for rows of its own schema."""
    if (rare := rare_codes(model.schema_)) and rows.unseen is not None:
        in_place = np.array([rare.get(j, np.nan) for j in range(len(rows.schema))], dtype=float)
        matrix = rows.unseen.where(in_place, rows.matrix)
        rows = GraphTable(rows.schema, matrix, rows.strings, rows.unseen)
    columns, codes = stand_in_codes(model.schema_)
    if not columns or rows.unseen is None:
        return predict_proba(model, rows)
    graph, stand_ins = rows.matrix.graph, np.full((N_STAND_INS, len(rows.schema)), np.nan)
    stand_ins[:, columns] = codes
    unseen = rows.unseen.op("And", ~np.isnan(stand_ins[0]))
    wanted = (unseen.cast(int).sum() > 0).op("Or", np.arange(N_STAND_INS) == 0)
    origins, copies = (wanted.op("NonZero").op("Gather", axis) for axis in range(2))
    matrix = origins.look_up(unseen).where(copies.look_up(stand_ins), origins.look_up(rows.matrix))
    strings = {j: origins.look_up(cells) for j, cells in rows.strings.items()}
    proba = predict_proba(model, GraphTable(rows.schema, matrix, strings))
    zeros = rows.matrix.per_row(np.zeros(len(model.classes_)))
    totals = graph.op("ScatterND", zeros, origins.reshape(-1, 1), proba, reduction="add")
    return totals / wanted.cast(float).sum()


def _bounded(matrix: Value) -> Value:
    size = matrix.op("Abs")
    large = (size < np.inf).where(matrix.op("Sign") * LARGEST_NUMBER, np.nan)
    return (size < LARGEST_NUMBER).where(matrix, large)


def numeric_input(X: GraphTable | Value) -> Value:
    """What a member that reads the user's own table gets, if that is all numbers."""
    if isinstance(X, Value):
        return X
    if any(takes_strings(X.schema)) or X.schema.dates.any():
        raise NotExportableError("a pipeline that reads categories, dates or text itself")
    return X.matrix


def as_rows(X: GraphTable | Value, schema: Schema) -> GraphTable:
    """The table as a classifier within a classifier reads it, through a schema of its own."""
    if isinstance(X, Value):
        matrix = X if len(schema) == len(schema.names) else X.columns(schema.used)
        return GraphTable(schema, _bounded(matrix))
    if [column.kind for column in X.schema] != list(schema.kinds.values()):
        raise NotExportableError("a classifier that reads the columns differently")
    if not X.strings:
        return GraphTable(schema, X.matrix)
    cells = [X.strings.get(j) or X.matrix.columns([j]) for j in range(len(schema))]
    return read_columns(schema, cells)
