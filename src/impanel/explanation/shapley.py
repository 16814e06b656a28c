"""Shapley values by walks: from a reference row to the explained one, a column at a time.

The steps of a walk add up to the difference of its ends, and a column that the model ignores
makes a step of zero. Each walk is also taken in the opposite order, which is exact for
interactions of two columns. Every reference row gets orders of its own,
so that their errors cancel; one order for all of them costs as much and errs far more.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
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
_CELLS_AT_ONCE, _ROWS_AT_ONCE = 2**21, 16_384
_ROUNDING = 1e-13  # BLAS rounds a row differently by its place in a batch
_CANDIDATES, _FEW_PLAYERS = 512, 11  # orders to choose from. More players get half as many
# For each of a triple that can be in the middle. They cancel once each has been there as often.
_CORNERS = np.array([[1, 0], [-0.5, 0.75**0.5], [-0.5, -(0.75**0.5)]], dtype=np.float32)
_WEIGHT_OF_OTHER_STARTS = 0.3  # one pair of walks can miss an interaction that the others show


@dataclass(frozen=True, eq=False)
class Game:
    """Players that each hold an explained row's value, or that of the row where a walk starts.

    `play(rows, starts, present)` gives the probabilities of such mixtures. The values serve only to
    tell which mixtures are equal. Rows are played together, since large batches are far quicker.
    """

    own: Floats  # (rows, players)
    others: Floats  # (starts, players)
    n_classes: int
    play: Callable[[Ints, Ints, Bools], Floats]

    @cached_property
    def hashes(self) -> list[Any]:
        """Of the rows' cells and of the starts'. A mixture is known by the sum of its own."""
        cells = np.vstack([self.own, self.others])
        cells = np.where(np.isnan(cells), np.inf, cells + 0.0)  # one NaN, and one zero
        hashes = pd.util.hash_array(cells.ravel()).reshape(cells.shape)
        by_player = pd.util.hash_array(np.arange(cells.shape[1])) | np.uint64(1)
        return np.split(hashes * by_player, [len(self.own)])


def rows_in_a_game(n_players: int, n_starts: int, n_classes: int) -> int:
    """As many as fill a batch. Walks that are bisected would depend on each other's lengths."""
    batch = min(2 * _ROWS_AT_ONCE, _CELLS_AT_ONCE // max(n_classes, n_players))
    return max(batch // (2 * n_starts * n_players), 1) if n_players <= MOST_STEPS else 1


def shapley_values(game: Game, seed: int, thorough: bool = True) -> Floats:
    """Of shape (rows, players, classes). No row's values depend on the other rows.

    A round is a pair of opposite walks from each start, and is the least that adds up. That is
    all for many players, or if not `thorough`.
    """
    (n_starts, n_players), random = game.others.shape, np.random.default_rng(seed)
    starts, n_rows = np.arange(n_starts), len(game.own)
    # Walks grow longer with the players, and the strongest of those stand out all the same.
    most_rounds = int(_MOST_ROUNDS * min(_PLAYERS_WITH_MOST_ROUNDS / max(n_players, 1), 1) ** 3.5)
    if not n_players:
        return np.zeros((n_rows, 0, game.n_classes))
    if n_players <= _MOST_PLAYERS_ENUMERATED:
        orders = np.array([p for p in permutations(range(n_players)) if p[0] <= p[-1]])
        starts, turns = starts.repeat(len(orders)), np.tile(orders, (n_starts, 1))
    elif not thorough or most_rounds < _FIRST_ROUNDS:
        turns = random.random((n_starts, n_players))
    else:
        starts = starts.repeat(-(-_PAIRS_IN_A_ROUND // n_starts))
        return _to_tolerance(game, starts, random, most_rounds)
    return _sums(game, np.arange(n_rows), starts, np.tile(turns, (n_rows, 1, 1))) / len(starts)


def _to_tolerance(
    game: Game, starts: Ints, random: np.random.Generator, most_rounds: int
) -> Floats:
    """The first rounds show by their scatter how many more each row needs."""
    n_rows, n_players = game.own.shape
    rows, orders = np.arange(n_rows), BalancedOrders(n_rows, n_players, len(starts), random)

    def steps(turns: Ints) -> Floats:
        """Of shape (there and back, rows, starts, players, classes)."""
        batches = [steps for _, steps in _there_and_back(game, rows, starts, turns)]
        return np.hstack(batches).reshape(2, *turns.shape, -1)

    there, back = steps(orders.first)
    orders.weigh(np.abs(there - back).sum(axis=3))
    later = [steps(orders.next(rows)).mean(axis=0) for _ in range(_FIRST_ROUNDS - 1)]
    rounds = np.array([(there + back) / 2, *later])
    sums = rounds.sum(axis=(0, 2))
    # The mean absolute error of one round, were the orders drawn at random.
    error = np.sqrt(2 / np.pi * rounds.var(axis=0, ddof=1).sum(axis=1)).sum(axis=(1, 2))
    allowed = _TOLERANCE * np.maximum(np.abs(sums).sum(axis=(1, 2)) / _FIRST_ROUNDS, _ROUNDING)
    needed = np.ceil(np.square(error / allowed).clip(_FIRST_ROUNDS, most_rounds))
    if unsettled := [rows[needed > done] for done in range(_FIRST_ROUNDS, int(needed.max()))]:
        turns = np.vstack([*map(orders.next, unsettled)])
        sums += _sums(game, np.concatenate(unsettled), starts, turns)
    return sums / needed[:, None, None] / len(starts)


def _sums(game: Game, rows: Ints, starts: Ints, turns: Any) -> Floats:
    """For each of the game's rows, its mean steps there and back, summed over its walks."""
    sums = np.zeros((*game.own.shape, game.n_classes))
    for walked, (there, back) in _there_and_back(game, rows, starts, turns):
        firsts = np.flatnonzero(np.diff(walked, prepend=-1))
        np.add.at(sums, walked[firsts], np.add.reduceat(there + back, firsts) / 2)
    return sums


def _there_and_back(
    game: Game, rows: Ints, starts: Ints, turns: Any
) -> Iterator[tuple[Ints, Floats]]:
    """From each start to each row, in the order of `turns` (rows, starts, players) and against it.

    A batch has its walks' rows, and their steps as (2, walks, players, classes).
    """
    n_players, rows, starts = turns.shape[2], rows.repeat(len(starts)), np.tile(starts, len(rows))
    turns = turns.reshape(-1, n_players)
    for batch in row_blocks(len(rows), _CELLS_AT_ONCE // (2 * n_players * game.n_classes)):
        both_ways = np.vstack([turns[batch], -turns[batch]])
        walks = _Walks(game, np.tile(rows[batch], 2), np.tile(starts[batch], 2), both_ways)
        yield rows[batch], walks.steps().reshape(2, -1, n_players, game.n_classes)


class _Walks:
    """At place `k` of a walk, the first `k` players in its order have the explained values."""

    def __init__(self, game: Game, rows: Ints, starts: Ints, turns: Any) -> None:
        self._game, self._rows, self._starts = game, rows, starts
        self._each = np.arange(len(starts))[:, None]
        own, others = game.hashes
        moves = (marks := others[starts] - own[rows]) != 0
        self._lengths = moves.sum(axis=1)
        order = np.argsort(np.where(moves, turns, np.inf), axis=1)
        self._order = order[:, : max(self._lengths.max(), 1)]
        self._ranks = np.full(order.shape, -1, dtype=np.int32)
        self._ranks[self._each, self._order] = np.arange(self._order.shape[1])
        self._keys = np.zeros((len(starts), self._order.shape[1] + 1), dtype=np.uint64)
        self._keys[:, -2::-1] = marks[self._each, self._order[:, ::-1]].cumsum(axis=1)
        self._keys += own.sum(axis=1)[rows, None]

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
            self._game.play(self._rows[some], self._starts[some], self._ranks[some] < reached[part])
            for part in row_blocks(len(examples), size)
            for some in [walks[part]]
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

    def __init__(
        self, n_rows: int, n_players: int, n_starts: int, random: np.random.Generator
    ) -> None:
        self._turns, self._triples, self._middles = _candidates(n_players)
        chosen = np.tile(random.integers(len(self._turns), size=n_starts), (n_rows, 1))
        self.first, self._excess = self._turns[chosen], self._middles[chosen]

    def weigh(self, interaction: Floats) -> None:
        """`interaction` has the shape (rows, starts, players)."""
        shared = _WEIGHT_OF_OTHER_STARTS * interaction.mean(axis=1, keepdims=True)
        strength = (interaction + shared + 1e-9).astype(np.float32)
        first, second, third = (strength.take(one, axis=2) for one in self._triples.T)
        self._weights = np.tile(first * second * third, 2)

    def next(self, rows: Ints) -> Ints:
        """One more round's orders for these rows."""
        chosen = np.empty((len(rows), self._excess.shape[1]), np.intp)
        for place, row in enumerate(rows):  # singly, which stays in the cache
            chosen[place] = ((self._weights[row] * self._excess[row]) @ self._middles.T).argmin(1)
            self._excess[row] += self._middles[chosen[place]]
        return self._turns[chosen]


@lru_cache(maxsize=4)
def _candidates(n_players: int) -> tuple[Ints, Ints, Floats]:
    """Random orders, all triples, and by how much each order puts each of those in the middle."""
    n_orders = _CANDIDATES if n_players <= _FEW_PLAYERS else _CANDIDATES // 2
    turns = np.random.default_rng(0).random((n_orders, n_players)).argsort(axis=1)
    triples = np.array(list(combinations(range(n_players), 3)))
    in_the_middle = _CORNERS[turns[:, triples].argsort(axis=2)[:, :, 1]]
    return (
        turns,
        triples,
        in_the_middle.transpose(0, 2, 1).reshape(n_orders, -1),
    )
