"""From the graph's inputs to the schema's matrix."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from string import ascii_lowercase, ascii_uppercase

import numpy as np

from .._typing import Ints
from ..tables.cells import CATEGORY, TEXT, Lookup
from ..tables.schema import LARGEST_NUMBER, Schema
from .graph import Graph, NotExportableError, Value
from .parts import transform

OUTPUTS = ("label", "probabilities")
_LOWER_ASCII = str.maketrans(ascii_uppercase, ascii_lowercase)


@dataclass(frozen=True, eq=False)
class GraphTable:
    """The twin of a `Table`."""

    schema: Schema
    matrix: Value
    texts: dict[int, Value] = field(default_factory=dict)
    computed: dict[object, Value] = field(default_factory=dict)

    def once(self, key: object, compute: Callable[[], Value]) -> Value:
        if key not in self.computed:
            self.computed[key] = compute()
        return self.computed[key]

    def encoded(self, step: object) -> Value:
        """Members share encoders, and encoders share steps."""
        return self.once(step, lambda: transform(step, self))

    def block(self, cut: Callable[[Value], Value]) -> "GraphTable":
        return GraphTable(self.schema, cut(self.matrix), {j: cut(v) for j, v in self.texts.items()})

    def of_columns(self, columns: Ints) -> "GraphTable":
        texts = {i: self.texts[j] for i, j in enumerate(columns.tolist()) if j in self.texts}
        return GraphTable(self.schema.of_columns(columns), self.matrix.columns(columns), texts)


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
    return [schema.kinds[i] in (CATEGORY, TEXT) for i in schema.used]


def read_inputs(graph: Graph, schema: Schema) -> GraphTable:
    strings = takes_strings(schema)
    inputs = [
        graph.input(name, str if is_string else float)
        for name, is_string in zip(input_names(schema), strings, strict=True)
    ]
    columns = list(inputs)
    for j in np.flatnonzero(strings):
        # Free text has no categories. Its length, which only dynamic rules read, is left out.
        columns[j] = _codes(inputs[j], schema.categories[schema.used[j]])
    return GraphTable(
        schema, _tame(graph.hstack(columns)), {j: inputs[j] for j in schema.text_columns}
    )


def _codes(cells: Value, known: list[str]) -> Value:
    """The twin of `Lookup`. The runtime lowers A to Z alone, so other spellings are listed."""
    lookup, loose = Lookup(known), {"": -1}
    for bare in map(str.strip, known):
        for spelling in (bare, bare.lower(), bare.upper(), bare.title(), f"{bare}.0"):
            loose.setdefault(spelling.translate(_LOWER_ASCII), lookup.find_loosely(spelling))
    exact = {"": -1} | {text: code for code, text in enumerate(known)}
    # The operator refuses an empty input, and "C" is the one locale that every machine has.
    flat = cells.reshape(-1).op("Concat", np.array(["."], dtype=object), axis=0)
    lowered = flat.op("StringNormalizer", case_change_action="LOWER", locale="C")
    codes = _coded(cells, exact)
    fallback = _coded(lowered, loose).op("Slice", [0], [-1]).reshape(-1, 1)
    return codes.op("IsNaN").where(fallback, codes)


def _coded(cells: Value, codes: dict[str, int]) -> Value:
    values = np.array([np.nan if code < 0 else code for code in codes.values()], dtype=float)
    return cells.mapped(np.array(list(codes), dtype=object), values, np.nan)


def _tame(matrix: Value) -> Value:
    size = matrix.op("Abs")
    large = (size < np.inf).where(matrix.op("Sign") * LARGEST_NUMBER, np.nan)
    return (size < LARGEST_NUMBER).where(matrix, large)


def as_numbers(X: GraphTable | Value) -> Value:
    """What a member that reads the user's own table gets, if that is all numbers."""
    if isinstance(X, Value):
        return X
    if any(takes_strings(X.schema)) or X.schema.dates.any():
        raise NotExportableError("a pipeline that reads categories, dates or text itself")
    return X.matrix


def as_rows(X: GraphTable | Value, schema: Schema) -> GraphTable:
    """The table as a classifier within a classifier reads it, through a schema of its own."""
    if isinstance(X, GraphTable) and X.schema is schema:
        return X
    if isinstance(X, Value):
        matrix = X if len(schema.used) == len(schema.names) else X.columns(schema.used)
        return GraphTable(schema, _tame(matrix))
    outer = X.schema
    if [outer.kinds[i] for i in outer.used] != schema.kinds or schema.texts:
        raise NotExportableError("a classifier that reads the columns differently")
    if not outer.categorical.any():
        return replace(X, schema=schema, computed={})
    columns = [X.matrix.columns([j]) for j in range(len(outer.used))]
    for j in np.flatnonzero(outer.categorical):
        codes = np.array(
            [*map(Lookup(schema.categories[j]).find, outer.categories[outer.used[j]]), -1]
        )
        columns[j] = columns[j].filled(-1.0).cast(int).look_up(np.where(codes < 0, np.nan, codes))
    return GraphTable(schema, X.matrix.graph.hstack(columns))
