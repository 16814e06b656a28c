"""Text: as weighted n-grams for a linear member, or as that member's scores for the others."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..._storable import require, storable
from ..._typing import Floats, Ints, Matrix
from ...sparse_logistic import fit_sparse_logistic
from ...tables.dataset import Dataset
from ...tables.schema import Schema, Table
from ...tables.texts import NGRAM_RANGES, Texts
from .base import Fitted, Output

_MOST_TERMS, _MOST_WEIGHTS = 40_000, 2_000_000  # of one analyzer; the latter over all classes
_FEWEST_ROWS_WITH_A_TERM = 2
_CLEAR_SIGNAL = 3.0  # in standard errors


@storable("ngrams")
@dataclass(frozen=True, eq=False)
class NGrams:
    """`(1 + log count) * idf` for each n-gram of the vocabulary, scaled to length 1 in each row."""

    column: int
    analyzer: str
    vocabulary: list[str]
    idf: Floats

    def __post_init__(self) -> None:
        require(self.analyzer in NGRAM_RANGES, "unknown analyzer")
        require(self.idf.shape == (len(self.vocabulary),), "vocabulary and weights disagree")

    @classmethod
    def fit(cls, data: Dataset, column: int, analyzer: str) -> "NGrams":
        texts = data.table.texts[column]
        terms, counts = texts.counts(analyzer)
        rows_of_string = np.bincount(texts.places, minlength=counts.shape[0])
        rows = np.bincount(
            counts.indices, rows_of_string.repeat(np.diff(counts.indptr)), len(terms)
        )
        most = min(_MOST_TERMS, _MOST_WEIGHTS // data.n_classes)
        kept = np.sort(np.argsort(-rows, kind="stable")[:most])
        kept = kept[rows[kept] >= _FEWEST_ROWS_WITH_A_TERM]
        return cls(column, analyzer, [terms[i] for i in kept], 1 + np.log(len(data) / rows[kept]))

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.vocabulary)}

    def transform(self, table: Table) -> Matrix:
        by_string, places = self.of_strings(table.texts[self.column])
        return by_string[places]

    def of_strings(self, texts: Texts) -> tuple[Matrix, Ints]:
        """A row for each distinct string, and the place of each of the table's rows in those."""
        terms, counts = texts.counts(self.analyzer)
        strings, places = np.unique(texts.places, return_inverse=True)
        counts = counts[strings]
        columns = np.array([self._columns.get(term, -1) for term in terms], dtype=int)[
            counts.indices
        ]
        known = columns >= 0
        rows = np.arange(len(strings)).repeat(np.diff(counts.indptr))[known]
        values = (1 + np.log(counts.data[known], dtype=float)) * self.idf[columns[known]]
        values /= np.sqrt(np.bincount(rows, values**2))[rows]
        starts = np.searchsorted(rows, np.arange(len(strings) + 1)).astype(np.int32)
        cells = values, columns[known].astype(np.int32), starts
        return sparse.csr_array(cells, shape=(len(strings), len(self.idf))), places

    def outputs(self, schema: Schema) -> list[Output]:
        name = schema.used_names[self.column]
        return [Output(f"{name} has {term!r}", (self.column,)) for term in self.vocabulary]


@storable("text_scores")
@dataclass(frozen=True, eq=False)
class TextScores:
    """A linear model's log odds of each class from one column, less those of an empty text."""

    ngrams: list[NGrams]
    weights: list[Floats]  # for each of `ngrams`: (terms, classes), or (terms, 1) for two classes

    def transform(self, table: Table) -> Floats:
        parts = (one.of_strings(table.texts[one.column]) for one in self.ngrams)
        pairs = zip(parts, self.weights, strict=True)
        return np.add.reduce([(X @ weights)[places] for (X, places), weights in pairs])

    def outputs(self, schema: Schema) -> list[Output]:
        column, width = self.ngrams[0].column, self.weights[0].shape[1]
        name = schema.used_names[column]
        return [Output(f"{name}: text score {i + 1}", (column,)) for i in range(width)]


def fit_text(data: Dataset, method: str, seed: int) -> Iterator[Fitted]:
    """The n-grams themselves, or cross-fitted scores of the columns that tell anything."""
    table = data.table
    for column in table.texts:
        ngrams = [NGrams.fit(data, column, analyzer) for analyzer in NGRAM_RANGES]
        blocks = [one.transform(table) for one in ngrams]
        if method == "ngrams":
            yield from zip(ngrams, blocks, strict=True)
            continue
        X = sparse.hstack(blocks, format="csr")
        cross_fitted = np.zeros((len(data), 1 if data.n_classes == 2 else data.n_classes))
        mean = np.zeros((X.shape[1], cross_fitted.shape[1]), np.float32)
        splits = data.dependence.blocks(data.y, 3, seed)
        for train, test in splits:
            weight = None if data.weight is None else data.weight[train]
            weights, _ = fit_sparse_logistic(
                X[train], data.y[train], data.n_classes, weight, strength=3, n_epochs=3, seed=seed
            )
            cross_fitted[test] = X[test] @ weights
            mean += weights / len(splits)
        if table.schema.free_text.all() or _tells_the_class(cross_fitted, data):
            ends = np.cumsum([block.shape[1] for block in blocks])
            yield TextScores(ngrams, np.split(mean, ends[:-1])), cross_fitted


def _tells_the_class(scores: Floats, data: Dataset) -> bool:
    """Whether held-out scores rise with the truth. Scores of noise would only mislead a member."""
    truth = (data.y[:, None] == np.arange(data.n_classes))[:, -scores.shape[1] :]
    agreement = ((scores - scores.mean(axis=0)) * (truth - truth.mean(axis=0))).sum(axis=1)
    return bool(agreement.sum() > _CLEAR_SIGNAL * np.sqrt(agreement @ agreement))
