"""Text: as n-grams or a sentence encoder's vectors, or as a linear model's scores of those."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from math import ceil
from time import perf_counter

import numpy as np
from scipy import sparse

from .._kernels.terms import add_products, weigh_terms
from .._runtime.deadline import NEVER, Deadline
from .._runtime.parallel import map_blocks, n_threads, row_blocks, track
from .._runtime.storable import require, storable_dataclass
from .._runtime.types import Floats, Ints, Matrix
from ..errors import note
from ..table.dataset import Dataset
from ..table.privacy import FEWEST_FOR_A_WORD
from ..table.schema import Schema, Table
from ..table.sentence_encoder import SentenceEncoder, Source
from ..table.texts import ANALYZERS, CHARACTERS, WORDS, Texts
from .sparse_logistic import fit_sparse_logistic
from .step import Fitted, Output

_MOST_TERMS, _MOST_WEIGHTS = 40_000, 2_000_000  # of one analyzer; the latter over all classes

_SENTENCE = 20  # characters
_CLEAR_SIGNAL = 3.0  # in standard errors

_LENGTH = 4  # of a vector, so that a penalty suits it and the standardised numbers beside it
_MOST_ROWS_SCORED = 10_000
_SHARE_FOR_VARIED_TEXTS, _SHARE_FOR_RECURRING_TEXTS = 0.6, 0.1  # of the budget
_SHARE_TO_TELL_THE_PACE, _ROWS_OF_A_RECURRING_TEXT = 0.1, 5
_TEXTS_IN_A_TASK, _TASKS_IN_A_STEP = 8, 4  # the latter for each core


@storable_dataclass("ngrams")
class NGrams:
    """`(1 + log count) * idf` for each n-gram of the vocabulary, scaled to length 1 in each row.

    The vocabulary holds no words, but their digests, since two people may be all who use one.
    """

    column: int
    analyzer: str
    vocabulary: Ints
    idf: Floats

    def __post_init__(self) -> None:
        require(self.analyzer in ANALYZERS, "unknown analyzer")
        require(self.idf.shape == (len(self.vocabulary),), "vocabulary and weights disagree")

    @classmethod
    def fit(cls, data: Dataset, column: int, analyzer: str) -> "NGrams":
        texts = data.table.texts[column]
        counted = texts.counts(analyzer, data.table.schema.salt)
        terms, counts = counted.terms, counted.matrix
        rows_of_string = np.bincount(texts.places, minlength=counts.shape[0])
        rows = np.bincount(
            counts.indices, rows_of_string.repeat(np.diff(counts.indptr)), len(terms)
        )
        fewest = _fewest_for_a_term(data, column)
        if (wrote := texts.by_person(data.people)).shape[0] < len(data):
            rows[np.bincount((wrote @ counts).indices, None, len(terms)) < fewest] = 0
        most = min(_MOST_TERMS, _MOST_WEIGHTS // data.n_classes)
        kept = np.argsort(-rows, kind="stable")[:most]
        kept = kept[rows[kept] >= fewest]
        kept = kept[np.argsort(terms[kept])]  # the order in which they came would spell the texts
        return cls(column, analyzer, terms[kept], 1 + np.log(len(data) / rows[kept]))

    @cached_property
    def _sorted(self) -> tuple[Ints, Ints]:
        """The digests in rising order and the column of each, with a last one for any other."""
        order = np.argsort(self.vocabulary)
        return np.append(self.vocabulary[order], np.iinfo(np.int64).max), np.append(order, -1)

    @property
    def width(self) -> int:
        return len(self.idf)

    def transform(self, table: Table) -> Matrix:
        cells = self._cells(table, table.texts[self.column].places)
        return sparse.csr_array(cells, shape=(len(table), self.width))

    def product(self, table: Table, weights: Floats) -> Floats:
        """`transform(table) @ weights[: self.width]`, worked out once for each distinct string."""
        if len(weights) < self.width:
            raise ValueError("terms and weights disagree")
        places = table.texts[self.column].places
        is_used = np.bincount(places) > 0
        strings = is_used.nonzero()[0]
        sums = np.zeros((len(strings), weights.shape[1]))
        add_products(*self._cells(table, strings), weights, sums)
        return sums[is_used.cumsum()[places] - 1]

    def _cells(self, table: Table, strings: Ints) -> tuple[Floats, Ints, Ints]:
        """The arrays of a sparse matrix with a row for each of these places of a string."""
        texts, (rising, column_at) = table.texts[self.column], self._sorted
        found = texts.counts(self.analyzer, table.schema.salt)
        at = rising.searchsorted(found.terms)
        column_of = np.where(rising[at] == found.terms, column_at[at], -1)
        # A part is scaled as its whole text is, or a filler word on its own would seem decisive.
        rows = np.append(0, strings) if texts.are_parts else strings.astype(np.intp)
        most = (found.starts[1:] - found.starts[:-1])[rows].sum()
        starts: Ints = np.zeros(len(strings) + 1, np.int32 if most < 2**31 else np.int64)
        columns, values = np.empty(most, np.int32), np.empty(most)
        counted = found.starts, found.columns, found.counts
        weigh_terms(*counted, rows, column_of, self.idf, texts.are_parts, starts, columns, values)
        return values[: starts[-1]], columns[: starts[-1]], starts

    def outputs(self, schema: Schema) -> list[Output]:
        name = schema[self.column].name
        return [Output(f"{name}: term {i + 1}", (self.column,)) for i in range(len(self.idf))]


@storable_dataclass("text_scores")
class TextScores:
    """A linear model's log odds of each class from one column, less those of an empty text."""

    ngrams: list[NGrams]
    weights: list[Floats]  # for each of `ngrams`: (terms, classes), or (terms, 1) for two classes

    def transform(self, table: Table) -> Floats:
        pairs = zip(self.ngrams, self.weights, strict=True)
        return np.add.reduce([one.product(table, weights) for one, weights in pairs])

    def outputs(self, schema: Schema) -> list[Output]:
        column, width = self.ngrams[0].column, self.weights[0].shape[1]
        name = schema[column].name
        return [Output(f"{name}: text score {i + 1}", (column,)) for i in range(width)]


def _fewest_for_a_term(data: Dataset, column: int) -> int:
    """Only sentences get the looser rule for words. Short cells are names and codes."""
    is_exempt = _are_sentences(data, column) or data.table.schema[column].name in data.kept_keys
    return max(FEWEST_FOR_A_WORD, 0 if is_exempt else data.dependence.fewest_people)


def _are_sentences(data: Dataset, column: int) -> bool:
    lengths, is_free = data.table.texts[column].lengths, data.table.schema.free_text[column]
    return bool(is_free and np.sum(lengths >= _SENTENCE) > np.sum(lengths < _SENTENCE))


def _without_rare_words(data: Dataset, column: int) -> Texts:
    texts, schema = data.table.texts[column], data.table.schema
    if data.dependence.fewest_people == 1 or schema[column].name in data.kept_keys:
        return texts
    are_codes = bool(schema.free_text[column]) and not _are_sentences(data, column)
    return texts.without_rare_words(data.people, _fewest_for_a_term(data, column), are_codes)


def fit_text(data: Dataset, method: str, seed: int) -> Iterator[Fitted]:
    """The n-grams themselves, or cross-fitted scores of the columns that tell anything."""
    if method == "none":
        return
    texts = {j: _without_rare_words(data, j) for j in data.table.texts}
    data = replace(data, table=(table := replace(data.table, texts=texts)))
    for column in table.texts:
        ngrams = [NGrams.fit(data, column, analyzer) for analyzer in (WORDS, CHARACTERS)]
        blocks = [one.transform(table) for one in ngrams]
        if method == "ngrams":
            yield from zip(ngrams, blocks, strict=True)
            continue
        if scored := class_scores(sparse.hstack(blocks, format="csr"), data, 3, seed):
            ends = np.cumsum([block.shape[1] for block in blocks])
            yield TextScores(ngrams, np.split(scored[0], ends[:-1])), scored[1]


def class_scores(
    X: Matrix, data: Dataset, strength: float, seed: int, most_rows: int | None = None
) -> tuple[Floats, Floats] | None:
    """A linear model's weights and its cross-fitted scores, unless those tell nothing."""
    cross_fitted = np.zeros((len(data), 1 if data.n_classes == 2 else data.n_classes))
    mean = np.zeros((X.shape[1], cross_fitted.shape[1]), np.float32)
    splits = data.dependence.cross_fitting(data.y, 3, seed)
    for train, test in splits:
        rows = train if most_rows is None else train[:: 1 + len(train) // most_rows]
        weight = None if data.weight is None else data.weight[rows]
        weights, _ = fit_sparse_logistic(
            X[rows], data.y[rows], data.n_classes, weight, strength=strength, n_epochs=3, seed=seed
        )
        cross_fitted[test] = X[test] @ weights
        mean += weights / len(splits)
    is_useful = data.table.schema.free_text.all() or _tells_the_class(cross_fitted, data)
    return (mean, cross_fitted) if is_useful else None


def _tells_the_class(scores: Floats, data: Dataset) -> bool:
    """Whether held-out scores rise with the truth. Scores of noise would only mislead a member."""
    truth = (data.y[:, None] == np.arange(data.n_classes))[:, -scores.shape[1] :]
    agreement = ((scores - scores.mean(axis=0)) * (truth - truth.mean(axis=0))).sum(axis=1)
    return bool(agreement.sum() > _CLEAR_SIGNAL * np.sqrt(agreement @ agreement))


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
    """False if texts recur so often that their labels tell more than their embeddings."""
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
