"""Shapley values by walks: from a reference row to the explained one, a column at a time.

The steps of a walk add up to the difference of its ends, and a column that the model ignores
makes a step of zero. Each walk is also taken in the opposite order, which is exact for
interactions of two columns. Every reference row gets orders of its own,
so that their errors cancel; one order for all of them costs as much and errs far more.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from itertools import combinations, permutations
from typing import Any

import numpy as np
import pandas as pd

from .._runtime.parallel import row_blocks
from .._runtime.types import Bools, Floats, Ints

MOST_STEPS = 512  # predictions on one walk
_FIRST_ROUNDS, _MOST_ROUNDS, _PLAYERS_WITH_MOST_ROUNDS = 3, 48, 10
_TOLERANCE = 0.035  # the mean error to aim for, as a share of the mean absolute value
_PAIRS_IN_A_ROUND = 32  # with fewer reference rows, each is walked from several times
_MOST_PLAYERS_ENUMERATED = 4
_FIRST_STEPS, _STEPS_ADDED = 64, 32  # of a walk that is too long to take singly
_CELLS_AT_ONCE, _ROWS_AT_ONCE = 2**21, 4096
_ROUNDING = 1e-13  # BLAS rounds a row differently by its place in a batch
_CANDIDATES = 512
_WEIGHT_OF_OTHER_STARTS = 0.3  # one pair of walks can miss an interaction that the others show


@dataclass(frozen=True, eq=False)
class Game:
    """Players that each hold the explained row's value, or that of the row where a walk starts.

    `play(starts, present)` gives the probabilities of such mixtures. The values serve only to
    tell which mixtures are equal.
    """

    own: Floats  # (players,)
    others: Floats  # (starts, players)
    n_classes: int
    play: Callable[[Ints, Bools], Floats]

    @cached_property
    def marks(self) -> Any:
        """Hashes whose sum over the absent players identifies a mixture; zero for equal values."""
        cells = np.vstack([self.own, self.others])
        cells = np.where(np.isnan(cells), np.inf, cells + 0.0)  # one NaN, and one zero
        hashes = pd.util.hash_array(cells.ravel()).reshape(cells.shape)
        by_player = pd.util.hash_array(np.arange(len(self.own))) | np.uint64(1)
        return (hashes[1:] - hashes[0]) * by_player


def shapley_values(game: Game, seed: int, thorough: bool = True) -> Floats:
    """Of shape (players, classes).

    A round is a pair of opposite walks from each start, and is the least that adds up. That is
    all for many players, or if not `thorough`.
    """
    (n_starts, n_players), random = game.others.shape, np.random.default_rng(seed)
    if not game.marks.any():
        return np.zeros((n_players, game.n_classes))
    if n_players <= _MOST_PLAYERS_ENUMERATED:
        orders = np.array([p for p in permutations(range(n_players)) if p[0] <= p[-1]])
        starts = np.arange(n_starts).repeat(len(orders))
        return _mean_step(game, starts, np.tile(orders, (n_starts, 1)))
    starts = np.arange(n_starts)
    # Walks grow longer with the players, and the strongest of those stand out all the same.
    most_rounds = int(_MOST_ROUNDS * min(_PLAYERS_WITH_MOST_ROUNDS / n_players, 1) ** 3.5)
    if not thorough or most_rounds < _FIRST_ROUNDS:
        return _mean_step(game, starts, random.random((n_starts, n_players)))
    return _to_tolerance(
        game, starts.repeat(-(-_PAIRS_IN_A_ROUND // n_starts)), random, most_rounds
    )


def _to_tolerance(
    game: Game, starts: Ints, random: np.random.Generator, most_rounds: int
) -> Floats:
    """The first rounds show by their scatter how many more are needed."""
    orders = BalancedOrders(len(starts), len(game.own), random)
    there, back = np.hstack(list(_there_and_back(game, starts, orders.first)))
    interaction = np.abs(there - back).sum(axis=2)

    def further(n_rounds: int) -> tuple[Game, Ints, Ints]:
        return game, np.tile(starts, n_rounds), orders.next(n_rounds, interaction)

    later = np.hstack(list(_there_and_back(*further(_FIRST_ROUNDS - 1)))).mean(axis=0)
    rounds = np.vstack([(there + back) / 2, later]).reshape(_FIRST_ROUNDS, *there.shape)
    values = rounds.mean(axis=(0, 1))
    # The mean absolute error of one round, were the orders drawn at random.
    error = np.sqrt(2 / np.pi * rounds.var(axis=0, ddof=1).sum(axis=0)).sum() / len(starts)
    allowed = _TOLERANCE * max(np.abs(values).sum(), _ROUNDING)
    needed = int(min(np.ceil((error / allowed) ** 2), most_rounds))
    if (more := needed - _FIRST_ROUNDS) <= 0:
        return values
    return (_FIRST_ROUNDS * values + more * _mean_step(*further(more))) / needed


def _mean_step(game: Game, starts: Ints, turns: Any) -> Floats:
    sums = (steps.sum(axis=(0, 1)) for steps in _there_and_back(game, starts, turns))
    return reduce(np.add, sums) / (2 * len(starts))


def _there_and_back(game: Game, starts: Ints, turns: Any) -> Iterator[Floats]:
    """Steps in the order of `turns` and against it, in batches of (2, walks, players, classes)."""
    for batch in row_blocks(len(starts), _CELLS_AT_ONCE // (2 * turns.shape[1] * game.n_classes)):
        walks = _Walks(game, np.tile(starts[batch], 2), np.vstack([turns[batch], -turns[batch]]))
        yield walks.steps().reshape(2, -1, turns.shape[1], game.n_classes)


class _Walks:
    """At place `k` of a walk, the first `k` players in its order have the explained values."""

    def __init__(self, game: Game, starts: Ints, turns: Any) -> None:
        self._game, self._starts = game, starts
        self._each = np.arange(len(starts))[:, None]
        moves = (marks := game.marks[starts]) != 0
        self._lengths = moves.sum(axis=1)
        order = np.argsort(np.where(moves, turns, np.inf), axis=1)
        self._order = order[:, : self._lengths.max()]
        self._ranks = np.full(order.shape, -1, dtype=np.int32)
        self._ranks[self._each, self._order] = np.arange(self._order.shape[1])
        self._keys = np.zeros((len(starts), self._order.shape[1] + 1), dtype=np.uint64)
        self._keys[:, -2::-1] = marks[self._each, self._order[:, ::-1]].cumsum(axis=1)

    def steps(self) -> Floats:
        """How far each player moved the probabilities, of shape (walks, players, classes)."""
        n_walks, longest = self._order.shape
        if longest <= MOST_STEPS:
            changes = _changes(self._proba_at(np.tile(np.arange(longest + 1), (n_walks, 1))))
        else:
            places, proba = self._bisected()
            strides = np.diff(places, axis=1).ravel()
            shared = _changes(proba).reshape(len(strides), -1) / np.maximum(strides, 1)[:, None]
            changes = shared.repeat(strides, axis=0).reshape(n_walks, longest, -1)
        steps = np.zeros((*self._ranks.shape, self._game.n_classes))
        steps[self._each, self._order] = changes
        return steps

    def _bisected(self) -> tuple[Ints, Floats]:
        """Long strides, of which those that change the most are halved again and again."""
        places = np.outer(self._lengths, np.arange(_FIRST_STEPS + 1)) // _FIRST_STEPS
        places = np.pad(places, [(0, 0), (0, 1)], constant_values=self._order.shape[1])
        proba = self._proba_at(places)
        while places.shape[1] < MOST_STEPS:
            strides = np.diff(places, axis=1)
            unexplained = np.abs(_changes(proba)).sum(axis=2) * (strides > 1)
            if not unexplained.any():
                break
            chosen = self._each, np.argsort(-unexplained, axis=1)[:, :_STEPS_ADDED]
            middles = places[chosen] + strides[chosen] // 2
            places = np.hstack([places, middles])
            proba = np.hstack([proba, self._proba_at(middles)])
            in_order = self._each, np.argsort(places, axis=1, kind="stable")
            places, proba = places[in_order], proba[in_order]
        return places, proba

    def _proba_at(self, places: Ints) -> Floats:
        """Of shape (walks, places, classes). Equal mixtures are predicted once."""
        mixtures, distinct = pd.factorize(self._keys[self._each, places].ravel())
        examples = np.empty(len(distinct), dtype=np.intp)
        examples[mixtures] = np.arange(len(mixtures))
        walks, reached = examples // len(places[0]), places.ravel()[examples, None]
        size = min(_CELLS_AT_ONCE // len(self._ranks[0]), _ROWS_AT_ONCE)
        proba = [
            self._game.play(self._starts[walks[rows]], self._ranks[walks[rows]] < reached[rows])
            for rows in row_blocks(len(examples), size)
        ]
        return np.concatenate(proba).take(mixtures, axis=0).reshape(*places.shape, -1)


def _changes(proba: Floats) -> Floats:
    changes = np.diff(proba, axis=1)
    return np.where(np.abs(changes) > _ROUNDING, changes, 0.0)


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
