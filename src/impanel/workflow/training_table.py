"""The labelled table that a model learns from, read from files or taken from memory."""

from typing import Any

import pandas as pd

from .._typing import Floats
from ..errors import InputError, listed
from ..io.reading import target_column
from ..io.reading.labels import labelled_rows
from ..io.reading.raw import FILE_WEIGHT
from ..io.reading.table import read_training_table
from ..tables.names import find_columns
from ..tables.screening import refuse_continuous
from .inputs import as_frame, as_weights, column_or_values, is_path, read_options

_FOR_FRAMES_TOO = ("drop", "categorical", "similar_labels")


def read_labelled(
    table: Any, target: Any, reading: dict[str, Any], weight: Any = None, seed: int = 0
) -> tuple[pd.DataFrame, pd.Series, Floats | None]:
    """Return the features, the labels and any weights, of the rows that have a label.

    The features and labels are indexed by position among the table's rows. `seed` draws the
    sample, if a file is too large to train on.
    """
    if is_path(table):
        whole = X = read_training_table(table, target, read_options(reading), seed)
        if FILE_WEIGHT in X:
            own_weights = X.pop(FILE_WEIGHT)
            weight = own_weights if weight is None else weight
        refuse_continuous(y := X.pop(target_column(X, target)))
    else:
        whole = as_frame(table).reset_index(drop=True)
        X, y = _from_frame(whole, target, reading)
    if weight is None:
        return X, y, None
    weights = column_or_values(whole, weight, "weight")
    return X.drop(columns=weights.name, errors="ignore"), y, as_weights(weights.loc[y.index])


def _from_frame(
    frame: pd.DataFrame, target: Any, reading: dict[str, Any]
) -> tuple[pd.DataFrame, pd.Series]:
    options = read_options(reading)
    if of_files := [k for k, v in reading.items() if v is not None and k not in _FOR_FRAMES_TOO]:
        raise InputError(
            f"{listed(of_files)} can only say how to read a file, and this is a frame."
        )
    labels = column_or_values(frame, target, "target")
    texts = labelled_rows(labels.to_frame("y"), "y", options.similar_labels)["y"].rename(
        labels.name
    )
    refuse_continuous(texts)
    by_name = {str(column): column for column in frame.columns}
    dropped, coded = (
        [by_name[name] for name in find_columns(list(by_name), named)]
        for named in (options.drop, options.categorical)
    )
    X = frame.astype(dict.fromkeys(coded, "category")).loc[texts.index]
    is_text = pd.api.types.infer_dtype(labels) == "string"
    y = texts if is_text else labels.loc[texts.index]
    return X.drop(columns=[*dropped, labels.name], errors="ignore"), y
