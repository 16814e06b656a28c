"""A fitted model's summary as text, for `fit`, `show` and `demo`."""

from collections import Counter
from typing import Any

from ..errors import listed
from .console import say, show_table


def show_summary(
    summary: dict[str, Any], most_members: int | None = None, *, with_notes: bool = True
) -> None:
    """The verdict first, then what to do, and last how the model is made."""
    from ..estimation.verdict import percent, titled_scores

    show_verdict(summary if with_notes else summary | {"notes": []})
    skill = (summary["estimate"] or {}).get("skill") or {"significant": True}
    # What a model without skill relies on is noise, and would be read as a finding.
    if skill.get("auc", skill)["significant"] and (shares := summary["reliance"].items()):
        say(f"Relies on: {', '.join(f'{name} ({percent(share)})' for name, share in shares)}\n")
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
        # In a file of an earlier release, the verdict is that comparison.
        if comparison := estimate.get("comparison", estimate["verdict"]):
            say(f"\n{comparison}")


def show_verdict(summary: dict[str, Any]) -> None:
    from ..reports.summary import advice

    if "skill" in (summary["estimate"] or {}):
        say(f"{summary['estimate']['verdict']}\n", style="bold")
    if summary["notes"]:
        say("".join(f"Note: {note}\n" for note in summary["notes"]), style="yellow")
    if summary["decision"]:
        say(f"Decision: {summary['decision']['text']}\n")
    elif next_step := advice(summary):
        say(f"{next_step}\n")


def _of(target: str | None) -> str:
    return "" if target is None else f" of {target!r}"


def _classes(summary: dict[str, Any]) -> str:
    classes, counts = summary["classes"], summary["class_rows"]
    if counts is None or len(classes) > 12:
        return listed(classes, most=12)
    return ", ".join(f"{label} ({count:,})" for label, count in zip(classes, counts, strict=True))
