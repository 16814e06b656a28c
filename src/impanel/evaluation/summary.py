"""A fitted model and its training table as plain data, for its file, its report and `--json`."""

import json
from typing import Any

import pandas as pd

from ..ensembles.base import TableClassifier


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
    schema = model.schema_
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
        "facts": model._facts(),
        "estimate": about.get("estimate", getattr(model, "estimate_", None)),
    }
