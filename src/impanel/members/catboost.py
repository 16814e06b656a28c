"""CatBoost's JSON model as flat trees."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from .._kernels.trees import MISSING_GOES_RIGHT
from .._runtime.types import Estimator, Floats
from .base import Softmax
from .trees import NO_CATEGORY_SETS, Trees, for_float64

Node = dict[str, Any]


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
