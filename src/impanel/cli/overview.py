"""A fitted model's summary as text, for `fit`, `show` and `demo`."""

from collections import Counter
from typing import Any

from ..errors import listed
from .console import say, show_table


def show_summary(summary: dict[str, Any], most_members: int | None = None) -> None:
    from ..estimation.verdict import titled_scores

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
        show_table(titled_scores(estimate))
        say(f"\n{estimate['verdict']}")


def _of(target: str | None) -> str:
    return "" if target is None else f" of {target!r}"


def _classes(summary: dict[str, Any]) -> str:
    classes, counts = summary["classes"], summary["class_rows"]
    if counts is None or len(classes) > 12:
        return listed(classes, most=12)
    return ", ".join(f"{label} ({count:,})" for label, count in zip(classes, counts, strict=True))
