"""Text as n-grams, cut exactly as the model cuts them.

ONNX's own lower-casing rests on the machine's locale, and its idea of a letter on its release.
So only the splitting into characters is left to the runtime. Each character then becomes a
number by Python's rules, and every term, of words or of characters, is a run of those numbers.
"""

import re
import sys
from functools import cache, reduce
from operator import add

import numpy as np

from ..encoding.steps.text import NGrams, TextScores
from ..limits import MAX_TEXT_CHARACTERS
from ..tables.texts import WORD_PATTERN, WORDS, folded
from .columns import GraphTable
from .graph import Value
from .parts import transform

_SPACE, _UNKNOWN = ord(" "), -1


@transform.of(TextScores)
def _text_scores(step: TextScores, rows: GraphTable) -> Value:
    pairs = zip(step.ngrams, step.weights, strict=True)
    return reduce(add, [rows.encoded(ngrams) @ weights for ngrams, weights in pairs])


@transform.of(NGrams)
def _ngrams(step: NGrams, rows: GraphTable) -> Value:
    if not step.vocabulary:
        return rows.matrix.per_row(np.zeros(0))
    characters = rows.once(("characters", step.column), lambda: _split(rows.texts[step.column]))
    # A word's own spaces keep it from matching within a longer one. Character n-grams have theirs
    # already, and two spaces between words keep them from spanning a gap.
    if step.analyzer == WORDS:
        terms, word, gap = [f" {term} " for term in step.vocabulary], WORD_PATTERN, 1
    else:
        terms, word, gap = step.vocabulary, r"\S+", 2
    counts = _count(_spaced_words(characters, set("".join(terms)), word, gap), terms)
    values = (counts.op("Max", 1.0).op("Log") + counts.op("Min", 1.0)) * step.idf
    return values / (values * values).sum().op("Sqrt").op("Max", np.finfo(float).tiny)


def _split(cells: Value) -> Value:
    """Each row's characters after a space, so that even empty texts give a column."""
    spaced = cells.graph.op("StringConcat", " ", cells).reshape(-1)
    characters = spaced.op("Tokenizer", separators=[""], mark=0, mincharnum=1, pad_value=" ")
    return characters.op("Slice", [0], [1 + MAX_TEXT_CHARACTERS], [1])


def _spaced_words(characters: Value, alphabet: set[str], word: str, gap: int) -> Value:
    """The words' folded characters as numbers, with `gap` spaces between words and one around."""
    graph, (plain, lower) = characters.graph, _all_characters()
    known = np.flatnonzero(np.isin(_numbers(lower), list(map(ord, alphabet))))
    keys = np.array([plain[i] for i in known], dtype=object)
    numbers = characters.mapped(keys, _numbers(lower)[known].astype(int), _UNKNOWN)

    inside = characters.op("RegexFullMatch", pattern=_character_class(word)).cast(int)
    starts = (inside > inside.op("Pad", [0, 1, 0, -1])).cast(int)
    places = (inside + starts * gap).op("CumSum", 1) + (1 - gap)
    ends = places.max() + 2
    slots = graph.op("Range", 0, ends.max(0).op("Squeeze") + 1, 1)
    blank = (slots < ends).where(_SPACE, _UNKNOWN)
    # What is in no word goes to the first slot, which is then dropped.
    written = blank.op("ScatterElements", places * inside, numbers, axis=1)
    return written.op("Slice", [1], [sys.maxsize], [1])


def _count(numbers: Value, terms: list[str]) -> Value:
    lengths = np.array([len(term) for term in terms])
    order = np.argsort(lengths, kind="stable")
    cells_by_length = np.bincount(lengths, lengths).astype(int)
    return numbers.op(
        "TfIdfVectorizer",
        mode="TF",
        min_gram_length=1,
        max_gram_length=int(lengths.max()),
        max_skip_count=0,
        ngram_counts=np.cumsum(cells_by_length)[:-1].tolist(),
        ngram_indexes=order.tolist(),
        pool_int64s=_numbers("".join(terms[i] for i in order)).tolist(),
    ).cast(float)


def _numbers(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


@cache
def _all_characters() -> tuple[str, str]:
    """Every character, and the same folded."""
    plain = "".join(map(chr, [*range(0xD800), *range(0xE000, sys.maxunicode + 1)]))
    return plain, folded(plain)


@cache
def _character_class(word: str) -> str:
    """In RE2's syntax, the characters that Python's pattern `word` matches once they are folded."""
    plain, lower = _all_characters()
    runs = ((plain[run.start()], plain[run.end() - 1]) for run in re.finditer(word, lower))
    return "[" + "".join(rf"\x{{{ord(a):x}}}-\x{{{ord(b):x}}}" for a, b in runs) + "]"
