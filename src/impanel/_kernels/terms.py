"""Texts as counts of their terms, and those as weighted rows. Rows are in SciPy's CSR form."""

from math import log, sqrt

import numpy as np

from .._runtime.types import Floats, Ints
from .jit import inner_kernel, kernel

_SPACE, _TAB, _LINE_FEED, _LOW = 32, 9, 10, 2**32 - 1


@inner_kernel
def _digest(text: Ints, start: int, stop: int, salt: int) -> int:
    """`table.spellings.digest` of some bytes: MurmurHash3 with two seeds, in one pass."""
    first, second = salt, salt + 1
    for at in range(start, stop, 4):
        block = 0
        for i in range(min(4, stop - at)):
            block += text[at + i] * (1 << 8 * i)
        block = _rotated(block * 0xCC9E2D51, 15) * 0x1B873593
        first, second = first ^ block, second ^ block
        if at + 4 <= stop:
            first = _rotated(first, 13) * 5 + 0xE6546B64
            second = _rotated(second, 13) * 5 + 0xE6546B64
    return _mixed(first ^ (stop - start)) * 2**30 + _mixed(second ^ (stop - start))


@inner_kernel
def _rotated(bits: int, by: int) -> int:
    return (bits << by | (bits & _LOW) >> 32 - by) & _LOW


@inner_kernel
def _mixed(bits: int) -> int:
    bits &= _LOW
    bits = (bits ^ bits >> 16) * 0x85EBCA6B & _LOW
    bits = (bits ^ bits >> 13) * 0xC2B2AE35 & _LOW
    return bits ^ bits >> 16


@inner_kernel
def _is_within(byte: int, of_words: bool) -> bool:
    """Whether the byte goes on with a word, or else with a character."""
    return byte != _SPACE if of_words else byte >> 6 == 2


@kernel
def count_terms(
    text: Ints, of_words: bool, longest: int, salt: int, slots: Ints, terms: Ints,
    starts: Ints, columns: Ints, counts: Floats,
) -> int:  # fmt: skip
    """Count each line's runs of up to `longest` words or characters. No run crosses a tab.

    `terms` gets each one's digest, its span of the UTF-8 `text`, and its latest place in `counts`.
    `slots` is an empty hash table. Returns the number of terms, or -1 if `terms` is too short.
    """
    n_terms = n_cells = line = begin = 0
    for end in range(len(text)):
        if text[end] != _TAB and text[end] != _LINE_FEED:
            continue
        for start in range(begin, end):
            if start > begin and _is_within(text[start - of_words], of_words):
                continue
            length = 0
            for stop in range(start + 1, end + 1):
                if stop < end and _is_within(text[stop], of_words):
                    continue
                digest = _digest(text, start, stop, salt)
                slot = digest & len(slots) - 1
                while slots[slot] and terms[slots[slot] - 1, 0] != digest:
                    slot = slot + 1 & len(slots) - 1
                term = slots[slot] - 1 if slots[slot] else n_terms
                if term == len(terms):
                    return -1
                if term == n_terms:
                    slots[slot], n_terms = term + 1, n_terms + 1
                    terms[term, 0], terms[term, 1] = digest, start
                    terms[term, 2], terms[term, 3] = stop, -1
                if terms[term, 3] < starts[line]:
                    terms[term, 3], columns[n_cells], counts[n_cells] = n_cells, term, 0
                    n_cells += 1
                counts[terms[term, 3]] += 1
                length += 1
                if length == longest:
                    break
        begin = end + 1
        if text[end] == _LINE_FEED:
            line += 1
            starts[line] = n_cells
    return n_terms


@kernel
def weigh_terms(
    starts: Ints, terms: Ints, counts: Floats, rows: Ints, column_of: Ints, idf: Floats,
    are_parts: bool, new_starts: Ints, columns: Ints, values: Floats,
) -> None:  # fmt: skip
    """Write `(1 + log count) * idf` of the terms that have a column, scaled to length 1.

    If the rows `are_parts` of the first, that is not written, but sets their least length.
    """
    n_cells, least = 0, 0.0
    for i in range(len(rows)):
        first, squares = n_cells, 0.0
        for at in range(starts[rows[i]], starts[rows[i] + 1]):
            column, count = column_of[terms[at]], np.float64(counts[at])
            if column >= 0:
                value = idf[column] * (1.0 if count == 1 else 1 + log(count))
                columns[n_cells], values[n_cells] = column, value
                n_cells, squares = n_cells + 1, squares + value * value
        if are_parts and i == 0:
            n_cells, least = 0, squares
        length = sqrt(max(squares, least))
        for at in range(first, n_cells):
            values[at] /= length
        new_starts[i + 1 - are_parts] = n_cells


@kernel
def add_products(
    values: Floats, columns: Ints, starts: Ints, weights: Floats, sums: Floats
) -> None:
    """`sums += rows @ weights`. SciPy would first copy all weights of single precision."""
    for row in range(len(sums)):
        total = sums[row]
        for at in range(starts[row], starts[row + 1]):
            value, own = values[at], weights[columns[at]]
            for j in range(len(total)):
                total[j] += value * own[j]
