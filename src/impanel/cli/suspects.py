"""`impanel fit --suspects`: the training rows whose labels are most likely wrong."""

from pathlib import Path
from typing import Annotated, Any

import typer

from .console import progress_bars, show_note

_FEWEST_LISTED = 20


def _checked(path: Path | None) -> Path | None:
    if path is not None:
        from ..tables.writing import check_table_name

        check_table_name(path)
    return path


Suspects = Annotated[
    Path | None,
    typer.Option(
        "--suspects",
        metavar="FILE",
        callback=_checked,
        help="List the rows that may be mislabelled, as CSV.",
    ),
]


def write_suspects(model: Any, X: Any, y: Any, path: Path, seed: int) -> None:
    """Every row whose label is outvoted, and at least the few most suspect, the worst first.

    `X` is indexed by position among the file's data rows.
    """
    import numpy as np
    import pandas as pd
    from sklearn.tree import DecisionTreeClassifier

    from ..ensembles.boosting import DampedAdaBoostClassifier
    from ..tables.writing import write_table

    if not isinstance(model, DampedAdaBoostClassifier):
        member = DecisionTreeClassifier(max_depth=3) if len(model.classes_) == 2 else None
        columns = model.schema_.used_names
        with progress_bars():
            model = DampedAdaBoostClassifier(member, random_state=seed).fit(X[columns], y)
    table = pd.DataFrame(
        {
            "row": X.index + 1,
            "label": y.to_numpy(),
            "prediction": model.predict(X),
            "suspicion": model.suspicion_.round(4),
        }
    ).sort_values("suspicion", ascending=False, kind="stable")
    among_first = (np.arange(len(table)) < _FEWEST_LISTED) & (table["suspicion"] > 0)
    table = table[among_first | (table["label"] != table["prediction"])]
    write_table([table], path)
    show_note(
        f"Damped boosting doubts {len(table):,} of {len(y):,} labels; see {path}. "
        "Row 1 is the first row of data."
    )
