"""What a ranked list reaches when each case is worth its own amount."""

from dataclasses import replace
from typing import TypedDict

import numpy as np

from .._runtime.limits import FEWEST_PEOPLE
from .._runtime.types import Floats
from .rows import Bounds, HeldOut
from .skill import TOP_SHARE, in_top

_SHARES = (0.01, 0.02, 0.05, TOP_SHARE, 0.2, 0.3, 0.5)


class ValueLine(TypedDict):
    """The value of the positive cases in a list that holds a `share` of all cases."""

    share: float
    by_value: Bounds  # ranked by probability times value
    by_probability: Bounds
    gain: Bounds  # the first less the second, on the same rows
    by_chance: float


class ValueGains(TypedDict):
    column: str
    positive: str
    cases: float  # every amount is a sum over so many
    total: float | None  # of all positive cases
    lines: list[ValueLine]


def value_gains(
    rows: HeldOut, values: Floats, column: str, positive: int, cases: float, is_stored: bool
) -> ValueGains:
    """A missing value counts as 0. What `is_stored` is rounded, and rests on several people.

    None of those holds half of a sum, which would tell their value.
    """
    values, weight = np.nan_to_num(values), rows.row_weights
    worth = values * (rows.y == positive)
    total = cases * float(np.average(worth, weights=weight))
    # One step for all amounts, so that no difference between two is more exact than they are.
    digits = 2 - int(np.floor(np.log10(abs(total) or 1))) if is_stored else 9

    def amount(picked: Floats) -> Bounds:
        own = cases * weight * worth * picked
        value, *ends = rows.interval(lambda some: own[some].sum() / (weight[some].sum() or 1))
        lowest = 0 if min(worth.min(), picked.min()) >= 0 else -np.inf
        ends = [round(float(max(end, lowest)), digits) for end in ends]
        return {"value": round(float(value), digits), "interval": ends}

    def may_show(picked: Floats, largest_share: float = 0.5) -> bool:
        parts = np.bincount(people, np.abs(weight * worth * picked))
        is_shared = np.count_nonzero(parts) >= FEWEST_PEOPLE
        return not is_stored or bool(is_shared and parts.max() < largest_share * parts.sum())

    lines: list[ValueLine] = []
    people = np.unique(rows.people, return_inverse=True)[1]
    has_a_total = may_show(np.ones(len(people)))
    expected = replace(rows, support=rows.support * values[:, None])
    for share in _SHARES:
        ours, plain = in_top(expected, positive, share), in_top(rows, positive, share)
        has_a_gain = may_show(ours - plain, 1) or not (worth * (ours - plain)).any()
        may_be_shown = has_a_total and has_a_gain and may_show(ours) and may_show(plain)
        if share * len(rows.y) >= 1 and may_be_shown:
            lines.append(
                ValueLine(
                    share=share,
                    by_value=amount(ours),
                    by_probability=amount(plain),
                    gain=amount(ours - plain),
                    by_chance=round(share * total, digits),
                )
            )
    shown = round(total, digits) if lines else None
    label = rows.classes[positive]
    return ValueGains(column=column, positive=label, cases=cases, total=shown, lines=lines)
