"""How the portfolio changes when columns have directions, or the classes have an order.

A weighted mean of monotone members is monotone. So is their calibration for two classes. For
more it is not, and is left out: see `may_calibrate`.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...encoding.numbers import is_numeric
from ...errors import InputError, listed, note
from ...members.learners.boosted_trees import BoostedTrees
from ...members.learners.ladder import LadderLearner, step_codes
from ...members.learners.monotone import MonotoneLogistic, MonotoneTrees
from ...members.learners.ramps import Additive
from ...pool.candidates import Candidate
from ...table.dataset import Dataset
from .portfolio import FAMILIES

Planned = tuple[int, str, Candidate]  # after its round and family

_MOST_LEVELS = 30  # each row is copied for up to as many steps
# The members that also get a twin that climbs the levels.
_ON_A_LADDER = (
    *("linear", "linear-ranks", "linear-sparse", "linear-embed-tight", "linear-screened"),
    *("additive", "lightgbm", "lightgbm-random", "lightgbm-shallow", "symmetric"),
    *("network-ranks", "kernel", "extra-trees"),
)
# The linear members that have a monotone form, and its strength.
_STRENGTHS = {"linear": 0.3, "linear-ranks": 0.1, "linear-loose": 30, "linear-sparse": 2}


def may_calibrate(data: Dataset) -> bool:
    """Say whether a power of the probabilities keeps the constraints.

    With three levels it need not: one can rise while the chance of reaching the second falls.
    """
    return data.n_classes == 2 or not data.directions


def under_constraints(planned: list[Planned], data: Dataset) -> list[Planned]:
    """Return the planned members as the data's directions and levels need them."""
    if data.directions:
        return _only_monotone(planned, data)
    if data.order is None or not 2 < data.n_classes <= _MOST_LEVELS:
        return planned
    return [*_with_ladders(planned, data)]


def _with_ladders(planned: list[Planned], data: Dataset) -> Iterator[Planned]:
    for wave, family, one in planned:
        yield wave, family, one
        if family in FAMILIES and one.name in _ON_A_LADDER:
            yield wave, family, _on_a_ladder(one, data)


def _on_a_ladder(one: Candidate, data: Dataset) -> Candidate:
    assert data.order is not None
    learner = LadderLearner(one.estimator, tuple(data.order.tolist()))
    return replace(one, name=f"{one.name}-ordered", estimator=learner)


def _only_monotone(planned: list[Planned], data: Dataset) -> list[Planned]:
    # Every encoding writes the numbers first, and builds no other feature on a constrained one.
    schema, is_a_ladder = data.table.schema, data.n_classes > 2
    directions = data.used_directions[is_numeric(schema)]
    if is_a_ladder:
        directions = np.pad(directions, (step_codes(data.n_classes).shape[1], 0))
    elif data.order is not None and data.order[-1] == 0:  # the members count for the second class
        directions = -directions
    kept = []
    for wave, family, one in planned:
        if family in FAMILIES and (twin := _monotone(one, tuple(directions.tolist()))):
            kept.append((wave, family, _on_a_ladder(twin, data) if is_a_ladder else twin))
    if not kept:
        raise InputError(
            "No member of this portfolio can keep to monotone constraints on this table. Add the "
            "family 'linear' or 'lightgbm'."
        )
    if own := [one.name for _, family, one in planned if family not in FAMILIES]:
        note(f"Left out {listed(own)}: only impanel's own members can promise the constraints.")
    return kept


def _monotone(one: Candidate, directions: tuple[int, ...]) -> Candidate | None:
    """Return the form of a member that keeps to the directions, if it has one."""
    member = one.estimator
    if isinstance(member, BoostedTrees):
        settings = (member.settings or {}) | {"monotone_constraints": directions}
        member = MonotoneTrees(**member.get_params() | {"settings": settings})
    elif isinstance(member, Additive):
        member = MonotoneLogistic(directions, member.strength, member.n_ramps)
    elif one.name in _STRENGTHS:
        member = MonotoneLogistic(directions, _STRENGTHS[one.name])
    else:
        return None
    return replace(one, name=f"{one.name}-monotone", estimator=member)
