"""Tells identifiers, which say nothing of the label, from text and from numbers that do."""

import re
import unicodedata

import numpy as np
import pandas as pd

from .._runtime.types import Floats
from ..table.dataset import Dataset
from ..table.findings import Kind
from ..table.texts import ANALYZERS, CHARACTERS
from .quick_model import CLEAR, centred_labels, one_row_each

FEWEST_ROWS_TO_TELL = 20
_STRINGS_SAMPLED, _ROWS_COMPARED = 300, 1_000
_ONLY_NUMBERS_ROWS = {"id", "uuid", "guid"}

NUMBERING = {"id", "uuid", "guid", "uid", "key", "no", "nr", "nbr", "num", "number", "ref", "code"}
_OF_TIME = {"time", "timestamp", "date", "datetime", "year", "month", "week", "day", "hour"}
_OF_TIME |= {"period", "quarter", "season", "step", "clock", "t", "ts", "epoch", "seq", "sequence"}


def kind_of_strings(data: Dataset, column: int) -> Kind | None:
    """Free text and identifiers differ in most rows. Dirty strings repeat, but many are rare."""
    schema = data.table.schema
    name, categories = schema[column].name, schema[column].categories
    codes = _present(data, column).astype(int)
    cells = sample_of(categories)
    words = np.array([count_words(cell) for cell in cells])
    if len(categories) <= 0.7 * len(codes):
        has_a_tail = np.mean(np.bincount(codes) <= 2) >= 0.1 and len(cells) >= FEWEST_ROWS_TO_TELL
        return Kind.DIRTY_STRINGS if has_a_tail and np.mean(words >= 1) >= 0.7 else None
    is_headed_so = is_headed_as_key(name) or words_of(name)[-1:] in (["name"], ["url"])
    if words.mean() >= (6 if is_headed_so else 1.5):
        return Kind.FREE_TEXT
    if len({re.sub(r"\d+", "0", cell) for cell in cells}) == 1:  # such as LP001002
        digits = np.array([float(re.sub(r"\D", "", cell)[-15:] or 0) for cell in categories])
        if _counts_rows(digits[codes], name):
            return Kind.ROW_NUMBER
    return (
        Kind.FREE_TEXT
        if _ranges_predict(data, column, [1]) or strings_predict(data, column)
        else Kind.IDENTIFIER
    )


def kind_of_whole_numbers(data: Dataset, column: int) -> Kind | None:
    """An identifier runs through a range, or hardly repeats under a heading such as `order_id`."""
    schema, values = data.table.schema, _present(data, column)
    name = schema[column].name
    # A frame saved with its index has one column without a name, which readers make up.
    if name == "Unnamed: 0" or (name == "column_0" and "column_1" not in schema.names):
        name = "id"
    is_headed_so = is_headed_as_key(name) or words_of(name)[-1:] == ["index"]
    if abs(values).max() >= 2**53:  # such floats are all whole
        return Kind.IDENTIFIER if is_headed_so else None
    if not _fills_a_range(values) and not (is_headed_so and _hardly_repeats(values)):
        return None
    if _counts_rows(values, name):
        return Kind.ROW_NUMBER
    predicts = _ranges_predict(data, column, [2, int(np.clip(len(values) // 30, 3, 10))])
    return None if predicts else Kind.IDENTIFIER


def _present(data: Dataset, column: int) -> Floats:
    values = data.table.matrix[:, column]
    return values[~np.isnan(values)]


def _hardly_repeats(values: Floats) -> bool:
    return len(pd.unique(values)) > 0.9 * len(values)


def _fills_a_range(values: Floats) -> bool:
    return bool(np.ptp(values) < 1.1 * len(values)) and len(pd.unique(values)) == len(values)


def _counts_rows(values: Floats, heading: str) -> bool:
    """Such a column predicts if the file was once sorted by its label, but not for new rows."""
    steps, words = np.diff(values), words_of(heading)
    signs = [
        bool(np.all(steps > 0) or np.all(steps < 0)),
        _fills_a_range(values),
        words == ["index"] or not _ONLY_NUMBERS_ROWS.isdisjoint(words[-1:]),
    ]
    return sum(signs) >= 2


def _ranges_predict(data: Dataset, column: int, cuts: list[int]) -> bool:
    """Whether the classes' shares differ between so many ranges, or from those of empty cells."""
    from scipy.stats.contingency import chi2_contingency, crosstab  # slow to import

    data = one_row_each(data, data.dependence.units)
    ranks = pd.Series(data.table.matrix[:, column]).rank(pct=True).fillna(0).to_numpy()
    tables = (crosstab(np.ceil(ranks * n_ranges), data.y).count for n_ranges in cuts)
    return any(chi2_contingency(counts).pvalue < 5e-4 for counts in tables)


def strings_predict(data: Dataset, column: int) -> bool:
    """Whether strings that share runs of characters also share their label, beyond chance.

    The statistic sums, over all pairs of different strings, their likeness times the agreement of
    their labels. No model is trained, and a string that repeats cannot vouch for itself.
    """
    schema = data.table.schema
    data = data.take(np.flatnonzero(~np.isnan(data.table.matrix[:, column])))
    data = one_row_each(data, data.table.matrix[:, column])
    data = one_row_each(data, data.dependence.units)
    if len(data) < FEWEST_ROWS_TO_TELL:
        return False
    rows = np.random.default_rng(0).permutation(len(data))[:_ROWS_COMPARED]
    categories = schema[column].categories
    strings = [categories[int(code)][:200] for code in data.table.matrix[rows, column]]
    ngrams = ANALYZERS[CHARACTERS].count(strings)[1].sign()
    likeness = (ngrams @ ngrams.T).toarray().astype(float)
    np.fill_diagonal(likeness, 0)
    # What all strings share, and a string's mere length, are no likeness.
    means = likeness.sum(axis=1) / (len(rows) - 2)
    likeness += means.sum() / (len(rows) - 1) - means - means[:, None]
    np.fill_diagonal(likeness, 0)
    labels = centred_labels(data.y[rows])
    terms = likeness * (labels @ labels.T)
    return bool(terms.sum() > CLEAR * np.sqrt(2 * np.square(terms).sum()) + 1e-9)


def sample_of(strings: list[str]) -> list[str]:
    return strings[:: -(-len(strings) // _STRINGS_SAMPLED) or 1]


def count_words(string: str) -> float:
    """Runs of letters without a digit. In a script without spaces, two letters count as one."""
    total = 0.0
    for token in string[:200].split():
        letters = [c for c in token if c.isalpha()]
        unspaced = sum(unicodedata.east_asian_width(c) == "W" or "ก" <= c <= "៿" for c in letters)
        is_word = len(letters) >= 2 and not any(c.isdigit() or c == "@" for c in token)
        total += max(unspaced / 2, is_word)
    return total


def words_of(heading: str) -> list[str]:
    """The words of a heading in lower case and without accents: `PatientID` is patient, id."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", heading)
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", spaced))
    return re.findall(r"[^\W\d_]+", unicodedata.normalize("NFC", plain).casefold())


def is_headed_as_key(heading: str) -> bool:
    """Such as `order_id` or `Ticket No.`"""
    return bool(NUMBERING.intersection(words_of(heading)[-1:]))


def is_headed_as_time(heading: str) -> bool:
    return not _OF_TIME.isdisjoint(words_of(heading))
