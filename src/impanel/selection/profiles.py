"""How near two rows are in what the pool says of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from .._storable import require, storable
from .._typing import Floats, Ints
from ..neighbors import NeighborIndex
from ..votes import Opinions


@storable("profile_space")
@dataclass(frozen=True, eq=False)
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
        return NeighborIndex(self.profiles.reshape(len(self.profiles), -1))

    def __getstate__(self) -> dict[str, object]:
        return {"profiles": self.profiles}


def _profiles(opinions: Opinions) -> Floats:
    proba = opinions.proba[:, :, :1] if opinions.n_classes == 2 else opinions.proba
    return proba.transpose(1, 0, 2).astype(np.float32, order="C")
