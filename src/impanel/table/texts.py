"""A column's cells as strings, and their n-grams and vectors."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import accumulate, pairwise
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._kernels.terms import count_terms
from .._runtime.limits import FEWEST_PEOPLE, MAX_TEXT_CHARACTERS
from .._runtime.types import Bools, Floats, Ints, Matrix
from ..errors import note
from .cells import distinct, tidy
from .sentence_encoder import SentenceEncoder
from .spellings import CharacterMap, caseless, digest, plain

LONGEST_NGRAM = 4  # of characters; single ones are the words of scripts that have no spaces
_TERMS_AT_FIRST = 2**16  # that counting has room for
_SHORTEST_STEM, _MANY_WITH_AN_END = 3, 0.1  # characters, and a share of the people


def is_in_a_word(character: str) -> bool:
    """Letters and digits are, and so are marks: Hindi writes most of its vowels as marks."""
    return character.isalnum() or character == "_" or unicodedata.category(character)[0] == "M"


_THAI, _KANA, _HAN = "\u0e00-\u0e7f", "\u3005\u3040-\u30ff", "\u3400-\u9fff"
_WITHOUT_SPACES = re.compile(f"[{_THAI}{_KANA}{_HAN}]")


def _role(character: str) -> str:
    return " " if not is_in_a_word(character) else "u" if _WITHOUT_SPACES.match(character) else "w"


_ROLES = CharacterMap(_role)


def gaps_and_words(text: str) -> list[str]:
    """The text in pieces, of which every second one is a word, starting with the second.

    Chinese, Japanese and Thai have no spaces, so BudouX cuts them into words or short phrases.
    """
    edges: list[int] = []
    han = "japanese" if re.search(f"[{_KANA}]", text) else "simplified_chinese"
    for run in re.finditer("w+|u+", text.translate(_ROLES)):
        words = [letters := text[run.start() : run.end()]]
        if run[0].startswith("u"):
            words = _segmenter("thai" if re.match(f"[{_THAI}]", letters) else han).parse(letters)
        for span in pairwise(accumulate(map(len, words), initial=run.start())):
            edges += span
    return [text[start:stop] for start, stop in pairwise([0, *edges, len(text)])]


@cache
def _segmenter(language: str) -> Any:
    import budoux

    return getattr(budoux, f"load_default_{language}_parser")()


@dataclass(frozen=True, eq=False)
class Counts:
    """How often some strings have each term, as the arrays of a sparse matrix.

    Building the matrix itself would take longer than counting a record's terms.
    """

    terms: Ints  # their digests
    counts: Floats
    columns: Ints
    starts: Ints

    @property
    def matrix(self) -> Matrix:
        shape = len(self.starts) - 1, len(self.terms)
        return sparse.csr_array((self.counts, self.columns, self.starts), shape, copy=True)


@dataclass(frozen=True, eq=False)
class Pieces:
    """Some strings as their words, and those as their runs of characters."""

    words: list[str]
    word_counts: Matrix  # (strings, words)
    ngrams: list[str]
    digests: Ints  # of the ngrams
    ngram_counts: Matrix  # (words, ngrams)

    @cached_property
    def _traits(self) -> tuple[Bools, Bools, Bools]:
        """Which words are of a script without spaces, which runs are long, and which end a word."""
        return (
            np.array([bool(_WITHOUT_SPACES.search(word)) for word in self.words], dtype=bool),
            np.array([len(one) >= _SHORTEST_STEM for one in self.ngrams], dtype=bool),
            np.array([" " in one for one in self.ngrams], dtype=bool),
        )

    def counts_without_rare_words(self, wrote: Matrix, fewest: int, are_codes: bool) -> Counts:
        """`wrote` is (people, strings). A word of too few would be learned through its runs.

        So it keeps only the long runs of shared words, and of codes the ends that many have.
        """
        is_unspaced, is_long, is_an_end = self._traits
        used = (wrote @ self.word_counts).sign()
        is_rare = (used.sum(axis=0) < fewest) & ~is_unspaced
        is_a_stem = is_long & (self.ngram_counts.T @ ~is_rare > 0)
        many = max(_MANY_WITH_AN_END * wrote.shape[0], 2 * FEWEST_PEOPLE)
        is_kept = is_a_stem | (are_codes & is_an_end & (self.ngram_counts.T @ used.sum(0) >= many))
        runs = self.ngram_counts.copy()
        runs.data *= ~is_rare.repeat(np.diff(runs.indptr)) | is_kept[runs.indices]
        runs.eliminate_zeros()
        kept = self.word_counts @ runs
        return Counts(self.digests, kept.data, kept.indices, kept.indptr)


@dataclass(frozen=True, eq=False)
class Analyzer:
    """How a text is cut into terms: single words and pairs of them, or runs of characters."""

    of_words: bool
    tidies: bool = True  # whether it starts from the text's plain form
    fold: Callable[[str], str] = caseless
    is_in_a_word: Callable[[str], bool] = is_in_a_word
    most_characters: int = MAX_TEXT_CHARACTERS

    def count(self, strings: list[str], salt: int = 0) -> Counts:
        if self.of_words:
            lines = [" ".join(self.words(text)) for text in self._folded(strings)]
            return _counted(lines, True, 2, salt)[0]
        lines = [_padded(text.split()) for text in self._folded(strings)]
        return _counted(lines, False, LONGEST_NGRAM, salt)[0]

    def pieces(self, strings: list[str]) -> "Pieces":
        """Runs of characters end at spaces, so they are those of the strings' words."""
        by_word, spelled = _counted([" ".join(s.split()) for s in self._folded(strings)], True, 1)
        words = list(spelled)
        runs, ngrams = _counted([_padded([word]) for word in words], False, LONGEST_NGRAM)
        return Pieces(words, by_word.matrix, list(ngrams), runs.terms, runs.matrix)

    def _folded(self, strings: list[str]) -> Iterator[str]:
        for string in strings:
            yield self.fold((plain(string) if self.tidies else string)[: self.most_characters])

    def words(self, text: str) -> list[str]:
        return text.translate(self._only_words).split()

    @cached_property
    def _only_words(self) -> CharacterMap:
        return CharacterMap(lambda character: character if self.is_in_a_word(character) else " ")


def _lower(text: str) -> str:
    return text.translate({ord("İ"): "i", ord("Σ"): "σ", ord("ς"): "σ"}).lower()


WORDS, CHARACTERS = "words", "characters"
ANALYZERS = {
    WORDS: Analyzer(of_words=True),
    CHARACTERS: Analyzer(of_words=False),
    # These two read a text as it was typed, in lower case. Saved models may name them.
    "word": Analyzer(True, False, _lower, lambda one: one.isalnum() or one == "_", 5_000),
    "char_wb": Analyzer(False, False, _lower, most_characters=5_000),
}


@dataclass(frozen=True, eq=False)
class Texts:
    """Row `i` reads `strings[places[i]]`. The last string is empty, for missing cells."""

    strings: list[str]
    places: Ints
    # Rows taken from these share the counts, so that all folds cut each string up only once.
    _counts: dict[tuple[str, int], Counts] = field(default_factory=dict)
    _pieces: list[Pieces] = field(default_factory=list)  # shared too, once training has made them
    are_parts: bool = False  # of the first string, which has lost some of its words in each
    _vectors: dict[SentenceEncoder, dict[str, Floats]] = field(default_factory=dict)  # shared too

    @classmethod
    def of(cls, cells: pd.Series, blanks: Collection[str] | None = None) -> "Texts":
        places, strings = distinct(cells)
        return cls.read(str(cells.name), strings, places % (len(strings) + 1), blanks)

    @classmethod
    def read(
        cls, name: str, strings: list[str], places: Ints, blanks: Collection[str] | None
    ) -> "Texts":
        """Given `blanks`, the strings are a user's cells. They are tidied as a file's are."""
        if blanks is not None:
            lengths = [0 if form in blanks else len(form) for form in map(plain, strings)]
            strings = [tidy(s) if n else "" for s, n in zip(strings, lengths, strict=True)]
            if max(lengths, default=0) > MAX_TEXT_CHARACTERS:
                note(
                    f"Column {name!r} has texts of over {MAX_TEXT_CHARACTERS:,} characters, and "
                    "the rest of those is not read. If it matters, cut them into several columns."
                )
        return cls([*strings, ""], places)

    def __getitem__(self, row: int) -> str:
        return self.strings[self.places[row]]

    def words(self, analyzer: str, n_characters: int) -> list[list[str]]:
        """For each row, the words at the start of its text, in lower case."""
        words = ANALYZERS[analyzer].words
        return [words(self.strings[i][:n_characters].lower()) for i in self.places.tolist()]

    @property
    def lengths(self) -> Floats:
        """Each row's number of characters, or NaN if it has none."""
        return np.array([len(string) or np.nan for string in self.strings])[self.places]

    def take(self, rows: Ints | slice) -> "Texts":
        """A slice is a block to predict. To bound memory, it keeps no more strings than rows."""
        places = self.places[rows]
        if not isinstance(rows, slice) or self.are_parts or len(self.strings) <= len(places):
            return replace(self, places=places)
        kept, places = np.unique(places, return_inverse=True)
        return Texts([*(self.strings[i] for i in kept), ""], places)

    def vectors(self, encoder: SentenceEncoder) -> Floats:
        """Each row's vector. A string is encoded only once, for all rows taken from the same."""
        known = self._vectors.setdefault(encoder, {})
        used, places = np.unique(self.places, return_inverse=True)
        strings = [self.strings[i] for i in used]
        known.update({one: encoder.vector(plain(one)) for one in strings if one not in known})
        return np.array([known[one] for one in strings]).reshape(-1, encoder.width)[places]

    def by_person(self, people: Ints) -> Matrix:
        """How often each of the rows' people wrote each string."""
        cells = np.ones(len(people), np.float32), (pd.factorize(people)[0], self.places)
        return sparse.csr_array(cells, (len(pd.unique(people)), len(self.strings)))

    def without_rare_words(self, people: Ints, fewest: int, are_codes: bool) -> "Texts":
        """For training: the same texts, whose runs of characters spell no rare word."""
        with _COUNTING:
            if not self._pieces:
                self._pieces.append(ANALYZERS[CHARACTERS].pieces(self.strings))
        own = self._pieces[0].counts_without_rare_words(self.by_person(people), fewest, are_codes)
        return replace(self, _counts={(WORDS, 0): self.counts(WORDS, 0), (CHARACTERS, 0): own})

    def counts(self, analyzer: str, salt: int) -> Counts:
        with _COUNTING:
            if (analyzer, salt) not in self._counts:
                self._counts[analyzer, salt] = ANALYZERS[analyzer].count(self.strings, salt)
        return self._counts[analyzer, salt]


_COUNTING = Lock()  # so that folds which start together count only once


def digests(terms: list[str], salt: int) -> Ints:
    return np.array([digest(term, salt) for term in terms], dtype=np.int64)


def _padded(words: list[str]) -> str:
    return " " + " \t ".join(words) + " " if words else ""


def _counted(
    lines: list[str], of_words: bool, longest: int, salt: int = 0
) -> tuple[Counts, Iterator[str]]:
    """The counts of the lines' runs of words or characters, and how those runs are spelled."""
    text = "\n".join([*lines, ""]).encode(errors="surrogatepass")
    most = longest * (text.count(b" ") + len(lines) if of_words else len(text))
    starts = np.zeros(len(lines) + 1, np.int32)
    cells = starts, np.empty(most, np.int32), np.empty(most, np.float32)
    n_terms, room = -1, min(2 ** most.bit_length(), _TERMS_AT_FIRST)
    while n_terms < 0:
        slots, terms = np.zeros(2 * room, np.int32), np.empty((room, 4), np.int64)
        octets = np.frombuffer(text, np.uint8)
        n_terms, room = count_terms(octets, of_words, longest, salt, slots, terms, *cells), 8 * room
    terms, used = terms[:n_terms], slice(starts[-1])
    counts = Counts(terms[:, 0].copy(), cells[2][used].copy(), cells[1][used].copy(), starts)
    return counts, (text[a:b].decode(errors="surrogatepass") for _, a, b, _ in terms)
