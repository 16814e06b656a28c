"""Text as n-grams, cut and hashed exactly as the model does it."""

import sys
from functools import cache, reduce
from operator import add

import numpy as np

from ..encoding.embedding import Embedding
from ..encoding.text import NGrams, TextScores
from ..table.texts import ANALYZERS, LONGEST_NGRAM, Analyzer
from . import spellings
from .columns import GraphTable
from .graph import NotExportableError, Value
from .parts import transform


@transform.of(Embedding)
def _embedding(step: Embedding, rows: GraphTable) -> Value:
    raise NotExportableError(
        "the sentence encoder of --embed, since standard ONNX has no operator for its tokenizer"
    )


@transform.of(TextScores)
def _text_scores(step: TextScores, rows: GraphTable) -> Value:
    pairs = zip(step.ngrams, step.weights, strict=True)
    return reduce(add, [rows.encoded(ngrams) @ weights for ngrams, weights in pairs])


@transform.of(NGrams)
def _ngrams(step: NGrams, rows: GraphTable) -> Value:
    if not (size := len(step.vocabulary)):
        return rows.matrix.per_row(np.zeros(0))
    terms = rows.once((step.analyzer, step.column), lambda: _terms(step, rows))
    places = terms.mapped(step.vocabulary, np.arange(size), size)
    ones = places.graph.op("Expand", 1.0, places.op("Shape"))
    counts = places.per_row(np.zeros(size + 1))
    counts = counts.op("ScatterElements", places, ones, axis=1, reduction="add")
    counts = counts.op("Slice", [0], [size], [1])
    values = (counts.op("Max", 1.0).op("Log") + counts.op("Min", 1.0)) * step.idf
    return values / (values * values).sum().op("Sqrt").op("Max", np.finfo(float).tiny)


def _terms(step: NGrams, rows: GraphTable) -> Value:
    """The digests of each row's terms, among those of strings that no vocabulary holds."""
    analyzer = ANALYZERS[step.analyzer]
    key = "characters of", step.column, analyzer.fold
    pieces = rows.once(key, lambda: _folded_characters(analyzer, rows, step.column))
    words = _words(pieces, analyzer)
    if analyzer.of_words:
        terms = [words, words.op("StringConcat", " ").op("StringConcat", _next(words))]
    else:
        # The two spaces between words keep a run of characters from spanning them.
        spaced = words.graph.op("StringConcat", " ", words).op("StringConcat", " ")
        following = spellings.characters(spellings.joined(_or_else(words, spaced, "")))
        terms = [following := _or_else(following, following, "\t")]
        for _ in range(LONGEST_NGRAM - 1):
            following = _next(following)
            terms.append(terms[-1].op("StringConcat", following))
    return spellings.digests(pieces.graph.hstack(terms), rows.schema.salt)


def _folded_characters(analyzer: Analyzer, rows: GraphTable, column: int) -> Value:
    cells = rows.strings[column].reshape(-1)
    if analyzer.tidies:
        blanks = sorted(rows.schema[column].blanks or {""})
        cells = spellings.replaced(spellings.plain(cells), dict.fromkeys(blanks, ""))
    cells = spellings.cut(cells, analyzer.most_characters)
    return spellings.characters(spellings.folded(cells, analyzer.fold, are_plain=analyzer.tidies))


def _words(pieces: Value, analyzer: Analyzer) -> Value:
    """A row of words for each row of characters, filled up with empty strings."""
    spaced = spellings.joined(spellings.matches(pieces, _word_class(analyzer)).where(pieces, " "))
    # A last word, which no vocabulary holds, keeps the rows from all being empty.
    return spaced.op("StringConcat", " \t").op(
        "Tokenizer", separators=[" "], mark=0, mincharnum=1, pad_value=""
    )


def _or_else(cells: Value, if_filled: Value, if_empty: str) -> Value:
    return spellings.matches(cells, "\t?").where(if_empty, if_filled)


def _next(pieces: Value) -> Value:
    """What follows each piece in its row. After the last comes a tab, which no term has."""
    end = pieces.per_row(np.array(["\t"], dtype=object))
    return pieces.graph.hstack([pieces.op("Slice", [1], [sys.maxsize], [1]), end])


@cache
def _word_class(analyzer: Analyzer) -> str:
    inside = analyzer.is_in_a_word if analyzer.of_words else str.isspace
    ranges = spellings.character_ranges(filter(inside, spellings.all_characters()))
    return f"[{ranges}]" if analyzer.of_words else f"[^{ranges}]"
