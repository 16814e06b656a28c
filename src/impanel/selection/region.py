"""How near two rows are, which selection rows are near a new one, and how members did on them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Protocol, Self

import numpy as np
from scipy import sparse
from scipy.linalg import helmert

from .._kernels.voting import own_class_means, weighted_means
from .._runtime.parallel import block_property
from .._runtime.storable import require, storable_dataclass, within
from .._runtime.types import Bools, Floats, Ints, Matrix
from ..errors import InputError
from ..members.neighbors import NeighborIndex
from ..table.containers import dense
from .votes import DECIMALS, Opinions, Votes

_MOST_COLUMNS_TO_DENSIFY = 256
_FARTHEST = 1e6  # standard deviations; a wilder cell would round every other column away
_SAMPLING_ERROR = 0.05


class Space(Protocol):
    """The selection rows, as a rule measures nearness among them."""

    def nearest(self, opinions: Opinions, k: int) -> tuple[Floats, Ints]:
        """Distances and positions, nearest first, of up to `k` own rows for each new row."""

    def of_rows(self, rows: Ints) -> "Space":
        """Some of the rows, at the same distances."""


@storable_dataclass("row_space")
class RowSpace:
    """Some rows, and the distances to them. A squared distance is a sum over the columns.

    Numbers add their squared difference in standard deviations. A missing number stands at the
    mean and adds 1, which makes that the expected squared difference. Categories add 1 unless
    both are present and equal.
    """

    rows: Matrix
    categorical: Bools
    centre: Floats  # of the numbers, as is the spread
    spread: Floats

    def __post_init__(self) -> None:
        kinds = self.categorical
        require(kinds.dtype == bool and kinds.shape == self.rows.shape[1:], "columns disagree")
        require(self.centre.shape == self.spread.shape == ((~kinds).sum(),), "scales disagree")

    @classmethod
    def of(cls, opinions: Opinions) -> Self:
        rows, categorical = opinions.rows, opinions.categorical
        if rows is None:
            raise InputError("This selector measures distances, so the votes need their `rows`.")
        rows = (
            sparse.csr_array(rows, dtype=float) if sparse.issparse(rows) else np.array(rows, float)
        )
        if categorical is None:
            categorical = np.zeros(rows.shape[1], dtype=bool)
        categorical = np.asarray(categorical, dtype=bool)
        return cls(rows, categorical, *_scales(rows[:, np.flatnonzero(~categorical)]))

    def of_rows(self, rows: Ints) -> Self:
        return replace(self, rows=self.rows[rows])

    def nearest(self, opinions: Opinions, k: int) -> tuple[Floats, Ints]:
        return self.search(opinions.rows, k)

    def search(self, rows: Matrix, k: int) -> tuple[Floats, Ints]:
        """Distances and positions, nearest first, of up to `k` own rows for each of `rows`."""
        points, n_missing = self._place(rows)
        distances, indices = self._index.search(points, k)
        return np.sqrt(distances**2 + n_missing[:, None]), indices

    def squared_distances(self, rows: Matrix) -> Iterator[tuple[slice, Floats]]:
        """Blocks of `rows`, each with its squared distance to every own row."""
        points, n_missing = self._place(rows)
        for block, squares in self._index.squared_distances(points):
            squares += n_missing[block, None]
            yield block, squares

    def coordinates(self, rows: Matrix) -> Matrix:
        """Points that can be averaged: standardised numbers, and categories one-hot."""
        points, _ = self._place(rows)
        if not self.categorical.any():
            return points
        numbers, codes = np.hsplit(points, [len(self.centre)])
        row, column = np.nonzero(codes < self._n_codes)
        starts = np.cumsum(self._n_codes) - self._n_codes
        cells = row.astype(np.int32), (starts[column] + codes[row, column]).astype(np.int32)
        # Two different categories are then 1 apart, as they are in a search.
        values = np.full(len(row), np.sqrt(0.5))
        one_hot = sparse.csr_array((values, cells), (len(codes), self._n_codes.sum()))
        return sparse.hstack([sparse.csr_array(numbers), one_hot], format="csr")

    @cached_property
    def _n_codes(self) -> Ints:
        codes = self._place(self.rows)[0][:, len(self.centre) :]
        return np.nan_to_num(codes).max(axis=0).astype(np.intp) + 1

    @cached_property
    def _index(self) -> NeighborIndex:
        points, n_missing = self._place(self.rows)
        return NeighborIndex(points, n_categories=int(self.categorical.sum()), surcharge=n_missing)

    def _place(self, rows: Matrix) -> tuple[Matrix, Floats]:
        """Standardised numbers followed by category codes, and each row's missing numbers."""
        if self._stays_sparse:
            return self._place_sparse(sparse.csr_array(rows, dtype=float))
        rows = np.asarray(dense(rows))
        mixed = self.categorical.any()
        numbers = ((rows[:, ~self.categorical] if mixed else rows) - self.centre) / self.spread
        missing = np.isnan(numbers)
        numbers[missing] = 0
        numbers.clip(-_FARTHEST, _FARTHEST, out=numbers)
        points = np.hstack([numbers, rows[:, self.categorical]]) if mixed else numbers
        return points, missing.sum(axis=1, dtype=float)

    @property
    def _stays_sparse(self) -> bool:
        wide = len(self.categorical) > _MOST_COLUMNS_TO_DENSIFY
        return wide and sparse.issparse(self.rows) and not self.categorical.any()

    def _place_sparse(self, rows: Matrix) -> tuple[Matrix, Floats]:
        """Not centred, which would fill the matrix and change no distance."""
        missing = np.isnan(rows.data)
        cells = np.where(missing, self.centre[rows.indices], rows.data) / self.spread[rows.indices]
        layout = (cells.clip(-_FARTHEST, _FARTHEST), rows.indices, rows.indptr)
        missing_so_far = np.concatenate([[0.0], np.cumsum(missing)])
        return sparse.csr_array(layout, rows.shape), np.diff(missing_so_far[rows.indptr])


def _scales(numbers: Matrix) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation."""
    from sklearn.preprocessing import StandardScaler

    if not numbers.shape[1]:
        return np.zeros(0), np.ones(0)
    with np.errstate(invalid="ignore", divide="ignore"):  # an empty column
        scaler = StandardScaler(with_mean=False).fit(numbers)
    centre, spread = np.nan_to_num(scaler.mean_), np.nan_to_num(scaler.scale_, nan=1.0)
    # Numbers standardised on other rows of the same table keep the distances that they came with.
    if np.abs([centre, spread - 1]).max() < _SAMPLING_ERROR:
        return centre, np.ones(len(spread))
    return centre, spread


@storable_dataclass("profile_space")
class ProfileSpace:
    """The selection rows' output profiles: every member's probabilities, side by side."""

    profiles: Floats  # (rows, members, classes); of two classes only the first

    def __post_init__(self) -> None:
        require(self.profiles.ndim == 3, "profiles of the wrong shape")

    @classmethod
    def of(cls, opinions: Opinions) -> Self:
        return cls(_profiles(opinions))

    def of_rows(self, rows: Ints) -> Self:
        return type(self)(self.profiles[rows])

    def nearest(self, opinions: Opinions, k: int) -> tuple[Floats, Ints]:
        return self._index.search(_profiles(opinions).reshape(opinions.n_rows, -1), k)

    def proba_of(self, rows: Ints, classes: Ints) -> Floats:
        """Each member's probability of one class on each of these rows, as (rows, members)."""
        if self.profiles.shape[2] > 1:
            return self.profiles[rows, :, classes]
        return np.abs(classes.astype(np.float32)[:, None] - self.profiles[rows, :, 0])

    @cached_property
    def _index(self) -> NeighborIndex:
        n_rows, _, n_classes = self.profiles.shape
        sketch = partial(_contrasts, helmert(n_classes).T.copy()) if n_classes > 1 else None
        return NeighborIndex(self.profiles.reshape(n_rows, -1), sketch=sketch)


def _contrasts(basis: Floats, rows: Floats) -> Floats:
    """Each member's probabilities in one column fewer, which is all they need as they sum to 1."""
    return (rows.reshape(-1, len(basis)) @ basis).reshape(len(rows), -1)


def _profiles(opinions: Opinions) -> Floats:
    proba = opinions.proba[:, :, :1] if opinions.n_classes == 2 else opinions.proba
    return proba.transpose(1, 0, 2).astype(np.float32, order="C")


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
        return self.weights * (1.0 if weights is None else np.broadcast_to(weights, self.y.shape))
