"""How near two rows of a real table are: by their cells, or by what the pool says of them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Protocol, Self

import numpy as np
from scipy import sparse
from scipy.linalg import helmert

from .._runtime.storable import require, storable_dataclass
from .._runtime.types import Bools, Floats, Ints, Matrix
from ..errors import InputError
from ..members.neighbor_search import NeighborIndex
from .votes import Opinions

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
        marks = np.full(len(row), np.sqrt(0.5))
        one_hot = sparse.csr_array((marks, cells), (len(codes), self._n_codes.sum()))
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
        rows = rows.toarray() if sparse.issparse(rows) else np.asarray(rows)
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
