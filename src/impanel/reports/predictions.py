"""A model's predictions on labelled rows, and their scores."""

from typing import Any

import numpy as np

from .._runtime.types import TableLike
from ..classifiers.base import TableClassifier
from ..errors import listed, note
from ..metrics.metric import METRICS
from ..metrics.predictions import Predictions
from ..table.cells import spelling
from ..table.classes import label_codes


def predictions_of(model: TableClassifier, X: TableLike, y: Any, weight: Any = None) -> Predictions:
    """What a model says of labelled rows.

    A label that training never saw is one more class, which the model gives no chance.
    """
    names = [spelling(label) for label in model.classes_.tolist()]
    codes, unseen = label_codes(names, y)
    if unseen:
        note(f"Training never saw the labels {listed(unseen)}, so their rows count as wrong.")
    proba = model.predict_proba(X)
    decided = order = None
    if isinstance(model, TableClassifier):
        decided, order = model.decide(proba), model.record_.order
    proba = np.pad(proba, [(0, 0), (0, len(unseen))])
    weight = None if weight is None else np.asarray(weight, float)
    return Predictions(codes, proba, weight, names + unseen, decided, order=order)


def confused_pairs(rows: Predictions, most: int = 10) -> list[dict[str, Any]]:
    """The commonest mistakes: a true class, what it was taken for, and how often."""
    mistakes = rows.matrix * (1 - np.eye(len(rows.matrix)))
    commonest = np.argsort(-mistakes, axis=None, kind="stable")[:most]
    return [
        {
            "class": rows.classes[true],
            "taken_for": rows.classes[said],
            "rows": int(np.count_nonzero((rows.y == true) & (rows.predicted == said))),
            "share_of_class": float(mistakes[true, said] / rows.class_totals[true]),
        }
        for true, said in zip(*np.unravel_index(commonest, mistakes.shape), strict=True)
        if mistakes[true, said]
    ]


def scores_by_class(rows: Predictions) -> list[dict[str, Any]]:
    """Each class's rows, precision, recall and F1, with None for what the rows leave undefined."""
    totals, is_predicted = rows.class_totals, rows.matrix.sum(axis=0) > 0
    counts, names = np.bincount(rows.y, minlength=len(totals)), ("precision", "recall", "f1")

    def score(metric: str, label: int) -> float | None:
        if not totals[label]:  # then any row that is given this class is wrong
            return 0.0 if is_predicted[label] and metric != "recall" else None
        is_undefined = metric == "precision" and not is_predicted[label]
        return None if is_undefined else METRICS[metric].of_class(label).score(rows)

    return [
        {"class": label, "rows": int(counts[i])} | {name: score(name, i) for name in names}
        for i, label in enumerate(rows.classes)
    ]
