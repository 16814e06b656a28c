"""The selection rows near each new row, and how the members did on them."""

from collections.abc import Callable
from functools import cached_property
from typing import Self

import numpy as np

from .._kernels.voting import own_class_means, weighted_means
from .._runtime.parallel import block_property
from .._runtime.storable import require, storable_dataclass, within
from .._runtime.types import Bools, Floats, Ints
from .votes import Opinions, Votes

DECIMALS = 10  # scores that agree this far are a tie


@storable_dataclass("track_record")
class TrackRecord:
    """What each member answered on each selection row, and the truth."""

    labels: Ints  # (rows, members)
    y: Ints
    weight: Floats | None

    def __post_init__(self) -> None:
        require(self.labels.ndim == 2 and self.y.shape == self.labels.shape[:1], "rows disagree")
        require(self.weight is None or self.weight.shape == self.y.shape, "weights disagree")

    @classmethod
    def of(cls, votes: Votes) -> Self:
        code = np.min_scalar_type(votes.n_classes - 1)
        weight = None if votes.sample_weight is None else np.array(votes.sample_weight, float)
        return cls(votes.labels.T.astype(code, order="C"), votes.y.astype(code), weight)

    @cached_property
    def hits(self) -> Bools:
        return self.labels == self.y[:, None]


class Region:
    """The k nearest selection rows of each new row, nearest first.

    k is the selector's `n_neighbors`, or the number of selection rows if that is less. Each
    attribute is computed when it is first read.

    Attributes
    ----------
    opinions : Opinions
        What the members say of the new rows themselves.
    indices, distances, y, weights : arrays of shape (rows, k)
        Each neighbour's position among the selection rows, distance, true class and sample weight.
    labels, hits : arrays of shape (rows, k, members)
        Each member's answer on each neighbour, and whether it was right.
    predicted : array of shape (rows, members)
        Each member's answer on the new row.
    """

    def __init__(
        self,
        opinions: Opinions,
        record: TrackRecord,
        search: Callable[[Opinions], tuple[Floats, Ints]],
    ) -> None:
        self.opinions = opinions
        self._record, self._search = record, search

    @block_property
    def _found(self) -> tuple[Floats, Ints]:
        return self._search(self.opinions)

    @property
    def distances(self) -> Floats:
        return self._found[0]

    @property
    def indices(self) -> Ints:
        return self._found[1]

    @block_property
    def y(self) -> Ints:
        return self._record.y[self.indices].astype(np.intp)

    @block_property
    def weights(self) -> Floats:
        weight = self._record.weight
        return np.ones(self.indices.shape) if weight is None else weight[self.indices]

    @block_property
    def labels(self) -> Ints:
        return self._record.labels.take(self.indices, axis=0)

    @block_property
    def hits(self) -> Bools:
        return self._record.hits.take(self.indices, axis=0)

    @block_property
    def predicted(self) -> Ints:
        return self.opinions.labels.astype(self._record.labels.dtype).T.copy()

    def accuracy(
        self, where: Bools | None = None, *, weights: Floats | None = None, own_class: bool = False
    ) -> Floats:
        """Each member's accuracy on the neighbours, by sample weight, of shape (rows, members).

        `where`, of shape (rows, k) or (rows, k, members), says which neighbours count. If none
        does, the accuracy is 0. `weights` and `own_class` are as for `average`.
        """
        if where is not None and np.ndim(where) == 3:
            counted = self._weighted(weights)[:, :, None] * where
            if own_class:
                counted = counted * (self.y[:, :, None] == self.predicted[:, None, :])
            total = counted.sum(axis=1)
            accuracy = (counted * self.hits).sum(axis=1) / np.where(total > 0, total, 1.0)
        else:
            if where is not None:
                weights = np.where(where, 1.0 if weights is None else weights, 0.0)
            accuracy = self.average(self._record.hits, weights=weights, own_class=own_class)
        return accuracy if self._record.weight is None else accuracy.round(DECIMALS)

    def average(
        self, scores: Floats | Bools, *, weights: Floats | None = None, own_class: bool = False
    ) -> Floats:
        """The mean on the neighbours of `scores`, which has the shape (selection rows, members).

        `weights`, of shape (rows, k), multiply the sample weights. With `own_class` a member is
        judged only on neighbours of the class that it predicts for the row.
        """
        if scores.shape[1:] != (self.opinions.n_members,) or not within(self.indices, len(scores)):
            raise ValueError(f"scores must be (selection rows, members), not {scores.shape}")
        scores = np.require(scores, requirements=["C", "W"])
        indices, weights = np.ascontiguousarray(self.indices), self._weighted(weights)
        if own_class:
            return own_class_means(scores, indices, weights, self.y, self.predicted)
        return weighted_means(scores, indices, weights)

    def streak(self) -> Ints:
        """Each member's run of right answers from the nearest outward, of shape (rows, members)."""
        unbroken = self.hits[:, 0].copy()
        lengths = unbroken.astype(np.int32)
        for neighbor in range(1, self.hits.shape[1]):
            unbroken &= self.hits[:, neighbor]
            lengths += unbroken
        return lengths

    def _weighted(self, weights: Floats | None) -> Floats:
        return (
            self.weights
            if weights is None
            else self.weights * np.broadcast_to(weights, self.y.shape)
        )
