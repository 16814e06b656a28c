"""A model's predictions on new rows as a table, and their scores where the labels are known."""

from collections.abc import Iterable
from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Floats, TableLike
from ..decisions.classes import label_codes
from ..ensembles.base import TableClassifier
from ..errors import listed, note
from ..metrics.metric import METRICS, Metric, all_scores
from ..metrics.predictions import Predictions
from ..tables.cells import spelling

Chunk = tuple[pd.DataFrame, pd.DataFrame]  # some rows' features, and their columns to copy


def prediction_table(
    model: TableClassifier,
    X: TableLike,
    proba_of: Iterable[int] = (),
    cutoffs: Floats | None = None,
    *,
    explain: bool = False,
) -> pd.DataFrame:
    """With the probabilities of the classes `proba_of`, and the sets that `cutoffs` give."""
    proba = model.predict_proba(X)
    columns = {"prediction": model.classes_[model.decide(proba)]}
    columns |= {f"p_{model.classes_[i]}": proba[:, i] for i in proba_of}
    if cutoffs is not None:
        sets, names = proba >= cutoffs, np.array(model.class_names_, dtype=object)
        distinct, places = np.unique(sets, axis=0, return_inverse=True)
        columns["set"] = np.array(["; ".join(names[one]) for one in distinct], dtype=object)[
            places.ravel()
        ]
        columns["unsure"] = sets.sum(axis=1) != 1
    if explain:
        members = model.members_
        columns["voters"] = [_voters(members, weights) for weights in model.member_weights(X)]
    return pd.DataFrame(columns)


def likeliest_rows(
    model: TableClassifier, chunks: Iterable[Chunk], positive: int, n_rows: int
) -> Chunk:
    """The likeliest first, and of equals the earlier. Memory grows only with `n_rows`."""
    held: list[tuple[Floats, pd.DataFrame, pd.DataFrame]] = []

    def best() -> tuple[Floats, pd.DataFrame, pd.DataFrame]:
        scores, features, kept = zip(*held, strict=True)
        order = np.argsort(-(joined := np.concatenate(scores)), kind="stable")[:n_rows]
        return joined[order], pd.concat(features).iloc[order], pd.concat(kept).iloc[order]

    for features, kept in chunks:
        scores = model.predict_proba(features)[:, positive]
        order = np.argsort(-scores, kind="stable")[:n_rows]
        held.append((scores[order], features.iloc[order], kept.iloc[order]))
        if sum(len(part[0]) for part in held) > 2 * n_rows:
            held = [best()]
    return best()[1:]


def _voters(names: list[str], weights: Floats) -> str:
    heaviest_first = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    return "; ".join(f"{names[i]}={weights[i]:.4g}" for i in heaviest_first)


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
