"""From a user's goal to a decision."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

from ..errors import InputError
from ..table.classes import need_positive
from .costs import cost_matrix, payoffs_for
from .decision import Decision
from .stored import HeldOut
from .thresholds import Gains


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
    goal: str, wanted: Any, classes: Sequence[str], positive: int | None, held_out: HeldOut | None
) -> Decision:
    estimate = None if held_out is None else held_out.estimate(classes)
    if goal == "costs":
        costs = cost_matrix(wanted, classes)
        decision = Decision(
            goal, positive=positive, costs=costs, payoffs=payoffs_for(costs, estimate)
        )
        return decision.described(classes, estimate)
    threshold = wanted = float(wanted)
    if goal != "threshold":
        rows = need_held_out(held_out, f"A {goal}").predictions(classes)
        threshold = Gains.of(rows, need_positive(classes, positive, f"A {goal}")).threshold_for(
            goal, wanted
        )
    positive = need_positive(classes, positive, f"A {goal}")
    return Decision(goal, wanted, positive, threshold).described(classes, estimate)


def need_held_out(held_out: HeldOut | None, purpose: str) -> HeldOut:
    if held_out is None:
        raise InputError(
            f"{purpose} is chosen on held-out predictions, and this model has none: its file is "
            "from an earlier release, or its fit in Python made none. Fit it again with `impanel "
            "fit`, or give it labelled rows that it never saw with `model.with_held_out(X, y)`. "
            "A threshold or costs work without them."
        )
    return held_out
