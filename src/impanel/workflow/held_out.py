"""The file of a fit's held-out probabilities, from which its scores can be worked out again."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import note
from ..heldout.estimate import Estimate
from ..io.writing import write_table
from ..model.fitted import FittedModel
from ..related.dating import AS_OF
from ..table.dataset import Dataset


def write_held_out(
    model: FittedModel,
    data: Dataset,
    estimate: Estimate,
    y: pd.Series,
    path: Path,
    snapshots: pd.DataFrame | None = None,
) -> None:
    """`y` is indexed by position among the file's data rows, unless the rows are `snapshots`."""
    rows, places, recipe = estimate.held_out, estimate.rows, model.record_.recipe
    which: dict[str, Any] = {"row": y.index[places] + 1}
    if snapshots is not None and recipe and recipe.outcome:
        which = {name: snapshots[name].array[places] for name in (recipe.outcome.entity, AS_OF)}
    said = {f"p_{name}": rows.support[:, i].astype(float) for i, name in enumerate(rows.classes)}
    both = estimate.by_novelty()
    more = {
        "prediction": None if rows.order is None else data.classes[rows.predicted],
        "weight": rows.weight,
        "period": None if estimate.periods is None else _numbered(estimate.periods),
        "new": None if both is None else np.asarray(rows.dependence.new_entities) >= 0,
    }
    label = model.target_name_ or "label"
    columns = [*which.items(), (None, y.array[places]), *said.items(), *more.items()]
    table = pd.DataFrame(
        {
            label if name is None else name + "_" * (name == label): cells
            for name, cells in columns
            if cells is not None
        }
    )
    write_table([table.iloc[np.argsort(places, kind="stable")]], path)
    n_tested = len(np.unique(places))
    if n_tested < len(y):
        note(f"{path} has the {n_tested:,} of {len(y):,} rows that the fit held out.")


def _numbered(periods: np.ndarray) -> np.ndarray:
    """From 1, as they stand in the estimate's `periods`."""
    return np.unique(periods, return_inverse=True)[1] + 1
