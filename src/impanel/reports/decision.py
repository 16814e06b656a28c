"""A decision in words, and the part of a report that shows what others would give."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._runtime.types import Bools
from ..errors import percent, without_notes
from ..heldout.decisions import Decision, DecisionOutcome, Gains
from ..heldout.sets import SetOutcome, cutoffs, set_outcome
from ..metrics.predictions import Predictions
from .formats import Cell, Sheet
from .sections import Block, Picture
from .wording import cost_text, share_text, threshold_text

_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7)
_COVERAGES = (0.8, 0.9, 0.95, 0.99, 0.995)
_FEWEST_FLAGGED = 10
_GAINS_CAPTION = "The sooner a curve rises, the fewer rows need action to reach the class."


def decision_details(
    rows: Predictions,
    positive: int | None,
    decision: Decision | None,
    held_out: Predictions | None,
    as_they_are: bool,
) -> Iterator[Block]:
    """Show what other decisions would do on `rows`. Sets are chosen on `held_out`, as always."""
    from .plots.curves import draw_gains

    totals = rows.class_totals
    sure = ~decision.unsure(rows.support) if decision and decision.sure_from is not None else None
    if sure is not None or positive is None or not 0 < totals[positive] < totals.sum():
        yield from _among_many(rows, held_out, sure)
        return
    gains, marked = Gains.of(rows, positive), None
    if decision is not None:
        flagged = rows.row_weights * (rows.predicted == positive)
        marked = flagged.sum() / totals.sum(), flagged[rows.y == positive].sum() / totals[positive]
    chosen = decision.threshold if decision and decision.positive == positive else None
    scale, cases = counting(rows, positive, as_they_are)
    yield (
        f"Acting on more cases reaches more that are {gains.label!r}, and raises more false "
        f"alarms. The counts are out of {cases}. A line acts on those whose probability reaches "
        "its threshold."
    ) + " The line in bold is the one chosen." * (chosen is not None)
    proba = rows.support[rows.row_weights > 0, positive]
    yield _thresholds(gains, proba, chosen, scale * totals.sum(), scale * totals[positive])
    yield Picture("Gains", _GAINS_CAPTION, partial(draw_gains, [gains], marked))


def _thresholds(
    gains: Gains, proba: Any, chosen: float | None, n_cases: float, n_own: float
) -> Sheet:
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
        flagged, caught = round(n_cases * gains.share[place]), round(n_own * gains.recall[place])
        counts = [f"{n:,}" for n in (flagged, caught, round(n_own) - caught, flagged - caught)]
        return [Cell(text, place == own) for text in (*counts, threshold_text(lines[place]))]

    headings = ["acted on", "reached", "missed", "false alarms", "threshold"]
    return Sheet(headings, [cells(place) for place in sorted(lines)])


def _among_many(
    rows: Predictions, held_out: Predictions | None, sure: Bools | None
) -> Iterator[Block]:
    from .plots.curves import MOST_CURVES, draw_gains, draw_triage

    def draw_answers(ax: Any) -> None:
        draw_triage(rows, ax)
        if sure is not None and (weight := rows.row_weights * sure).any():
            accuracy = np.average(rows.predicted == rows.y, weights=weight)
            ax.plot(weight.sum() / totals.sum(), accuracy, "o", color="C1", label="the decision")
            ax.legend(frameon=False)

    totals = rows.class_totals
    commonest = np.argsort(-totals, kind="stable")[: min(np.count_nonzero(totals), MOST_CURVES)]
    is_cut = len(commonest) < np.count_nonzero(totals)
    some = f" These are the {MOST_CURVES} commonest." if is_cut else ""
    gains = [Gains.of(rows, label) for label in sorted(commonest)]
    yield Picture(
        "Leaving unsure rows to a person",
        "The fewer rows it answers, the more often the model should be right.",
        draw_answers,
    )
    yield Picture("Gains", _GAINS_CAPTION + some, partial(draw_gains, gains))
    if held_out is None or sure is not None:  # sets are another way of leaving rows unsure
        return
    lines = []
    for coverage in _COVERAGES:
        with without_notes():
            least = cutoffs(held_out, coverage)
        n_unseen = len(totals) - len(least)  # labels that training never saw are in no set
        outcome = set_outcome(rows, np.append(least, [np.inf] * n_unseen))
        shares = [outcome[name] for name in ("coverage", "unsure", "right_when_sure")]
        texts = ["-" if share is None else percent(share, 1) for share in shares]
        lines.append([*map(Cell, [f"{coverage:g}", *texts])])
    yield (
        "The model can give each case a set of classes that holds the true one as often as the "
        "coverage says. A case whose set holds several is unsure, and can be left to a person."
    )
    yield Sheet(["coverage", "set holds the truth", "rows unsure", "right on the rest"], lines)


def described(decision: Decision, classes: Sequence[str]) -> Decision:
    """The decision with its `text`: the rule, and what to expect of it."""
    effect = "The model holds no held-out predictions to tell what to expect."
    if decision.expected is not None:
        effect = f"On held-out rows it {outcome_text(decision, decision.expected, classes)}."
        if (right := decision.expected.get("accuracy")) and right["interval"][1] < (
            decision.wanted or 0
        ):
            effect += f" So the goal is out of reach: count on about {percent(right['value'], 1)}."
    return replace(decision, text=f"{rule_text(decision, classes)} {effect}")


def rule_text(decision: Decision, classes: Sequence[str]) -> str:
    if decision.sure_from is not None:
        aim = f"for an accuracy of {100 * (decision.wanted or 0):g}%"
        if not decision.sure_from:
            return f"Answer every row, since none need be left unsure {aim}."
        return (
            f"Answer from a probability of {threshold_text(decision.sure_from)} and mark the other "
            f"rows unsure, {aim}."
        )
    if decision.costs is None:
        assert decision.positive is not None
        aim = f", for a {decision.goal} of {100 * (decision.wanted or 0):g}%"
        return (
            f"Flag {classes[decision.positive]!r} from a probability of "
            f"{threshold_text(decision.threshold)}{aim * (decision.goal != 'threshold')}."
        )
    rule = "Predict the class with the least expected cost"
    if len(classes) > 2:
        return f"{rule}."
    first, second = classes
    return (
        f"{rule}, where taking {first!r} for {second!r} costs {decision.costs[0, 1]:,g} and "
        f"{second!r} for {first!r} costs {decision.costs[1, 0]:,g}."
    )


def outcome_text(decision: Decision, outcome: DecisionOutcome, classes: Sequence[str]) -> str:
    """Such as "flags 14% of rows, catches 80% of 'late' (71 to 88)"."""
    parts = []
    if "answered" in outcome:
        parts.append(f"answers {share_text(outcome['answered'], ' of rows')}")
    if "accuracy" in outcome:
        parts.append(f"is right on {share_text(outcome['accuracy'], ' of those', 1)}")
    if decision.positive is not None:
        parts.append(f"flags {percent(outcome['share']['value'])} of rows")
        if "recall" in outcome:
            parts.append(
                f"catches {share_text(outcome['recall'], f' of {classes[decision.positive]!r}')}"
            )
        if "precision" in outcome:
            parts.append(f"is right on {share_text(outcome['precision'], ' of its flags')}")
    if "cost" in outcome:
        parts.append(cost_text(outcome["cost"]))
    text = ", ".join(parts[:-1]) + ", and " * (len(parts) > 1) + "".join(parts[-1:])
    return ". ".join([text, *worst_class_text(outcome)])


def worst_class_text(outcome: DecisionOutcome) -> list[str]:
    """A goal of accuracy is for all answers together, which may hide a rare class's errors."""
    if "worst_class" not in outcome:
        return []
    share = share_text(outcome["answered_wrongly"], f" of the {outcome['worst_class']!r} rows")
    return [f"But it is sure of a wrong answer for {share}"]


def set_text(outcome: SetOutcome) -> str:
    return (
        f"On held-out rows the sets hold the true class {percent(outcome['coverage'])} of the "
        f"time, and {percent(outcome['least_coverage'])} for {outcome['least_covered']!r}, the "
        f"class that they cover least. {percent(outcome['unsure'])} of rows are unsure."
    )


def counting(rows: Predictions, positive: int | None, as_they_are: bool) -> tuple[float, str]:
    """What turns the rows' weights into numbers of cases, and the words for all those cases."""
    totals = rows.class_totals
    if as_they_are and rows.weight is None:
        return 1.0, f"these {len(rows.y):,} cases"
    share = 1 if positive is None else totals[positive] / totals.sum() or 1
    size = 10 ** max(int(np.ceil(np.log10(20 / share))), 3)  # so that a rare class has some
    # Held-out rows that were thinned have a weight for each class, which restores their numbers.
    is_weighted = as_they_are or len(np.unique(rows.y + 1j * rows.row_weights)) > len(totals)
    return size / totals.sum(), f"every {size:,} cases{', counted by weight' * is_weighted}"
