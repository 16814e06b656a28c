"""Dicts as a table, without the frame that takes longer to build than most models to answer.

Only cells with one plain reading are taken here. For any other, the schema reads the records as a
frame, so results and messages are those of a frame.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from functools import partial
from math import isfinite, nan
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from .column import Column
from .notation.record import DATE, DURATION, NUMBER, TEXT, TRUTH
from .notation.values import spelling
from .schema import LARGEST_NUMBER, Schema, Table
from .texts import Texts

_MOST_RECORDS = 200  # a frame reads more than these faster
_NUMBERS = frozenset({float, int, bool, np.float64, np.int64, np.bool_})
_ISO_DATE = re.compile(r"(18|19|20|21)\d\d-\d\d-\d\d([T ]([01]\d|2[0-3]):\d\d(:\d\d)?)?", re.ASCII)
_EPOCH = datetime(1970, 1, 1)

CellReader = Callable[[Any], float]
_READERS: WeakKeyDictionary[Schema, list[tuple[str, CellReader]]] = WeakKeyDictionary()


def plain_records(schema: Schema, X: Any) -> Table | None:
    """The table of one dict or of a short list of them, if all that the model reads is plain."""
    records = [X] if type(X) is dict else X
    if type(records) is not list or not 0 < len(records) <= _MOST_RECORDS or schema.has_markers:
        return None
    if not all(type(record) is dict for record in records):
        return None
    if (readers := _READERS.get(schema)) is None:
        readers = _READERS[schema] = _readers(schema)
    with suppress(KeyError, ValueError, OverflowError):
        matrix = np.array([[read(record[name]) for name, read in readers] for record in records])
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


def _readers(schema: Schema) -> list[tuple[str, CellReader]]:
    by_form = {NUMBER: _number, TRUTH: _number, DATE: _days, DURATION: _missing, TEXT: _text}
    readers: list[CellReader] = [by_form[column.notation.form] for column in schema]
    for j in np.flatnonzero(schema.free_text).tolist():
        readers[j] = _text
    for j, column in schema.category_columns.items():
        readers[j] = partial(_code, column)
    return list(zip(schema.used_names, readers, strict=True))


def _number(cell: Any) -> float:
    if type(cell) not in _NUMBERS:
        return _missing(cell)
    if -LARGEST_NUMBER <= (number := float(cell)) <= LARGEST_NUMBER:
        return number
    return np.copysign(LARGEST_NUMBER, number) if isfinite(number) else nan


def _days(cell: Any) -> float:
    text = cell.isoformat() if isinstance(cell, date) else cell
    if type(text) is not str or not _ISO_DATE.fullmatch(text):
        return _missing(cell)
    return (datetime.fromisoformat(text) - _EPOCH).total_seconds() / 86_400


def _code(column: Column, cell: Any) -> float:
    if type(cell) is not str:
        if type(cell) not in _NUMBERS or cell != cell:
            return _missing(cell)
        cell = spelling(cell)
    return column.code(cell)


def _text(cell: Any) -> float:
    return nan if type(cell) is str else _missing(cell)  # its length is filled in later


def _missing(cell: Any) -> float:
    if cell is None or (type(cell) is float and cell != cell):
        return nan
    raise ValueError("not a plain cell")


def _texts(records: list[dict[str, Any]], schema: Schema, column: int) -> Texts:
    name = schema[column].name
    cells = [record[name] for record in records]
    strings = ["" if cell is None or cell != cell else spelling(cell) for cell in cells]
    return Texts.read(name, strings, np.arange(len(strings)), schema[column].blanks)
