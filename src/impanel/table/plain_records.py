"""The fast path from dicts to a table. A frame takes longer to build than most models to predict.

Only cells with one reading are taken here. For any other, the schema reads the records as a
frame, so results and messages are those of a frame.
"""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse

from .cells import spelling
from .schema import Schema, Table
from .texts import Texts

_MOST_RECORDS = 200  # a frame reads more than these faster


def plain_records(schema: Schema, X: Any) -> Table | None:
    """The table of one dict or of a short list of them, or None if a cell needs a frame."""
    records = [X] if type(X) is dict else X
    if type(records) is not list or not 0 < len(records) <= _MOST_RECORDS or schema.has_markers:
        return None
    if not all(type(record) is dict for record in records):
        return None
    parsers = schema.cell_parsers
    with suppress(KeyError, ValueError, OverflowError):
        matrix = np.array([[parse(record[name]) for name, parse in parsers] for record in records])
        texts = {j: _texts(records, schema, j) for j in schema.text_columns}
        for j in texts.keys() - schema.category_columns.keys():
            matrix[:, j] = texts[j].lengths
        return Table(
            schema,
            lambda: schema.encode(records).source,
            sparse.csr_array(matrix) if schema.sparse else matrix,
            texts=texts,
        )
    return None


def _texts(records: list[dict[str, Any]], schema: Schema, column: int) -> Texts:
    name = schema[column].name
    cells = [record[name] for record in records]
    strings = ["" if cell is None or cell != cell else spelling(cell) for cell in cells]
    return Texts.read(name, strings, np.arange(len(strings)), schema[column].blanks)
