"""Labels stay as typed, but two spellings of one class must not pass for two classes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..errors import InputError, listed, note
from ..table.categories import (
    Lookup,
    na_is_a_code,
    rows_by_spelling,
    usual_spellings,
    without_final_points,
)
from ..table.notation.values import MISSING, Values
from ..table.spellings import EXACT, LOOSE
from .rows import counted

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
    rows = rows_by_spelling(values.texts, values.counts)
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
        for label, usual in dotted.items() if similar is None else ():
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
