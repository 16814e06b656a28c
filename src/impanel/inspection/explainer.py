"""Explains a model's rows one at a time, so that no row's answer depends on another's."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from .._parallel import map_blocks, row_blocks, track
from .._typing import Bools, Floats, Ints
from ..limits import MAX_TEXT_CHARACTERS
from ..tables.schema import Table
from ..tables.texts import gaps_and_words
from .mixing import Mixer, reworded, string_at
from .shapley import Game, shapley_values

T = TypeVar("T")

_MOST_WALKS_OF_WORDS, _MOST_WORDS_WALKED = 8, 60  # few, as each step is a new text to cut up
_ROWS_IN_A_TASK, _ROWS_IN_A_STEP = 2, 16


@dataclass(frozen=True, eq=False)
class Explainer:
    proba: Callable[[Table], Floats]
    n_classes: int
    reference: Table
    seed: int = 0
    n_jobs: int | None = None
    thorough: bool = True  # a summary of many rows needs less of each

    def base_values(self) -> Floats:
        return self.proba(self.reference).mean(axis=0)

    def each_row(self, function: Callable[[int, Table], T], table: Table) -> list[T]:
        """Call `function` with each row's position and a table of it, in threads."""

        def in_step(step: slice) -> list[list[T]]:
            def in_task(rows: slice) -> list[T]:
                positions = range(step.start + rows.start, step.start + rows.stop)
                return [function(i, table.take(slice(i, i + 1))) for i in positions]

            return map_blocks(in_task, step.stop - step.start, _ROWS_IN_A_TASK, self.n_jobs)

        steps = row_blocks(len(table), max(len(table) // 100, _ROWS_IN_A_STEP))
        tasks = (in_step(step) for step in track(steps, "Explaining", len(steps)))
        return [result for step in tasks for task in step for result in task]

    def contributions(self, row: Table) -> tuple[Ints, Floats]:
        """Columns of the matrix, and what each adds to each class. Any others add nothing."""
        mixer = Mixer(row, self.reference)

        def play(starts: Ints, present: Bools) -> Floats:
            return self.proba(mixer.mixed(starts, present))

        game = Game(*mixer.identities(), self.n_classes, play)
        return mixer.columns, shapley_values(game, self.seed, self.thorough)

    def words(self, row: Table, column: int) -> dict[str, Floats]:
        """What each word of a text adds to each class, against the same row without any."""
        pieces = gaps_and_words(string_at(row, 0, column)[:MAX_TEXT_CHARACTERS])
        words: dict[str, int] = {}
        owners = np.full(len(pieces), -1)  # the last player is the gaps, which always stay
        owners[1::2] = [words.setdefault(word.lower(), len(words)) for word in pieces[1::2]]
        as_array = np.array(pieces, dtype=object)

        def play(_: Ints, present: Bools) -> Floats:
            kept = np.column_stack([present, np.ones(len(present), dtype=bool)])[:, owners]
            return self.proba(reworded(row, column, ["".join(as_array[k]) for k in kept]))

        n_walks = np.clip(_MOST_WORDS_WALKED // max(len(words), 1), 1, _MOST_WALKS_OF_WORDS)
        game = Game(np.ones(len(words)), np.zeros((n_walks, len(words))), self.n_classes, play)
        return dict(zip(words, shapley_values(game, self.seed, thorough=False), strict=True))

    def reliance(self, rows: Table | None = None) -> Floats:
        """Each column's share of all contributions, among `rows` or else the reference rows.

        A row counts by how far its answer is from the usual one. Where a class is rare, the few
        rows that get flagged would otherwise drown among those that nobody acts on.
        """
        rows, n_reference = rows or self.reference, len(self.reference)
        unusual = size_of(self.proba(rows) - self.base_values())
        order, n_drawn = np.argsort(unusual), n_reference * max(min(n_reference // 8, 4), 1)
        running = np.cumsum(unusual[order])
        drawn = order[running.searchsorted((np.arange(n_drawn) + 0.5) / n_drawn * running[-1])]
        starts = np.random.default_rng(self.seed).permutation(n_drawn) % n_reference

        def against_one(position: int, row: Table) -> tuple[Ints, Floats]:
            start = self.reference.take(starts[[position]])
            roughly = replace(self, reference=start, thorough=False, seed=position)
            columns, values = roughly.contributions(row)
            return columns, size_of(values)

        sizes = np.zeros(rows.matrix.shape[1])
        for columns, of_row in self.each_row(against_one, rows.take(drawn)):
            sizes[columns] += of_row
        return sizes / (sizes.sum() or 1)

    def effect_of_cells(self, rows: Table, column: int) -> Floats:
        """For each of the dense `rows`, what giving its cell to every reference row would add."""
        starts, width = np.arange(len(self.reference)), rows.matrix.shape[1]
        present = np.tile(np.arange(width) == column, (len(starts), 1))

        def given(_: int, row: Table) -> Floats:
            return self.proba(Mixer(row, self.reference).mixed(starts, present)).mean(axis=0)

        return np.array(self.each_row(given, rows)) - self.base_values()


def size_of(values: Floats) -> Floats:
    """The probability that contributions move between classes, which are the last axis."""
    return np.abs(values).sum(axis=-1) / 2
