"""How near two rows are in what the pool says of them."""

from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy.linalg import helmert

from .._storable import require, storable_dataclass
from .._typing import Floats, Ints
from ..neighbors import NeighborIndex
from ..votes import Opinions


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
