"""Text by its meaning: as a sentence encoder's vectors, or as a linear model's scores of those."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil
from time import perf_counter

import numpy as np

from .._runtime.deadline import NEVER, Deadline
from .._runtime.parallel import map_blocks, n_threads, row_blocks, track
from .._runtime.storable import storable_dataclass
from .._runtime.types import Floats
from ..errors import note
from ..table.dataset import Dataset
from ..table.schema import Schema, Table
from ..table.sentence_encoder import SentenceEncoder, Source
from .step import Fitted, Output
from .text import class_scores

_LENGTH = 4  # of a vector, so that a penalty suits it and the standardised numbers beside it
_MOST_ROWS_SCORED = 10_000
_SHARE_FOR_VARIED_TEXTS, _SHARE_FOR_RECURRING_TEXTS = 0.6, 0.1  # of the budget
_SHARE_TO_TELL_THE_PACE, _ROWS_OF_A_RECURRING_TEXT = 0.1, 5
_TEXTS_IN_A_TASK, _TASKS_IN_A_STEP = 8, 4  # the latter for each core


@storable_dataclass("embedding")
class Embedding:
    """One column's vectors or, given `weights`, the log odds of each class that they imply."""

    column: int
    encoder: SentenceEncoder
    weights: Floats | None = None

    def transform(self, table: Table) -> Floats:
        vectors = table.texts[self.column].vectors(self.encoder).astype(float)
        return _LENGTH * vectors if self.weights is None else vectors @ self.weights

    def outputs(self, schema: Schema) -> list[Output]:
        name = schema[self.column].name
        width = self.encoder.width if self.weights is None else self.weights.shape[1]
        return [Output(f"{name}: meaning {i + 1}", (self.column,)) for i in range(width)]


def fit_embeddings(data: Dataset, method: str, seed: int) -> Iterator[Fitted]:
    """The vectors themselves, or cross-fitted scores of the columns that tell anything.

    A member that stores its training rows must get scores, since a vector gives its text away.
    """
    if (encoder := data.sentence_encoder) is None or method == "none":
        return
    for column, texts in data.table.texts.items():
        if method == "vectors":
            yield (step := Embedding(column, encoder)), step.transform(data.table)
        elif scored := class_scores(texts.vectors(encoder), data, 10, seed, _MOST_ROWS_SCORED):
            yield Embedding(column, encoder, scored[0]), scored[1]


def has_varied_texts(data: Dataset) -> bool:
    """Where every text recurs in many rows, their labels tell more of it than its meaning does."""
    counts = (len(np.unique(texts.places)) for texts in data.table.texts.values())
    return _ROWS_OF_A_RECURRING_TEXT * max(counts, default=0) > len(data)


def embedded(
    data: Dataset, source: Source | None, n_jobs: int | None, budget: Deadline = NEVER
) -> Dataset:
    """Encode each distinct text, once for all folds. If the budget is too short, a note says so."""
    if not source:
        return data
    if not data.table.texts:
        note("No column is read as text, so --embed has no effect. In auto, --text names one.")
        return data
    share = _SHARE_FOR_VARIED_TEXTS if has_varied_texts(data) else _SHARE_FOR_RECURRING_TEXTS
    encoder, allowed = SentenceEncoder.load(source), share * budget.left
    # A row for each distinct text, in random order so that the first ones tell the pace.
    waiting = [
        (texts, row)
        for texts in data.table.texts.values()
        for row in np.unique(texts.places, return_index=True)[1]
    ]
    order = np.random.default_rng(0).permutation(len(waiting))

    def encode(step: slice) -> None:
        def task(some: slice) -> None:
            for texts, row in (waiting[i] for i in order[step][some]):
                texts.take(np.array([row])).vectors(encoder)

        map_blocks(task, step.stop - step.start, _TEXTS_IN_A_TASK, n_jobs)

    steps = row_blocks(len(waiting), _TEXTS_IN_A_TASK * _TASKS_IN_A_STEP * n_threads(n_jobs))
    encoder.vector("a text")  # starts the runtime, which is no part of the pace
    started = perf_counter()
    for step in track(steps, "Encoding texts", len(steps)):
        encode(step)
        if budget.is_interrupted:
            return data
        spent = perf_counter() - started
        needed = spent * len(waiting) / step.stop
        if step is not steps[-1] and spent > _SHARE_TO_TELL_THE_PACE * allowed and needed > allowed:
            note(
                f"The sentence encoder is left out, since its {len(waiting):,} texts would take "
                f"about {ceil(needed):,} seconds. To use it, pass --time "
                f"{10 * ceil((1.5 * needed / share + data.seconds_to_build) / 10)}."
            )
            return data
    return replace(data, sentence_encoder=encoder)
