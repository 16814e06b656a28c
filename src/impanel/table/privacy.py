"""The privacy rule: nothing is learned, stored or shown that rests on fewer than five people.

`people` gives a number to the person behind each row, as `Dependence.people` does.
"""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse

from .._runtime.limits import FEWEST_PEOPLE
from .._runtime.types import Bools, Floats, Ints, Matrix

# A string as `repr` writes it. An apostrophe within or after a word starts none.
_QUOTED = re.compile(r"""(?<!\w)('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)""")
_WITHHELD_EXAMPLES = re.compile(r", such as '…'( and \d+ more)?(?=[.;])")
_IN_REMEDIES = ("none", ",", ".", "time")

FEWEST_FOR_A_WORD = 2  # people. Few labelled texts cannot do without their rarer words
FEWEST_ROWS_FOR_THE_RULE = 4 * FEWEST_PEOPLE  # a smaller table would have nothing left to learn


def without_cells(notes: Iterable[str], names: Iterable[object]) -> list[str]:
    """The notes with '…' for all that they quote, except `names` such as columns and classes.

    A note may show a cell or a line to whoever fits the model, but not to all who are sent it.
    """
    allowed = {str(name) for name in (*names, *_IN_REMEDIES)}
    allowed |= {repr(name)[1:-1] for name in allowed}

    def blanked(quoted: re.Match[str]) -> str:
        return quoted[0] if quoted[0][1:-1] in allowed else "'…'"

    blanked_notes = (re.sub(r"'…'(, '…')+", "'…'", _QUOTED.sub(blanked, note)) for note in notes)
    return [_WITHHELD_EXAMPLES.sub("", note) for note in blanked_notes]


def enough_people(people: Ints) -> int:
    """How many must share a value. Among a handful, such as three hospitals, half of them do."""
    return int(np.clip(len(pd.unique(people)) // 2, 2, FEWEST_PEOPLE))


def is_shared(values: Ints | Floats, people: Ints, enough: int | None = None) -> Bools:
    """For each entry, whether at least `enough` different people have its value.

    Each of a few groups may be many people, so the value must also be in enough rows.
    """
    codes, enough = pd.factorize(values, use_na_sentinel=False)[0], enough or enough_people(people)
    n_people = int(people.max(initial=0)) + 1
    pairs = pd.unique(codes.astype(np.int64) * n_people + people)
    return ((np.bincount(pairs // n_people) >= enough) & (np.bincount(codes) >= FEWEST_PEOPLE))[
        codes
    ]


def people_with(cells: Matrix, people: Ints) -> Ints:
    """For each column, how many different people have a cell that is not zero."""
    if len(pd.unique(people)) < len(people):
        owners = sparse.csr_array((np.ones(len(people), np.float32), (people, range(len(people)))))
        cells = owners @ (cells != 0)
    return np.ravel((cells != 0).sum(axis=0))


def coarse_quantiles(matrix: Floats, people: Ints, levels: Floats) -> Floats:
    """Each column's quantiles at `levels`, of shape (levels, columns), which are nobody's cells.

    A quantile that enough people share is exact. Any other is the roundest number within the
    range of the few cells around it: 53,000 for 52,811.20 among 52,190 to 53,406. The most extreme
    cells have no say at all. A column with too few cells gives NaN.

    `levels` run from 0 to 1, and have one column, or one for each of the matrix's.
    """
    enough, (ordered, is_new) = enough_people(people), _sorted_cells(matrix, people)
    at = np.rint(levels * np.maximum(_n_present(ordered) - 1, 0)).astype(np.intp)
    exact, shared = (
        np.take_along_axis(ordered, at, axis=0),
        _is_in_a_tie(ordered, at, FEWEST_PEOPLE),
    )
    if is_new is not None:  # from here on, a person's value counts once
        ordered = np.sort(np.where(is_new, ordered, np.nan), axis=0)
        at = np.take_along_axis(is_new.cumsum(axis=0) - 1, at, axis=0)
        shared &= _is_in_a_tie(ordered, at, enough)
    n_cells = _n_present(ordered)
    size = np.clip(n_cells, enough, FEWEST_PEOPLE)
    margin = np.clip((n_cells - size) // 2, 0, FEWEST_PEOPLE - 1)
    start = np.clip(at - size // 2, margin, n_cells - size - margin)
    return np.where(shared, exact, roundest(*_ends(ordered, start, size)))


def _n_present(matrix: Floats) -> Ints:
    return np.count_nonzero(~np.isnan(matrix), axis=0)


def _ends(ordered: Floats, start: Ints, size: Ints | int) -> list[Floats]:
    """The first and the last of `size` cells from `start` on, or NaN if there are not so many."""
    fits = (start >= 0) & (start + size <= len(ordered))
    places = (np.where(fits, end, 0) for end in (start, start + size - 1))
    return [np.where(fits, np.take_along_axis(ordered, at, axis=0), np.nan) for at in places]


def _is_in_a_tie(ordered: Floats, at: Ints, size: int) -> Bools:
    return np.logical_or.reduce([np.equal(*_ends(ordered, at - i, size)) for i in range(size)])


def _sorted_cells(matrix: Floats, people: Ints) -> tuple[Floats, Bools | None]:
    """The columns sorted; and if people repeat, which cells are not a person's value again."""
    if len(pd.unique(people)) == len(people):
        return np.sort(matrix, axis=0), None
    by_person = np.argsort(people, kind="stable")
    order = by_person[np.argsort(matrix[by_person], axis=0, kind="stable")]
    ordered, owners = np.take_along_axis(matrix, order, axis=0), people[order]
    is_new = np.ones(matrix.shape, dtype=bool)
    is_new[1:] = (ordered[1:] != ordered[:-1]) | (owners[1:] != owners[:-1])
    return ordered, is_new


def roundest(low: Floats, high: Floats) -> Floats:
    """The number from `low` to `high` that has the fewest digits."""
    middle, span = (low + high) / 2, high - low
    rough, fine = (to_digits(middle, digits, of=span) for digits in (0, 1))
    return np.where(span > 0, np.where((low <= rough) & (rough <= high), rough, fine), middle)


def to_digits(values: Floats, digits: int, of: Floats) -> Floats:
    """`values`, rounded to the decimal place where `of` has so many significant digits."""
    power = np.floor(np.log10(np.where(of > 1e-290, of, 1))) + 1 - digits
    # Powers of ten below 1 are not exact, so these multiply where the others divide.
    up, down = 10 ** np.maximum(-power, 0), 10 ** np.maximum(power, 0)
    return np.rint(values * up / down) * down / up


def shared_words(words_by_row: list[list[str]], people: Ints) -> list[list[str]]:
    """The same lists without the words that only a few people use."""
    words = np.array([word for row in words_by_row for word in row], dtype=object)
    users = people.repeat([len(row) for row in words_by_row])
    shared = set(words[is_shared(words, users, enough_people(people))])
    return [[word for word in row if word in shared] for row in words_by_row]
