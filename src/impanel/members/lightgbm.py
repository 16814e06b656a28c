"""LightGBM's text model as flat trees.

Its own parser can crash on a damaged file, and its prediction is slow for one row.
"""

from typing import Any

import numpy as np

from .._kernels.trees import MISSING_GOES_RIGHT, SPLITS_CATEGORIES
from .._runtime.types import Bools, Estimator
from .base import Softmax
from .trees import Trees

# The bits of LightGBM's `decision_type`.
_CATEGORICAL, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8

Fields = dict[str, str]


def from_lightgbm(model: Estimator) -> Softmax | None:
    return from_text(model.booster_.model_to_string())


def from_text(text: str) -> Softmax | None:
    """None for what flat trees cannot express: linear leaves, or another objective."""
    head, *blocks = text.partition("\nend of trees")[0].split("\nTree=")
    header, trees = _fields(head), [_fields(block) for block in blocks]
    objective = header.get("objective", "")
    plain_objective = objective == "binary sigmoid:1" or objective.startswith("multiclass ")
    if not trees or not plain_objective or "average_output" in header:
        return None
    decision = _column(trees, "decision_type", np.int32)
    if any(tree.get("is_linear") == "1" for tree in trees) or (decision & _ZERO_IS_MISSING).any():
        return None

    n_leaves = _column(trees, "num_leaves", np.int32)
    n_nodes = n_leaves - 1
    first_leaf, first_node = np.cumsum(n_leaves) - n_leaves, np.cumsum(n_nodes) - n_nodes
    tree_of_node = np.repeat(np.arange(len(trees)), n_nodes)
    links = np.column_stack([_column(trees, f"{side}_child", int) for side in ("left", "right")])
    links += np.where(links < 0, -first_leaf[tree_of_node, None], first_node[tree_of_node, None])

    threshold = _column(trees, "threshold", float)
    categorical = decision & _CATEGORICAL != 0
    n_sets = _column(trees, "num_cat", int)
    threshold[categorical] += (np.cumsum(n_sets) - n_sets)[tree_of_node[categorical]]
    # Where training saw no missing cell, LightGBM reads one as zero.
    missing_right = np.where(
        decision & _NAN_IS_MISSING, decision & _DEFAULT_LEFT == 0, threshold < 0
    )
    flags = (missing_right | categorical) * MISSING_GOES_RIGHT + categorical * SPLITS_CATEGORIES

    width = int(header["num_tree_per_iteration"])
    return Softmax(
        Trees(
            roots=np.where(n_nodes > 0, first_node, ~first_leaf).astype(np.int32),
            offsets=np.arange(len(trees), dtype=np.int32) % width,
            feature=_column(trees, "split_feature", np.int32),
            threshold=threshold,
            flags=flags.astype(np.uint8),
            children=links.astype(np.int32),
            category_sets=_category_sets(trees),
            values=_column(trees, "leaf_value", float)[:, None],
            baseline=np.zeros(width),
        )
    )


def _fields(block: str) -> Fields:
    return dict(line.partition("=")[::2] for line in block.splitlines())


def _column(trees: list[Fields], name: str, dtype: Any) -> Any:
    return np.array(" ".join(tree.get(name, "") for tree in trees).split(), dtype=dtype)


def _category_sets(trees: list[Fields]) -> Bools:
    bitsets = []
    for tree in trees:
        if "cat_boundaries" in tree:
            bounds = _column([tree], "cat_boundaries", int)
            bitsets += np.split(_column([tree], "cat_threshold", "<u4"), bounds[1:-1])
    words = np.zeros((len(bitsets), max(map(len, bitsets), default=0)), dtype="<u4")
    for row, bitset in zip(words, bitsets, strict=True):
        row[: len(bitset)] = bitset
    return np.unpackbits(words.view(np.uint8), axis=1, bitorder="little").astype(bool)
