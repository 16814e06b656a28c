"""JSON Lines: one object for each row. A nested object gives columns such as `address.city`."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from .._runtime.limits import MAX_COLUMNS
from ..errors import InputError
from ..table.names import unique_names
from ..table.notation.numbers import DecimalEvidence
from .header import HEAD_ROWS
from .raw import InputFile, RawTable, Request, check_width, stored_column


def open_json_lines(file: InputFile, request: Request) -> Iterator[RawTable]:
    # Not `pd.read_json`, which rounds long integers beside a null and names no line.
    rows = []
    for number, line in file.lines():
        try:
            rows += [dict(_cells(json.loads(line)))] if line.strip() else []
        except (ValueError, AttributeError, RecursionError):
            raise InputError(
                f"Line {number} is not a whole JSON object. Write one object on each line, or save "
                "the table as CSV."
            ) from None
    keys = list(dict.fromkeys(key for row in rows for key in row))
    check_width(len(keys), MAX_COLUMNS)
    names = unique_names(keys, request.wanted)
    columns = {n: [row.get(key, "") for row in rows] for n, key in zip(names, keys, strict=True)}
    frame = pd.DataFrame({name: stored_column(cells) for name, cells in columns.items()})
    decimals = DecimalEvidence({name: cells[:HEAD_ROWS] for name, cells in columns.items()})
    yield RawTable(names, lambda *_: iter([frame]), decimals)


def _cells(record: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _cells(value, f"{prefix}{key}.")
        elif isinstance(value, list):
            yield prefix + key, json.dumps(value, ensure_ascii=False)
        else:
            yield prefix + key, "" if value is None else value
