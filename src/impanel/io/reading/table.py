"""One file to one frame."""

from collections.abc import Iterable
from math import inf
from os import PathLike
from typing import Any

import pandas as pd

from ...errors import InputError
from ...tables.names import LEFT_OUT, default_name, find_column, find_columns, is_position
from ...tables.notation.inference import Inference
from ...tables.notation.record import NUMBER, TEXT, attach_notations
from .for_model import read_like
from .formats import open_table
from .labels import labelled_rows
from .options import ReadOptions
from .rows import data_rows, joined
from .sampling import sampled
from .source import open_source

_SURELY_FITS = 2**25  # bytes of text


def read_table(
    path: str | PathLike[str],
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
    date_order: str | None = None,
    similar_labels: str | None = None,
    drop: str | Iterable[str | int] = (),
    categorical: str | Iterable[str | int] = (),
    numeric: str | Iterable[str | int] = (),
) -> pd.DataFrame:
    """Read delimited text, a workbook, ARFF, svmlight or Parquet.

    Parameters
    ----------
    path : str or path
        The file, which may be gzipped. "-" is standard input.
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
        A workbook's sheet. Unless given, it is the first that holds `target`.
    date_order : {"dmy", "mdy", "ymd"}, optional
        How to read 01/02/03, where the file does not show it.
    similar_labels : {"merge", "keep"}, optional
        What to do with labels and categories such as `Yes` and `yes`. Unless given, such labels
        are an error, and such categories are kept apart with a warning.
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
        numeric=numeric,
    )
    if like is None:
        return read_training_table(path, target, options)
    if not hasattr(like, "schema_"):
        raise InputError("like= takes a fitted impanel model, such as the result of load(path).")
    return read_like(path, like.schema_, options, target, list(getattr(like, "classes_", ())))


def read_training_table(
    path: str | PathLike[str],
    target: str | int | None,
    options: ReadOptions,
    seed: int | None = None,
) -> pd.DataFrame:
    """As `read_table`. Given a `seed`, a file that is too large to train on is sampled."""
    with open_source(path) as source:
        wanted = [] if target is None or is_position(target) else [str(target)]
        raw = open_table(source, wanted, options, at_once=inf if seed is None else _SURELY_FITS)
        label = None if target is None else find_column(raw.names, target)
        dropped = find_columns(raw.names, options.drop)
        if label in dropped:
            raise InputError(f"The column {label!r} is the target, so --drop cannot take it.")
        forms = dict.fromkeys(find_columns(raw.names, options.numeric), NUMBER)
        forms |= dict.fromkeys(find_columns(raw.names, options.categorical), TEXT)
        as_typed = {label or "", *forms, *(raw.declared_text if raw.marks.separator else ())}
        chunks = data_rows(raw.chunks(as_typed, options.decimal or raw.marks.decimal or "."))
        chunks = (chunk.drop(columns=dropped) if dropped else chunk for chunk in chunks)
        frame = joined(chunks if seed is None or label is None else sampled(chunks, label, seed))
        if label is not None:
            frame = labelled_rows(frame, label, options.similar_labels)
        inference = Inference(
            raw.marks, options.decimal, options.date_order, options.na, options.similar_labels
        )
        features = frame if label is None else frame.drop(columns=label)
        typed = inference.read_all(features, forms, raw.declared_text)
        unnamed = {
            n for i, n in enumerate(raw.names) if n == default_name(i) and not raw.headerless
        }
        columns = {}
        for name in frame:
            column = typed[name][0] if name in typed else frame[name]
            if name not in unnamed or column.notna().any():
                columns[name] = column.array
    table = pd.DataFrame(columns, index=frame.index, copy=False)
    attach_notations(table, {name: notation for name, (_, notation) in typed.items()})
    if left_out := tuple((i, name) for i, name in enumerate(raw.names) if name not in columns):
        table.attrs[LEFT_OUT] = left_out
    return table
