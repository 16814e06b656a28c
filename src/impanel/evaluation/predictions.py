"""A model's predictions on new rows as a table, and their scores where the labels are known."""

from typing import Any

import numpy as np
import pandas as pd

from .._typing import Floats, Ints, TableLike
from ..ensembles.base import TableClassifier
from ..ensembles.scorecard import scores_of
from ..errors import InputError, listed, note
from ..metrics.confusion import confusion, entropy_of, g_mean_of
from ..tables.cells import Lookup, distinct, spelling


def prediction_table(
    model: TableClassifier, X: TableLike, *, proba: bool = False, explain: bool = False
) -> pd.DataFrame:
    probabilities = model.predict_proba(X)
    columns = {"prediction": model.classes_[probabilities.argmax(axis=1)]}
    if proba:
        columns |= {f"p_{label}": probabilities[:, i] for i, label in enumerate(model.classes_)}
    if explain:
        names = model.members_
        columns["voters"] = [_voters(names, weights) for weights in model.member_weights(X)]
    return pd.DataFrame(columns)


def _voters(names: list[str], weights: Floats) -> str:
    heaviest_first = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    return "; ".join(f"{names[i]}={weights[i]:.4g}" for i in heaviest_first)


def labelled_proba(model: TableClassifier, X: TableLike, y: Any) -> tuple[list[str], Ints, Floats]:
    """Class names, each row's class among them, and the model's probabilities for them.

    A label that training never saw is one more class, which the model gives no chance.
    """
    names = [spelling(label) for label in model.classes_.tolist()]
    known = Lookup(names)
    places, labels = distinct(pd.Series(y))
    if (missing := places < 0).any():
        raise InputError(
            f"{missing.sum():,} rows have no label, the first of them row {missing.argmax() + 1}. "
            "Drop those rows."
        )
    unseen = [label for label in labels if known.find(label) < 0]
    if len(unseen) == len(labels):
        raise InputError(
            f"The table's labels are {listed(labels)}, but the model's are {listed(names)}. "
            "Check the target column, and spell its labels as in training."
        )
    if unseen:
        note(f"Training never saw the labels {listed(unseen)}, so their rows count as wrong.")
    codes = [len(names) + unseen.index(x) if x in unseen else known.find(x) for x in labels]
    proba = np.pad(model.predict_proba(X), [(0, 0), (0, len(unseen))])
    return names + unseen, np.array(codes)[places], proba


def score_sheet(names: list[str], y: Ints, proba: Floats) -> dict[str, Any]:
    matrix = confusion(y, proba.argmax(axis=1), len(names))
    right, support, predicted = np.diag(matrix), matrix.sum(axis=1), matrix.sum(axis=0)

    def ratio(part: float, whole: float) -> float | None:
        return float(part / whole) if whole else None

    return {
        "rows": len(y),
        **scores_of(y, proba),
        "g_mean": g_mean_of(matrix),
        "cen": entropy_of(matrix),
        "majority_accuracy": float(support.max() / len(y)),
        "classes": [
            {
                "class": name,
                "rows": int(support[i]),
                "precision": ratio(right[i], predicted[i]),
                "recall": ratio(right[i], support[i]),
                "f1": ratio(2 * right[i], support[i] + predicted[i]),
            }
            for i, name in enumerate(names)
        ],
        "confusion": matrix.astype(int).tolist(),
    }
