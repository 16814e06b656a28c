"""`impanel fit --suspects`: the training rows whose labels are most likely wrong."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .console import show_note


def _checked(path: Path | None) -> Path | None:
    if path is not None:
        from ..io.writing import check_table_name

        check_table_name(path)
    return path


Suspects = Annotated[
    Path | None,
    typer.Option(
        "--suspects",
        metavar="FILE",
        callback=_checked,
        help="List the rows that may be mislabelled, in a .csv, .xlsx or .parquet.",
    ),
]


def write_suspects(model: Any, estimate: Any, X: Any, y: Any, path: Path) -> None:
    """The most suspect first. `X` is indexed by position among the file's data rows."""
    from ..io.writing import write_table
    from ..workflow.label_errors import label_errors

    every_row = label_errors(model, estimate, X, y)
    table = every_row[every_row.pop("suspect")]
    table = table.sort_values("suspicion", ascending=False, kind="stable").round({"suspicion": 4})
    write_table([table.set_axis(table.index + 1).reset_index(names="row")], path)
    wrong = f"An estimated {every_row['suspicion'].sum():,.0f} of {len(y):,} labels are wrong"
    if not model.estimate_["skill"].get("auc", model.estimate_["skill"])["significant"]:
        wrong = "A model without skill cannot tell how many labels are wrong"
    if len(table):
        show_note(
            f"{wrong}. {path} lists the {len(table):,} most suspect, each with its chance of "
            "being wrong and a suggested label. Row 1 is the first row of data."
        )
    else:
        show_note(f"{wrong}. None stands out, so {path} has no rows.")
