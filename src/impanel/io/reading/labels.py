"""Labels stay as typed, but two spellings of one class must not pass for two classes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...errors import InputError, listed, note
from ...tables.cells import Lookup
from ...tables.notation.values import MISSING, Values, code_value
from .rows import counted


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
        note(
            f"Skipped {counted(unlabelled.sum(), 'row')} without a label, "
            f"starting at data row {unlabelled.idxmax() + 1}."
        )
        return frame[~unlabelled]
    return frame


def _read_labels(column: pd.Series, similar: str | None, classes: Sequence[str]) -> pd.Series:
    """The labels as text, missing where empty. A model's `classes` are the spellings to prefer."""
    values = Values.of(column).without(frozenset({""}))
    labels, known = values.texts, Lookup(classes)
    if len(set(labels)) < len(labels):
        note("Some labels differ only in the spaces around them. They count as one.")
    for marker in sorted(MISSING.intersection(labels).difference(classes)):
        note(f"The label {marker!r} counts as a class. To skip those rows, leave it empty.")
    # A program may write the class 1 as 1.0 or TRUE, and a frame's class may have padding.
    found = {label: classes[at] for label in labels if (at := known.find(label)) >= 0}
    same = {x: to for x, to in found.items() if code_value(x) is not None or x == to.strip()}
    strays = {} if similar == "keep" else values.strays(classes)
    strays = {stray: usual for stray, usual in strays.items() if stray not in same}
    for stray in strays:
        if similar is None and code_value(stray) is None:
            row = column.index[values.locate(np.array(labels) == stray)[1]] + 1
            raise InputError(
                f"The labels {strays[stray]!r} and {stray!r} (data row {row}) "
                "differ only in letter case, spaces or spelling. Pass --similar-labels merge if "
                "they are one class, or --similar-labels keep if they are two."
            )
    if strays:
        note(f"Merged the labels {listed(strays)} into {listed(strays.values())}.")
    return values.as_categories(strays | same)
