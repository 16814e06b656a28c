"""A fitted model as plain data and as text, for `fit`, `show` and `demo`."""

import json
from collections import Counter
from typing import Any

from ..errors import listed
from .console import say, show_table


def summarise(model: Any, about: dict[str, Any]) -> dict[str, Any]:
    """`about` holds what only the fit knew: the method's name, the rows and the estimate."""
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


def show_summary(summary: dict[str, Any], most_members: int | None = None) -> None:
    kinds = ", ".join(f"{n:,} {kind}" for kind, n in Counter(summary["columns"].values()).items())
    rows = "" if summary["rows"] is None else f"{summary['rows']:,} rows, "
    missing = f", {summary['missing_cells']:,} missing cells" if summary["missing_cells"] else ""
    features = f"{summary['features']:,} feature{'s' * (summary['features'] != 1)}"
    say(f"Table: {rows}{features} ({kinds}){missing}")
    say(f"Classes{_of(summary['target'])}: {_classes(summary)}")
    say(f"Method: {summary['method']}")
    for heading, text in summary["facts"].items():
        say(f"{heading}: {text}")

    members = sorted(summary["members"], key=lambda member: -member["weight"])
    say(f"\nPanel of {len(members):,}", style="bold")
    show_table(members, most_members)
    if estimate := summary["estimate"]:
        say(f"\nEstimated by {estimate['method']}", style="bold")
        show_table([{"": name, **scores} for name, scores in estimate["scores"].items()])
        say(f"\n{estimate['verdict']}")


def _of(target: str | None) -> str:
    return "" if target is None else f" of {target!r}"


def _classes(summary: dict[str, Any]) -> str:
    classes, counts = summary["classes"], summary["class_rows"]
    if counts is None or len(classes) > 12:
        return listed(classes, most=12)
    return ", ".join(f"{label} ({count:,})" for label, count in zip(classes, counts, strict=True))
