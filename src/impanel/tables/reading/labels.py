"""Labels stay as typed, but two spellings of one class must not pass for two classes."""

import re
import unicodedata
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from ...errors import InputError, listed, note
from .raw import MISSING, as_text, distinct, spread, tidy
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
    codes, values = distinct(column)
    typed = [as_text(value) for value in values]
    labels = [text if text in classes else tidy(text) for text in typed]
    if len({text.strip() for text in typed} - {""}) < len({text for text in typed if text.strip()}):
        note("Some labels differ only in the spaces around them. They count as one.")
    for marker in sorted(MISSING.intersection(labels).difference(classes)):
        note(f"The label {marker!r} counts as a class. To skip those rows, leave it empty.")
    if similar != "keep":
        strays = stray_spellings(labels, codes, classes)
        if strays and similar is None:
            stray = next(iter(strays))
            row = column.index[np.argmax(codes == labels.index(stray))] + 1
            raise InputError(
                f"The labels {strays[stray]!r} and {stray!r} (data row {row}) differ only in "
                "letter case, spaces or spelling. Pass --similar-labels merge if they are one "
                "class, or --similar-labels keep if they are two."
            )
        if strays:
            note(f"Merged the labels {listed(strays)} into {listed(strays.values())}.")
        labels = [strays.get(label, label) for label in labels]
    if labels == values and all(labels) and column.dtype == "str":
        return column
    return spread(labels, codes, column, np.array([not label for label in labels], dtype=bool))


def stray_spellings(texts: list[str], codes: np.ndarray, known: Collection[str]) -> dict[str, str]:
    """For each text that only respells a `known` or a commoner one, that other spelling."""
    commonest_first = [texts[i] for i in np.argsort(-np.bincount(codes), kind="stable")]
    usual: dict[str, str] = {}
    for text in [*known, *commonest_first]:
        usual.setdefault(_gist(text), text)
    spellings = {text: usual[_gist(text)] for text in texts if text not in known}
    return {text: other for text, other in spellings.items() if text != other}


def _gist(label: str) -> str:
    """What `Yes`, `yes.` and `y es` share, or `1` and `1.0`."""
    squeezed = "".join(unicodedata.normalize("NFKC", label).casefold().split())
    return re.sub(r"(?<=[^.])\.0*$", "", squeezed)
