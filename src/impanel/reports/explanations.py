"""Which class and which rows to explain to a reader, and the sentences that introduce them."""

from typing import Any

import numpy as np
import pandas as pd

from ..ensembles.base import TableClassifier
from ..estimation.verdict import percent
from ..inspection.explainer import Explainer
from ..inspection.explanation import Explanation
from ..inspection.summary import row_record


def class_to_show(model: TableClassifier, asked: int | None = None) -> int | None:
    """The positive class, or the second of two. Among more, each column has its own."""
    label = model.positive_index() if asked is None else asked
    return 1 if label is None and len(model.classes_) == 2 else label


def explained_row(
    model: TableClassifier, explainer: Explainer, row: pd.DataFrame, label: int | None
) -> dict[str, Any]:
    """Of a frame of one row, indexed by its position. With no `label`, of its predicted class."""
    predicted = int(model.decide(model.predict_proba(row))[0])
    explanation = Explanation.of(explainer, model.encode(row), model.classes_)
    about = {"row": int(row.index[0]) + 1, "prediction": model.class_names_[predicted]}
    return about | row_record(explanation, predicted if label is None else label)


def example_rows(
    model: TableClassifier, explainer: Explainer, rows: pd.DataFrame, label: int | None
) -> list[dict[str, Any]]:
    """Four rows, from the likeliest to the least likely; with no `label`, from the surest."""
    proba = model.predict_proba(rows)
    chance = proba.max(axis=1) if label is None else proba[:, label]
    nearest = np.abs(chance - np.linspace(chance.max(), chance.min(), 4)[:, None]).argmin(axis=1)
    return [explained_row(model, explainer, rows.iloc[[i]], label) for i in dict.fromkeys(nearest)]


def row_headline(record: dict[str, Any]) -> str:
    return (
        f"Row {record['row']:,} is predicted {record['prediction']!r}. Its probability of "
        f"{record['class']!r} is {percent(record['probability'])}, against "
        f"{percent(record['base_value'])} for the reference rows."
    )


def rows_text(n_explained: int, n_rows: int) -> str:
    rows = f"{n_rows:,} row{'s' * (n_rows != 1)}"
    return rows if n_explained == n_rows else f"{n_explained:,} of {rows}"
