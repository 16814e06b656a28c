"""Nearest-neighbour classifiers as their training rows."""

from functools import cached_property

import numpy as np

from .._runtime.storable import require, storable_dataclass, within
from .._runtime.types import Estimator, Floats, Ints, Matrix
from .neighbor_search import NeighborIndex

_METRICS = ("euclidean", "manhattan", "cosine")


@storable_dataclass("neighbors")
class Neighbors:
    rows: Matrix
    y: Ints
    n_classes: int
    k: int
    by_distance: bool
    metric: str

    def __post_init__(self) -> None:
        require(self.k >= 1 and self.y.shape == (self.rows.shape[0],), "neighbours disagree")
        require(within(self.y, self.n_classes), "neighbour's class out of range")
        require(self.metric in _METRICS, "unknown distance")

    @cached_property
    def _index(self) -> NeighborIndex:
        return NeighborIndex(self.rows, self.metric)

    def predict_proba(self, X: Matrix) -> Floats:
        distances, nearest = self._index.search(X, self.k)
        weights = np.ones(distances.shape)
        if self.by_distance:
            coincide = distances == 0  # then only the coinciding rows vote
            inverse = 1 / np.where(coincide, 1, distances)
            weights = np.where(coincide.any(axis=1, keepdims=True), coincide, inverse)
        totals = np.zeros((len(nearest), self.n_classes))
        np.add.at(totals, (np.arange(len(nearest))[:, None], self.y[nearest]), weights)
        return totals / totals.sum(axis=1, keepdims=True)


def from_knn(model: Estimator, X: Matrix, y: Ints) -> Neighbors | None:
    """Needs the training rows, which the fitted model keeps private."""
    if model.effective_metric_ not in _METRICS or callable(model.weights) or model.metric_params:
        return None
    return Neighbors(
        X.astype(float),
        np.searchsorted(model.classes_, y),
        len(model.classes_),
        int(model.n_neighbors),
        model.weights == "distance",
        model.effective_metric_,
    )
