"""A model's predictions on labelled rows, and their scores."""

from math import isnan
from typing import Any

import numpy as np

from .._typing import TableLike
from ..decisions.classes import label_codes
from ..ensembles.base import TableClassifier
from ..errors import listed, note
from ..metrics.metric import METRICS, Metric, all_scores
from ..metrics.predictions import Predictions
from ..tables.cells import spelling


def predictions_of(model: TableClassifier, X: TableLike, y: Any) -> Predictions:
    """What a model says of labelled rows.

    A label that training never saw is one more class, which the model gives no chance.
    """
    names = [spelling(label) for label in model.classes_.tolist()]
    codes, unseen = label_codes(names, y)
    if unseen:
        note(f"Training never saw the labels {listed(unseen)}, so their rows count as wrong.")
    proba = model.predict_proba(X)
    decided = model.decide(proba) if isinstance(model, TableClassifier) else None
    return Predictions(
        codes, np.pad(proba, [(0, 0), (0, len(unseen))]), None, names + unseen, decided
    )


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
