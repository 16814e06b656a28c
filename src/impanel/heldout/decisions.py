"""Rules from probabilities to classes: chosen for a user's goal, on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, TypedDict, cast

import numpy as np

from .._runtime.storable import require, storable_dataclass
from .._runtime.types import Bools, Floats, Ints
from ..errors import InputError, note, percent
from ..metrics.confusion import best_guess, is_an_order
from ..metrics.metric import cost_metric
from ..metrics.predictions import Predictions
from ..table.classes import need_positive
from .costs import cost_matrix, payoffs_for
from .rows import Bounds, HeldOut
from .skill import AgainstConstant, cost_against_constant

_FEWEST_FLAGS = 10  # the precision of fewer is luck
_FEWEST_ANSWERS = 30  # an accuracy is asked to be high, and a short run of right answers is common
_ROUNDING = 1e-9


class DecisionOutcome(TypedDict, total=False):
    """What a decision does on labelled rows, as far as they define it."""

    share: Bounds
    recall: Bounds
    precision: Bounds
    cost: AgainstConstant
    answered: Bounds
    accuracy: Bounds  # of the rows that are answered
    worst_class: str  # if one clearly misses the goal
    answered_wrongly: Bounds  # the share of its rows


@storable_dataclass("decision")
class Decision:
    """A `threshold` on the probability of the `positive` class, `payoffs`, or `sure_from`."""

    goal: str  # "recall", "precision", "share", "threshold", "costs" or "accuracy"
    wanted: float | None = None
    positive: int | None = None
    threshold: float | None = None
    costs: Floats | None = None  # by true class (down) and predicted class (across)
    payoffs: Floats | None = None  # laid out as `costs`; the highest expected one is predicted
    expected: DecisionOutcome | None = None  # its `outcome` on the held-out rows
    text: str = ""  # the rule and what to expect of it, in words
    sure_from: float | None = None  # a prediction with a lower probability is left to a person
    order: Ints | None = None  # with `sure_from`: the levels, of which the median is predicted

    def __post_init__(self) -> None:
        by_threshold = self.threshold is not None and self.positive is not None
        by_costs = self.payoffs is not None and self.costs is not None
        require(by_threshold or by_costs or self.sure_from is not None, "no rule")
        require(self.order is None or is_an_order(self.order, len(self.order)), "levels disagree")

    def __str__(self) -> str:
        return self.text

    def decide(self, proba: Floats) -> Ints:
        if self.sure_from is not None:
            return best_guess(proba, self.order)
        if self.payoffs is not None:
            return (proba @ self.payoffs).argmax(axis=1)
        assert self.threshold is not None
        ranked = proba.copy()
        ranked[:, self.positive] = np.where(proba[:, self.positive] >= self.threshold, 2, -1)
        return ranked.argmax(axis=1)

    def unsure(self, proba: Floats) -> Bools:
        """Which rows are left to a person. Only a goal of accuracy leaves any."""
        return proba[np.arange(len(proba)), self.decide(proba)] < (self.sure_from or 0)

    def outcome(self, rows: HeldOut) -> DecisionOutcome:
        if self.sure_from is not None:
            guess, is_sure = self.decide(rows.support), ~self.unsure(rows.support)
            return _answering(rows, guess, is_sure, self.wanted or 0)
        rule = self.costs if self.costs is not None else rows.support
        rows = replace(rows, decided=self.decide(rows.support[:, : rule.shape[1]]))
        shares = {} if self.positive is None else rows.flags(self.positive)
        found = cast(DecisionOutcome, {name: one.as_dict() for name, one in shares.items() if one})
        if self.costs is not None and len(self.costs) == len(rows.classes):
            found["cost"] = cost_against_constant(rows, cost_metric(self.costs))
        return found


def one_goal(**goals: Any) -> tuple[str, Any] | None:
    """The goal that is not None, with its value checked."""
    given = [(goal, value) for goal, value in goals.items() if value is not None]
    if len(given) > 1:
        names = " and ".join(goal for goal, _ in given)
        raise InputError(f"A decision has one goal, and {names} were given. Keep one of them.")
    for goal, value in given:
        if goal != "costs":
            check_rate(goal, value, may_be_0=goal == "threshold")
    return given[0] if given else None


def check_rate(name: str, value: Any, may_be_0: bool = False) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1 and (may_be_0 or value)):
        least = "from 0 to 1" if may_be_0 else "above 0 and at most 1"
        raise InputError(f"The {name} must be a number {least}, such as 0.8, not {value!r}.")


def choose(
    goal: str, wanted: Any, classes: Sequence[str], positive: int | None, rows: HeldOut | None
) -> Decision:
    if goal == "accuracy":
        return _when_sure(need_held_out(rows, "An accuracy"), float(wanted))
    if goal == "costs":
        costs = cost_matrix(wanted, classes)
        decision = Decision(goal, positive=positive, costs=costs, payoffs=payoffs_for(costs, rows))
    else:
        threshold = wanted = float(wanted)
        tested = None if goal == "threshold" else need_held_out(rows, f"A {goal}")
        positive = need_positive(classes, positive, f"A {goal}")
        if tested is not None:
            threshold = Gains.of(tested, positive).threshold_for(goal, wanted)
        decision = Decision(goal, wanted, positive, threshold)
    return decision if rows is None else replace(decision, expected=decision.outcome(rows))


def _when_sure(rows: HeldOut, wanted: float) -> Decision:
    """The lowest cut on the prediction's probability above which it is right often enough."""
    guess = best_guess(rows.support, rows.order)
    sureness, is_right = rows.support[np.arange(len(guess)), guess], guess == rows.y
    answers = Predictions(
        1 * is_right, np.column_stack([1 - sureness, sureness]), rows.weight, ["wrong", "right"]
    )

    def cut(some: Predictions) -> tuple[float, float, float]:
        """With its accuracy and share of rows. If no cut meets the goal, the one that is best."""
        if not some.class_totals[1]:
            return np.inf, 0, 0
        gains = Gains.of(some, 1)
        accuracy = gains.precision * (gains.rows >= min(_FEWEST_ANSWERS, gains.rows[-1]))
        place = np.flatnonzero(accuracy >= min(wanted, accuracy.max()) - _ROUNDING)[-1]
        return float(gains.thresholds[place]), accuracy[place], gains.share[place]

    sure_from, accuracy, share = cut(answers)
    if accuracy < wanted - _ROUNDING:
        raise InputError(
            f"Even the surest held-out rows are not right {100 * wanted:g}% of the time. The most "
            f"is {np.floor(1000 * accuracy) / 10:g}%, which answers {percent(share)} of rows. Ask "
            "for that or less."
        )
    # A cut meets the goal on its own rows by design, so each block is judged by the others' cut.
    blocks, cuts = rows.block_numbers, np.full(len(guess), sure_from)
    for block in numbers if len(numbers := np.unique(blocks)) > 1 else ():
        cuts[blocks == block] = cut(answers.take(blocks != block))[0]
    expected = _answering(rows, guess, sureness >= cuts, wanted)
    return Decision("accuracy", wanted, expected=expected, sure_from=sure_from, order=rows.order)


def _answering(rows: HeldOut, guess: Ints, is_sure: Bools, wanted: float) -> DecisionOutcome:
    shares = {"answered": rows.share(is_sure), "accuracy": rows.share(guess == rows.y, is_sure)}
    found = cast(DecisionOutcome, {name: one.as_dict() for name, one in shares.items() if one})
    is_wrong, counts = is_sure & (guess != rows.y), np.bincount(rows.y)
    worst = int(
        np.argmax(np.bincount(rows.y, is_wrong) * (counts >= _FEWEST_FLAGS) / counts.clip(1))
    )
    wrong = rows.share(is_wrong, rows.y == worst)
    if wrong and counts[worst] >= _FEWEST_FLAGS and wrong.low > 1 - wanted:
        found |= DecisionOutcome(worst_class=rows.classes[worst], answered_wrongly=wrong.as_dict())
    return found


def need_held_out(held_out: HeldOut | None, purpose: str) -> HeldOut:
    if held_out is None:
        raise InputError(
            f"{purpose} is chosen on held-out predictions, and this model has none: its file is "
            "from an earlier release, or its fit in Python made none. Fit it again with `impanel "
            "fit`, or give it labelled rows that it never saw with `model.with_held_out(X, y)`. "
            "A threshold or costs work without them."
        )
    return held_out


@dataclass(frozen=True, eq=False)
class Gains:
    """What flagging gives at every threshold that makes a difference, from the highest down."""

    label: str
    thresholds: Floats  # midway between one probability and the next
    rows: Ints  # how many are flagged
    share: Floats
    recall: Floats
    precision: Floats

    @classmethod
    def of(cls, rows: Predictions, positive: int) -> "Gains":
        label, rows = rows.classes[positive], rows.take(rows.row_weights > 0)
        if not rows.class_totals[positive]:
            raise InputError(
                f"No held-out row is {label!r}, so there is nothing to choose a threshold on. "
                "Give a threshold, or fit on more rows of that class."
            )
        ranking = rows.ranking(positive)
        support, flagged = ranking.support, ranking.flagged
        midway = np.append((support[:-1] + support[1:]) / 2, 0)
        # Between neighbouring floats the midpoint is one of the two.
        thresholds = np.where(np.append(midway[:-1] > support[1:], True), midway, support)
        counts, share = np.cumsum(np.bincount(ranking.level)), flagged / flagged[-1]
        return cls(label, thresholds, counts, share, ranking.recall, ranking.precision)

    def place_for(self, goal: str, wanted: float) -> int:
        if goal == "recall":
            return self._first_with(wanted)
        if goal == "share":
            return int(np.abs(self.share - wanted).argmin())
        is_enough = self.rows >= min(_FEWEST_FLAGS, self.rows[self._first_with(1)])
        if len(met := np.flatnonzero(is_enough & (self.precision >= wanted - _ROUNDING))):
            return max(self._first_with(self.recall[met[-1]]), int(met[0]))
        best = np.flatnonzero(is_enough)[self.precision[is_enough].argmax()]
        raise InputError(
            f"No threshold gives {self.label!r} a precision of {100 * wanted:g}% on the held-out "
            f"rows. The most is {np.floor(1000 * self.precision[best]) / 10:g}%, which catches "
            f"{percent(self.recall[best])} of them. Ask for that or less, or for a recall or a "
            "share instead."
        )

    def threshold_for(self, goal: str, wanted: float) -> float:
        place = self.place_for(goal, wanted)
        if goal == "share" and not wanted / 1.5 <= self.share[place] <= wanted * 1.5:
            note(
                f"The held-out rows are too few, or share too few probabilities, to flag "
                f"{100 * wanted:g}% of them. The nearest share is {percent(self.share[place])}. "
                "For an exact number of rows, take the top of a ranked list."
            )
        return float(self.thresholds[place])

    def _first_with(self, recall: float) -> int:
        return int(np.searchsorted(self.recall, recall - _ROUNDING))
