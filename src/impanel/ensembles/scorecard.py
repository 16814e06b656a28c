"""A model's scores beside its simpler rivals', on rows that none of them saw."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.stats import binomtest, t

from .._typing import Floats, Ints
from ..folds import Split, stratified_folds
from ..metrics.losses import LOSSES, log_loss
from ..selection import All, Selector, SingleBest
from ..selection.nested import held_out_proba
from ..votes import Votes

PANEL, MAJORITY = "panel", "majority class"
BEST_MEMBER, WHOLE_POOL = "best single member", "whole pool"
LEVEL = 0.05  # of significance
_LOWER_IS_BETTER = ("log_loss", "cen")
_SPELLINGS = {"auc": "AUC", "cen": "CEN", "f1": "F1", "g_mean": "G-mean"}

Scorecard = dict[str, Any]  # plain data, so that JSON and model files can hold it


@dataclass(frozen=True)
class Estimate:
    """A scorecard, with the held-out labels and the panel's probabilities that it rests on."""

    scorecard: Scorecard
    y: Ints  # as columns of `proba`
    proba: Floats


def rival_selectors(selector: Selector) -> dict[str, Selector]:
    metric = getattr(selector, "metric", "error")
    return {BEST_MEMBER: SingleBest(metric), WHOLE_POOL: All()}


def rival_proba(selector: Selector, votes: Votes, splits: list[Split]) -> dict[str, Floats]:
    """Held-out probabilities of what a selection from this pool has to beat."""
    soft = replace(votes, voting="soft")  # one member's hard vote would hide its probabilities
    return {
        name: held_out_proba(rival, soft if isinstance(rival, SingleBest) else votes, splits)
        for name, rival in rival_selectors(selector).items()
    } | {MAJORITY: majority_proba(votes, splits)}


def majority_proba(votes: Votes, splits: list[Split]) -> Floats:
    proba = np.empty((votes.n_rows, votes.n_classes))
    for train, test in splits:
        proba[test] = class_shares(votes.y[train], votes.n_classes)
    return proba


def class_shares(y: Ints, n_classes: int) -> Floats:
    return np.bincount(y, minlength=n_classes) / len(y)


def scores_of(y: Ints, proba: Floats, weight: Floats | None = None) -> dict[str, float]:
    return {
        "accuracy": 1 - LOSSES["error"](y, proba, weight),
        "balanced_accuracy": 1 - LOSSES["balanced_error"](y, proba, weight),
        "log_loss": log_loss(y, proba, weight),
    }


def scorecard(
    y: Ints,
    proba: dict[str, Floats],
    method: str,
    weight: Floats | None = None,
    metric: str = "accuracy",
) -> Scorecard:
    """`proba` holds the panel's probabilities and its rivals'; `method` says how they were got."""
    scores = {name: scores_of(y, of_model, weight) for name, of_model in proba.items()}
    if metric == "accuracy":
        rival = max((name for name in proba if name != PANEL), key=lambda n: scores[n][metric])
        verdict = _verdict(y, proba[PANEL], rival, proba[rival])
    else:
        for name, of_model in proba.items():
            scores[name][metric] = _as_score(metric, LOSSES[metric](y, of_model, weight))
        verdict = _verdict_by(metric, y, proba, weight)
    return {"method": method, "rows": len(y), "scores": scores, "verdict": verdict}


def _as_score(metric: str, loss: float) -> float:
    return loss if metric in _LOWER_IS_BETTER else 1 - loss


def _verdict_by(metric: str, y: Ints, proba: dict[str, Floats], weight: Floats | None) -> str:
    """Against the best rival by this metric, with a jackknife's standard error of the gap."""

    def loss(name: str, rows: Any = slice(None)) -> float:
        return LOSSES[metric](y[rows], proba[name][rows], None if weight is None else weight[rows])

    # CEN rewards always naming one class, so the majority class would always seem the best.
    rival = min((n for n in proba if n != PANEL and (n, metric) != (MAJORITY, "cen")), key=loss)
    gap = loss(PANEL) - loss(rival)
    gaps = [loss(PANEL, rows) - loss(rival, rows) for rows, _ in stratified_folds(y, 20, 0)]
    error = np.std(gaps) * np.sqrt(len(gaps) - 1)
    p = 2 * t.sf(abs(gap) / error, len(gaps) - 1) if error > 0 else 1.0
    ours, theirs = (_as_score(metric, loss(name)) for name in (PANEL, rival))
    standing = "better than" if gap < 0 else "worse than" if gap > 0 else "equal to"
    return (
        f"The panel's {_SPELLINGS.get(metric, metric.replace('_', ' '))} of {ours:.4f} is "
        f"{standing} the {rival}'s {theirs:.4f}: {_finding(p)}."
    )


def _verdict(y: Ints, panel: Floats, rival_name: str, rival: Floats) -> str:
    """Against the most accurate rival, by McNemar's exact test."""
    panel_right, rival_right = panel.argmax(axis=1) == y, rival.argmax(axis=1) == y
    wins, losses = int((panel_right > rival_right).sum()), int((panel_right < rival_right).sum())
    if wins == losses:
        return f"The panel is exactly as accurate as the {rival_name}."
    gap = f"{100 * abs(wins - losses) / len(y):.2f} points {'more' if wins > losses else 'less'}"
    p = binomtest(wins, wins + losses).pvalue
    return f"The panel is {gap} accurate than the {rival_name}: {_finding(p)}."


def _finding(p: float) -> str:
    finding = "a significant difference" if p < LEVEL else "no significant difference"
    return f"{finding} ({p_text(p)})"


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
