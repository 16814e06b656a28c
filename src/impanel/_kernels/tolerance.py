"""Counts pairs of rows that are within tolerance in every column, 64 pairs to a machine word."""

import numpy as np

from .._runtime.types import Ints
from .jit import kernel

_WORDS = 8
BLOCK_ROWS = 64 * _WORDS


@kernel
def _count_bits(word: np.uint64) -> int:
    # The compiler knows this loop, and emits the processor's one instruction for it.
    count = 0
    while word:
        word &= word - np.uint64(1)
        count += 1
    return count


@kernel
def count_neighbours(levels: Ints, low: Ints, high: Ints, start: int, stop: int, rest: int) -> int:
    """The pairs of neighbours between rows `start:stop`, at most `BLOCK_ROWS`, and rows `rest:`.

    The arrays have shape (columns, rows). A cell is near the cells whose level is in its
    `low:high`. A missing cell has level -1, and is near all.
    """
    n_rest = levels.shape[1] - rest
    near = np.zeros((n_rest, _WORDS), dtype=np.uint64)  # a bit for each row of the block
    for row in range(stop - start):
        near[0, row >> 6] |= np.uint64(1) << np.uint64(row & 63)
    for other in range(1, n_rest):
        for word in range(_WORDS):
            near[other, word] = near[0, word]

    lowest = np.zeros((BLOCK_ROWS + 1, _WORDS), dtype=np.uint64)  # the k rows of lowest level
    below = np.empty(levels.shape[1] + 1, dtype=np.uint16)  # how many are below each level
    for column in range(levels.shape[0]):
        block = levels[column, start:stop]
        level = 0
        for k, row in enumerate(np.argsort(block)):
            for word in range(_WORDS):
                lowest[k + 1, word] = lowest[k, word]
            lowest[k + 1, row >> 6] |= np.uint64(1) << np.uint64(row & 63)
            while level <= block[row]:
                below[level] = k
                level += 1
        below[level:] = len(block)
        missing = lowest[below[0]].copy()
        lows, highs = low[column, rest:], high[column, rest:]
        for other in range(n_rest):
            first, last = below[np.uint32(lows[other])], below[np.uint32(highs[other])]
            for word in range(_WORDS):
                near[other, word] &= (lowest[last, word] ^ lowest[first, word]) | missing[word]

    total = 0
    for bits in near.ravel():
        total += _count_bits(bits)
    return total
