"""One file to one frame."""

from collections.abc import Iterable
from os import PathLike

import pandas as pd

from impanel.errors import InputError, note
from impanel.tables.reading.names import find_column


def read_table(
    path: str | PathLike[str],
    *,
    target: str | int | None = None,
    sep: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    skip_rows: int | None = None,
    header: bool | None = None,
    na: Iterable[str] | None = None,
    sheet: str | None = None,
    drop: Iterable[str] = (),
    categorical: Iterable[str] = (),
) -> pd.DataFrame:
    """Read a table. The column `target` stays text, and rows without a label are skipped."""
    try:
        frame = pd.read_csv(
            path,
            sep=sep or ",",
            encoding=encoding,
            skiprows=skip_rows,
            header=None if header is False else 0,
            dtype=str,
            na_filter=False,
        ).rename(columns=str)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    names = list(frame.columns)
    label = None if target is None else find_column(names, target)
    text = {label, *(find_column(names, name) for name in categorical)}
    for name in names:
        missing = [""] if name == label else ["", "?", "NA", "N/A", *(na or ())]
        frame[name] = frame[name].mask(frame[name].isin(missing))
        numbers = pd.to_numeric(frame[name].str.replace(decimal or ".", "."), errors="coerce")
        if name not in text and numbers.count() == frame[name].count():
            frame[name] = numbers
    if label is not None and (unlabelled := frame[label].isna()).any():
        note(f"Skipped {unlabelled.sum()} rows without a label.")
        frame = frame[~unlabelled]
    frame = frame.drop(columns=[find_column(names, name) for name in drop])
    frame.attrs["file_columns"] = names
    return frame
