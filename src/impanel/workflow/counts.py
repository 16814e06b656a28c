"""Weights that count cases. Such rows are written out, so that every later step sees the cases."""

import numpy as np
import pandas as pd

from ..errors import InputError, note
from ..io.sources import LabelledRows

_MOST_ROWS, _MOST_CELLS = 200_000, 10_000_000  # that writing out may add
_SHARE_UNDER_TWO_LABELS, _SHARE_OF_COMBINATIONS = 0.25, 0.5


def weights_are_counts(
    rows: LabelledRows, told: bool | None, features: pd.DataFrame, is_usual: bool = False
) -> bool:
    """As the user `told`, or else as the table looks, with a note that says which was assumed.

    `is_usual` says that such tables have had counts before.
    """
    weights = rows.weights
    is_whole = weights is not None and bool((weights % 1 == 0).all())
    if told and not is_whole:
        raise InputError("--counts needs --weight with a column of whole numbers.")
    if told is not None or weights is None or not is_whole or weights.max() <= 1:
        return bool(told)
    if are_counts := is_usual or _is_a_tally(features, rows.y):
        note(
            f"The weights are taken as counts, so the {len(weights):,} rows stand for "
            f"{weights.sum():,.0f} cases. If they are survey weights, the intervals are too "
            "narrow: add --no-counts (in Python, counts=False)."
        )
    else:
        note(
            "The weights are taken as survey weights, so each row is one case however much it "
            "weighs. If they count cases, add --counts (in Python, counts=True)."
        )
    return are_counts


def _is_a_tally(features: pd.DataFrame, y: pd.Series) -> bool:
    """Whether each combination of cells and label comes once, where a sample's would repeat."""
    if not features.shape[1]:
        return False
    cells = pd.util.hash_pandas_object(features, index=False).to_numpy()
    if pd.DataFrame({"cells": cells, "label": y.to_numpy()}).duplicated().any():
        return False
    if pd.Index(cells).duplicated(keep=False).mean() >= _SHARE_UNDER_TWO_LABELS:
        return True
    values = features.nunique(dropna=False).to_numpy()
    fills_the_grid = np.log(values).sum() <= np.log(len(y) / _SHARE_OF_COMBINATIONS)
    return bool(fills_the_grid and values.max() <= len(y) / 2)


def written_out(rows: LabelledRows) -> LabelledRows:
    """A row for each case, under the index of the row that counted it.

    Of too many cases, fewer are written and weigh more. No row is written more often than it
    counts, so neither the intervals nor the privacy rule take it for more people than it is.
    """
    assert rows.weights is not None
    counts = copies = rows.weights.to_numpy()
    most = min(_MOST_ROWS, _MOST_CELLS // max(rows.X.shape[1], 1))
    if is_thinned := counts.sum() > most + len(counts):
        # Half of the room is shared equally, so that a rare kind of case keeps enough rows.
        shares = (counts / counts.sum() + 1 / len(counts)) / 2
        copies = np.minimum(counts, np.ceil(most * shares))
        note(
            f"The {counts.sum():,.0f} cases are written out as {copies.sum():,.0f} weighted rows, "
            "so the intervals are wider than they need be."
        )
    places = np.repeat(np.arange(len(counts)), copies.astype(np.intp))
    weights = rows.weights.iloc[places] / copies[places] if is_thinned else None
    return LabelledRows(rows.X.iloc[places], rows.y.iloc[places], weights, rows.by.iloc[places])
