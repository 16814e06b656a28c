"""XGBoost's JSON model as flat trees."""

import json
from functools import partial
from typing import Any

import numpy as np

from .._runtime.types import Estimator
from .base import Softmax
from .trees import Trees, from_nodes, join, with_baseline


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
    joined = join([_from_tree(tree) for tree in trees], classes, np.zeros(max(classes) + 1))
    margins = partial(model.predict, output_margin=True)
    return Softmax(with_baseline(joined, margins, model.n_features_in_))


def _from_tree(tree: dict[str, Any]) -> Trees:
    numbers = np.array(tree["split_conditions"], dtype=np.float32)  # thresholds, and leaves' values
    return from_nodes(
        np.column_stack([tree["left_children"], tree["right_children"]]),
        np.array(tree["split_indices"]),
        np.nextafter(numbers, -np.inf),  # a cell at the threshold goes right
        np.array(tree["default_left"]),
        numbers.astype(float)[:, None],
    )
