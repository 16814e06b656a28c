"""Tells identifiers, which say nothing of a new row's label, from text and numbers that do."""

import re
import unicodedata

import numpy as np
import pandas as pd

from .._runtime.limits import FEWEST_PEOPLE
from .._runtime.types import Floats
from ..table.column import Column
from ..table.dataset import Dataset
from ..table.findings import Kind
from ..table.keys import groups_of
from ..table.texts import ANALYZERS, CHARACTERS
from .keys import FEW_ROWS, MANY_VALUES, typical_size
from .quick_model import centred_labels, one_row_each

FEWEST_ROWS_TO_TELL = 20
_STRINGS_SAMPLED, _ROWS_COMPARED = 300, 600
_WORDS_IN_A_SENTENCE = 4  # shorter cells may be names, and have to show that they predict
_CLEAR = 3.5  # standard errors. Many columns are checked, so the usual two would cry wolf
_NUMBERING = {"id", "uuid", "guid", "key", "no", "nr", "nbr", "number", "ref", "code", "index"}


def kind_of_column(data: Dataset, column: int) -> Kind | None:
    """What a column of categories or whole numbers is, if it is not an ordinary one."""
    values = data.table.matrix[:, column]
    present = data.take(np.flatnonzero(~np.isnan(values))) if np.isnan(values).any() else data
    if len(present) < FEWEST_ROWS_TO_TELL:  # sentences are told by their form, from however few
        is_text = has_sentences(data.table.schema[column]) and _has_few_people_each(data, column)
        return Kind.FREE_TEXT if is_text and len(present) >= 0.7 * len(data) else None
    if data.table.schema.categorical[column]:
        return _kind_of_strings(data, present, column)
    return _kind_of_whole_numbers(data, present, column)


def has_sentences(column: Column) -> bool:
    words = [_count_words(cell) for cell in _sample_of(column.categories or [""])]
    return bool(np.mean(words) >= _WORDS_IN_A_SENTENCE + 2 * is_headed_as_key(column.name))


def _has_few_people_each(data: Dataset, column: int) -> bool:
    """Whether there are many values, of which the typical one belongs to few rows or one person."""
    groups = groups_of(data.table.matrix[:, column])
    if groups.max() + 1 >= min(MANY_VALUES, 0.7 * len(data)) and typical_size(groups) <= FEW_ROWS:
        return True
    if (people := data.dependence.groups) is None or groups.max() < FEWEST_PEOPLE:
        return False
    return bool(pd.Series(people).groupby(groups).transform("nunique").median() <= 1)


def _kind_of_strings(data: Dataset, present: Dataset, column: int) -> Kind | None:
    """Free text and identifiers seldom repeat. Dirty strings do, but many of them are rare."""
    categories = data.table.schema[column].categories
    codes, cells = present.table.matrix[:, column].astype(int), _sample_of(categories)
    words = np.array([_count_words(cell) for cell in cells])
    if not _has_few_people_each(present, column):
        has_a_tail = np.mean(np.bincount(codes) <= 2) >= 0.1 and len(cells) >= FEWEST_ROWS_TO_TELL
        return Kind.DIRTY_STRINGS if has_a_tail and np.mean(words >= 1) >= 0.7 else None
    if has_sentences(data.table.schema[column]):
        return Kind.FREE_TEXT
    if len({re.sub(r"\d+", "0", cell) for cell in cells}) == 1:  # such as LP001002
        digits = np.array([float(re.sub(r"\D", "", cell)[-15:] or 0) for cell in categories])
        if _numbers_the_rows(digits[codes], data.table.schema[column].name):
            return Kind.ROW_NUMBER
    tells = _ranges_predict(data, column, [1]) or _strings_predict(data, column)
    return Kind.FREE_TEXT if tells else Kind.IDENTIFIER


def _kind_of_whole_numbers(data: Dataset, present: Dataset, column: int) -> Kind | None:
    """A code looks like a count unless it runs through a range, so a heading breaks the tie."""
    schema, values = data.table.schema, present.table.matrix[:, column]
    name = schema[column].name
    # A frame saved with its index has one column without a name, which readers make up.
    if name == "Unnamed: 0" or (name == "column_0" and "column_1" not in schema.names):
        name = "id"
    if not (is_headed_as_key(name) or _fills_a_range(values)):
        return None
    if abs(values).max() >= 2**53:  # such floats are all whole
        return Kind.IDENTIFIER
    if _numbers_the_rows(values, name):
        return Kind.ROW_NUMBER
    is_a_key = _has_few_people_each(present, column) and not is_a_quantity(data, column)
    return Kind.IDENTIFIER if is_a_key else None


def is_a_quantity(data: Dataset, column: int) -> bool:
    """Whether a number's size tells of the label, and its values are no series of codes."""
    data = one_row_each(data, groups_of(data.table.matrix[:, column]))
    if data.dependence.groups is not None and _fills_a_range(data.table.matrix[:, column]):
        return False
    return _ranges_predict(data, column, [2, int(np.clip(len(data) // 30, 3, 10))])


def _fills_a_range(values: Floats) -> bool:
    return bool(np.ptp(values) < 1.1 * len(values)) and len(pd.unique(values)) > 0.98 * len(values)


def _numbers_the_rows(values: Floats, heading: str) -> bool:
    """Such a column predicts if the file was once sorted by its label, but not for new rows."""
    rising, words = np.mean(np.diff(values) > 0), heading_words(heading)
    is_headed_so = words == ["index"] or not {"id", "uuid", "guid"}.isdisjoint(words[-1:])
    return (
        sum(
            [
                not 0.02 <= rising <= 0.98 and len(pd.unique(values)) > 0.98 * len(values),
                _fills_a_range(values),
                is_headed_so,
            ]
        )
        >= 2
    )


def _ranges_predict(data: Dataset, column: int, cuts: list[int]) -> bool:
    """Whether the classes' shares differ between so many ranges, or from those of empty cells."""
    from scipy.stats.contingency import chi2_contingency, crosstab  # slow to import

    data = one_row_each(data, data.dependence.units)
    ranks = pd.Series(data.table.matrix[:, column]).rank(pct=True).fillna(0).to_numpy()
    tables = (crosstab(np.ceil(ranks * n_ranges), data.y).count for n_ranges in cuts)
    return any(chi2_contingency(counts).pvalue < 5e-4 for counts in tables)


def _strings_predict(data: Dataset, column: int) -> bool:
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
    ngrams = ANALYZERS[CHARACTERS].count(strings).matrix.sign()
    likeness = (ngrams @ ngrams.T).toarray().astype(float)
    np.fill_diagonal(likeness, 0)
    # What all strings share, and a string's mere length, are no likeness.
    means = likeness.sum(axis=1) / (len(rows) - 2)
    likeness += means.sum() / (len(rows) - 1) - means - means[:, None]
    np.fill_diagonal(likeness, 0)
    labels = centred_labels(data.y[rows])
    terms = likeness * (labels @ labels.T)
    return bool(terms.sum() > _CLEAR * np.sqrt(2 * np.square(terms).sum()) + 1e-9)


def _sample_of(strings: list[str]) -> list[str]:
    return strings[:: -(-len(strings) // _STRINGS_SAMPLED) or 1]


def _count_words(string: str) -> float:
    """Runs of letters without a digit. In a script without spaces, two letters count as one."""
    total = 0.0
    for token in string[:200].split():
        letters = [c for c in token if c.isalpha()]
        unspaced = sum(unicodedata.east_asian_width(c) == "W" or "ก" <= c <= "៿" for c in letters)
        is_word = len(letters) >= 2 and not any(c.isdigit() or c == "@" for c in token)
        total += max(unspaced / 2, is_word)
    return total


def heading_words(heading: str) -> list[str]:
    """The words of a heading in lower case and without accents: `PatientID` is patient, id."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", heading)
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", spaced))
    return re.findall(r"[^\W\d_]+", unicodedata.normalize("NFC", plain).casefold())


def is_headed_as_key(heading: str) -> bool:
    """Such as `order_id` or `Ticket No.`"""
    return bool(_NUMBERING.intersection(heading_words(heading)[-1:]))
