"""The quick `auto` that a card is set against, so that its user knows what it gives up."""

from dataclasses import replace
from math import isnan

from ..heldout.estimate import PANEL, Estimate
from ..heldout.intervals import LEVEL
from ..metrics.metric import ACCURACY, AUC
from ..reports.verdict import p_text, percent
from ..table.dataset import Dataset
from .auto import AutoClassifier

_ROWS_FOR_A_SECOND, _LEAST_SECONDS, _MOST_SECONDS, _MOST_ROWS = 1_000, 1.5, 15, 100_000


def quick_auto(data: Dataset, seed: int, n_jobs: int | None) -> dict[str, AutoClassifier]:
    """Return `auto` by its name, fitted for a few seconds and under no constraint."""
    rows, weight = data.dependence.sample(data.y, data.weight, _MOST_ROWS, seed)
    seconds = min(max(len(rows) / _ROWS_FOR_A_SECOND, _LEAST_SECONDS), _MOST_SECONDS)
    model = AutoClassifier(time_budget=seconds, n_jobs=n_jobs, random_state=seed)
    model._fit(replace(data.take(rows), weight=weight, seconds_to_build=0, directions={}))
    return {"quick auto": model}


def against_auto(estimate: Estimate) -> str:
    """Say what the card gives up, in AUC and in rows that are right."""
    if (gap := replace(estimate, metric=AUC).gap()) is None or isnan(gap.ours - gap.theirs):
        return "The rows tested are too few to set the card against a quick auto."
    lost = round(gap.theirs, 3) - round(gap.ours, 3)
    loss = f"{lost:.3f} of AUC" if lost > 0 else "no AUC"
    chance = ", which may be chance" if gap.p_value >= LEVEL and lost > 0 else ""
    ours, theirs = (percent(ACCURACY.score(estimate.predictions[x]), 1) for x in (PANEL, gap.rival))
    return (
        f"Against a quick auto on the same rows, the card gives up {loss} ({gap.ours:.3f} against "
        f"{gap.theirs:.3f}, {p_text(gap.p_value)}{chance}), and is right on {ours} of rows against "
        f"{theirs}."
    )
