"""The models of LightGBM, XGBoost and CatBoost as flat trees, read from their text or JSON.

A model file holds these arrays in place of the libraries' own formats: LightGBM's parser can crash
on a damaged file, and its prediction is slow for one row.
"""

import json
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from .._kernels.trees import MISSING_GOES_RIGHT, SPLITS_CATEGORIES
from .._runtime.types import Bools, Estimator, Floats
from .base import Softmax
from .trees import NO_CATEGORY_SETS, Trees, for_float64, from_nodes, join, with_baseline

# The bits of LightGBM's `decision_type`.
_CATEGORICAL, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8

Fields = dict[str, str]

Node = dict[str, Any]


def from_lightgbm(model: Estimator) -> Softmax | None:
    return from_lightgbm_text(model.booster_.model_to_string())


def from_lightgbm_text(text: str) -> Softmax | None:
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
            lone_leaves=int(np.sum(_column(trees, "leaf_count", int) == 1)),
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


def from_xgboost(model: Estimator) -> Softmax | None:
    """For dense rows only: XGBoost reads the zeros that a sparse matrix omits as missing."""
    booster = model.get_booster()
    if hasattr(model, "best_iteration"):  # it stopped early
        booster = booster[: model.best_iteration + 1]
    stored = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    if stored["name"] != "gbtree" or not np.isnan(model.missing):
        return None
    trees, classes = stored["model"]["trees"], stored["model"]["tree_info"]
    if any(any(tree["split_type"]) for tree in trees):  # on categories
        return None
    joined = join([_xgboost_tree(tree) for tree in trees], classes, np.zeros(max(classes) + 1))
    margins = partial(model.predict, output_margin=True)
    return Softmax(with_baseline(joined, margins, model.n_features_in_))


def _xgboost_tree(tree: dict[str, Any]) -> Trees:
    numbers = np.array(tree["split_conditions"], dtype=np.float32)  # thresholds, and leaves' values
    return from_nodes(
        np.column_stack([tree["left_children"], tree["right_children"]]),
        np.array(tree["split_indices"]),
        np.nextafter(numbers, -np.inf),  # a cell at the threshold goes right
        np.array(tree["default_left"]),
        numbers.astype(float)[:, None],
    )


def from_catboost(model: Estimator) -> Softmax | None:
    """None with category or text columns, whose statistics are no part of the trees."""
    with TemporaryDirectory() as folder:
        model.save_model(f"{folder}/model.json", format="json")
        stored = json.loads(Path(folder, "model.json").read_bytes())
    if list(stored["features_info"]) != ["float_features"]:
        return None
    scale, baseline = stored["scale_and_bias"]
    trees = stored.get("trees") or [
        _nested(tree["splits"] or [], np.reshape(tree["leaf_values"], (-1, len(baseline))))
        for tree in stored["oblivious_trees"]
    ]
    splits: list[Node] = []
    children: list[list[int]] = []
    values: list[Floats] = []

    def add(node: Node) -> int:
        if "value" in node:
            values.append(node["value"])
            return -len(values)
        number = len(splits)
        splits.append(node["split"])
        children.append([])
        children[number] += add(node["left"]), add(node["right"])
        return number

    roots = np.array([add(tree) for tree in trees], dtype=np.int32)
    feature = np.array([split["float_feature_index"] for split in splits], dtype=np.int32)
    columns = stored["features_info"]["float_features"]
    missing_is_high = np.array([column["nan_value_treatment"] == "AsTrue" for column in columns])
    return Softmax(
        Trees(
            roots=roots,
            offsets=np.zeros_like(roots),
            feature=feature,
            threshold=for_float64(np.array([split["border"] for split in splits], np.float32)),
            flags=(missing_is_high[feature] * MISSING_GOES_RIGHT).astype(np.uint8),
            children=np.array(children, dtype=np.int32).reshape(-1, 2),
            category_sets=NO_CATEGORY_SETS,
            values=scale * np.array(values, dtype=float).reshape(len(values), -1),
            baseline=np.array(baseline, dtype=float),
        )
    )


def _nested(splits: list[Node], leaves: Floats) -> Node:
    """A symmetric tree has one split for each level, which gives one bit of the leaf's number."""
    if not splits:
        return {"value": leaves[0]}
    half = len(leaves) // 2
    left, right = _nested(splits[:-1], leaves[:half]), _nested(splits[:-1], leaves[half:])
    return {"split": splits[-1], "left": left, "right": right}
