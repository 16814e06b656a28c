"""Text: its length, and its n-grams."""

import numpy as np

from .graph import Value

_PADDING = "<>"  # no character


def _characters(cells: Value) -> Value:
    """Each row's characters after a space, which keeps the result from having no columns."""
    spaced = cells.graph.op("StringConcat", " ", cells).reshape(-1)
    return spaced.op("Tokenizer", separators=[""], mark=0, mincharnum=1, pad_value=_PADDING)


def text_length(cells: Value) -> Value:
    length = _characters(cells).op("Equal", _PADDING).op("Not").cast(float).sum() - 1.0
    return (length > 0.0).where(length, np.nan)
