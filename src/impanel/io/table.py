"""`read_table`: one file to one frame."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

import pandas as pd

from ..errors import InputError, note
from .for_model import read_like
from .options import ReadOptions
from .parts import Location
from .raw import FILE_WEIGHT
from .training import read_training_file


def read_table(
    path: Location,
    *,
    target: str | int | None = None,
    like: Any = None,
    sep: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    skip_rows: int | None = None,
    header: bool | None = None,
    na: str | Iterable[str] | None = None,
    sheet: str | int | None = None,
    query: str | None = None,
    date_order: str | None = None,
    similar_labels: str | None = None,
    drop: str | Iterable[str | int] = (),
    categorical: str | Iterable[str | int] = (),
    numeric: str | Iterable[str | int] = (),
) -> pd.DataFrame:
    """Read delimited text, a workbook, ARFF, svmlight, Parquet or the answer to a query.

    Parameters
    ----------
    path : str, path or list
        A file, which may be gzipped, or "-" for standard input. The files of a folder, a pattern
        or a list are read as one table. With `query`, a database's URL or an SQLite file.
    target : str or int, optional
        The label column, by name or position. It stays text, as typed, and rows without a
        label are skipped.
    like : fitted model, optional
        Read the model's columns as its training table was read, and give them the model's names.
        `8.500` is then 8500 if training had decimal commas, whatever else this file holds.
    sep, encoding, decimal : str, optional
        The separator, the encoding and the decimal mark. Each is detected unless given.
    skip_rows : int, optional
        Lines to pass over at the top. Unless given, title rows are found.
    header : bool, optional
        Whether the first row holds names. Unless given, one that looks like data is an error.
    na : str or list of str, optional
        What marks a missing feature, in place of `?`, `NA` and the like.
    sheet : str or int, optional
        A workbook's sheet. Unless given, all that have the header of the first with `target`.
    query : str, optional
        The SQL whose answer is the table.
    date_order : {"dmy", "mdy", "ymd"}, optional
        How to read 01/02/03, where the file does not show it.
    similar_labels : {"merge", "keep"}, optional
        What to do with labels and categories such as `Yes` and `yes`. Unless given, they are one
        value, except in a column that shows that letter case matters, with `aB` beside `Ab`.
    drop, categorical, numeric : str or list, optional
        Columns to leave out, to keep as text though they look like numbers, and to read as
        numbers though they look like codes.

    Returns
    -------
    DataFrame
        Numbers, dates, durations, booleans and text, indexed by position among the file's data
        rows. Sparse files give sparse columns. Its `attrs` tell a model that is fitted on it how
        each column was written.

    Raises
    ------
    InputError
        If the file cannot be read, or can be read in two ways. The message names the remedy.
    """
    given = locals()
    options = ReadOptions(**{option.name: given[option.name] for option in fields(ReadOptions)})
    if like is None:
        table, _ = read_training_file(path, target, options)
        if FILE_WEIGHT in table:
            note("The rows have weights, which are left out. impanel.fit(path) would use them.")
            del table[FILE_WEIGHT]
        return table
    if not hasattr(like, "schema_"):
        raise InputError("like= takes a fitted impanel model, such as the result of load(path).")
    return read_like(path, like.schema_, options, target, list(getattr(like, "classes_", ())))
