"""Trees laid out for the kernel that runs many rows at once on vector instructions."""

from typing import NamedTuple

import numpy as np

from .._kernels.binned_trees import CUTS_IN_A_PLANE
from .._kernels.trees import MISSING_GOES_RIGHT, SPLITS_CATEGORIES
from .._runtime.types import Bools, Floats, Ints

_MOST_SPLITS = 255  # of a tree, whose leaves are numbered in a byte
_MOST_CODES = 2**24  # bytes in the tables of category sets


class Nodes(NamedTuple):
    """The arrays of `Trees`, in the order in which its kernel takes them."""

    roots: Ints
    offsets: Ints
    feature: Ints
    threshold: Floats
    flags: Ints
    children: Ints
    category_sets: Bools
    values: Floats


class Binned(NamedTuple):
    sources: Ints  # a column, the span of its cuts (empty for a category), and that of its planes
    cuts: Floats
    plane_forms: Ints  # the first rank and a missing cell's byte; or the row of `code_bits`
    code_bits: Ints  # for each code, whether each of eight splits sends it right
    trees: Ints  # the span of its splits, its first leaf, its output, and whether it is symmetric
    splits: Ints  # a plane, a mask, a cut, and the leaf whose rows it parts
    values: Floats  # (columns that one tree adds to, leaves)


def binned(nodes: Nodes) -> Binned | None:
    """None where a tree is so large that walking it is quicker."""
    if (
        (levels := _levels(nodes)) is None
        or not len(nodes.feature)
        or np.isnan(nodes.threshold).any()
    ):
        return None
    node, tree, depth, path = map(np.concatenate, zip(*levels, strict=True))
    sizes = np.bincount(tree, minlength=len(nodes.roots))
    if sizes.max() > _MOST_SPLITS or nodes.category_sets.size > 8 * _MOST_CODES:
        return None
    order, starts = np.argsort(tree, kind="stable"), np.cumsum(sizes) - sizes
    node, tree, depth, path = node[order], tree[order], depth[order], path[order]
    sources, cuts, plane_forms, code_bits, tests = _planes(nodes)
    # A split's left side keeps its leaf, and its right side gets the split's own number.
    own, parted = np.zeros((2, len(nodes.feature)), np.intp)
    own[node] = np.arange(len(node)) - starts[tree] + 1
    for level, *_ in levels:
        for children, leaves in zip(nodes.children[level].T, (parted, own), strict=True):
            parted[children[children >= 0]] = leaves[level][children >= 0]
    # A symmetric tree is full, and each of its levels has one test.
    leads = (np.diff(tree, prepend=-1) != 0) | (np.diff(depth, prepend=-1) != 0)
    differs = (tests[node] != tests[node[leads]][np.cumsum(leads) - 1]).any(axis=1)
    is_symmetric = sizes + 1 == 2.0 ** np.bincount(tree, leads, len(sizes))
    is_symmetric &= np.bincount(tree, differs, len(sizes)) == 0
    first_leaves = starts + np.arange(len(sizes))
    leaf_of = np.empty(len(node) + len(sizes), np.intp)
    leaf_of[first_leaves] = ~nodes.roots  # for a tree that is only a leaf
    for side, (children, leaves) in enumerate(
        zip(nodes.children[node].T, (parted, own), strict=True)
    ):
        places = first_leaves[tree] + np.where(is_symmetric[tree], 2 * path + side, leaves[node])
        leaf_of[places[children < 0]] = ~children[children < 0]
    is_run = leads | ~is_symmetric[tree]
    ends = np.cumsum(n_run := np.bincount(tree[is_run], minlength=len(sizes)))
    return Binned(
        sources,
        cuts,
        plane_forms,
        code_bits,
        trees=np.column_stack([ends - n_run, ends, first_leaves, nodes.offsets, is_symmetric]),
        splits=np.column_stack([tests, parted])[node[is_run]].astype(np.int32),
        values=np.ascontiguousarray(nodes.values[leaf_of].T, dtype=float),
    )


def _levels(nodes: Nodes) -> list[tuple[Ints, Ints, Ints, Ints]] | None:
    """For each depth its splits, with their trees, that depth, and their turns as bits."""
    tree = np.flatnonzero(nodes.roots >= 0)
    node, path = nodes.roots[tree], 0 * tree
    levels: list[tuple[Ints, Ints, Ints, Ints]] = []
    is_reached = np.zeros(len(nodes.feature), dtype=bool)
    while len(node):
        n_before, is_reached[node] = np.count_nonzero(is_reached), True
        if np.count_nonzero(is_reached) < n_before + len(node) or len(levels) > _MOST_SPLITS:
            return None  # trees that share a node are no trees
        levels.append((node, tree, 0 * tree + len(levels), path))
        parents, sides = np.nonzero(nodes.children[node] >= 0)
        node, tree, path = (
            nodes.children[node[parents], sides],
            tree[parents],
            (2 * path[parents] + sides) % 256,
        )
    return levels or None


def _planes(nodes: Nodes) -> tuple[Ints, Floats, Ints, Ints, Ints]:
    """The first four arrays of `Binned`, and each node's plane, mask and cut."""
    tests = np.tile([0, 255, 0], (len(nodes.feature), 1))
    goes_right = nodes.flags & MISSING_GOES_RIGHT != 0
    kinds = 2 * nodes.feature + (nodes.flags & SPLITS_CATEGORIES != 0)
    sources, cuts = [], [np.zeros(0)]
    forms: list[tuple[int, int]] = []
    bits = [np.zeros((0, nodes.category_sets.shape[1] + 2), np.uint8)]
    n_cuts = n_tables = 0
    order = np.argsort(kinds, kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1):
        first_cut, first_plane = n_cuts, len(forms)
        if kinds[own[0]] % 2:
            is_outside = ~nodes.category_sets[nodes.threshold[own].astype(np.intp)]
            right = np.column_stack([is_outside, np.ones(len(own), bool), goes_right[own]])
            bits.append(np.packbits(right, axis=0, bitorder="little"))
            forms += [(n_tables + i, 0) for i in range(len(bits[-1]))]
            n_tables, places = n_tables + len(bits[-1]), np.arange(len(own))
            tests[own, 0], tests[own, 1] = first_plane + places // 8, 1 << places % 8
        else:
            distinct, ranks = np.unique(nodes.threshold[own], return_inverse=True)
            room = 2 ** len(distinct).bit_length() - 1
            cuts.append(np.append(distinct, np.full(room - len(distinct), np.inf)))
            parts, tests[own, 2] = np.divmod(ranks, CUTS_IN_A_PLANE)
            needed, places = np.unique(2 * parts + goes_right[own], return_inverse=True)
            forms += [(one // 2 * CUTS_IN_A_PLANE, one % 2 * 255) for one in needed.tolist()]
            n_cuts, tests[own, 0] = n_cuts + room, first_plane + places
        sources.append((kinds[own[0]] // 2, first_cut, n_cuts, first_plane, len(forms)))
    return (
        np.array(sources, np.intp),
        np.concatenate(cuts),
        np.array(forms, np.intp),
        np.vstack(bits),
        tests,
    )
