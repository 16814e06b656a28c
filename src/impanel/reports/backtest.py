"""A backtest by period: its figures, its sentences and its section of the report."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..errors import percent
from ..heldout.estimate import MAJORITY, PANEL, Estimate
from ..metrics.metric import AUC, LOG_LOSS
from ..model.record import Ageing, Period, Summary
from ..table.clock import Clock
from ..table.findings import Finding
from .sections import Block, Picture, Section, sheet_of

_FEW_DAYS = 10
_NOTICEABLE = 0.02  # of log loss, as a share


def periods_of(estimate: Estimate) -> list[Period]:
    dependence = estimate.held_out.dependence
    if estimate.periods is None or dependence.times is None:
        return []
    clock, periods = dependence.clock or Clock([]), []
    # A time of day could be one person's.
    shown = np.floor(dependence.times) if np.ptp(dependence.times) > _FEW_DAYS else dependence.times
    for number in np.unique(estimate.periods):
        rows = np.flatnonzero(estimate.periods == number)
        part = estimate.take(rows)
        totals, expected = (
            part.held_out.class_totals,
            part.held_out.row_weights @ part.held_out.support,
        )
        names = part.held_out.classes
        periods.append(
            Period(
                first=clock.text_of(shown[rows].min()),
                last=clock.text_of(shown[rows].max()),
                rows=len(rows),
                scores=part.scores(AUC),
                shares=dict(zip(names, (totals / totals.sum()).tolist(), strict=True)),
                predicted=dict(zip(names, (expected / expected.sum()).tolist(), strict=True)),
            )
        )
    return periods


def ageing_of(finding: Finding) -> Ageing:
    fresh, stale = (
        {
            metric.name: float(np.nan_to_num(metric.score(rows), nan=0.5))
            for metric in (AUC, LOG_LOSS)
        }
        for rows in (finding.evidence["fresh"], finding.evidence["stale"])
    )
    return Ageing(age=finding.words["age"], fresh=fresh, stale=stale)


def backtest_section(estimate: Summary | None, label: str) -> Section:
    """`label` is the class whose share is shown."""
    title = "From period to period"
    if estimate is None or not (periods := estimate.get("periods")):
        return Section(title)
    return Section(
        title, [" ".join(_sentences(estimate, label))], _details(periods, label), is_plain=True
    )


def _sentences(estimate: Summary, label: str) -> Iterator[str]:
    periods, horizon = estimate["periods"], estimate.get("horizon")
    known = f", with the labels that were known by then ({horizon} after their rows)" * bool(
        horizon
    )
    if len(periods) == 1:
        yield f"Only one period could be tested{known}."
    else:
        shares = [one["shares"][label] for one in periods]
        losses = np.array(
            [[one["scores"][m][LOG_LOSS.name] for m in (PANEL, MAJORITY)] for one in periods]
        )
        yield (
            f"Each of {len(periods)} periods was predicted from earlier rows{known}. The share of "
            f"{label!r} ran from {percent(min(shares), 1)} to {percent(max(shares), 1)}, and the "
            f"model beat the class shares of training in {np.sum(losses[:, 0] < losses[:, 1])} of "
            "them."
        )
    if ageing := estimate.get("ageing"):
        fresh, stale = ageing["fresh"], ageing["stale"]
        rise = stale[LOG_LOSS.name] / max(fresh[LOG_LOSS.name], 1e-9) - 1
        change = (
            f"{percent(rise)} more log loss"
            if rise > _NOTICEABLE
            else "no more log loss to speak of"
        )
        yield (
            f"A quick model that is {ageing['age']} older has {change}, and an AUC of "
            f"{stale[AUC.name]:.2f} against {fresh[AUC.name]:.2f}."
            + " Fit again sooner than that."
            * (rise > _NOTICEABLE)
        )


def _details(periods: list[Period], label: str) -> Iterator[Block]:
    from .plots.periods import draw_period_scores, draw_period_shares

    if len(periods) > 1:
        how = "How well each period's rows were ranked. 0.5 is chance."
        yield Picture("AUC by period", how, partial(draw_period_scores, periods))
        how = f"How common {label!r} was, and how common the model expected it to be."
        yield Picture("Base rate by period", how, partial(draw_period_shares, periods, label))
    yield sheet_of(
        [
            {
                "from": one["first"],
                "to": one["last"],
                "rows": one["rows"],
                "AUC": one["scores"][PANEL][AUC.name],
                f"share of {label}": percent(one["shares"][label], 1),
                "expected": percent(one["predicted"][label], 1),
            }
            for one in periods
        ]
    )
