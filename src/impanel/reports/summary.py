"""A fitted model, and its test, as plain data: for its file, its reports and `--json`."""

import json
from typing import Any

import numpy as np
import pandas as pd

from ..ensembles.base import TableClassifier
from ..estimation.estimate import Estimate, against_class_shares
from ..estimation.skill import skill
from ..estimation.verdict import verdict
from ..metrics.metric import cost_metric
from ..metrics.predictions import Predictions
from .predictions import score_sheet

_MOST_RELIED_ON = 5


def about_fit(model: TableClassifier, method: str, X: pd.DataFrame, y: pd.Series) -> dict[str, Any]:
    """What a model file records of the fit, beside the model."""
    used = set(model.schema_.used_names)
    return {
        "method": method,
        "rows": len(y),
        "left_out": [name for name in X.columns if name not in used],
        "missing_cells": 0 if model.schema_.sparse else int(X.isna().to_numpy().sum()),
        "class_rows": y.value_counts()[model.classes_].tolist(),
    }


def summarise(model: Any, about: dict[str, Any]) -> dict[str, Any]:
    """`about` holds what only the fit knew: the method's name and the rows."""
    schema, positive = model.schema_, model.positive_index()
    columns = dict(zip(schema.names, schema.kinds, strict=True))
    columns |= dict.fromkeys(about.get("left_out", []), "ignored")
    return {
        "method": about.get("method", type(model).__name__),
        "target": model.target_name_,
        "rows": about.get("rows"),
        "features": len(columns),
        "columns": columns,
        "missing_cells": about.get("missing_cells"),
        "classes": json.loads(json.dumps(model.classes_.tolist(), default=str)),
        "class_rows": about.get("class_rows"),
        "members": json.loads(model.describe().to_json(orient="records", double_precision=15)),
        "facts": model.facts(),
        "estimate": about.get("estimate", model.estimate_),
        "reliance": model._relied_on(_MOST_RELIED_ON),
        "notes": model.notes_,
        "positive": None if positive is None else model.class_names_[positive],
        "decision": _decision(model),
    }


def _decision(model: TableClassifier) -> dict[str, Any] | None:
    if (decision := model.decision_) is None:
        return None
    return {
        "goal": decision.goal,
        "wanted": decision.wanted,
        "positive": None if decision.positive is None else model.class_names_[decision.positive],
        "threshold": decision.threshold,
        "costs": None if decision.costs is None else decision.costs.tolist(),
        "expected": decision.expected,
        "text": decision.text,
    }


def advice(summary: dict[str, Any]) -> str | None:
    """For a model that ranks a rare class, and without a decision would miss most of it."""
    skill = (summary["estimate"] or {}).get("skill", {})
    rare = skill.get("rare_class")
    if (
        summary["decision"]
        or not (rare and skill["significant"])
        or 2 * rare["caught"] >= rare["rows"]
    ):
        return None
    return (
        f"Predicting the likeliest class catches only {rare['caught']:,} of {rare['rows']:,} "
        f"{rare['class']!r} rows. To catch more without fitting again, give `impanel predict` "
        "--recall 0.8, --share 0.1, --costs FILE or --top 100."
    )


def estimate_on_test(model: TableClassifier, rows: Predictions) -> Estimate:
    """A model that was fitted to lower a cost is judged on that cost."""
    costs = (model.estimate_ or {}).get("skill", {}).get("costs")
    if costs is None or len(costs) != len(rows.classes):
        return against_class_shares(rows)
    return against_class_shares(rows, cost_metric(np.array(costs)))


def summarise_test(model: TableClassifier, estimate: Estimate, notes: list[str]) -> dict[str, Any]:
    """What `evaluate --json` prints. `notes` are those of reading the test table."""
    found, decision = skill(estimate, model.named_positive_), _decision(model)
    if decision is not None and model.decision_ is not None:
        decision["tested"] = tested = model.decision_.outcome(estimate)
        text = model.decision_.outcome_text(tested, model.class_names_)
        decision["tested_text"] = f"On this table it {text}." if text else ""
    return score_sheet(estimate.panel, model.named_positive_) | {
        "skill": found,
        "verdict": verdict(found),
        "decision": decision,
        "notes": notes,
    }
