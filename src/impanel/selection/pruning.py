"""The classic ways to prune a pool to a smaller one with an equal vote."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real

import numpy as np

from .._runtime.storable import storable
from .._runtime.types import Floats, Ints
from ..errors import InputError, check_share
from .base import StaticSelector, member_losses, share_of
from .votes import DECIMALS, Votes, diversity, kappas

_MOST_STARTS = 20  # of the quadratic search


@storable(None, fitted=("order_",))
class Pruning(StaticSelector):
    """Keeps some members, at equal weight. Subclasses write `pick`. Ties go to the first member.

    Parameters
    ----------
    size : int or float, default=0.2
        How many members are kept: a number, or a share of the pool, rounded up.

    Attributes
    ----------
    order_ : int array
        The kept members' positions in the pool, in the order that they were picked.
    """

    def __init__(self, size: float = 0.2) -> None:
        self.size = size

    @abstractmethod
    def pick(self, votes: Votes, count: int) -> Ints | list[int]:
        """The positions of `count` members."""

    def choose(self, votes: Votes) -> Floats:
        self.order_ = np.array(self.pick(votes, self._count(votes)), dtype=np.intp)
        return np.bincount(self.order_, minlength=votes.n_members).astype(float)

    def _count(self, votes: Votes) -> int:
        if isinstance(self.size, Integral) and self.size >= 1:
            return min(int(self.size), votes.n_members)
        if isinstance(self.size, Real) and 0 < float(self.size) <= 1:
            return share_of(votes.n_members, self.size, round_up=True)
        raise InputError(
            "size must be a whole number of members, or a share of the pool above 0 and up to 1, "
            f"not {self.size!r}."
        )


@storable("top_k")
@dataclass(eq=False, repr=False)
class TopK(Pruning):
    """The members that score best, each on its own.

    Parameters
    ----------
    size : int or float, default=0.5
        How many members are kept: a number, or a share of the pool, rounded up.
    metric : str or callable, default="error"
        As for `Greedy`.
    """

    size: float = 0.5
    _: KW_ONLY
    metric: str | Callable[..., float] = "error"

    def pick(self, votes: Votes, count: int) -> Ints:
        return _rising(member_losses(votes, self.metric))[:count]


@storable("kappa_pruning")
class KappaPruning(Pruning):
    """From the pair that agrees least, add the member that agrees least with the panel's vote.

    Agreement is Cohen's kappa, and accuracy plays no part. After Margineantu and Dietterich
    (1997), as ordered by Martínez-Muñoz, Hernández-Lobato and Suárez (2009). `size` is as for
    `TopK`, with the default 0.2.
    """

    def pick(self, votes: Votes, count: int) -> list[int]:
        def agreement(panel: list[int]) -> Floats:
            return kappas(votes.labels, _answers(votes, panel)[None], votes.shares)[:, 0]

        pairs = diversity(votes, "kappa") + np.diag(np.full(votes.n_members, np.inf))
        pair = divmod(int(_rising(pairs.ravel())[0]), votes.n_members)
        return _grown(list(pair[:count]), count, agreement)


@storable("complementariness")
class Complementariness(Pruning):
    """From the most accurate member, add the one that is most often right where the panel errs.

    After Martínez-Muñoz and Suárez (2004). `size` is as for `TopK`, with the default 0.2.
    """

    def pick(self, votes: Votes, count: int) -> list[int]:
        def still_wrong(panel: list[int]) -> Floats:
            wrong = _answers(votes, panel) != votes.y if panel else 1
            return (votes.shares * wrong) @ ~votes.hits.T

        return _grown([], count, still_wrong)


@storable("margin_distance")
@dataclass(eq=False, repr=False)
class MarginDistance(Pruning):
    """Add the member that brings the panel nearest to the same small margin on every row.

    A row's margin is the panel's hits less its misses, over the size of the pool. After
    Martínez-Muñoz and Suárez (2004).

    Parameters
    ----------
    size : int or float, default=0.2
        As for `TopK`.
    margin : float, default=0.075
    """

    size: float = 0.2
    _: KW_ONLY
    margin: float = 0.075

    def pick(self, votes: Votes, count: int) -> list[int]:
        check_share("margin", self.margin)
        signs = _signatures(votes)

        def distance(panel: list[int]) -> Floats:
            """Squared, and without the terms that are the same for every member."""
            excess = signs[panel].sum(axis=0) - self.margin * votes.n_members
            return signs @ (votes.shares * excess)

        return _grown([], count, distance)


@storable("orientation")
class Orientation(Pruning):
    """The members whose hits point most nearly where the whole pool falls short.

    That direction is the part of "right on every row" that is perpendicular to the pool's mean
    hits. After Martínez-Muñoz and Suárez (2006). `size` is as for `TopK`, with the default 0.2.
    """

    def pick(self, votes: Votes, count: int) -> Ints:
        signs = _signatures(votes)
        pool = signs.mean(axis=0)
        length = pool**2 @ votes.shares
        direction = 1 - pool * (pool @ votes.shares / length if length else 0)
        # Signatures are all of one length, so the largest product has the smallest angle.
        return _rising(-signs @ (votes.shares * direction))[:count]


@storable("quadratic_pruning")
class QuadraticPruning(Pruning):
    """The panel with the least sum of its members' errors and of their pairwise overlaps of error.

    The objective is that of Zhang, Burer and Street (2006). A local search stands in for their
    semidefinite relaxation: from each of the 20 most accurate members a panel grows greedily, and
    then swaps members while that helps. `size` is as for `TopK`, with the default 0.2.
    """

    def pick(self, votes: Votes, count: int) -> list[int]:
        together = diversity(votes, "double_fault")
        errors = np.diag(together)
        overlap = together / np.where(errors > 0, errors, 1)
        costs = (overlap + overlap.T) / 2
        np.fill_diagonal(costs, errors)
        panels = [_local_minimum(costs, first, count) for first in _rising(errors)[:_MOST_STARTS]]
        return panels[_rising([costs[np.ix_(panel, panel)].sum() for panel in panels])[0]]


def _local_minimum(costs: Floats, first: int, count: int) -> list[int]:
    """A panel whose sum of `costs` no exchange of one member lowers."""

    def added_cost(panel: list[int]) -> Floats:
        return np.diag(costs) + 2 * costs[panel].sum(axis=0)

    panel = _grown([first], count, added_cost)
    while True:
        added = added_cost(panel)
        saved = added[panel] - 2 * np.diag(costs)[panel]
        changes = (added - 2 * costs[panel] - saved[:, None]).round(DECIMALS)
        changes[:, panel] = 0
        place, member = divmod(int(changes.argmin()), len(costs))
        if changes[place, member] >= 0:
            return panel
        panel[place] = member


def _grown(panel: list[int], count: int, cost: Callable[[list[int]], Floats]) -> list[int]:
    """Ordered aggregation: add the member of least `cost(panel)` until there are `count`."""
    while len(panel) < count:
        costs = cost(panel).round(DECIMALS)
        costs[panel] = np.inf
        panel.append(int(costs.argmin()))
    return panel


def _rising(costs: Floats | list[float]) -> Ints:
    return np.argsort(np.round(costs, DECIMALS), kind="stable")


def _answers(votes: Votes, panel: list[int]) -> Ints:
    return votes.ballots[panel].sum(axis=0).argmax(axis=1)


def _signatures(votes: Votes) -> Floats:
    """1 for a hit and -1 for a miss, of shape (members, rows)."""
    return np.where(votes.hits, 1.0, -1.0)
