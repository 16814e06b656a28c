"""Finding the column that a user means."""

import re
from collections.abc import Sequence

import pandas as pd

from impanel.errors import InputError, did_you_mean, listed


def find_column(names: Sequence[str], wanted: str | int) -> str:
    """The column called `wanted`, in any letter case, or else the one at that position."""
    if wanted in names:
        return str(wanted)
    alike = [name for name in names if name.casefold() == str(wanted).strip().casefold()]
    if len(alike) == 1:
        return alike[0]
    if re.fullmatch(r"-?\d+", str(wanted)) and -len(names) <= int(wanted) < len(names):
        return names[int(wanted)]
    raise InputError(
        f"There is no column {wanted!r}.{did_you_mean(wanted, names)} "
        f"The columns are {listed(names)}."
    )


def target_column(frame: pd.DataFrame, target: str | int) -> str:
    """The label column of a frame from `read_table`. Positions count dropped columns too."""
    return find_column(frame.attrs.get("file_columns", list(frame.columns)), target)
