import numpy as np
import pytest
from scipy import sparse

from impanel.errors import InputError
from impanel.features.blocks import Blocking, Hyperplane


def cut(sizes, block_size=10, split="hyperplane", combine="minmax", n_opponents=None, shift=0.0):
    random = np.random.default_rng(0)
    y = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    heights = random.normal(size=len(y)) + shift * y
    blocking = Blocking.checked(block_size, split, combine, n_opponents)
    return blocking.partition(y, heights, seed=0), y, heights


def test_a_height_is_the_sum_of_the_scaled_cells():
    X = np.array([[0, 10, 7], [1, 30, 7], [2, np.nan, 7]])
    for layout in (np.asarray, sparse.csr_array):
        heights = Hyperplane.fit(layout(X)).heights(layout(X))
        np.testing.assert_allclose(heights - heights[0], [0, 0.5 + 1, 1 + 0.5])


@pytest.mark.parametrize("split", ["hyperplane", "random"])
def test_blocks_hold_each_row_once_and_differ_by_at_most_one(split):
    partition, y, heights = cut([47, 3, 104], split=split)
    assert [len(blocks) for blocks in partition.rows] == [5, 1, 10]
    for label, blocks in enumerate(partition.rows):
        rows = np.concatenate(blocks)
        assert sorted(rows) == np.flatnonzero(y == label).tolist()
        assert np.ptp([len(block) for block in blocks]) <= 1
    in_order = (np.diff(heights[np.concatenate(partition.rows[2])]) >= 0).all()
    assert in_order == (split == "hyperplane")


def test_every_two_opposing_blocks_are_a_module_with_the_rarer_class_positive():
    partition, y, _ = cut([47, 3, 104])
    grid = partition.grid
    assert [grid.classes[pair.start].tolist() for pair in grid.pairs] == [[1, 0], [0, 2], [1, 2]]
    assert len(set(grid.names(np.array(list("abc"))))) == len(grid) == 5 + 50 + 10
    assert grid.n_rows == len(y)
    for module in range(len(grid)):
        counts = np.bincount(y[partition[module]], minlength=3)
        assert counts[grid.classes[module]].tolist() == grid.sizes[module].tolist()


@pytest.mark.parametrize("combine", ["minmax", "mean"])
@pytest.mark.parametrize("shift", [0, 1, 10])
@pytest.mark.parametrize("sizes", [[1000, 1000], [200, 1800], [10, 1990]])
def test_bounded_pairing_is_linear_and_leaves_no_block_out(sizes, shift, combine):
    grid = cut(sizes, n_opponents=10, combine=combine, shift=shift)[0].grid
    assert len(grid) <= 5 * 200
    assert sorted(len(set(side)) for side in grid.blocks.T) == [size // 10 for size in sizes]
    heights = np.linspace(-20, 20, 401)[:, None]
    assert ((grid.reach[:, 0] <= heights) & (heights <= grid.reach[:, 1])).any(axis=1).all()


def test_up_to_twice_n_opponents_blocks_all_meet():
    grid = cut([40, 160], n_opponents=10)[0].grid
    assert len(grid) == 4 * 16
    assert np.isinf(grid.reach).all()


def test_under_min_max_a_block_meets_those_at_its_height():
    grid = cut([1000, 1000], n_opponents=10)[0].grid
    assert abs(grid.blocks[:, 0] - grid.blocks[:, 1]).max() < 15


def test_too_many_modules_are_refused_before_any_is_made():
    with pytest.raises(InputError, match="too many modules.*Raise block_size"):
        cut([400, 400], block_size=1)
