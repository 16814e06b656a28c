"""A model's scores beside its simpler rivals', on rows that none of them saw."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import binomtest

from .._typing import Floats, Ints
from ..folds import Split
from ..metrics.losses import LOSSES, log_loss
from ..selection import All, Selector, SingleBest
from ..selection.nested import held_out_proba
from ..votes import Votes

PANEL, MAJORITY = "panel", "majority class"

Scorecard = dict[str, Any]  # plain data, so that JSON and model files can hold it


def rival_selectors(selector: Selector) -> dict[str, Selector]:
    metric = getattr(selector, "metric", "error")
    return {"best single member": SingleBest(metric), "whole pool": All()}


def rival_proba(selector: Selector, votes: Votes, splits: list[Split]) -> dict[str, Floats]:
    """Held-out probabilities of what a selection from this pool has to beat."""
    majority = np.empty((votes.n_rows, votes.n_classes))
    for train, test in splits:
        majority[test] = class_shares(votes.y[train], votes.n_classes)
    soft = replace(votes, voting="soft")  # one member's hard vote would hide its probabilities
    return {
        name: held_out_proba(rival, soft if isinstance(rival, SingleBest) else votes, splits)
        for name, rival in rival_selectors(selector).items()
    } | {MAJORITY: majority}


def class_shares(y: Ints, n_classes: int) -> Floats:
    return np.bincount(y, minlength=n_classes) / len(y)


def scores_of(y: Ints, proba: Floats, weight: Floats | None = None) -> dict[str, float]:
    return {
        "accuracy": 1 - LOSSES["error"](y, proba, weight),
        "balanced_accuracy": 1 - LOSSES["balanced_error"](y, proba, weight),
        "log_loss": log_loss(y, proba, weight),
    }


def scorecard(
    y: Ints, proba: dict[str, Floats], method: str, weight: Floats | None = None
) -> Scorecard:
    """`proba` holds the panel's probabilities and its rivals'; `method` says how they were got."""
    scores = {name: scores_of(y, of_model, weight) for name, of_model in proba.items()}
    rival = max((name for name in proba if name != PANEL), key=lambda n: scores[n]["accuracy"])
    return {
        "method": method,
        "rows": len(y),
        "scores": scores,
        "verdict": _verdict(y, proba[PANEL], rival, proba[rival]),
    }


def _verdict(y: Ints, panel: Floats, rival_name: str, rival: Floats) -> str:
    """Against the most accurate rival, by McNemar's exact test."""
    panel_right, rival_right = panel.argmax(axis=1) == y, rival.argmax(axis=1) == y
    wins, losses = int((panel_right > rival_right).sum()), int((panel_right < rival_right).sum())
    if wins == losses:
        return f"The panel is exactly as accurate as the {rival_name}."
    gap = f"{100 * abs(wins - losses) / len(y):.2f} points {'more' if wins > losses else 'less'}"
    p = binomtest(wins, wins + losses).pvalue
    finding = "a significant difference" if p < 0.05 else "no significant difference"
    odds = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
    return f"The panel is {gap} accurate than the {rival_name}: {finding} ({odds})."
