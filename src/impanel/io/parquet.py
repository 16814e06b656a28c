"""Parquet, through the optional pyarrow."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from .._runtime.limits import MAX_COLUMNS
from ..errors import InputError
from ..table.cells import lacks_digits
from ..table.names import unique_names
from .raw import InputFile, RawTable, Request, check_width

_CHUNK_ROWS = 50_000


def open_parquet(file: InputFile, request: Request) -> Iterator[RawTable]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError("Reading Parquet needs pyarrow: pip install pyarrow.") from None
    source = file.path if file.on_disk else file.in_memory()
    with _as_input_error():
        # This registers pandas' period type, without which periods are read as integers.
        pyarrow.array(pd.array([], dtype="period[D]"))
        # In nanoseconds, an INT96 stamp past 2262 would wrap around.
        parquet = pyarrow.parquet.ParquetFile(source, coerce_int96_timestamp_unit="us")
        # pandas stores an unnamed index as a column, though nobody meant it as one.
        fields = [f for f in parquet.schema_arrow if not f.name.startswith("__index_level_")]
    check_width(len(fields), MAX_COLUMNS)
    stored = [field.name for field in fields]
    names = unique_names(stored, request.wanted)

    def chunks(as_typed: Collection[str], _: str) -> Iterator[pd.DataFrame]:
        with _as_input_error():
            for batch in parquet.iter_batches(_CHUNK_ROWS, columns=stored):
                pairs = zip(names, batch.columns, strict=True)
                yield pd.DataFrame({name: _series(one, name in as_typed) for name, one in pairs})

    text = [name for name, field in zip(names, fields, strict=True) if "string" in str(field.type)]
    yield RawTable(names, chunks, declared_text=set(text))


def _series(cells: Any, as_typed: bool) -> pd.Series:
    import pyarrow

    if pyarrow.types.is_nested(cells.type):
        return pd.Series([None if cell is None else str(cell) for cell in cells.to_pylist()])
    column = cells.to_pandas(integer_object_nulls=as_typed)
    return cells.to_pandas(integer_object_nulls=True) if lacks_digits(column) else column


@contextmanager
def _as_input_error() -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise InputError(f"The Parquet file is damaged or cut short ({error}).") from None
