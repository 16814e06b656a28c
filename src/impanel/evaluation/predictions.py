"""A model's predictions on new rows as a table, and their scores where the labels are known."""

from collections.abc import Sequence
from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Floats, TableLike
from ..ensembles.base import TableClassifier
from ..errors import InputError, did_you_mean, listed, note
from ..metrics.metric import METRICS, Metric, all_scores
from ..metrics.predictions import Predictions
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


def predictions_of(model: TableClassifier, X: TableLike, y: Any) -> Predictions:
    """What a model says of labelled rows.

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
    return Predictions(np.array(codes)[places], proba, classes=names + unseen)


def find_class(classes: Sequence[str], label: Any) -> int | None:
    """The position of the positive class, if one is named."""
    if label is None:
        return None
    if (position := Lookup(classes).find(spelling(label))) < 0:
        raise InputError(
            f"The positive class must be one of {listed(classes)}, not {str(label)!r}."
            + did_you_mean(label, classes)
        )
    return position


def score_sheet(rows: Predictions, positive: int | None = None) -> dict[str, Any]:
    """Every score as plain data, with None for one that these rows leave undefined."""
    totals, by_class = rows.class_totals, [METRICS[name] for name in ("precision", "recall", "f1")]
    counts, is_predicted = np.bincount(rows.y, minlength=len(totals)), rows.matrix.sum(axis=0) > 0

    def of_class(metric: Metric, label: int) -> float | None:
        if not counts[label]:  # then any row that is given this class is wrong
            return 0.0 if is_predicted[label] and metric.name != "recall" else None
        is_undefined = metric.name == "precision" and not is_predicted[label]
        return None if is_undefined else metric.of_class(label).score(rows)

    return {
        "rows": len(rows.y),
        **{name: None if isnan(x) else x for name, x in all_scores(rows, positive).items()},
        "positive": None if positive is None else rows.classes[positive],
        "titles": {name: one.of_class(positive).title_for(rows) for name, one in METRICS.items()},
        "majority_accuracy": float(totals.max() / totals.sum()),
        "classes": [
            {"class": name, "rows": int(counts[i])} | {m.name: of_class(m, i) for m in by_class}
            for i, name in enumerate(rows.classes)
        ],
        "confusion": rows.matrix.round().astype(int).tolist(),
    }
