"""The part of a model's report that says whom to act on."""

from functools import partial
from typing import Any

import numpy as np

from ..decisions.decision import Decision, threshold_text
from ..decisions.sets import cutoffs, set_outcome
from ..decisions.thresholds import Gains
from ..errors import without_notes
from ..estimation.verdict import percent
from ..metrics.predictions import Predictions
from .formats import Cell, Sheet
from .page import Section, picture
from .plots.curves import MOST_CURVES
from .plots.gains import draw_gains, draw_triage

_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7)
_COVERAGES = (0.8, 0.9, 0.95, 0.99, 0.995)
_FEWEST_FLAGGED = 10
_GAINS_CAPTION = "The sooner a curve rises, the fewer rows need action to reach the class."


def decision_section(
    text: str,
    rows: Predictions,
    positive: int | None,
    decision: Decision | None,
    held_out: Predictions | None,
) -> Section:
    """`rows` are scored. Prediction sets are chosen on `held_out`, as the model would."""
    totals = rows.class_totals
    if positive is None or not 0 < totals[positive] < totals.sum():
        return _among_many(text, rows, held_out)
    gains, marked = Gains.of(rows, positive), None
    if decision is not None:
        flagged = rows.predicted == positive
        marked = flagged.mean(), flagged[rows.y == positive].mean()
    chosen = decision.threshold if decision and decision.positive == positive else None
    chart = picture("Gains", _GAINS_CAPTION, partial(draw_gains, [gains], marked))
    how = (
        f"Each line of the table flags the rows whose probability of {gains.label!r} reaches its "
        "threshold. To use one, pass --threshold to impanel predict."
    )
    sheet = _thresholds(gains, rows.support[:, positive], chosen)
    return Section("Decision", [text, how], [sheet], [chart], side_by_side=True)


def _thresholds(gains: Gains, proba: Any, chosen: float | None) -> Sheet:
    places = {gains.place_for("share", share) for share in _SHARES}
    last = min((place for place in places if gains.recall[place] == 1), default=max(places))
    lines = {
        place: gains.thresholds[place]
        for place in places
        if place == last or (place < last and gains.rows[place] >= _FEWEST_FLAGGED)
    }
    own = -1
    if chosen is not None and (n_flagged := np.count_nonzero(proba >= chosen)):
        lines[own := int(np.searchsorted(gains.rows, n_flagged))] = chosen

    def cells(place: int) -> list[Cell]:
        shares = (percent(of[place]) for of in (gains.share, gains.recall, gains.precision))
        lift = f"{gains.precision[place] / gains.precision[-1]:.1f}×"
        return [Cell(text, place == own) for text in (threshold_text(lines[place]), *shares, lift)]

    headings = ["threshold", "rows flagged", "caught (recall)", "flags right (precision)", "lift"]
    return Sheet(headings, [cells(place) for place in sorted(lines)])


def _among_many(text: str, rows: Predictions, held_out: Predictions | None) -> Section:
    totals = rows.class_totals
    commonest = np.argsort(-totals, kind="stable")[: min(np.count_nonzero(totals), MOST_CURVES)]
    is_cut = len(commonest) < np.count_nonzero(totals)
    some = f" These are the {MOST_CURVES} commonest." if is_cut else ""
    gains = [Gains.of(rows, label) for label in sorted(commonest)]
    pictures = [
        picture(
            "Leaving unsure rows to a person",
            "The fewer rows it answers, the more often the model should be right.",
            partial(draw_triage, rows),
        ),
        picture("Gains", _GAINS_CAPTION + some, partial(draw_gains, gains)),
    ]
    if held_out is None:
        return Section("Decision", text, pictures=pictures)
    lines = []
    for coverage in _COVERAGES:
        with without_notes():
            least = cutoffs(held_out, coverage)[0]
        if least:
            outcome = set_outcome(rows, np.full(len(totals), least))
            shares = [outcome[name] for name in ("coverage", "unsure", "right_when_sure")]
            lines.append(
                [
                    Cell(f"{coverage:g}"),
                    *(Cell("-" if x is None else percent(x, 1)) for x in shares),
                ]
            )
    how = (
        "With --coverage, impanel predict gives each row a set of classes, and marks it unsure "
        "unless the set holds exactly one. For one class's thresholds, pass --positive."
    )
    headings = ["coverage", "set holds the truth", "rows unsure", "right on the rest"]
    return Section("Decision", [text, how], [Sheet(headings, lines)] if lines else [], pictures)
