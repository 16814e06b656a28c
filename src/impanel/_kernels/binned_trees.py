"""Runs trees on blocks of rows whose cells are bytes, in loops that become vector instructions.

A plane is one byte for each row of a block. Every split is the test `plane & mask > cut`.
"""

import numpy as np

from .._runtime.types import Floats, Ints
from .jit import inner_kernel, kernel

BLOCK = 256
CUTS_IN_A_PLANE = 254


@inner_kernel
def _rank(cells: Floats, cuts: Floats, ranks: Ints) -> None:
    """How many cuts each cell is above. All rows take each step together, so none waits.

    The cuts are padded with infinity to one less than a power of two.
    """
    for row in range(BLOCK):
        ranks[row] = 0
    step = (len(cuts) + 1) // 2
    while step:
        for row in range(BLOCK):
            ranks[row] += step * (cells[row] > cuts[np.uint32(ranks[row] + step - 1)])
        step //= 2


@kernel
def add_binned_leaves(
    columns: Floats,
    sources: Ints,
    cuts: Floats,
    plane_forms: Ints,
    code_bits: Ints,
    trees: Ints,
    splits: Ints,
    values: Floats,
    out: Floats,
) -> None:
    """Add each row's leaves to `out`, in the order of the trees. `Binned` describes the arrays."""
    planes = np.empty((len(plane_forms), BLOCK), np.uint8)
    cells, ranks = np.zeros(BLOCK), np.empty(BLOCK, np.int32)
    leaves, sums = np.empty(BLOCK, np.uint8), np.empty((out.shape[1], BLOCK))
    for first in range(0, len(out), BLOCK):
        n_rows = min(BLOCK, len(out) - first)
        for source in range(len(sources)):
            column, first_cut, last_cut = sources[source, 0], sources[source, 1], sources[source, 2]
            own = columns[column, first:]
            for row in range(n_rows):
                cells[row] = own[row]
            is_a_category = first_cut == last_cut
            if is_a_category:
                n_codes = code_bits.shape[1] - 2  # then come any other code, and a missing one
                for row in range(BLOCK):
                    code = cells[row]
                    ranks[row] = code if 0 <= code < n_codes else n_codes + (code != code)
            else:
                _rank(cells, cuts[first_cut:last_cut], ranks)
            for place in range(sources[source, 3], sources[source, 4]):
                plane, start, if_missing = (
                    planes[place],
                    plane_forms[place, 0],
                    plane_forms[place, 1],
                )
                if is_a_category:
                    bits = code_bits[start]
                    for row in range(BLOCK):
                        plane[row] = bits[np.uint32(ranks[row])]
                else:
                    for row in range(BLOCK):
                        rank = min(max(np.int32(ranks[row] - start), 0), CUTS_IN_A_PLANE)
                        plane[row] = rank if cells[row] == cells[row] else if_missing
        for column in range(len(sums)):
            for row in range(n_rows):
                sums[column, row] = out[first + row, column]
        for tree in range(len(trees)):
            for row in range(BLOCK):
                leaves[row] = 0
            start, is_symmetric = trees[tree, 0], trees[tree, 4]
            for split in range(start, trees[tree, 1]):
                plane = planes[splits[split, 0]]
                mask, cut = np.uint8(splits[split, 1]), np.uint8(splits[split, 2])
                if is_symmetric:  # the leaf's number is built bit by bit
                    for row in range(BLOCK):
                        leaves[row] += leaves[row] + (np.uint8(plane[row] & mask) > cut)
                else:  # of the rows at one leaf, those that go right move to a new one
                    old, new = np.uint8(splits[split, 3]), np.uint8(split - start + 1)
                    for row in range(BLOCK):
                        moves = (leaves[row] == old) & (np.uint8(plane[row] & mask) > cut)
                        leaves[row] = new if moves else leaves[row]
            for column in range(len(values)):
                leaf_values, total = values[column, trees[tree, 2] :], sums[trees[tree, 3] + column]
                for row in range(BLOCK):
                    total[row] += leaf_values[leaves[row]]
        for column in range(len(sums)):
            for row in range(n_rows):
                out[first + row, column] = sums[column, row]
