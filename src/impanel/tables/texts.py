"""A column's cells as strings, and the n-grams in them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._typing import Ints, Matrix
from ..limits import MAX_TEXT_CHARACTERS
from .cells import distinct

WORDS, CHARACTERS = "word", "char_wb"
WORD_PATTERN = r"\w+"
# Single characters are the words of scripts that have no spaces.
NGRAM_RANGES = {WORDS: (1, 2), CHARACTERS: (1, 4)}
_ONE_TO_ONE = str.maketrans("İΣς", "iσσ")


@dataclass(frozen=True, eq=False)
class Texts:
    """Row `i` reads `strings[places[i]]`. The last string is empty, for missing cells."""

    strings: list[str]
    places: Ints
    # Rows taken from these share the counts, so that all folds cut each string up only once.
    _counts: dict[str, tuple[list[str], Matrix]] = field(default_factory=dict)

    @classmethod
    def of(cls, cells: pd.Series) -> "Texts":
        places, strings = distinct(cells)
        return cls([*strings, ""], places % (len(strings) + 1))

    def take(self, rows: Ints | slice) -> "Texts":
        """A slice is a block to predict. It keeps only its own strings, which bounds memory."""
        if not isinstance(rows, slice):
            return Texts(self.strings, self.places[rows], self._counts)
        kept, places = np.unique(self.places[rows], return_inverse=True)
        return Texts([*(self.strings[i] for i in kept), ""], places)

    def counts(self, analyzer: str) -> tuple[list[str], Matrix]:
        """Every n-gram of the strings, and how often each string has it. No model sees these."""
        with _COUNTING:
            if analyzer not in self._counts:
                self._counts[analyzer] = _ngram_counts(self.strings, analyzer)
        return self._counts[analyzer]


_COUNTING = Lock()  # the work holds the GIL anyway


def folded(text: str) -> str:
    """In lower case, character by character, so that an exported graph can do the same."""
    return text.translate(_ONE_TO_ONE).lower()


def _ngram_counts(strings: list[str], analyzer: str) -> tuple[list[str], Matrix]:
    strings = [string[:MAX_TEXT_CHARACTERS] for string in strings]
    if analyzer == WORDS:
        return _counted(map(_analyzer(WORDS), strings))
    # These n-grams end at spaces, so a word that recurs needs cutting up only once.
    words, word_counts = _counted(map(str.split, strings))
    ngrams, ngram_counts = _counted(map(_analyzer(CHARACTERS), words))
    return ngrams, word_counts @ ngram_counts


def _counted(documents: Iterable[list[str]]) -> tuple[list[str], Matrix]:
    numbers: dict[str, int] = {}
    columns, ends = [], [0]
    for terms in documents:
        columns += [numbers.setdefault(term, len(numbers)) for term in terms]
        ends.append(len(columns))
    cells = np.ones(len(columns), np.float32), np.array(columns, np.int32), np.array(ends, np.int32)
    counts = sparse.csr_array(cells, shape=(len(ends) - 1, len(numbers)))
    counts.sum_duplicates()
    return list(numbers), counts


@cache
def _analyzer(name: str) -> Callable[[Any], list[str]]:
    from sklearn.feature_extraction.text import CountVectorizer

    pattern = WORD_PATTERN if name == WORDS else None
    settings = {"analyzer": name, "ngram_range": NGRAM_RANGES[name], "token_pattern": pattern}
    return CountVectorizer(preprocessor=folded, **settings).build_analyzer()
