"""Selection by a genetic algorithm."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from .._kernels.voting import first_largest
from .._runtime.parallel import row_blocks
from .._runtime.storable import storable
from .._runtime.types import Bools, Floats, Seed
from ..errors import check_count, check_share
from ..table.splits import seed_from
from .base import STATIC_FITTED, StaticSelector
from .region import DECIMALS
from .votes import Votes

_BLOCK_CELLS = 2**18


@storable("genetic", fitted=STATIC_FITTED)
@dataclass(eq=False, repr=False)
class Genetic(StaticSelector):
    """Breed panels, one bit per member, for the accuracy of their equal vote.

    Parents win tournaments of two, children take each bit from either parent, and the fittest
    panel always survives. The first generation holds the whole pool and its best member, so on
    the selection rows the result is no worse than either. Of equally accurate panels the larger
    wins, as it owes less to luck.

    Parameters
    ----------
    population_size : int, default=50
    n_generations : int, default=50
    mutation_rate : float or None, default=None
        The chance that a child's bit flips. None means one over the number of members.
    random_state : int, RandomState or None, default=None
    """

    _: KW_ONLY
    population_size: int = 50
    n_generations: int = 50
    mutation_rate: float | None = None
    random_state: Seed = None

    def choose(self, votes: Votes) -> Floats:
        rate = 1 / votes.n_members if self.mutation_rate is None else self.mutation_rate
        check_count("population_size", self.population_size, least=2)
        check_count("n_generations", self.n_generations, least=0)
        check_share("mutation_rate", rate)
        random = np.random.RandomState(seed_from(self.random_state))
        fitness = PanelAccuracy(votes)

        panels = random.random((self.population_size, votes.n_members)) < 0.5
        panels[0] = True
        panels[1] = np.arange(votes.n_members) == np.argmax(votes.hits @ votes.shares)
        panels = _fittest_first(panels, fitness)
        for _ in range(self.n_generations):
            children = _children(panels, rate, random)
            children[0] = panels[0]
            panels = _fittest_first(children, fitness)
        return panels[0].astype(float)


class PanelAccuracy:
    """Scores many panels at once, by one matrix product over the rows that are in dispute."""

    def __init__(self, votes: Votes) -> None:
        disputed = (votes.labels != votes.labels[0]).any(axis=0)
        self._settled = votes.shares[~disputed] @ votes.hits[0, ~disputed]
        self._votes = votes.of_rows(np.flatnonzero(disputed))
        self._disputed_shares = votes.shares[disputed]
        self._ballots = np.ascontiguousarray(self._votes.ballots).reshape(votes.n_members, -1)

    def __call__(self, panels: Bools) -> Floats:
        """The accuracy of each panel's equal vote; -1 for an empty panel."""
        chosen, n_classes = panels.astype(float), self._votes.n_classes
        accuracy = np.full(len(panels), self._settled)
        for rows in row_blocks(self._votes.n_rows, _BLOCK_CELLS // (len(panels) * n_classes)):
            totals = chosen @ self._ballots[:, rows.start * n_classes : rows.stop * n_classes]
            answers = first_largest(totals.reshape(len(panels), -1, n_classes))
            accuracy += (answers == self._votes.y[rows]) @ self._disputed_shares[rows]
        return np.where(panels.any(axis=1), accuracy.round(DECIMALS), -1)


def _fittest_first(panels: Bools, fitness: PanelAccuracy) -> Bools:
    return panels[np.lexsort((-panels.sum(axis=1), -fitness(panels)))]


def _children(ranked: Bools, mutation_rate: float, random: np.random.RandomState) -> Bools:
    mothers, fathers = ranked[random.randint(len(ranked), size=(2, 2, len(ranked))).min(axis=0)]
    children = np.where(random.random(ranked.shape) < 0.5, mothers, fathers)
    return children ^ (random.random(ranked.shape) < mutation_rate)
