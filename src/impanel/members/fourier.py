"""A Gaussian kernel model as weights on random waves, which needs no support vectors."""

import numpy as np

from .._runtime.parallel import row_blocks
from .._runtime.storable import storable_dataclass
from .._runtime.types import Floats, Matrix
from .linear import Linear

MOST_PERIODS = 100.0  # only a wild outlier lies further along a wave
_ROWS_IN_CACHE = 64


@storable_dataclass("fourier_model")
class FourierModel:
    """A linear model of `fourier_features`."""

    frequencies: Floats  # (columns, waves); drawn at random, so they tell nothing of the rows
    linear: Linear

    def scores(self, X: Matrix) -> Floats:
        frequencies = self.frequencies.astype(float, copy=False)
        blocks = (X[rows] for rows in row_blocks(X.shape[0], _ROWS_IN_CACHE))
        return np.vstack([self.linear.scores(fourier_features(x, frequencies)) for x in blocks])


def fourier_features(X: Matrix, frequencies: Floats) -> Floats:
    """The height of each wave at each row, and then its height a quarter of a period later.

    These are the random features of Rahimi and Recht (2007), but each half of a wave is a
    parabola. That is within 6% of the sine, and takes a seventh of the time.
    """
    periods = np.clip(X @ frequencies, -MOST_PERIODS, MOST_PERIODS)
    phases = np.hstack([periods, periods + 0.25])
    phases -= np.rint(phases)
    return phases * (8 - 16 * np.abs(phases))
