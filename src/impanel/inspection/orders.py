"""Orders of walking that make up for each other's errors."""

from functools import lru_cache
from itertools import combinations

import numpy as np

from .._typing import Floats, Ints

_CANDIDATES = 512
_WEIGHT_OF_OTHER_STARTS = 0.3  # one pair of walks can miss an interaction that the others show


class BalancedOrders:
    """For each start, a series of orders in which every player of a triple is as often between.

    A pair of opposite walks gives an interaction of three players to the outer two, so its error
    is a matter of who stood in the middle. Each next order best evens that out, above all among
    the players that interact most. An order is given as each player's turn.
    """

    def __init__(self, n_starts: int, n_players: int, random: np.random.Generator) -> None:
        self._turns, self._triples, self._middles = _candidates(n_players)
        chosen = random.integers(_CANDIDATES, size=n_starts)
        self.first, self._excess = self._turns[chosen], self._middles[chosen]

    def next(self, n_rounds: int, interaction: Floats) -> Ints:
        """The orders of one round after another. `interaction` has the shape (starts, players)."""
        strength = interaction + _WEIGHT_OF_OTHER_STARTS * interaction.mean(axis=0) + 1e-9
        weights = strength[:, self._triples].prod(axis=2).astype(np.float32).repeat(3, axis=1)
        rounds = []
        for _ in range(n_rounds):
            chosen = ((weights * self._excess) @ self._middles.T).argmin(axis=1)
            self._excess += self._middles[chosen]
            rounds.append(self._turns[chosen])
        return np.vstack(rounds)


@lru_cache(maxsize=4)
def _candidates(n_players: int) -> tuple[Ints, Ints, Floats]:
    """Random orders, all triples, and by how much each order puts each of those in the middle."""
    turns = np.random.default_rng(0).random((_CANDIDATES, n_players)).argsort(axis=1)
    triples = np.array(list(combinations(range(n_players), 3)))
    in_the_middle = np.eye(3, dtype=np.float32)[turns[:, triples].argsort(axis=2)[:, :, 1]]
    return turns, triples, in_the_middle.reshape(_CANDIDATES, -1) - np.float32(1 / 3)
