"""The kernel member that stores no rows."""

from typing import Self

import numpy as np
from sklearn.linear_model import Ridge

from ..._runtime.types import Floats, Ints, Matrix
from ..base import Softmax
from ..fourier import FourierModel, fourier_features
from ..kernel import resolved_gamma
from ..learner import Learner
from ..linear import Linear

_SHARPNESS = 4.3  # times the logarithm of the number of classes; calibration refines it


class FourierRidge(Learner):
    """Ridge regression of the classes on random Fourier features, in place of a Gaussian SVM.

    `strength` is like an SVM's `C`, and `gamma` is a multiple of scikit-learn's "scale".
    """

    def __init__(
        self,
        strength: float = 1.0,
        gamma: float = 1.0,
        n_waves: int = 512,
        random_state: int | None = None,
    ) -> None:
        self.strength = strength
        self.gamma = gamma
        self.n_waves = n_waves
        self.random_state = random_state

    def fit(self, X: Matrix, y: Ints, sample_weight: Floats | None = None) -> Self:
        classes, codes = np.unique(y, return_inverse=True)
        gamma = self.gamma * resolved_gamma("scale", X)
        random = np.random.default_rng(self.random_state)
        waves = _orthogonal_normals(X.shape[1], self.n_waves, random)
        frequencies = (np.sqrt(2 * gamma) / (2 * np.pi) * waves).astype(np.float32)
        weight = None if sample_weight is None else sample_weight / sample_weight.mean()
        ridge = Ridge(alpha=self.n_waves / self.strength, solver="cholesky", copy_X=False)
        features = fourier_features(X.astype(np.float32), frequencies)  # twice as fast as doubles
        ridge.fit(features, np.eye(len(classes))[codes], weight)
        linear = Linear(ridge.coef_.T.astype(float), ridge.intercept_.astype(float))
        self.member_ = Softmax(FourierModel(frequencies, linear), _SHARPNESS * np.log(len(classes)))
        return self


def _orthogonal_normals(width: int, count: int, random: np.random.Generator) -> Floats:
    """Normal vectors in blocks at right angles, which match the kernel better (Yu et al., 2016)."""
    size = min(width, count)
    blocks = np.linalg.qr(random.normal(size=(-(-count // size), width, size)))[0]
    return np.hstack(list(blocks))[:, :count] * np.sqrt(random.chisquare(width, count))
