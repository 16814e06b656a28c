"""Trees, walked a level at a time by plain operators.

ONNX's own tree operators round their sums to float32 or hold one class for each leaf, and ONNX
Runtime's releases differ on their splits by category. These arrays also load many times faster.
"""

import numpy as np

from .._kernels.trees import MISSING_GOES_RIGHT, SPLITS_CATEGORIES
from ..members.trees import Trees
from .graph import Value
from .parts import predict_proba


@predict_proba.of(Trees)
def sums(trees: Trees, X: Value) -> Value:
    values, leaves = np.unique(trees.values, axis=0, return_inverse=True)
    reached = _walk(trees, leaves.ravel(), X).reshape(len(trees.roots), -1)
    width, n_outputs = values.shape[1], len(trees.baseline)
    shares = (reached - np.int32(len(trees.feature))).look_up(values)
    if width == n_outputs:  # in the model's order, so that a forest's ties stay ties
        return shares.sum(0, False) + trees.baseline
    outputs = (trees.offsets[:, None] + np.arange(width)).ravel()
    routes = X.graph.constant(outputs).one_hot(n_outputs)
    return shares.op("Transpose", perm=[1, 0, 2]).reshape(0, -1) @ routes + trees.baseline


def _walk(trees: Trees, leaves: np.ndarray, X: Value) -> Value:
    """The node that each tree sends each row to. Leaves follow the splits, and loop back."""
    graph, n_splits, n_leaves = X.graph, len(trees.feature), int(leaves.max()) + 1

    def nodes(links: np.ndarray) -> np.ndarray:
        return np.where(links < 0, n_splits + leaves[np.maximum(~links, 0)], links).astype(np.int32)

    def by_node(of_splits: np.ndarray, of_leaves: float) -> Value:
        return graph.constant(np.pad(of_splits, (0, n_leaves), constant_values=of_leaves))

    def for_all_rows(by_tree: np.ndarray) -> Value:
        return X.per_row(by_tree).op("Transpose").reshape(-1)

    start = for_all_rows(nodes(trees.roots))
    if not n_splits:
        return start
    # A second copy of the columns has infinity in its gaps, for the splits that send those right.
    columns, feature = np.unique(trees.feature, return_inverse=True)
    X = X.columns(columns)
    cells = graph.hstack([X, X.filled(np.inf)]).reshape(-1)
    feature += len(columns) * (trees.flags & MISSING_GOES_RIGHT != 0)
    row_starts = graph.op("Range", 0, cells.op("Size"), 2 * len(columns)).cast(np.int32)
    row_starts = row_starts.op("Tile", [len(trees.roots)])

    on_sets = trees.flags & SPLITS_CATEGORIES != 0
    thresholds = np.where(on_sets, -np.inf, np.minimum(trees.threshold, np.finfo(float).max))
    stays = np.repeat(n_splits + np.arange(n_leaves, dtype=np.int32), 2)
    links = graph.constant(np.append(nodes(trees.children), stays))
    feature_at, threshold_at = by_node(feature.astype(np.int32), 0), by_node(thresholds, 0)

    def descend(_: Value, at: Value) -> Value:
        x = cells.op("GatherElements", row_starts + feature_at.op("GatherElements", at))
        right = (x > threshold_at.op("GatherElements", at)).cast(np.int32)
        if trees.category_sets.any():
            # Each pair of a category and a set that holds it has a number. NaN is no set's.
            sets, categories = np.nonzero(trees.category_sets)
            n_sets = float(len(trees.category_sets))
            own_set = by_node(np.where(on_sets, trees.threshold, np.nan), np.nan)
            pair = x.op("Floor") * n_sets + own_set.op("GatherElements", at)
            held = pair.mapped(categories * n_sets + sets, np.ones(len(sets), int), 0)
            right -= held.cast(np.int32)
        return links.op("GatherElements", at + at + right)

    return graph.repeat(_depth(trees), start, np.int32, descend)


def _depth(trees: Trees) -> int:
    depth, level = 0, trees.roots
    while len(level := np.unique(level[level >= 0])):
        depth, level = depth + 1, trees.children[level]
    return depth
