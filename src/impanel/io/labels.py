"""The labels and weights of a table's rows.

Labels stay as typed, but two spellings of one class must not pass for two classes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, counted, listed, note
from ..table.categories import Lookup, na_is_a_code, usual_spellings, without_final_points
from ..table.cells import MISSING, Values
from ..table.names import find_column
from ..table.spellings import EXACT, LOOSE
from .raw import FILE_WEIGHT

# Programs write these where they have no value. The other markers may be somebody's answer.
_WRITTEN_FOR_NO_LABEL = MISSING - {"?", "N/A", "n/a", "NULL", "null"} | {""}


def labelled_rows(
    frame: pd.DataFrame, label: str, similar: str | None, classes: Sequence[str] = ()
) -> pd.DataFrame:
    """The rows that have a label, with the labels read."""
    frame = frame.copy(deep=False)
    frame[label] = _read_labels(frame[label], similar, classes)
    unlabelled = frame[label].isna()
    if unlabelled.all():
        raise InputError(f"No row has a label: the column {label!r} is empty.")
    if unlabelled.any():
        advice = " With a model, `impanel predict --unsure 100` lists those to label next."
        note(
            f"Skipped {counted(unlabelled.sum(), 'row')} without a label, "
            f"starting at data row {unlabelled.idxmax() + 1}.{'' if classes else advice}"
        )
        return frame[~unlabelled]
    return frame


def _read_labels(column: pd.Series, similar: str | None, classes: Sequence[str]) -> pd.Series:
    """The labels as text, missing where a row has none. A model's `classes` give the spellings."""
    values = Values.of(column)
    unlabelled = _WRITTEN_FOR_NO_LABEL.difference(classes)
    values = values.without(unlabelled - {"NA"} if na_is_a_code(values.texts) else unlabelled)
    rows = values.rows
    for marker in sorted(MISSING.intersection(rows).difference(classes)):
        note(f"The label {marker!r} counts as a class. To skip those rows, leave it empty.")
    matching = {"keep": EXACT, "merge": LOOSE}.get(similar or "", "")
    known = Lookup(classes, matching or LOOSE)
    of_classes = {label: classes[at] for label in rows if (at := known.find(label)) >= 0}
    new = {label: count for label, count in rows.most_common() if label not in of_classes}
    merged = usual_spellings(new, matching)[0]
    if similar != "keep":
        dotted = without_final_points([*classes, *(label for label in new if label not in merged)])
        dotted = {label: usual for label, usual in dotted.items() if label in new}
        if dotted and similar is None:
            label, usual = next(iter(dotted.items()))
            row = column.index[values.locate(np.array(values.texts) == label)[1]] + 1
            raise InputError(
                f"The labels {usual!r} and {label!r} (data row {row}) differ only in a final "
                "point. Pass --similar-labels merge if they are one class, or --similar-labels "
                "keep if they are two."
            )
        merged = {label: dotted.get(usual, usual) for label, usual in merged.items()} | dotted
    if merged:
        note(f"Merged the labels {listed(merged)} into {listed(merged.values())}.")
    return values.as_categories(merged | of_classes)


def labels_in(
    frame: pd.DataFrame, target: Any, similar: str | None, classes: Sequence[str] = ()
) -> pd.Series:
    """The labels of a frame's rows that have one. Texts are tidied as those of a file are."""
    labels = _column_or_values(frame, target, "target")
    name = str(labels.name)
    texts = labelled_rows(labels.to_frame(name), name, similar, classes)[name]
    is_text = pd.api.types.infer_dtype(labels) == "string"
    return texts.rename(labels.name) if is_text else labels.loc[texts.index]


def weights_in(frame: pd.DataFrame, weight: Any, rows: pd.Index) -> pd.Series | None:
    """The checked weights of these `rows`: those given, times any that the file has."""
    if weight is None and FILE_WEIGHT not in frame:
        return None
    column = frame[FILE_WEIGHT] if weight is None else _column_or_values(frame, weight, "weight")
    column = column.loc[rows]
    cells = column.astype(str) if column.dtype.kind in "mM" else column  # times are no weights
    weights = pd.to_numeric(cells, errors="coerce").astype(float)
    if (is_bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        row, cell = next(column[is_bad].items())
        raise InputError(
            f"Every weight in {column.name!r} must be a number, zero or more, but that of data row "
            f"{row + 1} is {'empty' if pd.isna(cell) else listed([cell])}."
        )
    if not weights.any():
        raise InputError(f"Every weight in {column.name!r} is zero, so no row would count.")
    if weight is not None and FILE_WEIGHT in frame:
        return weights * frame[FILE_WEIGHT].loc[rows].to_numpy()
    return weights


def _column_or_values(frame: pd.DataFrame, given: Any, name: str) -> pd.Series:
    """The column that `given` names, or else `given` itself as a column called `name`."""
    if isinstance(given, str | int):
        names = [str(column) for column in frame.columns]
        return frame.iloc[:, names.index(find_column(names, given))]
    if np.ndim(given) != 1 or len(given) != len(frame):
        raise InputError(
            f"{name}= takes the name of a column, or one value for each of the {len(frame):,} rows."
        )
    return pd.Series(given).set_axis(frame.index).rename(getattr(given, "name", None) or name)
