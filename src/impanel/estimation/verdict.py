"""An estimate in words, and as the plain data that JSON and model files hold."""

from math import isnan
from typing import Any

from .estimate import Estimate

LEVEL = 0.05  # of significance


def cv_results(estimate: Estimate) -> dict[str, Any]:
    return {
        "method": estimate.method,
        "rows": len(estimate.rows),
        "scores": {
            model: {name: None if isnan(score) else score for name, score in scores.items()}
            for model, scores in estimate.scores().items()
        },
        "titles": {name: one.title_for(estimate.panel) for name, one in estimate.metrics.items()},
        "verdict": verdict(estimate),
    }


def titled_scores(results: dict[str, Any]) -> list[dict[str, Any]]:
    """A row for each model of `cv_results`, under headings that say which class a score is of."""
    titles = results.get("titles", {})
    return [
        {"model": model} | {titles.get(name, name): score for name, score in scores.items()}
        for model, scores in results["scores"].items()
    ]


def verdict(estimate: Estimate) -> str:
    rival, ours, theirs, p_value = estimate.gap()
    metric, title = estimate.metric, estimate.metric.title_for(estimate.panel)
    if isnan(ours):
        return f"The held-out rows are too few to give the panel's {title}."
    behind = metric.as_loss(ours) - metric.as_loss(theirs)
    standing = "better than" if behind < 0 else "worse than" if behind > 0 else "equal to"
    finding = "a significant difference" if p_value < LEVEL else "no significant difference"
    return (
        f"The panel's {title} of {ours:.4f} is {standing} the {rival}'s {theirs:.4f}: "
        f"{finding} ({p_text(p_value)})."
    )


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
