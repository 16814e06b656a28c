"""The granules' default member: a few small networks, each on its own bootstrap sample."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from ..._kernels.backpropagation import descend
from ..._storable import storable
from ..._typing import Floats, Ints, Matrix, Seed
from ...folds import seed_from
from ...members.base import Average, Member, Softmax
from ...members.network import Network


@storable("bagged_networks", fitted=("classes_", "networks_"))
class BaggedNetworks(ClassifierMixin, BaseEstimator):
    """Networks of one tanh layer, trained by back-propagation on standardised numbers.

    At this size scikit-learn's `MLPClassifier` spends nearly all its time in Python. The rate
    falls from `learning_rate` to zero, which settles what a constant rate leaves jittering.
    """

    def __init__(
        self,
        n_networks: int = 8,
        *,
        n_units: int = 15,
        learning_rate: float = 0.1,
        n_epochs: int = 15,
        random_state: Seed = None,
    ) -> None:
        self.n_networks = n_networks
        self.n_units = n_units
        self.learning_rate = learning_rate
        self.n_epochs = n_epochs
        self.random_state = random_state

    def fit(self, X: Matrix, y: Any, sample_weight: Floats | None = None) -> Self:
        """Weights are the rows' chances of being visited."""
        self.classes_, codes = np.unique(y, return_inverse=True)
        compressed = sparse.csr_array(X, dtype=np.float32)  # most indicator cells are zero
        n_rows = compressed.shape[0]
        if n_rows != len(codes) or len(self.classes_) < 2:
            raise ValueError("y needs a label for each row of X, and two classes")
        random = np.random.default_rng(seed_from(self.random_state))
        draws = random.integers(n_rows, size=(self.n_networks, n_rows))
        bags = np.column_stack([np.bincount(drawn, minlength=n_rows) for drawn in draws])
        self.networks_ = Average(self._trained(compressed, codes, bags, sample_weight, random))

        if (judged := (bags == 0).any(axis=1)).any():
            networks = enumerate(self.networks_.members)
            unbiased = sum((bags[:, [i]] == 0) * one.predict_proba(X) for i, one in networks)
            right = np.argmax(unbiased, axis=1) == codes
            weight = None if sample_weight is None else sample_weight[judged]
            self.oob_score_ = float(np.average(right[judged], weights=weight))
        return self

    def _trained(
        self, X: Matrix, y: Ints, bags: Ints, weight: Floats | None, random: np.random.Generator
    ) -> list[Member]:
        (n_rows, n_columns), n_units = X.shape, self.n_units
        n_outputs = len(self.classes_) if len(self.classes_) > 2 else 1

        def glorot(length: int) -> Floats:
            bound = np.sqrt(6 / (length + n_units))
            return random.uniform(-bound, bound, (length, self.n_networks * n_units)).astype("f4")

        inner, outer = glorot(n_columns + 1), glorot(n_outputs)
        outer_bias = np.zeros((n_outputs, self.n_networks), dtype=np.float32)
        cells, counts = (X.data, X.indices, X.indptr), bags.astype(np.float32)
        rates = np.linspace(self.learning_rate, 0, self.n_epochs * n_rows, False, dtype=np.float32)
        for of_epoch in rates.reshape(self.n_epochs, n_rows):
            if weight is None:
                rows = random.permutation(n_rows)
            else:
                rows = random.choice(n_rows, n_rows, p=weight / weight.sum())
            descend(*cells, y, rows, of_epoch, counts, inner, outer, outer_bias)

        def network(i: int) -> Member:
            own = slice(i * n_units, (i + 1) * n_units)
            weights = [inner[:-1, own].astype(float), outer[:, own].T.astype(float, order="C")]
            biases = [inner[-1, own].astype(float), outer_bias[:, i].astype(float)]
            return Softmax(Network(weights, biases, "tanh"))

        return [network(i) for i in range(self.n_networks)]

    def predict_proba(self, X: Matrix) -> Floats:
        return self.networks_.predict_proba(X)

    def predict(self, X: Matrix) -> Any:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
