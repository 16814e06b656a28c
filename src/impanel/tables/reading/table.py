"""One file to one frame."""

from collections.abc import Iterable
from os import PathLike

import pandas as pd

from ...errors import InputError, note
from ..cells import CATEGORY
from .columns import ColumnReader
from .dates import looks_like_serial_dates
from .formats import open_table
from .labels import labelled_rows
from .names import LEFT_OUT, default_name, find_column, find_columns, is_position
from .options import ReadOptions
from .rows import data_rows
from .source import open_source


def read_table(
    path: str | PathLike[str],
    *,
    target: str | int | None = None,
    sep: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    skip_rows: int | None = None,
    header: bool | None = None,
    na: str | Iterable[str] | None = None,
    sheet: str | int | None = None,
    date_order: str | None = None,
    similar_labels: str | None = None,
    drop: str | Iterable[str | int] = (),
    categorical: str | Iterable[str | int] = (),
) -> pd.DataFrame:
    """Read delimited text, a workbook, ARFF, svmlight or Parquet.

    Parameters
    ----------
    path : str or path
        The file, which may be gzipped. "-" is standard input.
    target : str or int, optional
        The label column, by name or position. It stays text, as typed, and rows without a
        label are skipped.
    sep, encoding, decimal : str, optional
        The separator, the encoding and the decimal mark. Each is detected unless given.
    skip_rows : int, optional
        Lines to pass over at the top. Unless given, title rows are found.
    header : bool, optional
        Whether the first row holds names. Unless given, one that looks like data is an error.
    na : str or list of str, optional
        What marks a missing feature, in place of `?`, `NA` and the like.
    sheet : str or int, optional
        A workbook's sheet. Unless given, it is the first that holds `target`.
    date_order : {"dmy", "mdy", "ymd"}, optional
        How to read 01/02/03, where the file does not show it.
    similar_labels : {"merge", "keep"}, optional
        What to do with labels and categories such as `Yes` and `yes`. Unless given, such labels
        are an error, and such categories are kept apart with a warning.
    drop, categorical : str or list, optional
        Columns to leave out, and columns to keep as text though they look like numbers.

    Returns
    -------
    DataFrame
        Numbers, dates, booleans and text, indexed by position among the file's data rows.
        Sparse files give sparse columns.

    Raises
    ------
    InputError
        If the file cannot be read, or can be read in two ways. The message names the remedy.
    """
    options = ReadOptions(
        sep=sep,
        encoding=encoding,
        decimal=decimal,
        skip_rows=skip_rows,
        header=header,
        na=na,
        sheet=sheet,
        date_order=date_order,
        similar_labels=similar_labels,
        drop=drop,
        categorical=categorical,
    )
    with open_source(path, chunked=False) as source:
        wanted = [] if target is None or is_position(target) else [str(target)]
        raw = open_table(source, wanted, options)
        label = None if target is None else find_column(raw.names, target)
        dropped = set(find_columns(raw.names, options.drop))
        text = set(find_columns(raw.names, options.categorical))
        if label in dropped:
            raise InputError(f"The column {label!r} is the target, so --drop cannot take it.")
        (frame,) = data_rows(raw.chunks(text if label is None else {label, *text}))
        if label is not None:
            frame = labelled_rows(frame, label, options.similar_labels)
        reader = ColumnReader(raw, options)
        reader.learn_date_order(frame)
        columns = {}
        for position, (name, column) in enumerate(frame.items()):
            if name == label:
                columns[name] = column.array
            elif name not in dropped:
                typed = reader.read(column, CATEGORY if name in text else None)
                if raw.headerless or name != default_name(position) or typed.notna().any():
                    columns[name] = typed.array
                if looks_like_serial_dates(typed):
                    note(
                        f"Read column {name!r} as numbers. If they are a spreadsheet's serial "
                        "dates, format the cells as dates and save again."
                    )
    table = pd.DataFrame(columns, index=frame.index, copy=False)
    if left_out := tuple((i, name) for i, name in enumerate(raw.names) if name not in columns):
        table.attrs[LEFT_OUT] = left_out
    return table
