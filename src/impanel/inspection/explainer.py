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

    def reliance(self) -> Floats:
        """Each column's share of all contributions, where the reference rows explain each other."""
        n_rows, width = self.reference.matrix.shape
        sizes, n_others = np.zeros(width), max(min(n_rows // 8, 128 // n_rows), 1)

        def against_the_next(position: int, row: Table) -> tuple[Ints, Floats]:
            others = self.reference.take((position + 1 + np.arange(n_others)) % n_rows)
            columns, values = replace(self, reference=others, thorough=False).contributions(row)
            return columns, size_of(values)

        for columns, of_row in self.each_row(against_the_next, self.reference):
            sizes[columns] += of_row
        return sizes / (sizes.sum() or 1)


def size_of(values: Floats) -> Floats:
    """The probability that contributions move between classes, which are the last axis."""
    return np.abs(values).sum(axis=-1) / 2
