"""Writes the list of training rows whose labels are most likely wrong."""

from typing import Any

from ..errors import note
from ..estimation.skill import ranks_better_than_chance
from ..io.writing import write_table
from .label_errors import label_errors


def write_suspects(model: Any, estimate: Any, X: Any, y: Any, path: Any) -> None:
    """The most suspect first. `X` is indexed by position among the file's data rows."""
    every_row = label_errors(model, estimate, X, y)
    table = every_row[every_row.pop("suspect")]
    table = table.sort_values("suspicion", ascending=False, kind="stable").round({"suspicion": 4})
    write_table([table.set_axis(table.index + 1).reset_index(names="row")], path)
    wrong = f"An estimated {every_row['suspicion'].sum():,.0f} of {len(y):,} labels are wrong"
    if not ranks_better_than_chance(model.estimate_["skill"]):
        wrong = "A model without skill cannot tell how many labels are wrong"
    if len(table):
        note(
            f"{wrong}. {path} lists the {len(table):,} most suspect, each with its chance of "
            "being wrong and a suggested label. Row 1 is the first row of data."
        )
    else:
        note(f"{wrong}. None stands out, so {path} has no rows.")
